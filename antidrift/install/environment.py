"""Checks whether a Python environment can run antidrift. Imports nothing outside the standard library."""

import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec

# The import name of each dependency in pyproject.toml.
REQUIRED_MODULES = (
    "alembic",
    "apscheduler",
    "click",
    "cloudpickle",
    "detect_secrets",
    "git",
    "httpx",
    "jinja2",
    "json5",
    "jsonschema",
    "msgspec",
    "pathspec",
    "rich",
    "sqlalchemy",
    "tomli",
    "tree_sitter",
    "tree_sitter_bash",
    "tree_sitter_go",
    "tree_sitter_javascript",
    "tree_sitter_python",
    "tree_sitter_rust",
    "tree_sitter_typescript",
    "watchdog",
    "webencodings",
    "yaml",
)


def find_interpreter_error(interpreter: str) -> str:
    """Return why `interpreter` cannot run antidrift, or "". For the current environment, this starts no process."""
    if not os.path.exists(interpreter):
        return f"{interpreter} does not exist"
    if not is_current_interpreter(interpreter):
        return find_import_error(interpreter)
    if module := _find_missing_module():
        return f"{interpreter} has no module named {module!r}"
    return ""


@cache
def _find_missing_module() -> str:
    for module in REQUIRED_MODULES:
        if find_spec(module) is None:
            return module
    return ""


def is_current_interpreter(interpreter: str) -> bool:
    """A virtual environment has several names for its interpreter, all in one directory."""
    return os.path.dirname(interpreter) == os.path.dirname(sys.executable)


@cache
def find_import_error(interpreter: str) -> str:
    """Import every dependency with `interpreter`, which also loads the indirect ones. Return the error, or ""."""
    command = [interpreter, "-P", "-c", f"import {__name__} as module; module.import_dependencies()"]
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        return f"{interpreter} cannot be executed ({error.strerror})"
    last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    is_older_version = "No module named 'antidrift.install" in last_line
    if result.returncode == 0 or is_older_version:
        return ""
    return f"{interpreter} fails with {last_line or result.returncode}"


def import_dependencies() -> None:
    for module in REQUIRED_MODULES:
        import_module(module)
