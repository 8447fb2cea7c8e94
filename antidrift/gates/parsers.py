"""Syntax validators by file type. A validator returns the first syntax error of a text, or "" if it parses."""

import ast
import json
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

import tomli

from antidrift.gates.model import SkipCheck

type Validator = Callable[[str], str]

MAX_PYTHON_LENGTH = 1 << 20  # the syntax tree takes about 250 bytes for each character

_BASH_TIMEOUT_SECONDS = 30
# The substitutions preserve group 1 of these two patterns: a JSON string, or a string or comment that is not closed.
_JSON_STRING = r'"(?:\\.|[^"\\\n])*+"?'
_JSON_STRING_OR_COMMENT = re.compile(rf"({_JSON_STRING}|/\*(?!.*?\*/).*)|//[^\n]*|/\*.*?\*/", re.DOTALL)
_JSON_STRING_OR_TRAILING_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*[\]}}])")
_JSONC_PATH = re.compile(
    r"\.jsonc$|(^|/)(\.vscode/|\.devcontainer|\.zed/|[jt]sconfig|\.eslintrc|\.babelrc|(deno|biome|turbo|opencode)\.json)"
)
_SHELL_SHEBANG = re.compile(r"#![^\n]*\b(?:ba|da)?sh\b")


def parse_python(text: str) -> ast.Module:
    if len(text) > MAX_PYTHON_LENGTH:
        raise SkipCheck(f"the Python code is longer than {MAX_PYTHON_LENGTH:,} characters")
    # Warnings about the checked code, such as an invalid escape sequence, must not reach antidrift's stderr.
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def find_python_error(text: str) -> str:
    try:
        parse_python(text)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except ValueError as error:
        return str(error)
    return ""


def find_json_error(text: str) -> str:
    try:
        json.loads(text, parse_constant=_reject_json_constant, parse_int=str)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    except ValueError as error:
        return str(error)
    return ""


def _reject_json_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def strip_json_comments(text: str) -> str:
    """Return `text` without comments, preserving line numbers."""
    return _JSON_STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)


def find_jsonc_error(text: str) -> str:
    """Validate JSON that may contain comments and trailing commas."""
    return find_json_error(_JSON_STRING_OR_TRAILING_COMMA.sub(r"\1", strip_json_comments(text)))


def find_toml_error(text: str) -> str:
    try:
        tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        return str(error)
    return ""


def find_yaml_error(text: str) -> str:
    import yaml

    try:
        # Parsing to events constructs no objects, so every tag is accepted.
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        return f"line {line_number}: {error.problem}"
    except yaml.YAMLError:
        return "it contains a character that YAML does not allow"
    return ""


def find_shell_error(text: str) -> str:
    bash = shutil.which("bash")
    if not bash:
        raise SkipCheck("bash is not installed")
    process = subprocess.run(
        [bash, "-n", "-O", "extglob"],  # -n parses without executing
        input=text.encode(),
        capture_output=True,
        env={"PATH": os.defpath},
        timeout=_BASH_TIMEOUT_SECONDS,
        check=False,
    )
    if process.returncode == 0:
        return ""
    first_line = process.stderr.decode(errors="replace").partition("\n")[0]  # the second line quotes the script
    return first_line.partition(": ")[2] or "syntax error"


_VALIDATORS_BY_SUFFIX: dict[str, Validator] = {
    ".py": find_python_error,
    ".pyi": find_python_error,
    ".json": find_json_error,
    ".jsonc": find_json_error,
    ".toml": find_toml_error,
    ".yaml": find_yaml_error,
    ".yml": find_yaml_error,
    ".sh": find_shell_error,
    ".bash": find_shell_error,
}


def select_validator(path: str, text: str) -> Validator | None:
    """Return the validator for the shebang of `text` or the suffix of `path`, or None for an unsupported type."""
    suffix = PurePosixPath(path).suffix.lower()
    if text.startswith("#!") and suffix in ("", ".sh"):
        if _SHELL_SHEBANG.match(text):
            return find_shell_error
        if "python" in text.partition("\n")[0]:
            return find_python_error
        return None
    validator = _VALIDATORS_BY_SUFFIX.get(suffix)
    if validator is find_json_error and _JSONC_PATH.search(path):
        return find_jsonc_error
    return validator


def is_python_file(path: str, text: str) -> bool:
    return select_validator(path, text) is find_python_error
