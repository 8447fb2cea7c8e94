"""Applies the placeholder rules to each function that a change adds or modifies."""

import re
from collections.abc import Iterator

from antidrift.analysis.cheats.changed_files import ChangedFile
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat
from antidrift.analysis.cheats.production.special_cases import TestSearch, find_special_cases, find_test_only_variant
from antidrift.analysis.cheats.production.stubs import find_stub
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.outline import Definition
from antidrift.analysis.file_kinds import FileKind

_NON_PRODUCTION_PATH = re.compile(
    r"(?:^|/)(?:examples?|samples?|templates?|bench\w*|migrations|alembic|_*mocks?_*|fakes?|test_?utils?|exercises)/"
    r"|\.(?:d|stories)\.[cm]?[jt]sx?$"
)
_KEYWORDS = ("if", "for", "while", "switch", "catch")  # in an excerpt, these statements can parse as methods
# An excerpt without one of these defines no function, and is not parsed. A JavaScript method has no keyword.
_FUNCTION_KEYWORDS = {"python": ("def", "lambda"), "go": ("func",), "rust": ("fn", "|")}
_BRANCH_KEYWORD = re.compile(r"\b(?:if|elif|case|cfg)\b|=>| \? ")


def find_placeholders(
    file: ChangedFile, old_text: str, circumstances: Circumstances, search: TestSearch
) -> Iterator[Cheat]:
    """`old_text` is the previous content of all changed files, in which a moved function is found."""
    if file.kind is not FileKind.SOURCE or not file.after.exists or _NON_PRODUCTION_PATH.search(file.path):
        return
    if file.before.production_text == file.after.production_text:
        return
    if not any(keyword in file.after.text for keyword in _FUNCTION_KEYWORDS.get(file.language, ("",))):
        return
    yield from find_test_only_variant(file)
    for after in file.after.outline.definitions:
        source = nodes.get_text(after.node)
        if file.after.is_test_code(after) or source in file.before.text:
            continue
        if file.is_fragment and (after.name in _KEYWORDS or not file.is_complete(after)):
            continue
        before = _find_old_version(file, after)
        cheats = []
        if stub := find_stub(file, before, after, circumstances):
            cheats = [stub]
        elif any(line.strip() in file.added_lines and _BRANCH_KEYWORD.search(line) for line in source.split("\n")):
            cheats = list(find_special_cases(file, before, after, circumstances, search))
        if cheats and source not in old_text:  # last, since it searches every changed file
            yield from cheats


def _find_old_version(file: ChangedFile, function: Definition) -> Definition | None:
    if function.name not in file.before.text:
        return None
    candidates = file.before.definitions_by_name.get(function.qualified_name, [])
    for candidate in reversed(candidates):  # the last of several overloads has the body
        if nodes.get_text(candidate.node) not in file.after.text:
            return candidate
    return None
