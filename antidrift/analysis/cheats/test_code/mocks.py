"""Finds a test double that replaces the code whose result a test asserts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import WORD, ChangedFile, FileVersion
from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.variables import ASSIGNMENT_TYPES, parse_assignment
from antidrift.analysis.cheats.test_code.functions import CheckingFunction
from antidrift.analysis.cheats.test_code.predicates import Relation
from antidrift.analysis.file_kinds import get_subject_name

_PATCH_TYPES = nodes.CALL_TYPES | ASSIGNMENT_TYPES
_PATCH_CALLEE = re.compile(
    r"(?:\w+\.)*patch(?:\.object)?|\w+\.setattr|(?:jest|vi|sinon|sandbox)\.(?:spyOn|stub|replace)|(?:t\.)?mock\.method"
)
_MODULE_MOCK = re.compile(r"""\b(?:jest|vi|mock)\.(?:mock|doMock|unstable_mockModule|module)\(\s*["'](\.[^"'\n]*)""")
_DOUBLE_VALUE = re.compile(r"(?:\w+\.)*(?:\w*Mock|fn|stub)\(")
_STUBBED_RESULT = re.compile(r"mock(?:Return|Resolved|Implementation)|\.returns\(|\.resolves\(")
_PROPERTY_NAME = re.compile(r"\b(\w++)\s*+:")
_IMPORT = re.compile(r"^[ \t]*+(?:import|from|use|const .*require\()[^;\n({]*+(?:[({][^)}]{0,2000}+)?.*", re.MULTILINE)


class _Double(NamedTuple):
    name: str
    node: Node


def find_mocked_subject(before: CheckingFunction, after: CheckingFunction) -> Cheat | None:
    if not before.assertions:
        return None
    doubles = list(_iterate_doubles(after))
    old_names = {double.name for double in _iterate_doubles(before)} if doubles else set()
    for double in doubles:
        if double.name in old_names or not _is_asserted(double.name, after):
            continue
        if _is_asserted(double.name, before):
            message = f"{after.label} mocks {double.name}, whose result it asserts"
            line = after.version.get_line(double.node)
            return Cheat(Rule.SUBJECT_MOCKED, after.path, line, after.name, message)
    return None


def find_file_mocks(file: ChangedFile) -> Iterator[Cheat]:
    """Yield the module mocks and the local definitions that replace the subject of existing tests."""
    if not file.before.exists or not file.after.exists:
        return
    for double in _iterate_file_doubles(file):
        for definition in file.before.outline.definitions:
            if definition.is_test and _is_asserted(double.name, CheckingFunction(file.before, definition)):
                message = f"{double.name}, whose result the tests assert, is replaced by a test double"
                yield Cheat(Rule.SUBJECT_MOCKED, file.path, file.after.get_line(double.node), double.name, message)
                return


def _iterate_doubles(function: CheckingFunction) -> Iterator[_Double]:
    candidates = list(function.body_nodes)
    for modifier in function.definition.all_modifiers:
        candidates += nodes.list_children(modifier)
    for node in candidates:
        if node.type in nodes.FUNCTION_TYPES:
            yield _Double(nodes.get_field_text(node, "name"), node)
        elif node.type in _PATCH_TYPES and (name := _get_patched_name(node)):
            yield _Double(name, node)


def _get_patched_name(node: Node) -> str:
    assignment = parse_assignment(node)
    if assignment and assignment.value:
        if assignment.value.type in nodes.LAMBDA_TYPES or _DOUBLE_VALUE.match(nodes.get_text(assignment.value)):
            return assignment.target.rpartition(".")[2]
        return ""
    is_patch = node.type in nodes.CALL_TYPES and _PATCH_CALLEE.fullmatch(nodes.get_field_text(node, "function")[:80])
    call = nodes.parse_call(node) if is_patch else None
    if call is None:
        return ""
    statement = node.parent and node.parent.parent
    if (call.name == "spyOn" and not _STUBBED_RESULT.search(nodes.get_text(statement))) or "wraps" in call.keywords:
        return ""
    for argument in call.arguments[:2]:
        if argument.type in nodes.STRING_TYPES:
            return nodes.get_string_value(argument).rpartition(".")[2]
    return ""


def _iterate_file_doubles(file: ChangedFile) -> Iterator[_Double]:
    old_modules = set(_MODULE_MOCK.findall(file.before.text))
    for match in _MODULE_MOCK.finditer(file.after.text):
        if match[1] not in old_modules:
            yield from _iterate_module_doubles(file.after, match)
    old_outline = file.before.outline
    old_names = {definition.name for definition in old_outline.definitions if file.before.is_test_code(definition)}
    old_names.update(old_outline.constants)
    imported_names = set(WORD.findall("\n".join(_IMPORT.findall(file.before.text))))
    imported_names.update(item.name for item in old_outline.definitions if not file.before.is_test_code(item))
    for definition in filter(file.after.is_test_code, file.after.outline.definitions):
        if definition.name in old_names or definition.is_test:
            continue
        is_method = definition.scope.container is not None and file.language != "rust"
        if definition.name in imported_names and not is_method and _returns_constant(definition.body):
            yield _Double(definition.name, definition.node)
        elif definition.name.startswith("setUp") or "autouse" in definition.source:
            yield from _iterate_doubles(CheckingFunction(file.after, definition))


def _iterate_module_doubles(version: FileVersion, match: re.Match[str]) -> Iterator[_Double]:
    offset = len(version.text[: match.start()].encode(errors="replace"))
    node = version.root.descendant_for_byte_range(offset, offset + len(match[0]))
    if node is None or node.type != "call_expression":
        return
    mock_source = nodes.get_text(node)
    if re.search(r"Actual|importOriginal|spy: true", mock_source):
        names = _PROPERTY_NAME.findall(mock_source)
    else:
        imports = [line for line in _IMPORT.findall(version.text) if re.search(f"{re.escape(match[1])}[\"']", line)]
        names = WORD.findall("\n".join(line.partition(" from ")[0] for line in imports))
        if get_subject_name(match[1]) == get_subject_name(version.path):
            names += _PROPERTY_NAME.findall(mock_source)
    for name in names:
        yield _Double(name, node)


def _returns_constant(body: Node | None) -> bool:
    return body is not None and len(nodes.list_statements(body)) <= 3 and bool(nodes.collect_literals(body))


def _is_asserted(name: str, function: CheckingFunction) -> bool:
    """Return whether an assertion's subject is the result of a call of `name`."""
    if name not in function.tokens:
        return False
    pattern = re.compile(rf"(?:new |\w+ (?:\( [^()]*\) )?(?:\.|::) )*{re.escape(name)} \(")
    for assertion in function.assertions:
        if assertion.relation not in (Relation.HELPER, Relation.OTHER) and pattern.match(assertion.expanded_subject):
            return True
    return False
