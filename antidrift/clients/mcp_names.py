"""Finds the server and the tool in the name of an MCP tool, for clients that join them with an ambiguous separator."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from antidrift.clients import hook_settings
from antidrift.clients.fields import get_object
from antidrift.rules.tool_names import format_mcp_name
from antidrift.workspace.files import get_stat_signature

_MAX_CANDIDATES = 16
_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")


def list_mcp_names(name: str, separator: str, servers: Iterable[str] = ()) -> tuple[str, ...]:
    """Return the qualified name with the longest of `servers` that `name` starts with, or else every possible one."""
    for server in sorted(servers, key=len, reverse=True):
        prefix = _UNSAFE_CHARACTER.sub(separator, server) + separator
        if name.startswith(prefix):
            return (format_mcp_name(server, name.removeprefix(prefix)),)
    parts = name.split(separator, _MAX_CANDIDATES)
    names = []
    for index in range(1, len(parts)):
        names.append(format_mcp_name(separator.join(parts[:index]), separator.join(parts[index:])))
    return tuple(names)


def read_server_names(files: Iterable[Path], key: str) -> list[str]:
    """Return the keys of the object at `key` in each of the JSON `files`."""
    servers: list[str] = []
    for file in files:
        if signature := get_stat_signature(file):
            servers += _read_keys(file, key, repr(signature))
    return servers


def list_project_files(cwd: str, relative_paths: Iterable[str]) -> list[Path]:
    """Return `relative_paths` in `cwd` and in each ancestor up to the root of the work tree."""
    files = []
    for directory in (Path(cwd), *Path(cwd).parents):
        files += [directory / path for path in relative_paths]
        if (directory / ".git").exists():
            break
    return files


@lru_cache(maxsize=32)
def _read_keys(file: Path, key: str, stat_signature: str) -> tuple[str, ...]:
    """`stat_signature` only invalidates the cache. Parsing JSON with comments is slow."""
    return tuple(get_object(hook_settings.read_settings(file), key))
