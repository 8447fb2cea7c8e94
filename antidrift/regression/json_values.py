"""Strict equality, shapes and secret masking for JSON values."""

import json
from collections.abc import Callable
from typing import Any

from antidrift.util.masking import MASK, is_secret_name, mask_secrets

_TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_SHAPE_NAMES = (*_TYPE_NAMES.values(), "any")


def get_type_name(value: object) -> str:
    return _TYPE_NAMES[type(value)]


def is_strictly_equal(expected: Any, actual: Any) -> bool:
    """Compare like `==`, except that a bool never equals a number."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        if expected.keys() != actual.keys():
            return False
        return all(is_strictly_equal(expected[key], actual[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(is_strictly_equal, expected, actual, strict=True))
    if isinstance(expected, bool) != isinstance(actual, bool):
        return False
    return bool(expected == actual)


def matches_shape(shape: Any, value: Any) -> bool:
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return False
        return all(key in value and matches_shape(shape[key], value[key]) for key in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(matches_shape(shape[0], item) for item in value)
    if shape == "number":
        return get_type_name(value) in ("number", "integer")
    return shape in ("any", get_type_name(value))


def validate_shape(shape: object) -> None:
    """Raise ValueError unless `shape` is a type name, a dict of shapes or a list of one shape."""
    if isinstance(shape, dict):
        for field_shape in shape.values():
            validate_shape(field_shape)
    elif isinstance(shape, list) and len(shape) == 1:
        validate_shape(shape[0])
    elif shape not in _SHAPE_NAMES:
        names = ", ".join(f'"{name}"' for name in _SHAPE_NAMES)
        raise ValueError(f"{shape!r} is not a valid shape; use {names}, a table of shapes, or [shape]")


def parse_json_or_text(text: str) -> Any:
    """Return the JSON value in `text`, or `text` itself if it is not JSON."""
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text


def map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    """Return a copy of `value` with `transform` applied to every string but the keys."""
    if isinstance(value, dict):
        return {key: map_strings(item, transform) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, transform) for item in value]
    if isinstance(value, str):
        return transform(value)
    return value


def mask_value(value: Any, key: str = "") -> Any:
    """Return a copy of `value` with secrets masked. Some secrets are recognizable only by their `key`."""
    if value is None or isinstance(value, bool):
        return value
    if is_secret_name(key):
        return MASK
    if isinstance(value, dict):
        return {mask_secrets(item_key): mask_value(item, item_key) for item_key, item in value.items()}
    if isinstance(value, list):
        return [mask_value(item, key) for item in value]
    masked_text = mask_secrets(str(value))
    if key and _contains_secret(f"{key}: {masked_text}"):
        return MASK
    if isinstance(value, str):
        return masked_text
    return value


def _contains_secret(text: str) -> bool:
    return mask_secrets(text) != text
