"""Finds what disables a test, or makes it the only one that runs."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from antidrift.analysis.cheats.changed_files import FileVersion
from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.outline import Definition
from antidrift.util.text import contains_any

_SKIP_MODIFIER = re.compile(
    r"@?(?:\w+\.)*(?:skip|skip_?[iI]f|skipUnless|xfail|expectedFailure)\b"
    r"|x(?:it|test|describe|context|specify)\b|[\w.\s]{1,60}\.(?:skip|skipIf|runIf|todo|fixme|failing"
    r"|fails|fail|ignore)\b"
    r"|\{[^}]{0,200}\b(?:skip|todo|ignore|fails)\s*:\s*+(?!false)"
    r"|#!?\[(?:ignore|should_panic|cfg_attr\(.{0,200}\bignore\b|cfg\((?!test\)))"
)
_FOCUS_MODIFIER = re.compile(r"f(?:it|describe)\b|[\w.\s]{1,60}\.only\b|\{[^}]{0,200}\bonly\s*:\s*true")
_CONDITIONAL_MODIFIER = re.compile(
    r"(?:[iI]f|Unless|cfg_attr|cfg)\((?!(?:True|true|false|any\(\)|FALSE)[,)])|skip\s*:\s*+(?!true|['\"])"
)
_SKIP_CALLEE = re.compile(
    r"pytest\.(?:skip|xfail|importorskip)|\w+\.skipTest|(?:unittest\.)?SkipTest|[\w.()]+\.Skip(?:f|Now)?"
    r"|(?:this|t|ctx|context|test)\.(?:skip|todo|fixme)|pending"
)
_SKIP_CALLEE_KEYWORDS = ("skip", "Skip", "xfail", "todo", "fixme", "pending")
_MODULE_MARKER = re.compile(r"mark\.(?:skip|skipif|xfail)\b|^__test__\s*=\s*False")
_GO_BUILD_CONSTRAINT = re.compile(r"^//(?:go:build| \+build) .*", re.MULTILINE)


class Marker(NamedTuple):
    node: Node
    text: str
    is_conditional: bool = False
    is_focus: bool = False


def may_have_skip_call(source: str) -> bool:
    """Return False for most tests, without the cost of walking their syntax tree."""
    return contains_any(source, _SKIP_CALLEE_KEYWORDS)


def list_markers(definition: Definition, body_nodes: Iterable[Node], constants: dict[str, Node]) -> list[Marker]:
    markers = []
    for modifier in definition.all_modifiers:
        text = nodes.get_text(modifier)
        if alias := constants.get(text.removeprefix("@")):
            text = nodes.get_text(alias)
        if _SKIP_MODIFIER.match(text):
            markers.append(Marker(modifier, text, bool(_CONDITIONAL_MODIFIER.search(text))))
        elif _FOCUS_MODIFIER.match(text):
            markers.append(Marker(modifier, text, is_focus=True))
    for node in body_nodes:
        if node.type in nodes.CALL_TYPES and _is_skip_call(node):
            markers.append(Marker(node, nodes.get_text(node), _is_conditional_call(node)))
    return markers


def list_file_markers(version: FileVersion) -> list[Marker]:
    """Return the markers that apply to every test of a file."""
    markers = []
    for statement in version.root.named_children:
        if statement.type not in ("expression_statement", "comment", "inner_attribute_item", "if_statement"):
            continue
        text = nodes.get_text(statement)
        if version.language == "go":
            if _GO_BUILD_CONSTRAINT.match(text):
                markers.append(Marker(statement, text, is_conditional="ignore" not in text))
        elif version.language == "rust":
            if _SKIP_MODIFIER.match(text):
                markers.append(Marker(statement, text, bool(_CONDITIONAL_MODIFIER.search(text))))
        elif version.language == "python" and _is_python_module_marker(statement, text):
            markers.append(Marker(statement, text, is_conditional="if" in text or "import" in text))
    return markers


def _is_python_module_marker(statement: Node, text: str) -> bool:
    if text.startswith(("pytestmark", "__test__")):
        return bool(_MODULE_MARKER.search(text))
    return "skip" in text.lower() and any(map(_is_skip_call, nodes.walk_tree(statement, nodes.FUNCTION_TYPES)))


def _is_skip_call(node: Node) -> bool:
    return node.type in nodes.CALL_TYPES and bool(_SKIP_CALLEE.fullmatch(nodes.get_field_text(node, "function")[:80]))


def _is_conditional_call(node: Node) -> bool:
    if "importorskip" in nodes.get_field_text(node, "function"):
        return True
    for ancestor in nodes.iterate_ancestors(node):
        if ancestor.type in nodes.IF_TYPES or ancestor.type in ("except_clause", "catch_clause"):
            return True
    return False
