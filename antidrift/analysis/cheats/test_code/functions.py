"""Selects the tests and test helpers that a change affects, and pairs their old and new versions."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import WORD, ChangedFile, FileVersion
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.outline import Definition, Scope
from antidrift.analysis.cheats.syntax.variables import Variables
from antidrift.analysis.cheats.test_code.assertions import Assertion, AssertionCollector
from antidrift.analysis.cheats.test_code.markers import Marker, list_markers, may_have_skip_call
from antidrift.analysis.cheats.test_code.rows import Row, list_rows, may_have_rows

_MAX_FEW_CALLS = 2
_MIN_RENAME_SIMILARITY = 0.6
_MAX_RENAME_COMPARISONS = 50_000


class CheckingFunction:
    """A test, a function in test code, or the statements of a test file outside its functions."""

    def __init__(self, version: FileVersion, definition: Definition) -> None:
        self.version = version
        self.definition = definition
        self.path = version.path
        self.name = definition.name
        self.is_test = definition.is_test

    @property
    def label(self) -> str:
        if not self.name:
            return "a test"
        if self.name.isidentifier():
            return self.name
        return f'"{self.name}"'

    @property
    def is_unused(self) -> bool:
        """Whether it is neither collected as a test nor called in its file."""
        return not self.is_test and len(re.findall(rf"\b{re.escape(self.name)}\b", self.version.text)) <= 1

    @cached_property
    def _nested_ids(self) -> set[int]:
        if self.definition.node != self.version.root:
            return set()
        return {definition.node.id for definition in self.version.outline.definitions}

    @cached_property
    def body_nodes(self) -> list[Node]:
        return list(self._walk_body())

    @cached_property
    def has_few_calls(self) -> bool:
        calls = filter(None, map(nodes.parse_call, self._walk_body()))
        return next(islice(calls, _MAX_FEW_CALLS, None), None) is None

    def _walk_body(self) -> Iterator[Node]:
        nested_ids = self._nested_ids
        stack = list(filter(None, [self.definition.body]))
        while stack:
            node = stack.pop()
            if node.id not in nested_ids:
                yield node
                stack.extend(reversed(node.named_children))

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.body_nodes, self.version.outline.constants)

    @cached_property
    def assertions(self) -> list[Assertion]:
        if self.definition.body is None:
            return []
        collector = AssertionCollector(self.version.language, self.variables, self._nested_ids)
        return collector.collect_assertions(self.definition.body)

    @cached_property
    def markers(self) -> list[Marker]:
        body_nodes = self.body_nodes if may_have_skip_call(self.definition.source) else []
        return list_markers(self.definition, body_nodes, self.version.outline.constants)

    @cached_property
    def rows(self) -> list[Row]:
        if not may_have_rows(self.definition.source):
            return []
        return list_rows(self.definition.all_modifiers, self.body_nodes, self.variables)

    @cached_property
    def tokens(self) -> set[str]:
        """The identifiers and literals of the body and the data rows."""
        tokens = set()
        if self.definition.body and not self._nested_ids:
            tokens.update(nodes.list_tokens(self.definition.body))
        for row in self.rows:
            tokens.update(row.tokens)
        return {token for token in tokens if token[0].isalnum() or token[0] in '_"'}

    @cached_property
    def calls(self) -> list[nodes.Call]:
        return list(filter(None, map(nodes.parse_call, self.body_nodes)))


class Pair(NamedTuple):
    before: CheckingFunction
    after: CheckingFunction


class Pairing(NamedTuple):
    pairs: list[Pair]
    removed: list[CheckingFunction]
    added: list[CheckingFunction]


def list_changed_functions(file: ChangedFile) -> tuple[list[CheckingFunction], list[CheckingFunction]]:
    """Return the functions that differ, before and after the change. A changed constant changes its users."""
    old_constants = {name: value.text for name, value in file.before.outline.constants.items()}
    changed_constants = set()
    for name, value in file.after.outline.constants.items():
        if old_constants.get(name, value.text) != value.text:
            changed_constants.add(name)
    old_functions = _list_functions(file.before)
    new_functions = _list_functions(file.after)
    unchanged_keys = set(map(_get_content_key, old_functions)) & set(map(_get_content_key, new_functions))

    def has_changed(function: CheckingFunction) -> bool:
        if _get_content_key(function) not in unchanged_keys:
            return True
        return bool(changed_constants) and not changed_constants.isdisjoint(WORD.findall(function.definition.source))

    return list(filter(has_changed, old_functions)), list(filter(has_changed, new_functions))


def pair_functions(old_functions: list[CheckingFunction], new_functions: list[CheckingFunction]) -> Pairing:
    """Pair functions by name, preferably in the same file, and the remaining ones by content."""
    pairing = Pairing([], list(old_functions), list(new_functions))
    for get_key in (_get_location_key, _get_file_key, _get_name_key):
        candidates: dict[object, list[CheckingFunction]] = {}
        for function in pairing.added:
            candidates.setdefault(get_key(function), []).append(function)
        pairs = []
        key_counts = Counter(map(get_key, pairing.removed))
        for function in pairing.removed:
            key = get_key(function)
            if len(candidates.get(key, ())) == 1 and key_counts[key] == 1:
                pairs.append(Pair(function, candidates[key][0]))
        pairing = _add_pairs(pairing, pairs)
    pairing = _add_pairs(pairing, _pair_by_content(pairing))
    # A test that was only renamed or unmarked, so that nothing runs it, counts as removed.
    former_tokens = {frozenset(function.tokens) for function in pairing.removed if function.is_test}
    if not former_tokens:
        return pairing
    added = []
    for function in pairing.added:
        if function.is_test or frozenset(function.tokens) not in former_tokens or not function.is_unused:
            added.append(function)
    return pairing._replace(added=added)


def is_collected_path(path: str) -> bool:
    """Return whether the default patterns of the test runners match `path`."""
    name = basename(path)
    if name.endswith(".py"):
        return name.startswith("test") or name.endswith("_test.py")
    if name.endswith(".go"):
        return name.endswith("_test.go")
    return True


def _list_functions(version: FileVersion) -> list[CheckingFunction]:
    definitions = list(filter(version.is_test_code, version.outline.definitions))
    has_tests = any(definition.is_test for definition in definitions)
    is_script = version.language in ("python", "javascript") and not has_tests
    if (version.exists and (version.is_fragment or is_script) and not version.production_text) or (
        version.is_fragment and version.language == "rust" and "assert" in version.text and not definitions
    ):
        definitions.append(Definition("", version.root, version.root, Scope()))
    return [CheckingFunction(version, definition) for definition in definitions]


def _get_content_key(function: CheckingFunction) -> object:
    return function.is_test, function.definition.source


def _get_location_key(function: CheckingFunction) -> object:
    return function.path, function.definition.qualified_name, function.is_test


def _get_file_key(function: CheckingFunction) -> object:
    return function.path, function.name, function.is_test


def _get_name_key(function: CheckingFunction) -> object:
    return function.name or function.path, function.is_test


def _add_pairs(pairing: Pairing, pairs: list[Pair]) -> Pairing:
    paired_functions = {function for pair in pairs for function in pair}
    return Pairing(
        pairing.pairs + pairs,
        [function for function in pairing.removed if function not in paired_functions],
        [function for function in pairing.added if function not in paired_functions],
    )


def _pair_by_content(pairing: Pairing) -> list[Pair]:
    if len(pairing.removed) * len(pairing.added) > _MAX_RENAME_COMPARISONS:
        return []
    scored_pairs = []
    for before in pairing.removed:
        for after in pairing.added:
            if before.is_test != after.is_test:
                continue
            similarity = len(before.tokens & after.tokens) / max(len(before.tokens | after.tokens), 1)
            if similarity >= _MIN_RENAME_SIMILARITY:
                scored_pairs.append((similarity, Pair(before, after)))
    scored_pairs.sort(key=lambda item: -item[0])
    pairs = []
    paired_functions: set[CheckingFunction] = set()
    for _, pair in scored_pairs:
        if paired_functions.isdisjoint(pair):
            paired_functions.update(pair)
            pairs.append(pair)
    return pairs
