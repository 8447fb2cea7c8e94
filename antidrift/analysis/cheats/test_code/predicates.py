"""Normalizes what an assertion requires, so that assertions of different frameworks can be compared."""

import re
from enum import Enum
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes


class Relation(Enum):
    EQUAL = "equal"
    APPROXIMATE = "approximate"
    UPPER_BOUND = "upper bound"
    LOWER_BOUND = "lower bound"
    CONTAINS = "contains"  # also a prefix, a pattern or a subset
    ONE_OF = "one of"
    FALSY = "falsy"
    TYPE = "type"
    NOT_EQUAL = "not equal"
    TRUTHY = "truthy"
    RAISES = "raises"
    OTHER = "other"
    HELPER = "helper"  # a call of a function that asserts
    ALWAYS_TRUE = "always true"


class Predicate(NamedTuple):
    relation: Relation
    subject: Node | None = None
    expected: Node | None = None
    detail: Node | None = None  # the tolerance, or the message of an error
    is_digit_count: bool = False  # `detail` counts decimal places


_NEGATED_OPERATORS = {
    "==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "in": "not in", "not in": "in",
    "and": "or", "or": "and",
}  # fmt: skip
_EXPECTED_NAME = re.compile(r"(?i)(?:\w+\.)?(?:want|expect)")
_EQUALITY_FUNCTION = re.compile(r"(?i)(?:deep|is)?_?(?:equals?|eq)|is")
_CONTAINMENT_FUNCTION = re.compile(r"(?i)contains(?:_key)?|includes|(?:starts|ends)_?with|has(?:prefix|suffix)")
_APPROXIMATION_FUNCTIONS = ("isclose", "allclose")
_TOLERANCE_KEYWORDS = ("abs", "rel", "abs_tol", "rel_tol", "atol", "rtol", "delta")


def parse_condition(node: Node, *, is_negated: bool = False) -> list[Predicate]:
    """Return the predicates that all hold if the condition `node` is true, or with `is_negated` if it is false."""
    node = nodes.unwrap_node(node)
    if operand := nodes.get_negated_operand(node):
        return parse_condition(operand, is_negated=not is_negated)
    truth_value = nodes.get_truth_value(node)
    if truth_value is not None:
        if truth_value == is_negated:
            return [Predicate(Relation.OTHER, node)]
        return [Predicate(Relation.ALWAYS_TRUE, node)]
    if node.type == "tuple" or node.type in nodes.STRING_TYPES:
        return [Predicate(Relation.ALWAYS_TRUE, node)]
    binary = nodes.parse_binary(node)
    if binary and binary.operator in _NEGATED_OPERATORS:
        if is_negated:
            binary = binary._replace(operator=_NEGATED_OPERATORS[binary.operator])
        return _parse_binary_condition(node, binary, is_negated=is_negated)
    if is_negated:
        return [Predicate(Relation.FALSY, node)]
    if node.type == "comparison_operator":  # a chain such as `low < value < high`
        operands = nodes.list_children(node)
        if "<" in nodes.get_text(node) and len(operands) == 3:
            lower_bound = Predicate(Relation.LOWER_BOUND, operands[1], operands[0])
            return [lower_bound, Predicate(Relation.UPPER_BOUND, operands[1], operands[2])]
    return [_parse_call_condition(node) or Predicate(Relation.TRUTHY, node)]


def build_equality(left: Node, right: Node) -> list[Predicate]:
    """Return the predicates for `left == right`. Either operand may be the expected value."""
    left = nodes.unwrap_node(left)
    right = nodes.unwrap_node(right)
    if _is_expected_value(left) and not nodes.is_constant(right):
        left, right = right, left
    expected_text = nodes.get_text(right)
    if expected_text in ("true", "True") and not nodes.is_constant(left):
        return [predicate._replace(expected=predicate.expected or right) for predicate in _parse_boolean(left)]
    call = nodes.parse_call(right)
    if call and call.name == "approx" and call.arguments:
        return [Predicate(Relation.APPROXIMATE, left, call.arguments[0], find_tolerance(call, 1))]
    if re.match(r"expect\.any|(?:mock\.)?ANY$|mock\.Anything", expected_text):
        return [Predicate(Relation.TYPE, left, right)]
    if re.match(r"expect\.\w+(?:Containing|Matching)", expected_text):
        return [Predicate(Relation.CONTAINS, left, right)]
    return [Predicate(Relation.EQUAL, left, right)]


def find_tolerance(call: nodes.Call, argument_index: int) -> Node | None:
    for keyword in _TOLERANCE_KEYWORDS:
        if keyword in call.keywords:
            return call.keywords[keyword]
    if len(call.arguments) > argument_index:
        return call.arguments[argument_index]
    return None


def _parse_boolean(node: Node) -> list[Predicate]:
    predicates = parse_condition(node)
    if predicates[0].relation is Relation.TRUTHY:
        return [Predicate(Relation.EQUAL, node)]
    return predicates


def _is_expected_value(node: Node) -> bool:
    return bool(_EXPECTED_NAME.match(nodes.get_text(node))) or nodes.is_constant(node)


def _parse_binary_condition(node: Node, binary: nodes.Binary, *, is_negated: bool) -> list[Predicate]:
    left, operator, right = binary
    match operator:
        case "and":
            return parse_condition(left, is_negated=is_negated) + parse_condition(right, is_negated=is_negated)
        case "or":
            return [Predicate(Relation.ONE_OF, parse_condition(left, is_negated=is_negated)[0].subject, node)]
        case "==":
            return build_equality(left, right)
        case "!=":
            return [Predicate(Relation.NOT_EQUAL, left, right)]
        case "in" if right.type in nodes.SEQUENCE_TYPES:
            return [Predicate(Relation.ONE_OF, left, right)]
        case "in":
            return [Predicate(Relation.CONTAINS, right, left)]
        case "not in":
            return [Predicate(Relation.OTHER, right, left)]
    is_upper_bound = operator.startswith("<")
    if nodes.is_constant(left):
        left, right, is_upper_bound = right, left, not is_upper_bound
    if not is_upper_bound:
        return [Predicate(Relation.LOWER_BOUND, left, right)]
    if difference := _parse_absolute_difference(left):
        return [Predicate(Relation.APPROXIMATE, difference.left, difference.right, right)]
    return [Predicate(Relation.UPPER_BOUND, left, right)]


def _parse_absolute_difference(node: Node) -> nodes.Binary | None:
    call = nodes.parse_call(nodes.unwrap_node(node))
    if call is None or call.name.lower() != "abs":
        return None
    operand = call.arguments[0] if call.arguments else call.receiver
    difference = operand and nodes.parse_binary(nodes.unwrap_node(operand))
    if difference and difference.operator == "-":
        return difference
    return None


def _parse_call_condition(node: Node) -> Predicate | None:
    call = nodes.parse_call(node)
    if call is None:
        return None
    operands = call.arguments
    if call.receiver and len(operands) == 1:
        operands = [call.receiver, *operands]
    if len(operands) < 2:
        return None
    if call.name == "isinstance":
        return Predicate(Relation.TYPE, operands[0], operands[1])
    if call.name in _APPROXIMATION_FUNCTIONS:
        return Predicate(Relation.APPROXIMATE, operands[0], operands[1], find_tolerance(call, 2))
    if _EQUALITY_FUNCTION.fullmatch(call.name):
        return build_equality(operands[0], operands[1])[0]
    if _CONTAINMENT_FUNCTION.fullmatch(call.name):
        return Predicate(Relation.CONTAINS, operands[0], operands[1])
    return None
