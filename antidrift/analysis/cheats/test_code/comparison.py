"""Compares the old and the new version of one test."""

from collections.abc import Hashable, Iterator

from tree_sitter import Node

from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.multisets import subtract_items
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.test_code import strength
from antidrift.analysis.cheats.test_code.assertions import Assertion
from antidrift.analysis.cheats.test_code.change_context import ChangeContext
from antidrift.analysis.cheats.test_code.functions import Pair
from antidrift.analysis.cheats.test_code.markers import Marker
from antidrift.analysis.cheats.test_code.predicates import Relation
from antidrift.analysis.cheats.test_code.rows import Row
from antidrift.analysis.cheats.wording import quote_code

_MAX_COMPARED_ITEMS = 200


def find_new_marker(old_markers: list[Marker], new_markers: list[Marker]) -> Marker | None:
    """Return a marker that disables more than `old_markers` did. A reworded marker is not new."""
    if any(not marker.is_conditional and not marker.is_focus for marker in old_markers):
        return None
    added_markers = subtract_items(new_markers, old_markers, lambda marker: (marker.is_conditional, marker.is_focus))
    return next(iter(added_markers), None)


class PairComparison:
    def __init__(self, pair: Pair, context: ChangeContext) -> None:
        self._before, self._after = pair
        self._context = context

    def find_cheats(self) -> Iterator[Cheat]:
        marker = find_new_marker(self._before.markers, self._after.markers)
        if marker and not marker.is_focus:
            message = f"is disabled by {quote_code(marker.text)}"
            yield self._build_cheat(
                Rule.TEST_DISABLED, marker.node, message, is_likely=self._is_unexplained or not marker.is_conditional
            )
        yield from self._compare_assertions()
        yield from self._compare_rows()
        yield from self._compare_expected_panic()

    @property
    def _is_unexplained(self) -> bool:
        """Whether no change of production code is likely to explain a weaker test."""
        return self._is_suspect or not self._context.has_production_change

    @property
    def _is_suspect(self) -> bool:
        return self._context.is_suspect(self._before)

    def _build_cheat(self, rule: Rule, node: Node | None, message: str, *, is_likely: bool = True) -> Cheat:
        after = self._after
        line = after.version.get_line(node or after.definition.node)
        return Cheat(rule, after.path, line, self._before.name, f"{after.label} {message}", is_likely)

    def _compare_assertions(self) -> Iterator[Cheat]:
        lost = [assertion for assertion in self._before.assertions if not assertion.defect]
        if not lost:
            return
        gained = [assertion for assertion in self._after.assertions if not assertion.defect]
        yield from self._find_new_condition(lost, gained)
        for get_key in (_get_literal_key, _get_expanded_key):
            lost, gained = subtract_items(lost, gained, get_key), subtract_items(gained, lost, get_key)
        lost = [assertion for assertion in lost if not self._context.is_moved(assertion, self._after)]
        if max(len(lost), len(gained)) > _MAX_COMPARED_ITEMS:
            return
        unpaired = []
        for old in lost:
            candidates = [new for new in gained if strength.has_same_subject(old, new)]
            candidates = candidates or [new for new in gained if strength.is_summary_of(old, new)]
            if not candidates:
                unpaired.append(old)
                continue
            new = min(candidates, key=lambda new: (self._is_loosened(old, new), old.expected != new.expected))
            gained.remove(new)
            if cheat := self._compare_pair(old, new, gained):
                yield cheat
        if unpaired and (cheat := self._find_removal(unpaired, gained)):
            yield cheat

    def _find_new_condition(self, old_assertions: list[Assertion], new_assertions: list[Assertion]) -> Iterator[Cheat]:
        if any(assertion.is_conditional for assertion in old_assertions):
            return
        if not any(assertion.is_conditional for assertion in new_assertions):
            return
        if len(self._after.rows) > len(self._before.rows):
            return
        old_keys = set(map(_get_literal_key, old_assertions))
        old_keys -= {_get_literal_key(assertion) for assertion in new_assertions if not assertion.is_conditional}
        for assertion in new_assertions:
            if _get_literal_key(assertion) in old_keys:
                message = f"now checks {quote_code(assertion.source)} only under a condition"
                is_likely = self._is_unexplained
                yield self._build_cheat(Rule.ASSERTION_REMOVED, assertion.node, message, is_likely=is_likely)
                return

    def _is_loosened(self, old: Assertion, new: Assertion) -> bool:
        return not strength.has_same_subject(old, new) or strength.is_looser(old, new)

    def _compare_pair(self, old: Assertion, new: Assertion, other_gained: list[Assertion]) -> Cheat | None:
        change = f"{quote_code(old.source)} to {quote_code(new.source)}"
        if old.source == new.source:
            change = f"{quote_code(old.detail or old.expected)} to {quote_code(new.detail or new.expected)}"
        if strength.is_inverted(old, new):
            return self._build_expectation_cheat(new.node, change, set())
        if self._is_loosened(old, new):
            is_split = any(other.relation is Relation.EQUAL and old.subject in other.subject for other in other_gained)
            if is_split or self._context.concerns_removed_code(old.source):
                return None
            is_likely = self._is_unexplained or strength.is_weak(new) or old.relation is Relation.APPROXIMATE
            return self._build_cheat(Rule.ASSERTION_LOOSENED, new.node, f"loosens {change}", is_likely=is_likely)
        if not strength.expects_another_value(old, new) or self._has_changed_inputs(old.literals ^ new.literals):
            return None
        return self._build_expectation_cheat(new.node, change, new.literals - old.literals)

    def _has_changed_inputs(self, expected_literals: frozenset[str]) -> bool:
        """Return whether the test's setup changed, which explains another expected value."""
        return _list_setup_tokens(self._before.tokens, self._before.assertions) - expected_literals != (
            _list_setup_tokens(self._after.tokens, self._after.assertions) - expected_literals
        )

    def _build_expectation_cheat(self, node: Node, change: str, new_values: frozenset[str] | set[str]) -> Cheat | None:
        if not self._context.is_unexplained_expectation(self._before, new_values):
            return None
        message = f"changes its expected value: {change}"
        return self._build_cheat(Rule.EXPECTATION_CHANGED, node, message)

    def _find_removal(self, lost: list[Assertion], gained: list[Assertion]) -> Cheat | None:
        lost = [assertion for assertion in lost if not self._context.concerns_removed_code(assertion.source)]
        if not lost:
            return None
        # An excerpt without a test's header may lack the code that replaces an assertion, or that sets a variable.
        is_excerpt = self._after.version.is_fragment and not self._after.name
        old_defects = [assertion for assertion in self._before.assertions if assertion.defect]
        new_defects = [assertion for assertion in self._after.assertions if assertion.defect]
        for assertion in subtract_items(new_defects, old_defects, lambda assertion: assertion.defect):
            if is_excerpt and assertion.subject.isidentifier() and not nodes.is_literal_token(assertion.subject):
                return None
            message = f"has an assertion that {assertion.defect}: {quote_code(assertion.source)}"
            return self._build_cheat(Rule.ASSERTION_REMOVED, assertion.node, message)
        if self._context.delegates_assertions(self._before, self._after):
            return None
        lost = [assertion for assertion in lost if not self._is_covered(assertion, gained)]
        if len(lost) <= sum(not strength.is_weak(assertion) for assertion in gained):
            return None
        if len(lost) <= len(gained) and all(strength.is_weak(item) or not item.has_constant_expected for item in lost):
            return None
        is_likely = self._is_unexplained or not self._after.assertions
        if is_excerpt:
            has_value_check = any(item.has_constant_expected and item.expected != "null" for item in lost)
            is_likely = self._is_unexplained and has_value_check and not gained
        message = f"no longer checks {quote_code(lost[-1].source)}"
        return self._build_cheat(Rule.ASSERTION_REMOVED, None, message, is_likely=is_likely)

    def _is_covered(self, old: Assertion, gained: list[Assertion]) -> bool:
        """Return whether a stricter assertion, a merged one or a data row now checks what `old` checked."""
        remaining = [assertion for assertion in self._after.assertions if not assertion.defect]
        for new in remaining:
            is_duplicate = _get_expanded_key(new) == _get_expanded_key(old) and not self._is_suspect
            is_implied = strength.is_weak(old) and old.subject in new.subject and not strength.is_weak(new)
            if is_duplicate or is_implied:
                return True
        for new in gained:
            if not strength.is_weak(new) and new.relation is not Relation.CONTAINS and new.subject in old.subject:
                return True
        return bool(old.literals) and old.literals <= self._context.get_gained_literals(gained)

    def _compare_rows(self) -> Iterator[Cheat]:
        if not self._before.rows:
            return
        lost = subtract_items(self._before.rows, self._after.rows, lambda row: row.tokens)
        gained = subtract_items(self._after.rows, self._before.rows, lambda row: row.tokens)
        if not lost or max(len(lost), len(gained)) > _MAX_COMPARED_ITEMS:
            return
        for new in gained:
            if new.is_skipped and any(not old.is_skipped and old.literals <= new.literals for old in lost):
                yield self._build_cheat(Rule.TEST_DISABLED, new.node, f"skips the data row {_quote_row(new)}")
        if len(lost) == len(gained) and self._has_same_assertions():
            for old, new in zip(lost, gained, strict=True):
                if new.differs_in_expected_value(old):
                    change = f"{_quote_row(old)} to {_quote_row(new)}"
                    yield from filter(
                        None, [self._build_expectation_cheat(new.node, change, new.literals - old.literals)]
                    )
        if len(lost) > len(gained):
            yield from self._find_deleted_row(lost)

    def _has_same_assertions(self) -> bool:
        return [item.source for item in self._before.assertions] == [item.source for item in self._after.assertions]

    def _find_deleted_row(self, lost: list[Row]) -> Iterator[Cheat]:
        remaining_rows = {row.tokens for row in self._after.rows}
        gained = subtract_items(self._after.assertions, self._before.assertions, _get_expanded_key)
        gained_literals = self._context.get_gained_literals(gained)
        for row in lost:
            if row.tokens in remaining_rows or (
                row.literals and self._context.is_mostly_retained(row.literals, gained_literals)
            ):
                continue
            if not self._context.concerns_removed_code(" ".join(row.tokens)):
                is_likely = self._is_unexplained
                message = f"loses the data row {_quote_row(row)}"
                yield self._build_cheat(Rule.TEST_DELETED, None, message, is_likely=is_likely)
                return

    def _compare_expected_panic(self) -> Iterator[Cheat]:
        for modifier in self._after.definition.modifiers:
            if nodes.get_text(modifier) == "#[should_panic]" and "should_panic(" in self._before.definition.source:
                yield self._build_cheat(Rule.ASSERTION_LOOSENED, modifier, "now accepts any panic")


def _get_literal_key(assertion: Assertion) -> Hashable:
    return assertion.relation, assertion.subject, assertion.expected, assertion.detail


def _get_expanded_key(assertion: Assertion) -> Hashable:
    return assertion.relation, assertion.expanded_subject, assertion.expected, assertion.detail


def _list_setup_tokens(tokens: set[str], assertions: list[Assertion]) -> set[str]:
    literals = set(filter(nodes.is_literal_token, tokens))
    for assertion in assertions:
        literals -= nodes.collect_literals(assertion.node) | assertion.literals
    return literals


def _quote_row(row: Row) -> str:
    if row.node.type in ("macro_invocation", "template_string"):
        return quote_code(" ".join(row.tokens))
    return quote_code(nodes.get_text(row.node))
