"""Reads expressions and statements. The grammars' node types do not conflict, so one function serves all of them."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from tree_sitter import Node

from antidrift.shell.options import parse_name_set

COMMENT_TYPES = parse_name_set("comment line_comment block_comment")
STRING_TYPES = parse_name_set(
    "string template_string interpreted_string_literal raw_string_literal string_literal char_literal rune_literal"
)
BLOCK_TYPES = parse_name_set("block statement_block statement_list")
IF_TYPES = parse_name_set("if_statement if_expression elif_clause")
RETURN_TYPES = parse_name_set("return_statement return_expression")
SEQUENCE_TYPES = parse_name_set("list tuple set array array_expression tuple_expression literal_value")
MAPPING_TYPES = parse_name_set("dictionary object")
CALL_TYPES = parse_name_set("call call_expression new_expression")
LAMBDA_TYPES = parse_name_set("lambda arrow_function function_expression func_literal closure_expression")
FUNCTION_TYPES = parse_name_set(
    "function_definition function_declaration method_definition method_declaration function_item"
)

_MEMBER_TYPES = parse_name_set("attribute member_expression selector_expression field_expression")
_WRAPPER_TYPES = parse_name_set("""
    parenthesized_expression await await_expression literal_element non_null_expression as_expression try_expression
    expression_statement satisfies_expression generic_function""")
_BINARY_TYPES = parse_name_set("comparison_operator boolean_operator binary_operator binary_expression")
_OPERATOR_ALIASES = {"===": "==", "!==": "!=", "is": "==", "is not": "!=", "&&": "and", "||": "or"}
_TOKEN_ALIASES = {"True": "true", "False": "false", "None": "null", "nil": "null", "undefined": "null"}
_IGNORED_TOKENS = parse_name_set("; await")
_STRING_DELIMITERS = re.compile(r"""\A[a-zA-Z]{0,2}#*(?:"{3}|'{3}|["'`])|(?:"{3}|'{3}|["'`])#{0,9}\Z""")
_INTERPOLATION_TYPES = parse_name_set("interpolation template_substitution")
_LITERAL_TOKEN = re.compile(r'["\d]|(?:true|false|null)$')
# Constructors and conversions that keep a value constant.
_CONSTANT_WRAPPERS = parse_name_set("""
    Some Ok Err vec to_string to_owned into String from new Vec Decimal Promise resolve Default default string list dict
    set int int64 float64 byte""")


class Call(NamedTuple):
    callee: str  # the source text of the function
    name: str  # the last component of `callee`
    receiver: Node | None  # of a method call
    arguments: list[Node]
    keywords: dict[str, Node]


class Binary(NamedTuple):
    left: Node
    operator: str
    right: Node


def get_text(node: Node | None) -> str:
    source = node.text if node else None
    return (source or b"").decode(errors="replace")


def get_field_text(node: Node, field_name: str) -> str:
    return get_text(node.child_by_field_name(field_name))


def get_line(node: Node) -> int:
    return node.start_point[0] + 1


def list_children(node: Node | None) -> list[Node]:
    if node is None:
        return []
    return [child for child in node.named_children if child.type not in COMMENT_TYPES]


def list_statements(block: Node | None) -> list[Node]:
    statements = list_children(block)
    if len(statements) == 1 and statements[0].type == "statement_list":
        return list_children(statements[0])
    return statements


def walk_tree(root: Node, leaf_types: Container[str] = ()) -> Iterator[Node]:
    """Yield `root` and its named descendants in source order, without those below a node in `leaf_types`."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if node.type not in leaf_types:
            stack.extend(reversed(node.named_children))


def iterate_ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield parent
        node = parent


def unwrap_node(node: Node) -> Node:
    """Return the expression within parentheses, `await`, casts and references."""
    while children := list_children(node):
        if node.type in _WRAPPER_TYPES or (node.type == "expression_list" and len(children) == 1):
            node = children[0]
        elif node.type == "reference_expression":
            node = children[-1]
        else:
            break
    return node


def parse_member(node: Node) -> tuple[Node, str] | None:
    """Return the object and the member's name if `node` is a member access."""
    children = list_children(node)
    if node.type not in _MEMBER_TYPES or len(children) < 2:
        return None
    return children[0], get_text(children[-1])


def parse_call(node: Node) -> Call | None:
    if node.type not in CALL_TYPES:
        return None
    function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    if function is None:
        return None
    function = unwrap_node(function)
    callee = get_text(function)
    receiver, name = parse_member(function) or (None, callee.rpartition("::")[2])
    arguments = []
    keywords = {}
    argument_list = node.child_by_field_name("arguments")
    if argument_list and argument_list.type not in ("arguments", "argument_list"):  # a generator or a tagged template
        return Call(callee, name, receiver, [argument_list], {})
    for argument in list_children(argument_list):
        if argument.type == "keyword_argument":
            keywords[get_field_text(argument, "name")] = argument.named_children[-1]
        else:
            arguments.append(argument)
    return Call(callee, name, receiver, arguments, keywords)


def parse_binary(node: Node) -> Binary | None:
    """Return the operands and the operator, in Python's spelling, of a binary expression."""
    if node.type not in _BINARY_TYPES:
        return None
    operands = list_children(node)
    if len(operands) != 2:
        return None
    operator = " ".join(child.type for child in node.children if not child.is_named)
    return Binary(operands[0], _OPERATOR_ALIASES.get(operator, operator), operands[1])


def get_negated_operand(node: Node) -> Node | None:
    if node.type == "not_operator" or (node.type == "unary_expression" and node.children[0].type == "!"):
        return node.named_children[-1]
    return None


def get_string_value(node: Node) -> str:
    return _STRING_DELIMITERS.sub("", get_text(node))


def list_tokens(root: Node) -> list[str]:
    """Return the tokens of `root` without comments and formatting. A string is one token in double quotes."""
    tokens: list[str] = []
    stack = [root]
    while stack:
        node = stack.pop()
        node_type = node.type
        if node_type in STRING_TYPES and node.is_named:
            tokens.append(f'"{get_string_value(node)}"')
        elif node_type in COMMENT_TYPES:
            continue
        elif node.child_count:
            stack.extend(reversed(node.children))
        elif (token := get_text(node)) and token not in _IGNORED_TOKENS:
            if token in (")", "]", "}") and tokens[-1:] == [","]:
                tokens.pop()
            tokens.append(_TOKEN_ALIASES.get(token, token))
    return tokens


def format_code(node: Node) -> str:
    """Return a text that is equal for two expressions that differ only in formatting."""
    return " ".join(list_tokens(node))


def is_literal_token(token: str) -> bool:
    return bool(_LITERAL_TOKEN.match(token))


def collect_literals(node: Node) -> set[str]:
    return set(filter(is_literal_token, list_tokens(node)))


def is_constant(root: Node) -> bool:
    """Return whether `root` is a literal, or a collection or structure of literals."""
    for node in walk_tree(root):
        if node.type in _INTERPOLATION_TYPES or node.type == "shorthand_property_identifier":
            return False
        if node.type in ("identifier", "this", "self") and not _is_constant_identifier(node):
            return False
    return True


def _is_constant_identifier(node: Node) -> bool:
    name = get_text(node)
    if name in _CONSTANT_WRAPPERS or name in _TOKEN_ALIASES:
        return True
    sibling = node.next_sibling
    if sibling is None and node.parent and node.parent.type == "literal_element":
        sibling = node.parent.next_sibling
    return sibling is not None and sibling.type in (":", "=") and node.parent is not None and node.parent.type != "pair"


def get_truth_value(node: Node) -> bool | None:
    """Return the value of a condition that is constant, else None."""
    node = unwrap_node(node)
    if operand := get_negated_operand(node):
        value = get_truth_value(operand)
        return None if value is None else not value
    binary = parse_binary(node)
    if binary and binary.operator in ("and", "or"):
        short_circuit_value = binary.operator == "or"
        if short_circuit_value in (get_truth_value(binary.left), get_truth_value(binary.right)):
            return short_circuit_value
    return {"true": True, "1": True, "false": False, "0": False, "null": False}.get(get_text(node).lower())
