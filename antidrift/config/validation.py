"""Converts msgspec's validation errors to one-line messages about the keys of a TOML file."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, get_args, get_type_hints

from msgspec import Struct

_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_MISSPELLING_MIN_SIMILARITY = 0.85


def explain_validation_error(error: Exception, schema: type[Struct]) -> str:
    """Return a message for `error`, which msgspec raised while converting a document to `schema`."""
    message, _, location = str(error).partition(" - at `$.")
    key_path = location.rstrip("`")
    if match := _UNKNOWN_FIELD.match(message):
        return _explain_unknown_key(schema, key_path, match[1])
    message = message.replace("`", "").replace("object", "table").replace("Invalid enum value", "unknown value")
    message = message[:1].lower() + message[1:]
    return f"{key_path}: {message}" if key_path else message


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return "; did you mean NAME?" for the known name that is most similar to `name`, or "" if none is similar."""
    matches = difflib.get_close_matches(name, known_names, n=1)
    return f"; did you mean {matches[0]}?" if matches else ""


def _explain_unknown_key(schema: type[Struct], table_path: str, key: str) -> str:
    key_path = f"{table_path}.{key}".lstrip(".")
    keys_by_table = _index_keys(schema)
    # msgspec's path has a subscript for each array or dictionary, as in `rules[0].when`.
    table_keys = keys_by_table[re.sub(r"\[.*?\]", "", table_path)]
    all_keys = set().union(*keys_by_table.values())
    # `tool` beside `tools` is a misspelling, even if another table has a key of that name.
    if key in all_keys and not difflib.get_close_matches(key, table_keys, cutoff=_MISSPELLING_MIN_SIMILARITY):
        return f"{key_path} is in the wrong table"
    suggestion = format_suggestion(key, table_keys) or format_suggestion(key, all_keys)
    if suggestion:
        return f"unknown key {key_path}{suggestion}"
    return f"unknown key {key_path}; the keys here are {', '.join(table_keys)}"


def _index_keys(annotation: Any, table_path: str = "") -> dict[str, tuple[str, ...]]:
    """Return the keys of each Struct that is nested in the type `annotation`, by dotted table path."""
    keys_by_table = {}
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        keys = annotation.__struct_encode_fields__
        keys_by_table[table_path] = keys
        field_types = get_type_hints(annotation)
        for field_name, key in zip(annotation.__struct_fields__, keys, strict=True):
            keys_by_table |= _index_keys(field_types[field_name], f"{table_path}.{key}".lstrip("."))
    for type_argument in get_args(annotation):
        keys_by_table |= _index_keys(type_argument, table_path)
    return keys_by_table
