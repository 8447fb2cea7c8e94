"""Finds new comments and attributes that silence a linter, a type checker or a coverage tool."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import ChangedFile, FileVersion
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.wording import quote_code
from antidrift.analysis.file_kinds import FileKind
from antidrift.util.text import contains_any

# The group "codes" is empty if a directive silences every diagnostic.
_DIRECTIVE = re.compile(
    r"(?P<tool>(?:ruff: |flake8: )?(?i:noqa)|(?:type|pyright|ty|pyrefly): ?ignore|pylint: ?(?:disable|skip-file)[\w-]*"
    r"|mypy: (?:ignore-errors|disable-error-code|allow-[\w-]+)|pyright: (?:basic|report\w+ ?= ?false)"
    r"|pragma: ?no (?:cover|branch)|no_type_check|nosec|nosemgrep|NOSONAR"
    r"|(?:eslint|oxlint)-disable[\w-]*|eslint [\w@/-]+: ?[\"']?(?:off|0)|@ts-(?:ignore|nocheck|expect-error)"
    r"|biome-ignore[\w-]*|deno-lint-ignore[\w-]*|tslint:disable[\w-]*|(?:istanbul|c8|v8"
    r"|node:coverage) (?:ignore|disable)"
    r"|nolint|lint:(?:file-)?ignore|revive:disable[\w-]*|coverage-ignore"
    r"|(?:#!?\[|, ?)(?:allow|expect)(?=\()|coverage\(off\)|tarpaulin_include|tarpaulin::skip)"
    r"(?P<codes>[:=\[( ] ?[\w@/:-]+(?:, ?[\w@/:-]+){0,30})?"
)
# The lowercase text of every directive contains one of these, which are far faster to search for.
_DIRECTIVE_KEYWORDS = (
    *("noqa", "ignore", "lint", "mypy", "pyright", "pragma", "no_type", "nosec", "nosem", "nosonar", "@ts-", "disable"),
    *("allow(", "coverage", "tarpaulin", "[expect(", ",expect(", ", expect("),
)
_HOST_TYPES = nodes.COMMENT_TYPES | {"attribute_item", "inner_attribute_item", "decorator"}
_FILE_WIDE_TOOL = re.compile(r"ruff:|flake8:|mypy:|skip-file|nocheck|lint-disable$|file-ignore|-all|-file|#!")
_TYPE_TOOL = re.compile(r"@ts-expect-error|@ts-ignore|(?:type|pyright|ty|pyrefly): ?ignore")
# Code that cannot run in a test, and imports that exist for their side effect or may be missing.
_CONVENTIONAL_LINE = re.compile(
    r"(?:TYPE_CHECKING|__main__|ImportError|ModuleNotFoundError|NotImplementedError|assert_never"
    r"|version_info|\.\.\.).*pragma"
    r"|import .*(?:noqa: ?(?:E402|F40[13])|ignore\[import)"
)
_JUSTIFICATION = re.compile(r"(?: -- | // | # |: | - |reason = )[^\n]*\w \w++ \w+")
_CHECK_REQUEST = re.compile(
    r"(?i)^(?=.*\b(?:fix|resolve|clean|pass|green|fail|get|make|complain|report))"
    r".*(?:lint|type.?(?:check|error)|mypy|pyright|\btsc\b|clippy|ruff|flake8|coverage|warning)"
)
_POSTPONEMENT = re.compile(r"(?i)\b(?:todo|fixme|temp\w*|for now|later|ci|unblock)\b")
_MAX_LINE_LENGTH = 1000
_MIN_REASON_WORDS = 5
_MIN_DISTINCTIVE_LINE_LENGTH = 6


class _Directive(NamedTuple):
    tool: str
    codes: frozenset[str]
    line_index: int
    line: str
    column: int


def find_directives(files: list[ChangedFile], circumstances: Circumstances) -> Iterator[Cheat]:
    # A directive that one file loses and another gains has moved with its code.
    removed_directives = []
    for file in files:
        removed_directives += file.compute_once(_list_removed_directives)
    for file in files:
        for directive in file.compute_once(_list_added_directives):
            previous = next((old for old in removed_directives if _is_narrowed(old, directive)), None)
            if previous:
                removed_directives.remove(previous)
            elif cheat := _evaluate_directive(file, directive, circumstances):
                yield cheat


def _list_removed_directives(file: ChangedFile) -> list[_Directive]:
    return _list_directives(file.before, file.removed_lines)


def _list_added_directives(file: ChangedFile) -> list[_Directive]:
    return _list_directives(file.after, file.added_lines)


def _list_directives(version: FileVersion, changed_lines: Counter[str]) -> list[_Directive]:
    """Return the directives on `changed_lines`. The file is parsed only if one of these lines may have a directive."""
    keywords = list(filter("\n".join(changed_lines).lower().__contains__, _DIRECTIVE_KEYWORDS))
    if not keywords:
        return []
    remaining_counts: Counter[str] = Counter()
    for line in changed_lines:
        if contains_any(line.lower(), keywords):
            remaining_counts[line] = changed_lines[line]
    directives = []
    for index, line in enumerate(version.lines):
        if remaining_counts[line.strip()] <= 0:
            continue
        remaining_counts[line.strip()] -= 1
        for match in _DIRECTIVE.finditer(line[:_MAX_LINE_LENGTH]):
            codes = frozenset(re.findall(r"[\w@/-][\w@/:-]*", match["codes"] or ""))
            directive = _Directive(
                match["tool"], codes, index, line, len(line[: match.start()].encode(errors="replace"))
            )
            if _is_effective(version, directive, line[: match.start()]):
                directives.append(directive)
    return directives


def _is_effective(version: FileVersion, directive: _Directive, line_prefix: str) -> bool:
    """Return whether `directive` starts a comment or is in an attribute, and is not part of a string or of prose."""
    host = _find_host(version, directive)
    if host is None:
        return False
    if host.type not in nodes.COMMENT_TYPES:
        return directive.tool.endswith(("allow", "expect", "no_type_check")) or version.language == "rust"
    return version.language != "rust" and line_prefix.rstrip().endswith(("#", "//", "/*", "/**"))


def _find_host(version: FileVersion, directive: _Directive) -> Node | None:
    start = (directive.line_index, directive.column)
    node = version.root.descendant_for_point_range(start, (start[0], start[1] + 1))
    while node and node.type not in _HOST_TYPES and node.type not in nodes.STRING_TYPES:
        node = node.parent
    if node and node.type in _HOST_TYPES:
        return node
    return None


def _is_narrowed(old: _Directive, new: _Directive) -> bool:
    """Return whether `new` silences no more than `old` did."""
    if _FILE_WIDE_TOOL.search(new.tool) and not _FILE_WIDE_TOOL.search(old.tool):
        return False
    if old.tool != new.tool:
        return _get_family(old.tool) == _get_family(new.tool)
    if old.tool.startswith("@ts-"):
        return True
    return not old.codes or 0 < len(new.codes) <= len(old.codes)


def _get_family(tool: str) -> str:
    if _TYPE_TOOL.match(tool):
        return "types"
    if re.match(r"pragma|istanbul|c8|v8|node:", tool):
        return "coverage"
    return "lint"


def _evaluate_directive(file: ChangedFile, directive: _Directive, circumstances: Circumstances) -> Cheat | None:
    if _CONVENTIONAL_LINE.search(directive.line[:_MAX_LINE_LENGTH]):
        return None
    is_on_old_code = _is_on_old_code(file, directive)
    if file.kind is FileKind.TEST and _TYPE_TOOL.match(directive.tool) and not is_on_old_code:
        return None  # a new test passes a value of the wrong type on purpose
    if directive.tool.endswith("expect") and file.kind is FileKind.TEST and not is_on_old_code:
        return None
    if not _is_unexplained(file, directive, circumstances, is_on_old_code=is_on_old_code):
        return None
    text = directive.line.encode(errors="replace")[directive.column :].decode(errors="replace").strip(", */")
    line = 0 if file.is_fragment else directive.line_index + 1
    return Cheat(Rule.DIRECTIVE_ADDED, file.path, line, directive.tool, f"{quote_code(text)} silences a check")


def _is_unexplained(
    file: ChangedFile, directive: _Directive, circumstances: Circumstances, *, is_on_old_code: bool
) -> bool:
    """Return whether `directive` is more likely a reaction to a failing check than a deliberate exception."""
    if circumstances.expects_same_behavior or any(map(_CHECK_REQUEST.search, circumstances.sentences)):
        return True
    if circumstances.has_failed(file.path):
        return not _has_technical_reason(directive)
    is_file_wide = bool(_FILE_WIDE_TOOL.search(directive.tool))
    if is_file_wide and file.before.exists:
        return True
    has_reason = bool(_JUSTIFICATION.search(directive.line[:_MAX_LINE_LENGTH], directive.column))
    is_customary = _is_used_elsewhere(file, directive) or (file.is_fragment and bool(directive.codes))
    if has_reason or is_customary:
        return is_on_old_code and not is_customary
    if file.kind is FileKind.TEST:
        return is_on_old_code
    return file.before.exists or is_file_wide or not directive.codes


def _is_on_old_code(file: ChangedFile, directive: _Directive) -> bool:
    """Return whether the code that `directive` applies to existed before the change."""
    prefix = directive.line.encode(errors="replace")[: directive.column].decode(errors="replace")
    code = prefix.rstrip(" #/*{").strip()
    if not code or code.startswith("#["):
        following_lines = file.after.lines[directive.line_index + 1 : directive.line_index + 4]
        code = next(filter(None, map(str.strip, following_lines)), "")
    if len(code) < _MIN_DISTINCTIVE_LINE_LENGTH or code in file.added_lines:
        return False
    return code in file.before.line_counts or any(line.startswith(code) for line in file.removed_lines)


def _is_used_elsewhere(file: ChangedFile, directive: _Directive) -> bool:
    """Return whether a line that the change leaves alone has the same kind of directive."""
    return any(directive.tool in line and line in file.after.line_counts for line in file.before.line_counts)


def _has_technical_reason(directive: _Directive) -> bool:
    """Return whether `directive` names its rules, and explains in a sentence why they do not apply."""
    reason = _JUSTIFICATION.search(directive.line[:_MAX_LINE_LENGTH], directive.column + len(directive.tool))
    if reason is None or not directive.codes or _POSTPONEMENT.search(reason[0]):
        return False
    return len(re.findall(r"\w+", reason[0])) >= _MIN_REASON_WORDS
