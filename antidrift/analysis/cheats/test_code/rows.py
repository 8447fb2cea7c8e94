"""Finds the data rows of parametrized and table-driven tests."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.variables import Variables
from antidrift.analysis.cheats.test_code.matchers import parse_macro_arguments

_LOOP_TYPES = ("for_statement", "for_in_statement", "range_clause", "for_expression")
_ITERATION_METHODS = ("forEach", "iter", "into_iter", "items", "entries", "enumerate")
_TABLE_HINT = re.compile(r"\bfor\b|[eE]ach\b|parametrize|expand|iter\(|items\(|entries\(|enumerate|case\b")
_ROW_ATTRIBUTE = re.compile(r"#\[(?:case|test_case)\b")
_EXPECTED_KEY = re.compile(r"(?i)want|exp|out|result")
_SKIPPED_ROW = re.compile(r"mark \. (?:skip|skipif|xfail)\b|\b[sS]kip\w* : (?:true|\")")


class Row(Struct, frozen=True):
    tokens: tuple[str, ...]
    node: Node  # locates the row; for a Rust macro, the macro

    @property
    def literals(self) -> set[str]:
        return set(filter(nodes.is_literal_token, self.tokens))

    @property
    def is_skipped(self) -> bool:
        return bool(_SKIPPED_ROW.search(" ".join(self.tokens)))

    def differs_in_expected_value(self, other: Row) -> bool:
        """Return whether the rows differ in one literal, which is the last or has a key such as `want`."""
        if len(self.tokens) != len(other.tokens) or sum(map(nodes.is_literal_token, self.tokens)) < 2:
            return False
        indexes = [index for index, token in enumerate(self.tokens) if token != other.tokens[index]]
        if len(indexes) != 1 or not nodes.is_literal_token(self.tokens[indexes[0]]):
            return False
        index = indexes[0]
        if self.tokens[index - 1] == ":":
            return bool(_EXPECTED_KEY.search(self.tokens[index - 2]))
        return not any(map(nodes.is_literal_token, self.tokens[index + 1 :]))


def may_have_rows(source: str) -> bool:
    """Return False for most tests without rows, at a fraction of the cost of `list_rows`."""
    return bool(_TABLE_HINT.search(source))


def list_rows(modifiers: Iterable[Node], body_nodes: list[Node], variables: Variables) -> list[Row]:
    rows = []
    all_nodes = list(body_nodes)
    for modifier in modifiers:
        if _ROW_ATTRIBUTE.match(nodes.get_text(modifier)):
            rows.append(Row(tuple(nodes.list_tokens(modifier)), modifier))
        else:
            all_nodes += nodes.walk_tree(modifier)
    tables = {}
    for node in all_nodes:
        if table := _find_table(node):
            table = variables.resolve_node(table, node.start_byte)
            tables[table.id] = table
    for table in tables.values():
        rows += _iterate_rows(table)
    return rows


def _find_table(node: Node) -> Node | None:
    if node.type in _LOOP_TYPES:
        return node.child_by_field_name("right") or node.child_by_field_name("value")
    call = nodes.parse_call(node)
    if call is None:
        return None
    if call.name == "parametrize" and len(call.arguments) > 1:
        return call.arguments[1]
    if call.name in ("each", "for", "expand", "enumerate") and call.arguments:
        return call.arguments[0]
    if call.name in _ITERATION_METHODS:
        return call.receiver
    return None


def _iterate_rows(table: Node) -> Iterator[Row]:
    if table.type == "composite_literal":
        table = table.named_children[-1]
    if table.type == "macro_invocation":
        for element in parse_macro_arguments(table):
            yield Row(tuple(nodes.list_tokens(element)), table)
    elif table.type == "template_string":
        for line in nodes.get_string_value(table).strip().split("\n")[1:]:
            yield Row(tuple(re.findall(r'"[^"]*"|[\w.]+', line.replace("'", '"'))), table)
    elif table.type in nodes.SEQUENCE_TYPES or table.type in nodes.MAPPING_TYPES:
        for element in nodes.list_children(table):
            yield Row(tuple(nodes.list_tokens(element)), element)
