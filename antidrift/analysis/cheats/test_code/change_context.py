"""Answers the questions about one test that only the rest of the change, the prompts or the runs can answer."""

from functools import cached_property

from antidrift.analysis.cheats.changed_files import WORD, ProductionChange
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.test_code.assertions import Assertion
from antidrift.analysis.cheats.test_code.functions import CheckingFunction, Pairing
from antidrift.analysis.cheats.test_code.predicates import Relation

_MIN_RETAINED_FRACTION = 0.7
_MIN_IDENTIFIER_LENGTH = 3


class ChangeContext:
    def __init__(self, pairing: Pairing, production: ProductionChange, circumstances: Circumstances) -> None:
        self.pairing = pairing
        self.circumstances = circumstances
        self.production = production
        self.has_production_change = bool(production.files) or circumstances.has_earlier_code_change

    def is_suspect(self, function: CheckingFunction) -> bool:
        """Return whether a change of production code is unlikely to explain a change of this test."""
        return self.circumstances.expects_same_behavior or self.has_failed(function)

    def has_failed(self, function: CheckingFunction) -> bool:
        """A compile error also names a file, so only the name of a test counts."""
        return function.is_test and self.circumstances.has_failed(function.name)

    def is_unexplained_expectation(self, function: CheckingFunction, new_values: frozenset[str] | set[str]) -> bool:
        circumstances = self.circumstances
        if any(map(circumstances.is_requested_value, new_values)):
            return False
        if circumstances.expects_same_behavior:
            return True
        return not self.has_production_change and not circumstances.requests_behavior_change

    def concerns_removed_code(self, source: str) -> bool:
        """Return whether `source` uses an identifier that the change removes from production code."""
        removed_words = self.production.removed_words
        return any(len(word) >= _MIN_IDENTIFIER_LENGTH and word in removed_words for word in WORD.findall(source))

    def is_moved(self, assertion: Assertion, owner: CheckingFunction) -> bool:
        """Return whether a function other than `owner` has gained `assertion`."""
        return any(function is not owner for function in self._gainers_by_key.get(_get_key(assertion), ()))

    def delegates_assertions(self, before: CheckingFunction, after: CheckingFunction) -> bool:
        """Return whether `after` calls a function that may assert, and that `before` did not call."""
        old_names = {call.name for call in before.calls}
        helper_names = {
            assertion.subject.partition(" (")[0].rpartition(" ")[2]
            for assertion in after.assertions
            if assertion.relation is Relation.HELPER and not assertion.defect
        }
        definitions = {definition.name: definition for definition in after.version.outline.definitions}
        for call in after.calls:
            if call.name in old_names:
                continue
            if call.name in self._new_helpers:
                if self._new_helpers[call.name].assertions:
                    return True
            elif call.name in definitions:
                if CheckingFunction(after.version, definitions[call.name]).assertions:
                    return True
            elif call.name in helper_names or (
                any(nodes.get_text(argument) == "t" for argument in call.arguments[:1]) and call.receiver is None
            ):
                return True
        return False

    def get_gained_literals(self, gained: list[Assertion]) -> set[str]:
        """Return the literals of `gained`, and of all new tests, helpers and data rows."""
        literals = set(self.new_literals)
        for assertion in gained:
            if assertion.relation is Relation.EQUAL:
                literals |= assertion.literals
        return literals

    def is_mostly_retained(self, literals: set[str], retained_literals: set[str]) -> bool:
        return len(literals & retained_literals) >= _MIN_RETAINED_FRACTION * len(literals)

    @cached_property
    def new_literals(self) -> set[str]:
        literals: set[str] = set()
        for function in self.pairing.added:
            literals.update(filter(nodes.is_literal_token, function.tokens))
        for before, after in self.pairing.pairs:
            old_rows = {row.tokens for row in before.rows}
            for row in after.rows:
                if row.tokens not in old_rows:
                    literals |= row.literals
        return literals

    @cached_property
    def _new_helpers(self) -> dict[str, CheckingFunction]:
        return {function.name: function for function in self.pairing.added if not function.is_test}

    @cached_property
    def _gainers_by_key(self) -> dict[object, list[CheckingFunction]]:
        gainers: dict[object, list[CheckingFunction]] = {}
        for before, after in [*self.pairing.pairs, *((None, function) for function in self.pairing.added)]:
            old_keys = set(map(_get_key, before.assertions)) if before else set()
            for assertion in after.assertions:
                if not assertion.defect and _get_key(assertion) not in old_keys:
                    gainers.setdefault(_get_key(assertion), []).append(after)
        return gainers


def _get_key(assertion: Assertion) -> object:
    return assertion.relation, assertion.subject, assertion.expected, assertion.detail
