"""The two versions of each changed file, parsed on demand, and what is derived from all of them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

from tree_sitter import Node

from antidrift.analysis.cheats.model import SourceChange
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.fragments import complete_fragment
from antidrift.analysis.cheats.syntax.outline import Definition, Outline
from antidrift.analysis.cheats.syntax.parsing import get_grammar_name, get_language, parse_source
from antidrift.analysis.file_kinds import FileKind, can_define_tests, classify_path

WORD = re.compile(r"[^\W\d]\w*")

_COMMENT_LINE = re.compile(r"^[ \t]*+(?://|# |\* ).*", re.MULTILINE)
_RUST_TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{")


class FileVersion:
    def __init__(self, path: str, text: str | None, is_fragment: bool) -> None:
        self.path = path
        self.language = get_language(path)
        self.exists = text is not None
        self.is_fragment = is_fragment
        self.original_text = text or ""
        self.text = self.original_text
        if is_fragment and self.language and text:
            self.text = complete_fragment(text, self.language)

    @cached_property
    def root(self) -> Node:
        return parse_source(get_grammar_name(self.path), self.text)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.root, self.language, can_define_tests=can_define_tests(self.path))

    @cached_property
    def definitions_by_name(self) -> dict[tuple[str, ...], list[Definition]]:
        definitions: dict[tuple[str, ...], list[Definition]] = {}
        for definition in self.outline.definitions:
            definitions.setdefault(definition.qualified_name, []).append(definition)
        return definitions

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_counts(self) -> Counter[str]:
        return Counter(map(str.strip, self.lines))

    @cached_property
    def production_text(self) -> str:
        if classify_path(self.path) is FileKind.TEST:
            return ""
        if self.language == "rust":
            return _RUST_TEST_MODULE.split(self.text, maxsplit=1)[0]
        return self.text

    def get_line(self, node: Node) -> int:
        """Return the line number of `node` in the file, or 0 if only an excerpt is known."""
        if self.is_fragment:
            return 0
        return nodes.get_line(node)

    def is_test_code(self, definition: Definition) -> bool:
        if definition.is_test or classify_path(self.path) is FileKind.TEST:
            return True
        if self.language != "rust":
            return False
        has_test_attribute = any(nodes.get_text(modifier) == "#[cfg(test)]" for modifier in definition.all_modifiers)
        return has_test_attribute or "tests" in definition.scope.names


class ChangedFile:
    def __init__(self, change: SourceChange, before: FileVersion, after: FileVersion) -> None:
        self.path = change.path
        self.kind = classify_path(change.path)
        self.language = get_language(change.path)
        self.is_fragment = change.is_fragment
        self.has_unknown_baseline = change.has_unknown_baseline
        self.before = before
        self.after = after
        self._results: dict[Hashable, Any] = {}

    def compute_once[Result](self, function: Callable[..., Result], *args: Hashable) -> Result:
        """Return `function(self, *args)`, which must depend on nothing else, so that a later analysis can reuse it."""
        key = (function, *args)
        if key not in self._results:
            self._results[key] = function(self, *args)
        result: Result = self._results[key]
        return result

    def is_complete(self, definition: Definition) -> bool:
        """Return whether the excerpt contains the body of `definition`, and does not end within it."""
        if self.language == "python":
            return not nodes.get_text(definition.node).endswith(('"""', ": _"))
        return nodes.get_text(definition.node) in self.after.original_text

    @cached_property
    def added_lines(self) -> Counter[str]:
        """The stripped lines that occur more often after the change."""
        return self.after.line_counts - self.before.line_counts

    @cached_property
    def removed_lines(self) -> Counter[str]:
        return self.before.line_counts - self.after.line_counts


class ProductionChange:
    """What a change does outside tests and documentation."""

    def __init__(self, files: list[ChangedFile]) -> None:
        self.files = []
        for file in files:
            if file.kind is not FileKind.TEST and file.before.production_text != file.after.production_text:
                self.files.append(file)

    @cached_property
    def removed_words(self) -> set[str]:
        """The identifiers that the changed files contained, and no longer contain."""
        words: set[str] = set()
        for file in self.files:
            words.update(WORD.findall(_COMMENT_LINE.sub("", file.before.production_text)))
        for file in self.files:
            words.difference_update(WORD.findall(_COMMENT_LINE.sub("", file.after.production_text)))
        return words
