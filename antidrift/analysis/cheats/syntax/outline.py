"""Lists the functions, tests and constants of a file, without reading the function bodies."""

import re
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.variables import parse_assignment
from antidrift.shell.options import parse_name_set

_CONTAINER_TYPES = parse_name_set("""
    class_definition class_declaration abstract_class_declaration class impl_item trait_item mod_item""")
_LEAF_TYPES = nodes.STRING_TYPES | parse_name_set("""
    import_statement import_from_statement import_declaration use_declaration type_declaration interface_declaration
    type_alias_declaration struct_item enum_item macro_definition macro_invocation decorator""")
_NAMED_VALUE_TYPES = parse_name_set(
    "variable_declarator pair assignment_expression public_field_definition field_definition"
)
_TEST_CALLEE = re.compile(r"(?:Deno\.|t\.)?[xf]?(?:it|test|specify|describe|suite|context)\b(?:\s*\.\w+)*")
_SUITE_CALLEE = re.compile(r"describe|suite|context")
_HOOK_CALLEE = re.compile(r"\.(?:before|after|use|extend|step|configure|setTimeout|slow|info)")
_RUST_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:\w*test|test_case|quickcheck)\b")
_GO_TEST_NAME = re.compile(r"(?:Test|Fuzz)(?![a-z]|Main$)")


class Scope(NamedTuple):
    """The classes, modules or suites around a definition."""

    names: tuple[str, ...] = ()
    modifiers: tuple[Node, ...] = ()
    container: Node | None = None


class Definition(Struct, eq=False):
    """A function or a test."""

    name: str
    node: Node
    body: Node | None
    scope: Scope
    modifiers: tuple[Node, ...] = ()  # its decorators or attributes; for a JavaScript test, the callee and the options
    is_test: bool = False

    @property
    def qualified_name(self) -> tuple[str, ...]:
        return (*self.scope.names, self.name)

    @property
    def all_modifiers(self) -> tuple[Node, ...]:
        return (*self.scope.modifiers, *self.modifiers)

    @property
    def source(self) -> str:
        return "\n".join(map(nodes.get_text, (*self.all_modifiers, self.node)))


class Outline:
    def __init__(self, root: Node, language: str, *, can_define_tests: bool) -> None:
        self.root = root
        self.language = language
        self.definitions: list[Definition] = []
        self.constants: dict[str, Node] = {}
        self._can_define_tests = can_define_tests
        self._visit_children(root, Scope())

    def _visit_children(self, parent: Node, scope: Scope) -> None:
        modifiers: list[Node] = []
        for node in nodes.list_children(parent):
            if node.type in ("decorator", "attribute_item"):
                modifiers.append(node)
            else:
                self._visit_node(node, scope, tuple(modifiers))
                modifiers = []

    def _visit_node(self, node: Node, scope: Scope, modifiers: tuple[Node, ...]) -> None:
        if node.type in nodes.FUNCTION_TYPES:
            self._add_function(nodes.get_field_text(node, "name"), node, scope, modifiers)
        elif node.type in _CONTAINER_TYPES:
            name = nodes.get_field_text(node, "name") or nodes.get_field_text(node, "type")
            if body := node.child_by_field_name("body"):
                self._visit_children(body, Scope((*scope.names, name), scope.modifiers + modifiers, node))
        elif node.type not in _LEAF_TYPES and not self._add_test_call(node, scope) and not self._add_value(node, scope):
            self._visit_children(node, scope)

    def _add_function(self, name: str, node: Node, scope: Scope, modifiers: tuple[Node, ...] = ()) -> None:
        if receiver := node.child_by_field_name("receiver"):
            scope = Scope(tuple(re.findall(r"\w+", nodes.get_text(receiver))[-1:]))
        definition = Definition(name, node, node.child_by_field_name("body"), scope, modifiers)
        definition.is_test = self._can_define_tests and self._is_test_function(definition)
        self.definitions.append(definition)

    def _is_test_function(self, definition: Definition) -> bool:
        if self.language == "rust":
            return any(_RUST_TEST_ATTRIBUTE.match(nodes.get_text(modifier)) for modifier in definition.modifiers)
        if self.language == "go":
            return bool(_GO_TEST_NAME.match(definition.name))
        if self.language != "python" or not definition.name.startswith("test"):
            return False
        container = definition.scope.container
        if container and not container.child_by_field_name("superclasses"):
            return definition.scope.names[-1].startswith("Test") or "Mixin" in definition.scope.names[-1]
        return not any(
            "fixture" in nodes.get_text(modifier).partition("(")[0].split(".") for modifier in definition.modifiers
        )

    def _add_value(self, node: Node, scope: Scope) -> bool:
        """Record a named function expression or a constant. Return whether `node` needs no further visit."""
        if node.type in _NAMED_VALUE_TYPES:
            children = nodes.list_children(node)
            if len(children) > 1 and children[-1].type in nodes.LAMBDA_TYPES:
                name_node = node.child_by_field_name("name") or children[0]
                self._add_function(nodes.get_text(name_node).rpartition(".")[2], children[-1], scope)
                return True
        assignment = parse_assignment(node)
        if assignment is None or assignment.value is None:
            return False
        self.constants[assignment.target] = assignment.value
        return assignment.value.type not in ("object", "class")

    def _add_test_call(self, node: Node, scope: Scope) -> bool:
        """Record a call such as `it(...)` or `describe(...)`. Return whether `node` is one."""
        if node.type != "call_expression" or self.language != "javascript" or not self._can_define_tests:
            return False
        function = node.named_children[0]
        match = _TEST_CALLEE.match(nodes.get_text(function))
        call = match and nodes.parse_call(node)
        if not match or not call or not call.arguments or _HOOK_CALLEE.search(match[0]):
            return False
        name = nodes.get_string_value(call.arguments[0])[:200]
        modifiers = (function, *(argument for argument in call.arguments if argument.type == "object"))
        body = None
        for argument in call.arguments:
            if argument.type in nodes.LAMBDA_TYPES:
                body = argument.child_by_field_name("body")
        if _SUITE_CALLEE.search(match[0]):
            if body:
                self._visit_children(body, Scope((*scope.names, name), scope.modifiers + modifiers))
        else:
            self.definitions.append(Definition(name, node, body or node.named_children[-1], scope, modifiers, True))
        return True
