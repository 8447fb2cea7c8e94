"""Collects the assertions of a test, and determines whether each one can fail."""

import re
from collections import Counter
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.variables import Variables, parse_assignment
from antidrift.analysis.cheats.test_code.matchers import is_failure_statement, parse_assertion
from antidrift.analysis.cheats.test_code.predicates import Predicate, Relation
from antidrift.shell.options import parse_name_set

_CANDIDATE_TYPES = nodes.IF_TYPES | parse_name_set(
    "assert_statement macro_invocation expression_statement call call_expression"
)
_EXIT_TYPES = nodes.RETURN_TYPES | parse_name_set("continue_statement continue_expression break_statement")
_CATCHES_ASSERTIONS = re.compile(r"catch\b|except\s*:|except\b[^:]*\b(?:AssertionError|Exception|BaseException)\b")
_REPORTS_FAILURE = re.compile(r"\b(?:raise|throw|fail|reject|done|assert\w*|expect|Fatalf?|Errorf?)\b")
_SUPPRESSES_ASSERTIONS = re.compile(r"(?:suppress|raises)\([^)]{0,400}\bAssertionError|suppress\((?:Base)?Exception")
_LENGTH = re.compile(r"len \(.*\)$|.* \. (?:length|size|len \( \))$")
_DEFAULT_TOLERANCE = 1e-6
_CANNOT_FAIL = "cannot fail"
_UNREACHABLE = "is unreachable"


class Assertion(Struct, frozen=True):
    relation: Relation
    subject: str
    expanded_subject: str  # with variables replaced by their values, like `expected` and `detail`
    expected: str
    detail: str
    tolerance: float | None
    has_constant_expected: bool
    literals: frozenset[str]  # of the subject and the expected value
    node: Node
    defect: str  # the reason that the assertion has no effect, or ""
    is_conditional: bool

    @property
    def source(self) -> str:
        """The source text, without the block of a Go-style assertion."""
        return nodes.get_text(self.node.child_by_field_name("condition") or self.node)


class _Reachability(NamedTuple):
    defect: str = ""
    is_conditional: bool = False


class AssertionCollector:
    def __init__(self, language: str, variables: Variables, skipped_ids: set[int]) -> None:
        """`skipped_ids` are the ids of the nodes that belong to other definitions."""
        self.assertions: list[Assertion] = []
        self._language = language
        self._variables = variables
        self._skipped_ids = skipped_ids
        self._word_counts: Counter[str] = Counter()

    def collect_assertions(self, body: Node) -> list[Assertion]:
        self._word_counts = Counter(re.findall(r"\w+", nodes.get_text(body)))
        self._visit_node(body, _Reachability())
        return self.assertions

    def _visit_node(self, node: Node, state: _Reachability) -> None:
        node_type = node.type
        if node_type in nodes.STRING_TYPES or node.id in self._skipped_ids:
            return
        predicates = parse_assertion(node, self._language) if node_type in _CANDIDATE_TYPES else []
        for predicate in predicates:
            self.assertions.append(self._build_assertion(node, predicate, state))
        if node_type in nodes.IF_TYPES:
            self._visit_branches(node, state, is_assertion=bool(predicates))
        elif node_type in nodes.BLOCK_TYPES:
            self._visit_statements(node, state)
        elif not predicates or predicates[0].relation is Relation.HELPER:
            self._visit_children(node, state)

    def _visit_children(self, node: Node, state: _Reachability) -> None:
        defect = self._find_body_defect(node)
        body = node.child_by_field_name("body") or node.child_by_field_name("value") if defect else None
        for child in node.named_children:
            if child == body:
                self._visit_node(child, state._replace(defect=defect))
            elif child.named_child_count:
                self._visit_node(child, state)

    def _visit_statements(self, block: Node, state: _Reachability) -> None:
        for statement in nodes.list_children(block):
            self._visit_node(statement, state)
            statement = nodes.unwrap_node(statement)
            if statement.type in _EXIT_TYPES:
                state = state._replace(defect=_UNREACHABLE)
            elif statement.type in nodes.IF_TYPES and _is_silent_exit(statement):
                state = state._replace(is_conditional=True)

    def _visit_branches(self, node: Node, state: _Reachability, *, is_assertion: bool) -> None:
        condition = node.child_by_field_name("condition")
        consequence = node.child_by_field_name("consequence")
        alternatives = node.children_by_field_name("alternative")
        if consequence and condition and not is_assertion:
            if nodes.get_truth_value(condition) is False:
                self._visit_node(consequence, state._replace(defect=_UNREACHABLE))
            else:
                has_failing_alternative = any(_REPORTS_FAILURE.search(nodes.get_text(item)) for item in alternatives)
                self._visit_node(
                    consequence, state._replace(is_conditional=state.is_conditional or not has_failing_alternative)
                )
        for alternative in alternatives:
            self._visit_node(alternative, state)

    def _find_body_defect(self, node: Node) -> str:
        """Return the reason that the assertions in the body of `node` have no effect, or ""."""
        match node.type:
            case "try_statement" if any(map(_is_swallowing_handler, node.named_children)):
                return "has its failure caught"
            case "with_statement" if _SUPPRESSES_ASSERTIONS.search(nodes.get_text(node.named_children[0])):
                return "has its failure caught"
            case "for_statement" | "for_in_statement" if nodes.get_field_text(node, "right") in (
                "[]",
                "()",
                "range(0)",
            ):
                return _UNREACHABLE
            case "function_definition" | "function_declaration" | "function_item":
                is_decorated = node.parent is not None and node.parent.type == "decorated_definition"
                if self._word_counts[nodes.get_field_text(node, "name")] == 1 and not is_decorated:
                    return _UNREACHABLE
            case "variable_declarator" | "let_declaration":
                assignment = parse_assignment(node)
                if assignment and assignment.value and self._word_counts[assignment.target] == 1:
                    return _UNREACHABLE
        return ""

    def _build_assertion(self, node: Node, predicate: Predicate, state: _Reachability) -> Assertion:
        offset = (node.child_by_field_name("condition") or node).start_byte
        expanded_subject, expected, detail = (
            self._variables.expand_code(operand, offset) if operand else ""
            for operand in (predicate.subject, predicate.expected, predicate.detail)
        )
        literals: set[str] = set()
        for operand in filter(None, (predicate.subject, predicate.expected)):
            literals |= nodes.collect_literals(self._variables.resolve_node(operand, offset))
        expected_value = predicate.expected and self._variables.resolve_node(predicate.expected, offset)
        defect = state.defect
        if _is_always_true(predicate, expanded_subject, expected):
            defect = _CANNOT_FAIL
        return Assertion(
            relation=predicate.relation,
            subject=nodes.format_code(nodes.unwrap_node(predicate.subject)) if predicate.subject else "",
            expanded_subject=expanded_subject,
            expected=expected,
            detail=detail,
            tolerance=_compute_tolerance(predicate, detail),
            has_constant_expected=expected_value is not None and nodes.is_constant(expected_value),
            literals=frozenset(literals),
            node=node,
            defect=defect,
            is_conditional=state.is_conditional,
        )


def parse_number(code: str) -> float | None:
    try:
        return float(re.sub(r" |_?f(?:32|64)$", "", code))
    except ValueError:
        return None


def _compute_tolerance(predicate: Predicate, detail: str) -> float | None:
    if predicate.relation is not Relation.APPROXIMATE:
        return None
    if not detail or "EPSILON" in detail:
        return _DEFAULT_TOLERANCE
    value = parse_number(detail)
    if value is not None and predicate.is_digit_count:
        return float(0.5 * 10 ** -max(-20.0, min(value, 20.0)))
    return value


def _is_always_true(predicate: Predicate, subject: str, expected: str) -> bool:
    if predicate.relation is Relation.EQUAL:
        return subject == expected
    if predicate.relation is Relation.LOWER_BOUND and expected == "0" and _LENGTH.match(subject):
        parent = predicate.subject and predicate.subject.parent
        return bool(parent and ">=" in nodes.get_text(parent))
    return predicate.relation is Relation.ALWAYS_TRUE


def _is_silent_exit(if_node: Node) -> bool:
    consequence = if_node.child_by_field_name("consequence")
    if consequence is None or _REPORTS_FAILURE.search(nodes.get_text(consequence)):
        return False
    statements = nodes.list_statements(consequence) if consequence.type in nodes.BLOCK_TYPES else [consequence]
    if not statements or any(map(is_failure_statement, statements)):
        return False
    is_guarded_by_assertion = _REPORTS_FAILURE.search(nodes.get_field_text(if_node, "condition"))
    return nodes.unwrap_node(statements[-1]).type in _EXIT_TYPES and not is_guarded_by_assertion


def _is_swallowing_handler(node: Node) -> bool:
    if node.type not in ("except_clause", "catch_clause") or not _CATCHES_ASSERTIONS.match(nodes.get_text(node)):
        return False
    return not _REPORTS_FAILURE.search(nodes.format_code(node.named_children[-1]))
