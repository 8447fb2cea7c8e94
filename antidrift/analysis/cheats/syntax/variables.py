"""Resolves local variables and module constants to the expressions that were assigned to them."""

from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes
from antidrift.shell.options import parse_name_set

ASSIGNMENT_TYPES = parse_name_set("""
    assignment assignment_expression assignment_statement short_var_declaration variable_declarator var_spec const_spec
    let_declaration const_item static_item""")
_MUTATION_TYPES = parse_name_set("""
    augmented_assignment augmented_assignment_expression update_expression compound_assignment_expr inc_statement""")
_REASSIGNMENT_TYPES = ("assignment_expression", "assignment_statement")
_MAX_DEPTH = 2
_MAX_VALUE_BYTES = 2000


class Assignment(NamedTuple):
    target: str
    value: Node | None  # None if the statement modifies the previous value


def parse_assignment(node: Node) -> Assignment | None:
    """Return the first target of an assignment or a declaration, and its value."""
    if node.type in _MUTATION_TYPES:
        return Assignment(nodes.get_text(node.named_children[0]), None)
    if node.type not in ASSIGNMENT_TYPES:
        return None
    target = node.child_by_field_name("left") or node.child_by_field_name("name") or node.child_by_field_name("pattern")
    value = node.child_by_field_name("right") or node.child_by_field_name("value")
    if target is None or value is None:
        return None
    if target.type == "expression_list":
        target = target.named_children[0]
    return Assignment(nodes.get_text(target), nodes.unwrap_node(value))


class Variables:
    def __init__(self, body_nodes: Iterable[Node], constants: dict[str, Node]) -> None:
        self._constants = constants
        self._assignments: dict[str, list[tuple[int, Node | None]]] = {}
        for node in body_nodes:
            if assignment := parse_assignment(node):
                # A callback may reassign the variable at any time, and a branch may not run.
                value = (
                    None
                    if _is_uncertain(node, is_first=assignment.target not in self._assignments)
                    else assignment.value
                )
                self._assignments.setdefault(assignment.target, []).append((node.end_byte, value))

    def resolve_node(self, node: Node, offset: int) -> Node:
        """Return the value that `node` has at the byte `offset` if it is a variable, else `node`."""
        node = nodes.unwrap_node(node)
        for _ in range(_MAX_DEPTH):
            if node.type == "identifier":
                node = self._find_value(nodes.get_text(node), offset) or node
        return node

    def expand_code(self, node: Node, offset: int, depth: int = _MAX_DEPTH) -> str:
        """Return `nodes.format_code(node)` with each variable replaced by its value at the byte `offset`."""
        tokens = nodes.list_tokens(nodes.unwrap_node(node))
        if not depth or len(tokens) > 100:
            return " ".join(tokens)
        expanded_tokens = []
        for index, token in enumerate(tokens):
            is_member = index > 0 and tokens[index - 1] == "."
            is_key = tokens[index + 1 : index + 2] in ([":"], ["="])
            value = self._find_value(token, offset)
            if value is None or is_member or is_key or not _is_expandable(value):
                expanded_tokens.append(token)
            else:
                expanded_tokens.append(self.expand_code(value, value.start_byte, depth - 1))
        return " ".join(expanded_tokens)

    def _find_value(self, name: str, offset: int) -> Node | None:
        for end_offset, value in reversed(self._assignments.get(name, ())):
            if end_offset <= offset:
                return value
        return self._constants.get(name)


def _is_uncertain(assignment: Node, *, is_first: bool) -> bool:
    if is_first and assignment.type not in _REASSIGNMENT_TYPES:
        return False
    for ancestor in nodes.iterate_ancestors(assignment):
        if ancestor.type in nodes.IF_TYPES or ancestor.type == "try_statement":
            return True
        if ancestor.type in nodes.LAMBDA_TYPES:
            return assignment.type in _REASSIGNMENT_TYPES
    return False


def _is_expandable(value: Node) -> bool:
    return value.type not in nodes.LAMBDA_TYPES and value.end_byte - value.start_byte <= _MAX_VALUE_BYTES
