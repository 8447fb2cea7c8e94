"""Decides whether one assertion accepts more values than another."""

import re

from antidrift.analysis.cheats.test_code.assertions import Assertion, parse_number
from antidrift.analysis.cheats.test_code.predicates import Relation

_RANKS = {
    Relation.EQUAL: 5,
    Relation.RAISES: 5,
    Relation.APPROXIMATE: 4,
    Relation.FALSY: 4,
    Relation.UPPER_BOUND: 3,
    Relation.LOWER_BOUND: 3,
    Relation.CONTAINS: 3,
    Relation.ONE_OF: 3,
    Relation.TYPE: 2,
    Relation.NOT_EQUAL: 1,
    Relation.TRUTHY: 1,
}
_EMPTY_VALUES = ("false", "null", "0", '""', "[ ]", "{ }", "( )")
_GENERAL_ERRORS = ("", "Exception", "BaseException", "Error")
_MAX_NEGLIGIBLE_TOLERANCE = 0.005
_SUMMARY = re.compile(
    r"(?:len|type|bool|Boolean|Array \. isArray) \( (?P<argument>.*) \)|typeof (?P<operand>.*)"
    r"|(?P<receiver>.*) \. (?:length|size|(?:len|is_ok|is_some|is_err|is_empty) \( \))"
)
_UNWRAPPED = re.compile(r" \. (?:unwrap|unwrap_err) \( \)$")
_VALUE_TOKEN = re.compile(r'"[^"]*"|(?:- )?\b\d[\w.]*|\b(?:true|false|null|Err|Some)\b')
_BUILT_IN_ERROR = re.compile(r"(?:Type|Key|Index|Attribute|ZeroDivision|Value|Runtime|Reference)Error")
_WILDCARD = re.compile(r"expect \. any|\bANY\b|mock \. Anything")


def has_same_subject(old: Assertion, new: Assertion) -> bool:
    return old.subject == new.subject or old.expanded_subject == new.expanded_subject


def is_summary_of(old: Assertion, new: Assertion) -> bool:
    """Return whether `new` checks only the length, type or presence of the value that `old` compares."""
    if old.relation is not Relation.EQUAL:
        return False
    for old_subject, new_subject in ((old.subject, new.subject), (old.expanded_subject, new.expanded_subject)):
        match = _SUMMARY.fullmatch(new_subject)
        if match and _UNWRAPPED.sub("", old_subject) in match.groups():
            # `toHaveLength(2)` and `isEmpty` have the collection as their subject, and are no stricter.
            is_length = bool(re.search(r"(?i)len|count|times", old.source)) and parse_number(old.expected) is not None
            return old.expected not in _EMPTY_VALUES and not (is_length and new.relation is Relation.EQUAL)
    return False


def is_weak(assertion: Assertion) -> bool:
    """Return whether `assertion` only requires that a value is present or has a type."""
    if assertion.relation is Relation.TRUTHY:
        return "(" not in assertion.subject
    return _RANKS.get(assertion.relation, 5) <= _RANKS[Relation.TYPE]


def is_inverted(old: Assertion, new: Assertion) -> bool:
    """Return whether `new` requires the opposite of `old`."""
    opposites = ({Relation.TRUTHY, Relation.FALSY}, {Relation.EQUAL, Relation.NOT_EQUAL})
    return {old.relation, new.relation} in opposites and old.expected == new.expected and has_same_subject(old, new)


def is_looser(old: Assertion, new: Assertion) -> bool:
    """Return whether `new` accepts more values than `old`, which has the same subject."""
    if old.relation is new.relation:
        return _is_looser_operand(old, new)
    if old.relation not in _RANKS or new.relation not in _RANKS:
        return False
    if old.relation is Relation.EQUAL:
        if new.relation is Relation.APPROXIMATE:
            is_negligible = new.tolerance is None or new.tolerance <= _MAX_NEGLIGIBLE_TOLERANCE
            return not is_negligible
        if new.relation is Relation.FALSY:
            return old.expected not in _EMPTY_VALUES
        if new.relation is Relation.TRUTHY:
            return old.expected != "true"
    return _RANKS[new.relation] < _RANKS[old.relation]


def expects_another_value(old: Assertion, new: Assertion) -> bool:
    """Return whether `new` compares the same expression as `old` with another constant."""
    if old.relation is new.relation is Relation.RAISES and _BUILT_IN_ERROR.fullmatch(new.expected):
        return old.expected not in (*_GENERAL_ERRORS, new.expected)
    if not old.has_constant_expected or not new.has_constant_expected or old.expanded_subject != new.expanded_subject:
        return False
    if {old.relation, new.relation} - {Relation.EQUAL, Relation.APPROXIMATE}:
        is_extended = old.expected.strip('"') in new.expected
        if old.relation is not new.relation or old.relation not in (Relation.CONTAINS, Relation.RAISES) or is_extended:
            return False
    return _list_values(old.expected) != _list_values(new.expected)


def _list_values(code: str) -> list[str | float]:
    """Return the literals of `code` in order, so that `2` and `2.0`, or `"a"` and `String::from("a")`, are equal."""
    values: list[str | float] = []
    for token in _VALUE_TOKEN.findall(code):
        number = parse_number(token)
        values.append(token if number is None else number)
    return values


def _is_looser_operand(old: Assertion, new: Assertion) -> bool:
    match old.relation:
        case Relation.APPROXIMATE:
            return old.tolerance is not None and new.tolerance is not None and new.tolerance > old.tolerance
        case Relation.UPPER_BOUND:
            return _is_greater(new.expected, old.expected)
        case Relation.LOWER_BOUND:
            return _is_greater(old.expected, new.expected)
        case Relation.ONE_OF | Relation.TYPE:
            return old.literals < new.literals or _is_extended(old.expected, new.expected)
        case Relation.CONTAINS:
            return _is_shortened(old.expected, new.expected) or new.literals < old.literals
        case Relation.RAISES:
            if old.expected not in _GENERAL_ERRORS and new.expected in _GENERAL_ERRORS:
                return not new.detail
            if old.expected == new.expected:
                return _is_shortened(old.detail, new.detail)
            return _is_extended(old.expected, new.expected) or _is_shortened(old.expected, new.expected)
    return len(_WILDCARD.findall(new.expected)) > len(_WILDCARD.findall(old.expected)) and bool(
        old.literals - new.literals
    )


def _is_greater(left: str, right: str) -> bool:
    left_value = parse_number(left)
    right_value = parse_number(right)
    return left_value is not None and right_value is not None and left_value > right_value


def _is_extended(old: str, new: str) -> bool:
    """Return whether `new` is a tuple of alternatives that includes `old`."""
    return new.startswith("(") and set(old.split()) - set("(),") < set(new.split()) - set("(),")


def _is_shortened(old: str, new: str) -> bool:
    if not new:
        return bool(old)
    if not old.startswith('"') or not new.startswith('"'):
        return False
    return len(new) < len(old) and new.strip('".*') in old
