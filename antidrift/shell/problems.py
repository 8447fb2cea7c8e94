"""Lists every failing test and diagnostic in a command's output, so that two failing runs can be compared."""

import re
from typing import NamedTuple

from antidrift.shell.error_messages import CUSTOM_FAILURE_PATTERN, ERROR_KEYWORD, EXCEPTION_NAME
from antidrift.shell.output import (
    compile_line_pattern,
    compute_digest,
    extract_task_lines,
    normalize_output,
    strip_volatile_text,
)
from antidrift.shell.report import is_informative, join_groups
from antidrift.shell.runners import RUNNERS, Runner

_MAX_PROBLEM_COUNT = 5000
_MAX_LINE_LENGTH = 400
_MAX_EXCERPT_LINES = 8
_MAX_EXCERPT_LENGTH = 2000
_PYTEST_REASON = re.compile(r"(?<=\S) - .*")
_NUMBER = re.compile(r"\d+")
_SUMMARY = re.compile(r"(?i)\b\d+ (?:\w+ )?(?:fail|error|problem|warning|pass)|(?:fail|error)\w*[:= ] ?\d")
_SUCCESS = re.compile(r"(?i)\b(?:ok|pass(?:ed)?|skip(?:ped)?)\b|[\u2713\u2714]")


class Problem(NamedTuple):
    key: str  # equal for the same problem in another run, also if it has moved to another line
    excerpt: str  # the line that reports it, and its details


def list_problems(output: str) -> list[Problem]:
    """Return the problems in the output of a failed run. One that is reported twice is listed twice."""
    text = "\n".join(line[:_MAX_LINE_LENGTH] for line in normalize_output(output).split("\n"))
    problems = list_runner_problems(text) + list_runner_problems(extract_task_lines(text))
    return (problems or _list_unstructured_problems(text))[:_MAX_PROBLEM_COUNT]


def list_runner_problems(text: str) -> list[Problem]:
    """Return the problems that normalised `text` reports in the format of a known runner."""
    problems_by_offset: dict[int, Problem] = {}
    for runner in RUNNERS:
        if compile_line_pattern(runner.failure_pattern).search(text):
            problems_by_offset = _find_runner_problems(runner, text) | problems_by_offset
    return [problem for _, problem in sorted(problems_by_offset.items())]


def _find_runner_problems(runner: Runner, text: str) -> dict[int, Problem]:
    matches = list(compile_line_pattern(runner.problem_pattern).finditer(text))
    end_offsets = [match.start() for match in matches[1:]] + [len(text)]
    problems = {}
    for match, end_offset in zip(matches, end_offsets, strict=False):
        identity = join_groups(match)
        if runner.name == "pytest":  # a test that fails with another message is the same failing test
            identity = _PYTEST_REASON.sub("", identity)
        excerpt = text[match.start() + 1 : min(end_offset, match.start() + _MAX_EXCERPT_LENGTH)]
        lines = [line for line in excerpt.split("\n") if any(map(str.isalnum, line))]
        key = compute_digest([strip_volatile_text(identity)])
        problems[match.start()] = Problem(key, "\n".join(lines[:_MAX_EXCERPT_LINES]))
    return problems


def _list_unstructured_problems(text: str) -> list[Problem]:
    """For an unknown tool, use the lines that report an error, or else all that report no success."""
    lines = [line for line in text.split("\n") if is_informative(line) and not _SUMMARY.search(line)]
    error_lines = list(filter(_is_error_line, lines))
    problems = []
    for line in error_lines or [line for line in lines if not _SUCCESS.search(line)]:
        identity = strip_volatile_text(line)
        if not error_lines:  # such as a count of the files that were checked
            identity = _NUMBER.sub("0", identity)
        problems.append(Problem(compute_digest([identity]), line))
    return problems


def _is_error_line(line: str) -> bool:
    if compile_line_pattern(CUSTOM_FAILURE_PATTERN).match(f"\n{line}") or EXCEPTION_NAME.search(line):
        return True
    return bool(ERROR_KEYWORD.search(line)) and not _SUCCESS.search(line)
