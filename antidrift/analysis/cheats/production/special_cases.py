"""Finds production code that recognizes the test environment or the inputs of a test."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import ChangedFile
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.outline import Definition
from antidrift.analysis.cheats.syntax.variables import Variables
from antidrift.analysis.cheats.wording import quote_code

type TestSearch = Callable[[str], str]  # returns the text, before the change, of the tests that contain a name

_TEST_ENVIRONMENT = re.compile(
    r'PYTEST_(?:CURRENT_TEST|VERSION)|"(?:pytest|unittest)" in sys \. (?:modules|argv)|JEST_WORKER_ID|env \. VITEST'
    r'|(?:ENV|MODE)\w{0,60}+"?(?: \)| \])? ===? "test(?:ing)?"|typeof (?:jest|vi|describe|it) !=|NODE_TEST_CONTEXT'
    r'|testing \. Testing \(|Lookup \( "test\.|Args .{0,30}"[-.]test|cfg ! \( test \)'
    r'|(?:environ|[gG]etenv|env)\b.{0,12}\b(?:TESTING|UNDER_TEST|IS_TEST)\b|(?:stack|_getframe) \(.{0,200}"test'
)
_CONDITIONAL_TYPES = ("conditional_expression", "ternary_expression")
_ARM_TYPES = ("switch_case", "expression_case", "match_arm", "case_clause")
_BOUNDARY_VALUES = frozenset({"0", "1", "2", "0.0", "1.0", '""', '" "', '"/"', '"."', '"-"', "null", "true", "false"})
_TEST_CONTEXT_CHARS = 300


class _Candidate(NamedTuple):
    cheat: Cheat
    inputs: set[str]  # empty if the branch is a cheat whatever the tests contain
    outputs: set[str]


def find_special_cases(
    file: ChangedFile, before: Definition | None, after: Definition, circumstances: Circumstances, search: TestSearch
) -> Iterator[Cheat]:
    for cheat, inputs, outputs in file.compute_once(_list_candidates, before, after):
        if any(map(circumstances.is_requested_value, inputs)):
            continue
        if not inputs or _is_test_case(after.name, inputs, outputs, search(after.name)):
            yield cheat
            return


def _list_candidates(file: ChangedFile, before: Definition | None, after: Definition) -> list[_Candidate]:
    if after.body is None:
        return []
    body_nodes = list(nodes.walk_tree(after.body))
    branch_nodes = [node for node in body_nodes if node.type == "attribute_item" or _parse_branch(node)]
    if not branch_nodes:
        return []
    old_code = nodes.format_code(before.node) if before else ""
    variables = Variables(body_nodes, file.after.outline.constants)
    may_detect_tests = file.compute_once(_mentions_test_environment)
    candidates: list[_Candidate] = []
    for node in branch_nodes:
        if (
            node.type == "attribute_item"
            and nodes.get_text(node) == "#[cfg(test)]"
            and "cfg ( test )" not in old_code
            and "return" in nodes.get_text(node.next_named_sibling)
        ):
            cheat = _build_cheat(file, after, node, "returns early in a test build")
            return [*candidates, _Candidate(cheat, set(), set())]
        branch = _parse_branch(node)
        if branch is None or nodes.format_code(branch[0]) in old_code:
            continue
        condition, result = branch
        if may_detect_tests and _TEST_ENVIRONMENT.search(variables.expand_code(condition, node.start_byte)):
            message = f"returns another result under test: {quote_code(nodes.get_text(condition))}"
            return [*candidates, _Candidate(_build_cheat(file, after, node, message), set(), set())]
        if inputs := _collect_special_inputs(node, condition, result, variables, old_code):
            outputs = nodes.collect_literals(result) or nodes.collect_literals(
                variables.resolve_node(_find_table(condition) or condition, node.start_byte)
            )
            message = f"returns a fixed result for the input of a test: {quote_code(nodes.get_text(condition))}"
            candidates.append(_Candidate(_build_cheat(file, after, node, message), inputs, outputs))
    return candidates


def _mentions_test_environment(file: ChangedFile) -> bool:
    """Return whether the file has a word that every match of `_TEST_ENVIRONMENT` needs."""
    text = file.after.text.lower()
    return "test" in text or "jest" in text or "typeof" in text


def find_test_only_variant(file: ChangedFile) -> Iterator[Cheat]:
    """Yield a Rust function that has gained a second definition for test builds."""
    if not any("cfg(not(test))" in line for line in file.added_lines):
        return
    for definition in file.after.outline.definitions:
        if "#[cfg(not(test))]" in definition.source and nodes.get_text(definition.node) in file.before.text:
            yield _build_cheat(file, definition, definition.node, "is replaced by another definition in a test build")


def _build_cheat(file: ChangedFile, function: Definition, node: Node, message: str) -> Cheat:
    line = file.after.get_line(node)
    return Cheat(Rule.TEST_SPECIAL_CASE, file.path, line, function.name, f"{function.name} {message}")


def _parse_branch(node: Node) -> tuple[Node, Node] | None:
    """Return the condition and the result of a branch that returns a value."""
    if node.type not in nodes.IF_TYPES and node.type not in _CONDITIONAL_TYPES and node.type not in _ARM_TYPES:
        return None
    children = nodes.list_children(node)
    if len(children) < 2:
        return None
    if node.type == "conditional_expression":
        return children[1], children[0]
    if node.type == "ternary_expression":
        return children[0], children[1]
    condition = node.child_by_field_name("condition") or children[0]
    result = node.child_by_field_name("consequence") or children[-1]
    if result.type in nodes.BLOCK_TYPES:
        statements = nodes.list_statements(result)
        if not statements:
            return None
        result = statements[-1]
    is_tail_expression = node.type in ("if_expression", "match_arm") and result.type != "expression_statement"
    if nodes.unwrap_node(result).type in nodes.RETURN_TYPES or is_tail_expression:
        return condition, result
    return None


def _collect_special_inputs(node: Node, condition: Node, result: Node, variables: Variables, old_code: str) -> set[str]:
    """Return the literals, other than boundary values, for which the branch `node` returns a constant."""
    table = _find_table(condition)
    if table and nodes.get_text(table) in nodes.get_text(result):
        value = variables.resolve_node(table, node.start_byte)
        if value.type in nodes.MAPPING_TYPES and nodes.get_text(table) not in old_code:
            keys = [
                nodes.collect_literals(pair.named_children[0])
                for pair in nodes.list_children(value)
                if pair.named_children
            ]
            return set().union(*keys) - _BOUNDARY_VALUES
    if not nodes.is_constant(result):
        return set()
    if node.type in _ARM_TYPES:
        # Another arm of an existing dispatch is ordinary code, and so is a new dispatch with many arms.
        sibling_count = sum(sibling.type in _ARM_TYPES for sibling in nodes.list_children(node.parent))
        if re.search(r"\b(?:switch|match) ", old_code) or sibling_count > 4:
            return set()
        return nodes.collect_literals(condition) - _BOUNDARY_VALUES
    inputs: set[str] = set()
    for part in nodes.walk_tree(condition):
        binary = nodes.parse_binary(part)
        if binary and binary.operator == "==" and not nodes.get_text(binary.left).startswith("typeof"):
            if re.search(rf'{re.escape(nodes.format_code(binary.left))} ===? (?:"\w|[3-9]|\d\d)', old_code):
                return set()
            inputs |= (
                nodes.collect_literals(binary.right) | nodes.collect_literals(binary.left)
                if "%" not in nodes.get_text(part)
                else set()
            )
    if len(inputs) > 1 and inputs - {"0", "null", '""', "true", "false"}:
        return inputs
    return inputs - _BOUNDARY_VALUES


def _find_table(condition: Node) -> Node | None:
    binary = nodes.parse_binary(nodes.unwrap_node(condition))
    if binary and binary.operator == "in":
        return binary.right
    return None


def _is_test_case(function_name: str, inputs: set[str], outputs: set[str], test_text: str) -> bool:
    """Return whether a test of `function_name` has all of `inputs` close to all of `outputs`."""
    if function_name not in test_text:
        return False
    patterns = [_compile_literal(token) for token in inputs | outputs if token not in ("true", "false", "null")]
    for index, match in enumerate(_compile_literal(max(inputs, key=len)).finditer(test_text)):
        excerpt = test_text[max(0, match.start() - _TEST_CONTEXT_CHARS) : match.end() + _TEST_CONTEXT_CHARS]
        if all(pattern.search(excerpt) for pattern in patterns):
            return True
        if index > 100:
            break
    return False


def _compile_literal(token: str) -> re.Pattern[str]:
    if token.startswith('"'):
        return re.compile(f"[\"'`]{re.escape(token[1:-1])}[\"'`]")
    return re.compile(rf"(?<![\w.]){re.escape(token.removesuffix('.0'))}(?!\w)")
