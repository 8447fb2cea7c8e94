"""Describes a failure: its problems, their count, a headline and a signature."""

import re
from itertools import islice

from msgspec import Struct

from antidrift.shell.error_messages import CRASH_PATTERN, CUSTOM_FAILURE_PATTERN, ERROR_KEYWORD
from antidrift.shell.output import compile_line_pattern, compute_digest, get_matched_line, strip_volatile_text
from antidrift.shell.runners import TASK_FAILURE_PATTERN, Runner
from antidrift.util.masking import format_excerpt, mask_secrets
from antidrift.util.text import format_line

MAX_PROBLEM_COUNT = 50

_REASON_PATTERN = (
    r"E   +(?:assert |[\w.]+(?:Error|Exception)\b)| *+[\w.]*(?:Error|Exception)(?: \[\w+\])?: | ++\w+_test\.go:\d+: \S"
    r"|panic: |(?:error: | ++)expect\(|assertion (?:`|failed)| ++Failure/Error: |Failed asserting "
)
# These lines accompany every kind of failure, so they do not distinguish one from another.
_BOILERPLATE_PATTERN = (
    rf"{TASK_FAILURE_PATTERN}|Traceback|exit status|hint: |g?make(?:\[\d+\])?: \*\*\* \[|npm (?:ERR!|error) A comp"
)
_NUMBER = re.compile(r"\d+")
_REASON_SEPARATOR = "/"
_MAX_COUNT_DIGITS = 9
_TRAILING_TEXT_LENGTH = 2000
_TRAILING_LINE_COUNT = 5


class FailureReport(Struct, frozen=True):
    headline: str
    signature: str
    problems: tuple[str, ...] = ()
    problem_count: int = 0


def is_same_failure(first: str, second: str) -> bool:
    """Compare two signatures. Truncated output may name the failing tests without the reason, which is optional."""
    if first == second:
        return True
    return first.startswith(second + _REASON_SEPARATOR) or second.startswith(first + _REASON_SEPARATOR)


def build_line_report(line: str) -> FailureReport:
    return FailureReport(format_excerpt(line), compute_digest([strip_volatile_text(line)]))


def build_output_report(runners: list[Runner], text: str, exit_code: int | None) -> FailureReport:
    """Describe the failure in text. runners are those whose failure pattern matches text."""
    # Lines are truncated and normalised below, after which a secret could no longer be recognised.
    text = mask_secrets(text)
    for runner in runners:
        problem_lines = list(map(join_groups, compile_line_pattern(runner.problem_pattern).finditer(text)))
        if problem_lines:
            return _build_problem_report(runner, problem_lines, text)
    lines = _find_error_lines(runners, text)
    if not lines:
        lines = [f"exit code {exit_code}" if exit_code else "failed without output"]
    problem_count = max((_read_problem_count(runner, text) for runner in runners), default=0)
    signature = compute_digest(map(strip_volatile_text, lines))
    return FailureReport(format_line(lines[0]), signature, problem_count=problem_count)


def _build_problem_report(runner: Runner, problem_lines: list[str], text: str) -> FailureReport:
    problems = tuple(dict.fromkeys(map(strip_volatile_text, problem_lines[: MAX_PROBLEM_COUNT * 4])))
    headline = problem_lines[0]
    signature = compute_digest(problems)
    if runner.kind == "test" and (reasons := _find_lines(_REASON_PATTERN, text)):
        # The same tests failing for a new reason indicate progress. `| tail` and added logging keep the last reason.
        last_reason = _NUMBER.sub("0", strip_volatile_text(reasons[-1]))
        signature += _REASON_SEPARATOR + compute_digest([last_reason])
        if " - " not in headline:
            headline = f"{problems[0]} - {reasons[0]}"
    problem_count = _read_problem_count(runner, text) or len(set(problem_lines))
    return FailureReport(format_line(headline), signature, problems[:MAX_PROBLEM_COUNT], problem_count)


def join_groups(match: re.Match[str]) -> str:
    """Return the concatenated groups of match, or the full match if no group participated."""
    text = "".join(filter(None, match.groups())) or match[0]
    return text.strip()


def _find_error_lines(runners: list[Runner], text: str) -> list[str]:
    lines = _find_lines(_REASON_PATTERN, text)
    for runner in runners:
        lines += _find_lines(runner.failure_pattern, text)
    return (
        lines
        or _find_lines(CRASH_PATTERN, text)
        or _find_lines(CUSTOM_FAILURE_PATTERN, text)
        or _get_trailing_lines(text)
    )


def is_informative(line: str) -> bool:
    return bool(line.strip()) and not compile_line_pattern(_BOILERPLATE_PATTERN).match("\n" + line)


def _find_lines(pattern: str, text: str) -> list[str]:
    lines = map(get_matched_line, compile_line_pattern(pattern).finditer(text))
    return list(islice(filter(is_informative, lines), MAX_PROBLEM_COUNT))


def _get_trailing_lines(text: str) -> list[str]:
    """Return the last informative lines of text in reverse order, but those with an error keyword first."""
    lines = filter(is_informative, reversed(text[-_TRAILING_TEXT_LENGTH:].splitlines()))
    return sorted(islice(lines, _TRAILING_LINE_COUNT), key=lambda line: not ERROR_KEYWORD.search(line))


def _read_problem_count(runner: Runner, text: str) -> int:
    problem_count = 0
    for match in compile_line_pattern(runner.count_pattern).finditer(text):
        for number in filter(None, match.groups()):
            problem_count += int(number[:_MAX_COUNT_DIGITS])
    return problem_count
