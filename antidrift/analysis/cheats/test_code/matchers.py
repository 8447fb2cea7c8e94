"""Recognizes the assertion syntax of the test frameworks."""

import re

from tree_sitter import Node

from antidrift.analysis.cheats.syntax import nodes
from antidrift.analysis.cheats.syntax.parsing import parse_source
from antidrift.analysis.cheats.test_code.predicates import (
    Predicate,
    Relation,
    build_equality,
    find_tolerance,
    parse_condition,
)

# Matcher names in lower case, without underscores and without a prefix such as "assert" or "toBe".
_MATCHER_NAMES = {
    Relation.EQUAL: """equal equals eq eql is be same strictequal deepequal deepstrictequal strictsame equalvalues
        exactly listequal dictequal setequal tupleequal sequenceequal multilineequal arrayequal frameequal jsoneq
        calledwith calledoncewith lastcalledwith calledexactlyoncewith awaitedwith awaitedoncewith inlinesnapshot
        matchinlinesnapshot equalerror erroris text value""",
    Relation.APPROXIMATE: "almostequal closeto indelta inepsilon allclose approximately",
    Relation.UPPER_BOUND: "less lessequal lessthan lessthanorequal lessorequal below most",
    Relation.LOWER_BOUND: "greater greaterequal greaterthan greaterthanorequal greaterorequal above least",
    Relation.CONTAINS: """contain contains containequal include includes match matches matchobject regex regexp subset
        errorcontains containtext startswith endswith anycall property""",
    Relation.ONE_OF: "oneof",
    Relation.TYPE: "isinstance instanceof istype typeof a an",
    Relation.NOT_EQUAL: "notequal ne isnot notstrictequal notdeepequal notdeepstrictequal notsame",
    Relation.TRUTHY: """true truthy ok assert defined isnotnone notnil notempty notzero exist called calledonce awaited
        error positive""",
    Relation.FALSY: "false falsy notok isnone nil null undefined empty zero noerror notcalled iferror",
    Relation.RAISES: """raises raisesregex warns throw throws throwerror throwsasync rejects panics""",
}
_RELATIONS = {name: relation for relation, names in _MATCHER_NAMES.items() for name in names.split()}
_MATCHER_PREFIX = re.compile(r"^(?:debug_)?assert_?(?=.)|^to(?:Be|HaveBeen|Have)?(?=[A-Z])")
_ASSERTION_OBJECT = re.compile(r"(?:t\.)?assert(?:\.strict)?|require|t|is|s|suite|\w+\.(?:Require|Assert)\(\)")
_HELPER_NAME = re.compile(r"(?i)_*(?:assert|check|verify|expect|ensure|validate|must|compare|should)")
_GO_FAILURE_CALLEE = re.compile(r"(?:t|b|tb|f|tt)\.(?:Error|Fatal|Fail)\w*")
_FAILURE_CALLEES = ("pytest.fail", "self.fail", "assert.fail", "t.fail", "expect.fail", "fail")
_QUERY_NAME = re.compile(r"(?:get|find)(?:All)?By[A-Z]")  # Testing Library's queries throw if nothing matches
_MAX_MACRO_BYTES = 20_000


def parse_assertion(node: Node, language: str) -> list[Predicate]:
    """Return the predicates that `node` asserts, or an empty list if it is not an assertion."""
    if node.type == "assert_statement":
        return parse_condition(node.named_children[0])
    if node.type == "macro_invocation":
        return _parse_macro(node)
    if node.type in nodes.IF_TYPES:
        return _parse_failure_branch(node)
    if node.type == "expression_statement" and language == "javascript":  # a property such as `.to.be.true`
        member = nodes.parse_member(nodes.unwrap_node(node))
        return _parse_expect_chain(nodes.Call("", member[1], member[0], [], {})) if member else []
    if call := nodes.parse_call(node):
        return _parse_call(node, call, language)
    return []


def parse_macro_arguments(macro: Node) -> list[Node]:
    """Return the arguments of a Rust macro as expressions. The grammar leaves them as a flat list of tokens."""
    text = nodes.get_text(macro.named_children[-1])
    if len(text) > _MAX_MACRO_BYTES:
        return []
    for node in nodes.walk_tree(parse_source("rust", f"const A: A = [{text[1:-1]}\n];")):
        if node.type == "array_expression":
            return nodes.list_children(node)
    return []


def is_failure_statement(statement: Node) -> bool:
    node = nodes.unwrap_node(statement)
    if node.type in ("raise_statement", "throw_statement"):
        return bool(re.match(r"raise AssertionError|throw ", nodes.get_text(node)))
    if node.type == "macro_invocation":
        return nodes.get_field_text(node, "macro") in ("panic", "unreachable")
    call = nodes.parse_call(node)
    return call is not None and (call.callee in _FAILURE_CALLEES or bool(_GO_FAILURE_CALLEE.fullmatch(call.callee)))


def _parse_failure_branch(node: Node) -> list[Predicate]:
    condition = node.child_by_field_name("condition")
    statements = nodes.list_statements(node.child_by_field_name("consequence"))
    if condition is None or not any(map(is_failure_statement, statements)):
        return []
    return parse_condition(condition, is_negated=True)


def _parse_macro(node: Node) -> list[Predicate]:
    name = nodes.get_field_text(node, "macro").rpartition("::")[2]
    if "assert" not in name and "eq" not in name:
        return []
    arguments = parse_macro_arguments(node)
    if name.endswith("assert") and arguments:
        return parse_condition(arguments[0])
    if _normalize_name(name) in _RELATIONS:
        return _build_predicates(nodes.Call(name, name, None, arguments, {}), arguments) or [
            Predicate(Relation.OTHER, node)
        ]
    if len(arguments) > 1:
        return build_equality(arguments[0], arguments[1])
    return [Predicate(Relation.OTHER, node)]


def _parse_call(node: Node, call: nodes.Call, language: str) -> list[Predicate]:
    if call.callee in ("pytest.raises", "pytest.warns", "raises"):
        return [Predicate(Relation.RAISES, None, next(iter(call.arguments), None), call.keywords.get("match"))]
    if language == "javascript":
        if predicates := _parse_expect_chain(call):
            return predicates
        if call.name == "expect" and call.receiver is None:
            return []
    if _GO_FAILURE_CALLEE.fullmatch(call.callee):
        return []
    operands = call.arguments
    if language == "go" and operands and re.fullmatch(r"t|tb|\w+\.T\(\)", nodes.get_text(operands[0])):
        operands = operands[1:]
    has_assertion_object = bool(_ASSERTION_OBJECT.fullmatch(nodes.get_text(call.receiver)))
    if call.name.startswith("assert") or has_assertion_object:
        if call.receiver and re.match(r"assert_(?:not_|any_|has_)?(?:call|await)", call.name):
            operands = [call.receiver, node.named_children[-1]]
        elif language == "go" and len(operands) > 1 and _is_expected_first(call.name):
            operands = [operands[1], operands[0], *operands[2:]]
        if predicates := _build_predicates(call, operands):
            return predicates
        if nodes.get_text(call.receiver) in ("assert", "require", "t.assert", "self"):
            return [Predicate(Relation.OTHER, node)]
    if _HELPER_NAME.match(call.name) and (call.name != "expect" or language != "rust"):
        return [Predicate(Relation.HELPER, node)]
    if (
        _QUERY_NAME.match(call.name)
        and node.parent
        and node.parent.type in ("expression_statement", "await_expression")
    ):
        return [Predicate(Relation.OTHER, node)]
    return []


def _is_expected_first(name: str) -> bool:
    return name.startswith(("Equal", "Exactly", "InDelta", "InEpsilon", "NotEqual", "JSONEq", "IsType", "Regexp"))


def _parse_expect_chain(call: nodes.Call) -> list[Predicate]:
    """Parse `expect(subject).not.matcher(arguments)`."""
    modifiers = []
    node = call.receiver
    while node and (member := nodes.parse_member(node)):
        node = member[0]
        modifiers.append(member[1])
    expect_call = node and nodes.parse_call(nodes.unwrap_node(node))
    if not expect_call or expect_call.callee not in ("expect", "expect.soft") or not expect_call.arguments:
        return []
    subject = expect_call.arguments[0]
    if not call.callee and (call.name.startswith("to") or not modifiers):  # a matcher that is never called
        return [Predicate(Relation.ALWAYS_TRUE, subject)]
    predicates = _build_predicates(call, [subject, *call.arguments])
    expected = next(iter(call.arguments), None)
    if not predicates:
        return [Predicate(Relation.OTHER, subject, expected)]
    if "not" not in modifiers:
        return predicates
    if predicates[0].relation in (Relation.EQUAL, Relation.FALSY):
        return [Predicate(Relation.NOT_EQUAL, subject, expected)]
    if predicates[0].relation is Relation.RAISES:
        return [Predicate(Relation.TRUTHY, subject)]
    return [Predicate(Relation.OTHER, subject, expected)]


def _normalize_name(name: str) -> str:
    return _MATCHER_PREFIX.sub("", name).replace("_", "").lower().replace("tobe", "be")


def _build_predicates(call: nodes.Call, operands: list[Node]) -> list[Predicate]:
    """Return the predicates of the matcher `call`. `operands` starts with the subject."""
    name = _normalize_name(call.name)
    relation = _RELATIONS.get(name) or _RELATIONS.get(name.removesuffix("f"))
    if not operands:
        return []
    subject, expected, detail = (*operands, None, None)[:3]
    assert subject is not None
    if name == "in" and expected:
        if expected.type in nodes.SEQUENCE_TYPES:
            return [Predicate(Relation.ONE_OF, subject, expected)]
        return [Predicate(Relation.CONTAINS, expected, subject)]
    if name in ("length", "len", "lengthof", "calledtimes", "count"):
        return [Predicate(Relation.EQUAL, subject, expected)]
    match relation:
        case None:
            return []
        case Relation.EQUAL if expected:
            return build_equality(subject, expected)
        case Relation.TRUTHY:
            return parse_condition(subject)
        case Relation.FALSY:
            return parse_condition(subject, is_negated=True)
        case Relation.RAISES if name.startswith(("raises", "warns")):
            return [Predicate(relation, None, subject, expected if name == "raisesregex" else None)]
        case Relation.APPROXIMATE if "places" in call.keywords:
            return [Predicate(relation, subject, expected, call.keywords["places"], is_digit_count=True)]
        case Relation.APPROXIMATE:
            is_digit_count = detail is not None and call.name in ("toBeCloseTo", "assertAlmostEqual")
            return [
                Predicate(
                    relation, subject, expected, find_tolerance(call, len(call.arguments)) or detail, is_digit_count
                )
            ]
    return [Predicate(relation, subject, expected)]
