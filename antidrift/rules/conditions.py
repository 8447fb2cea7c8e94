"""Evaluates a rule's `when` condition against the arguments of a call."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from antidrift.config.rules import Condition


class IncomparableArgumentError(Exception):
    """The argument that a condition names is missing or has the wrong type."""


def describe_condition_match(condition: Condition, args: Mapping[str, Any]) -> str:
    """Return how args satisfies condition, or "" if it does not. Raises IncomparableArgumentError."""
    name = condition.arg
    value = _get_argument(args, name)
    if isinstance(condition.equals, str | bool):
        if type(value) is not type(condition.equals):
            expected_type = "text" if isinstance(condition.equals, str) else "true or false"
            raise IncomparableArgumentError(f"{name} is not {expected_type}")
        if value == condition.equals:
            return f"{name} is {condition.equals}"
        return ""

    number = _parse_number(value, name)
    if condition.above is not None and number > condition.above:
        return f"{name} is above {condition.above:.15g}"
    if condition.below is not None and number < condition.below:
        return f"{name} is below {condition.below:.15g}"
    if number == condition.equals:
        return f"{name} is {condition.equals:.15g}"
    return ""


def _get_argument(args: Mapping[str, Any], name: str) -> object:
    """Return the value for name, which is a key of args or a dotted path into nested mappings."""
    if name in args:
        return args[name]
    value: object = args
    for key in name.split("."):
        if not isinstance(value, Mapping) or key not in value:
            raise IncomparableArgumentError(f"{name} is missing")
        value = value[key]
    return value


def _parse_number(value: Any, name: str) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        number = float(value)
        if math.isfinite(number) and not isinstance(value, bool):
            return number
    raise IncomparableArgumentError(f"{name} is not a number")
