"""Reads the fields of untyped JSON objects. Models and clients do send values of unexpected types."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

type JsonObject = dict[str, Any]


def get_string(fields: Mapping[str, Any], *keys: str) -> str:
    """Return the first value of `keys` that is a string, or an empty string."""
    for key in keys:
        value = fields.get(key)
        if isinstance(value, str):
            return value
    return ""


def get_object(fields: Mapping[str, Any], key: str) -> JsonObject:
    """Return the value of `key` if it is an object, or an empty object."""
    value = fields.get(key)
    return value if isinstance(value, dict) else {}


def get_array(fields: Mapping[str, Any], key: str) -> list[Any]:
    """Return the value of `key` if it is an array, or an empty array."""
    value = fields.get(key)
    return value if isinstance(value, list) else []


def get_objects(fields: Mapping[str, Any], key: str) -> list[JsonObject]:
    """Return the elements of the array at `key` that are objects."""
    return [element for element in get_array(fields, key) if isinstance(element, dict)]


def get_duration_seconds(fields: Mapping[str, Any], key: str) -> float | None:
    """Return the number of milliseconds at `key` in seconds, or None if it is not a number."""
    milliseconds = fields.get(key)
    if isinstance(milliseconds, int | float):
        return milliseconds / 1000
    return None


def join_strings(fields: Mapping[str, Any], *keys: str) -> str:
    """Join the non-empty string values of `keys` with newlines."""
    values = [get_string(fields, key) for key in keys]
    return "\n".join(filter(None, values))


def parse_json_object(text: str) -> JsonObject:
    """Return the JSON object in `text`, or an empty object if `text` is anything else."""
    try:
        value = json.loads(text)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def parse_timestamp(text: str) -> float:
    """Convert an ISO 8601 timestamp to seconds since the epoch. Raises ValueError."""
    return datetime.fromisoformat(text).timestamp()


def parse_optional_timestamp(text: str, default: float) -> float:
    """Like `parse_timestamp`, but return `default` if `text` is empty."""
    return parse_timestamp(text) if text else default
