"""Resolves the paths that appear in tool calls and in a client's environment."""

import os
from collections.abc import Mapping
from pathlib import Path


def resolve_path(path: str, cwd: str) -> str:
    """Return `path` joined to `cwd` and normalised, without accessing the file system."""
    return os.path.normpath(os.path.join(cwd, path))


def resolve_home_directory(environment: Mapping[str, str], variable: str, default: str) -> Path:
    """Return the directory that `variable` names, or else `default`, which is relative to HOME."""
    home = environment.get("HOME", "~")
    directory = environment.get(variable) or f"{home}/{default}"
    return Path(directory).expanduser().resolve()
