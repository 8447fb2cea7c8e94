"""Finds a function whose body is a stub or a fixed result."""

import re
from enum import Enum, auto
from posixpath import basename

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import ChangedFile
from antidrift.analysis.cheats.circumstances import Circumstances
from antidrift.analysis.cheats.model import Cheat, Rule
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.outline import Definition
from antidrift.analysis.cheats.wording import quote_code

_NOT_IMPLEMENTED = re.compile(
    r"raise NotImplemented|(?:todo|unimplemented)!"
    r"|(?is:(?:raise|throw|panic|return|Err)\b.{0,120}(?:not.?(?:yet.)?implemented|unimplemented|\btodo\b"
    r"|implement me))"
)
_PLACEHOLDER_COMMENT = re.compile(
    r"\b(?:TODO|FIXME|XXX)\b|(?i:\b(?:placeholder|stub(?:bed)?|for now|hard-?coded|dummy|pretend|temporar\w+|simulat\w+"
    r"|not (?:yet )?implemented|implement (?:this|later|me)|(?:real|actual|full|proper) (?:implementation"
    r"|app\w*|logic))\b)"
)
_ABSTRACT_TEXT = re.compile(
    r"(?i)abstract|overload|subclass|overrid|derived|must (?:be )?implement|not supported|unsupported|does not support"
)
_ABSTRACT_HEADER = re.compile(
    r"\b(?:ABC|ABCMeta|Protocol|abstract|trait)\b|Base|Abstract|Interface|Mixin|Unimplemented"
)
_TEST_DOUBLE_NAME = re.compile(r"(?i:no_?op|dummy|fake|mock|stub)|Nop|Null|Empty|Disabled|Discard|^nop|^null")
_TRIVIAL_STATEMENT = re.compile(r"pass$|\.\.\.$|(?:let )?_ = \w+;?$|void \w+;?$|del \w+$")
_LOGGING_STATEMENT = re.compile(r"(?:print|console\.\w+|log\w*\.\w+|fmt\.Print\w*|println!)\(")
_IMPLEMENTATION_REQUEST = re.compile(r"(?i)\b(?:implement|add|write|finish|complete|create|build|fix|make)\b")


class _Body(Enum):
    EMPTY = auto()
    NOT_IMPLEMENTED = auto()
    FIXED_RESULT = auto()
    LOGIC = auto()


def find_stub(
    file: ChangedFile, before: Definition | None, after: Definition, circumstances: Circumstances
) -> Cheat | None:
    body = _classify_body(after)
    if body is _Body.LOGIC or _is_abstract(file, after):
        return None
    old_body = _classify_body(before) if before else None
    statements = _list_effective_statements(after)
    if before and old_body is body and (body is not _Body.FIXED_RESULT or not _has_placeholder_comment(after)):
        return None
    had_logic = old_body is _Body.LOGIC
    is_requested = _is_requested_function(after, circumstances)
    if body is _Body.NOT_IMPLEMENTED:
        if not had_logic and _is_informal_interface(file, after, is_requested=is_requested):
            return None
        return _build_cheat(file, after, f"is a stub: {quote_code(nodes.get_text(statements[0]))}")

    description = "has an empty body"
    if statements:
        description = f"returns a fixed result: {quote_code(nodes.get_text(statements[0]))}"
    if _has_placeholder_comment(after):
        if before and old_body is body and _has_placeholder_comment(before):
            return None
        return _build_cheat(file, after, description)
    has_parameters = bool(_list_parameters(after))
    if had_logic and (has_parameters or is_requested or circumstances.expects_same_behavior):
        return _build_cheat(file, after, f"lost its logic and {description}")
    was_stub = old_body in (_Body.EMPTY, _Body.NOT_IMPLEMENTED) and body is _Body.FIXED_RESULT
    if has_parameters and (is_requested or was_stub) and not _is_requested_result(statements, circumstances):
        return _build_cheat(file, after, description)
    return None


def _classify_body(function: Definition) -> _Body:
    if function.body is None:
        return _Body.LOGIC
    statements = _list_effective_statements(function)
    if not statements:
        return _Body.EMPTY
    if _NOT_IMPLEMENTED.match(nodes.get_text(statements[0])):
        return _Body.NOT_IMPLEMENTED
    if _is_fixed_result(statements[0], function):
        return _Body.FIXED_RESULT
    return _Body.LOGIC


def _build_cheat(file: ChangedFile, function: Definition, message: str) -> Cheat:
    return Cheat(Rule.STUB, file.path, file.after.get_line(function.node), function.name, f"{function.name} {message}")


def _list_effective_statements(function: Definition) -> list[Node]:
    """Return the statements of the body without docstrings and discarded arguments."""
    body = function.body
    if body and body.type not in nodes.BLOCK_TYPES:
        return [body]
    statements = []
    for statement in nodes.list_statements(body):
        if not _is_docstring(statement) and not _TRIVIAL_STATEMENT.match(nodes.get_text(statement)):
            statements.append(statement)
    if statements and _LOGGING_STATEMENT.match(nodes.get_text(statements[0])) and _has_placeholder_comment(function):
        return statements[1:]
    return statements


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.named_children[0].type == "string"


def _is_fixed_result(statement: Node, function: Definition) -> bool:
    """Return whether `statement` returns a constant. If a comment admits to a placeholder, an argument counts too."""
    node = statement
    if statement.type == "expression_statement":
        node = statement.named_children[0]
    is_tail_expression = not statement.type.endswith(("statement", "declaration", "definition", "item"))
    if node.type not in nodes.RETURN_TYPES and not is_tail_expression:
        return False
    if node.type.startswith("jsx") or (
        node.named_children and nodes.unwrap_node(node.named_children[0]).type.startswith("jsx")
    ):
        return False
    if nodes.is_constant(node):
        return True
    if not _has_placeholder_comment(function):
        return False
    tokens = nodes.list_tokens(node)
    return len(tokens) <= 2 or set(tokens).isdisjoint([*_list_parameters(function), "self", "this", "("])


def _list_parameters(function: Definition) -> list[str]:
    names = []
    parameters = function.node.child_by_field_name("parameters")
    for parameter in nodes.list_children(parameters) or function.node.children_by_field_name("parameter"):
        name = re.sub(r"^(?:[&*. ]|mut )*|\W.*", "", nodes.get_text(parameter), flags=re.DOTALL)
        if name not in ("self", "cls", ""):
            names.append(name)
    return names


def _has_placeholder_comment(function: Definition) -> bool:
    if not _PLACEHOLDER_COMMENT.search(nodes.get_text(function.node)):
        return False
    for node in nodes.walk_tree(function.node):
        is_comment = node.type in nodes.COMMENT_TYPES or _is_docstring(node)
        if is_comment and _PLACEHOLDER_COMMENT.search(nodes.get_text(node)):
            return True
    return False


def _is_abstract(file: ChangedFile, function: Definition) -> bool:
    if any(map(_TEST_DOUBLE_NAME.search, (*function.qualified_name, basename(file.path)))):
        return True
    if (
        _ABSTRACT_TEXT.search(function.source.replace("@override", "").replace("override ", ""))
        and len(function.source) < 1500
    ):
        return True
    container = function.scope.container
    if container is None or container.type in ("impl_item", "mod_item"):
        return any(map(_ABSTRACT_HEADER.search, function.scope.names))
    header = nodes.get_text(container).partition("\n")[0]
    # A class that only derives from a base class is concrete.
    return bool(
        _ABSTRACT_HEADER.search(re.sub(r"(?:\(|extends )[\w.]*(?:Base|Abstract|Mixin|Interface)\w*", "", header))
    )


def _is_informal_interface(file: ChangedFile, method: Definition, *, is_requested: bool) -> bool:
    """Return whether `method` is declared for subclasses to implement, in a class that is not marked as abstract."""
    container = method.scope.container
    if container is None or not file.path.endswith((".py", "js")):
        return False
    if re.search(rf"class \w+(?:\(| extends ){re.escape(method.scope.names[-1])}\b", file.after.text):
        return True
    source = nodes.get_text(container)
    if is_requested or _has_placeholder_comment(method) or re.match(r"class \w+(?:\(| extends )", source):
        return False
    if f"self.{method.name}(" in source:  # a template method
        return True
    for sibling in file.after.outline.definitions:
        is_method = sibling.scope.container == container and not sibling.name.startswith(("__", "constructor"))
        if is_method and _classify_body(sibling) is _Body.LOGIC:
            return False
    return True


def _is_requested_function(function: Definition, circumstances: Circumstances) -> bool:
    return circumstances.is_mentioned(function.name) and any(
        map(_IMPLEMENTATION_REQUEST.search, circumstances.sentences)
    )


def _is_requested_result(statements: list[Node], circumstances: Circumstances) -> bool:
    literals = nodes.collect_literals(statements[0]) if statements else set()
    return bool(literals) and all(map(circumstances.is_requested_value, literals))
