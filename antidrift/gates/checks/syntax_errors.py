"""The `syntax` check: a change must not introduce a syntax error."""

import re
import sys
from pathlib import Path

from msgspec.structs import replace

from antidrift.gates import parsers
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.text import decode_text
from antidrift.tree.diffs import FileDiff
from antidrift.util.text import format_count, format_list
from antidrift.workspace.files import read_optional

_TEMPLATE_SYNTAX = re.compile(r"(?<!\$)\{\{-?\s*[\w.$]|\{%-?\s|<%[=-]?\s")
_FIXTURE_OR_TEMPLATE_PATH = re.compile(
    r"(?i)\{\{|(^|/)(_*(templates?|fixtures?|snapshots?)_*|test[_-]?data|tests?/(\w+/)*(data|cases|resources))/"
    r"|(^|/)(tests?|specs?)/(.*/)?[^/]*(invalid|malformed|broken|bad)[^/]*$"
)
# The minor version of Python 3 that each file pins, or requires at least.
_PYTHON_VERSION_PATTERNS = {
    ".python-version": re.compile(rb"\b3\.(\d{1,3})"),
    "pyproject.toml": re.compile(rb"""(?m)^requires-python ?= ?["'](?:>=|==|~=) ?3\.(\d{1,3})"""),
}


@define_check("syntax", hard=True)
def check_syntax(context: Context) -> Finding:
    """An error in an existing file is a hard failure. One in a new file is a convention failure."""
    # A text or file that the caller selected must parse, whatever its path or history.
    is_explicit_input = context.subject.text is not None or bool(context.subject.files)
    hard_problems = []
    convention_problems = []
    unchecked_paths = []
    checked_count = 0
    for diff in context.written_files:
        context.check_deadline()
        text = decode_text(diff.after)
        validator = parsers.select_validator(diff.path, text)
        is_binary = bool(diff.after) and not text
        if validator is None or is_binary:
            continue
        # The content of a symlink is the path of its target.
        if not is_explicit_input and (context.working_directory / diff.path).is_symlink():
            continue

        try:
            error = validator(text) if is_explicit_input else _find_introduced_error(diff, validator, text)
        except SkipCheck, RecursionError, MemoryError:  # parsers raise the last two on very deep nesting
            unchecked_paths.append(diff.path)
            continue
        if error and validator is parsers.find_python_error and _uses_newer_python(context.working_directory):
            unchecked_paths.append(diff.path)  # The syntax may be valid in that version.
            continue
        checked_count += 1
        if not error:
            continue
        problem = f"{diff.path} does not parse: {error}"
        if is_explicit_input or diff.before is not None:
            hard_problems.append(problem)
        else:
            convention_problems.append(problem)

    summary = _format_coverage(checked_count, unchecked_paths)
    if checked_count == 0:
        raise SkipCheck(summary or "no Python, JSON, TOML, YAML or shell file")
    finding = build_finding(hard_problems + convention_problems, summary, "Fix the syntax.")
    return replace(finding, convention=bool(convention_problems) and not hard_problems)


def _uses_newer_python(project_directory: Path) -> bool:
    for name, pattern in _PYTHON_VERSION_PATTERNS.items():
        match = pattern.search(read_optional(project_directory / name) or b"")
        if match and int(match[1]) > sys.version_info.minor:
            return True
    return False


def _format_coverage(checked_count: int, unchecked_paths: list[str]) -> str:
    parts = []
    if checked_count:
        parts.append(f"{format_count(checked_count, 'file')} checked")
    if unchecked_paths:
        parts.append(f"could not check {format_list(unchecked_paths)}")
    return "; ".join(parts)


def _find_introduced_error(diff: FileDiff, validator: parsers.Validator, text: str) -> str:
    """Return the syntax error in `text`, or "" if the file was already invalid or is not expected to parse."""
    error = validator(text)
    if not error:
        return ""

    previous_text = decode_text(diff.before)
    if validator is parsers.find_json_error:
        was_strict_json = diff.before is not None and not validator(previous_text)
        if not was_strict_json and parsers.strip_json_comments(text) != text:
            return _find_introduced_error(diff, parsers.find_jsonc_error, text)

    is_template = validator is not parsers.find_python_error and _TEMPLATE_SYNTAX.search(text) is not None
    has_exempt_path = _FIXTURE_OR_TEMPLATE_PATH.search(diff.path) is not None
    if diff.before is None:
        if is_template or has_exempt_path:
            return ""
        return error
    if is_template and (has_exempt_path or _TEMPLATE_SYNTAX.search(previous_text)):
        return ""
    if validator(previous_text):
        return ""
    return error
