"""Reads and validates the config file. Every failure is a one-line ConfigError."""

import re
from pathlib import Path
from typing import Any

import msgspec
import tomli

from antidrift.config.model import Config
from antidrift.config.user_defaults import merge_tables
from antidrift.config.validation import explain_validation_error
from antidrift.errors import ConfigError
from antidrift.workspace.user_directories import find_active_user_config_file, get_user_config_file

MAX_CONFIG_BYTES = 1 << 20


def read_config_bytes(path: Path) -> bytes:
    """Return the content of `path`. A missing file is read as empty, which selects the defaults.

    An oversized file is truncated to a length that `parse_toml` rejects.
    """
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError, NotADirectoryError:
        return b""
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def load_config(path: Path) -> Config:
    """Return the config in `path`, with the defaults that the user-level config gives."""
    return parse_config(read_config_bytes(path), path, read_user_defaults())


def read_user_defaults() -> bytes:
    """Return the content of the user-level config. Raise ConfigError if it is invalid by itself."""
    path = find_active_user_config_file()
    content = read_config_bytes(path)
    if content:
        parse_config(content, path)
    return content


def parse_toml(content: bytes, path: Path) -> dict[str, Any]:
    if len(content) > MAX_CONFIG_BYTES:
        raise ConfigError(f"{path}: larger than the limit of {MAX_CONFIG_BYTES >> 20} MB")
    try:
        return tomli.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:  # ValueError includes an integer with too many digits
        raise ConfigError(f"{path}: {error}") from None


def parse_config(content: bytes, path: Path, user_defaults: bytes = b"") -> Config:
    """`user_defaults` is the result of `read_user_defaults`."""
    document = merge_tables(_parse_document(user_defaults, get_user_config_file()), _parse_document(content, path))
    try:
        return msgspec.convert(document, Config)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path}: {explain_validation_error(error, Config)}") from None


def _parse_document(content: bytes, path: Path) -> dict[str, Any]:
    document = parse_toml(content, path)
    for name in document:
        if name != "anti_drift" and re.sub(r"[\W_]", "", name.lower()) == "antidrift":
            raise ConfigError(f"{path}: unknown table [{name}]; did you mean [anti_drift]?")
    _normalize_case(document)
    return document


def _normalize_case(document: dict[str, Any]) -> None:
    """Convert the mode, the permission levels and the tier names in `document` to lower case."""
    anti_drift = _get_table(document, "anti_drift")
    _lowercase_value(anti_drift, "mode")
    if tiers := _get_table(anti_drift, "tiers"):
        anti_drift["tiers"] = {tier.lower(): minutes for tier, minutes in tiers.items()}
    permissions = _get_table(document, "permissions")
    _lowercase_value(permissions, "default_level")
    agent_levels = _get_table(permissions, "agents")
    for agent_name in agent_levels:
        _lowercase_value(agent_levels, agent_name)


def _lowercase_value(table: dict[str, Any], key: str) -> None:
    if isinstance(table.get(key), str):
        table[key] = table[key].lower()


def _get_table(parent: dict[str, Any], name: str) -> dict[str, Any]:
    """Return an empty table if the value is missing or has another type, which validation reports later."""
    table = parent.get(name)
    return table if isinstance(table, dict) else {}
