"""Finds the output of a failed command that the user has pasted into a prompt, and reports of a failed fix."""

import re
from typing import NamedTuple

from antidrift.shell.error_messages import CRASH_PATTERN
from antidrift.shell.output import (
    compile_line_pattern,
    compute_digest,
    get_matched_line,
    prepare_output,
    strip_volatile_text,
)
from antidrift.shell.problems import list_runner_problems
from antidrift.shell.report import is_informative

_MAX_FAILURE_COUNT = 50
_MIN_MESSAGE_LENGTH = 20  # a shorter line, such as "Error: failed", does not identify a failure
_BROWSER_PREFIX = re.compile(r"(?<=\n)(?:\S+:\d+ )?Uncaught (?:\(in promise\) )?")
_MAX_COMPLAINT_OFFSET = 120  # a prompt that reports a failed fix starts with that
_COMPLAINT = re.compile(
    r"(?i)\bstill (?:\w+ )?(?:broken|fail\w*|crash\w*|not work\w*|doesn'?t|does not|isn'?t|can'?t|won'?t|happen\w*"
    r"|the same|getting|seeing)\b|\bsame (?:error|issue|problem|bug)\b(?! (?:as|in|for|with)\b)"
    r"|\b(?:didn'?t|did not) (?:work|help|fix)\b"
)
_CONDITION = re.compile(r"(?i)\b(?:if|whether|unless|when|should|must)\b[^.!?\n]*$")


class PastedFailure(NamedTuple):
    key: str  # equal for the same test, diagnostic or error message in another run
    line: str


def reports_failed_fix(prompt: str) -> bool:
    """Return whether `prompt` opens by saying, in English, that a problem persists."""
    match = _COMPLAINT.search(prompt[:_MAX_COMPLAINT_OFFSET].replace("\u2019", "'"))
    return match is not None and not _CONDITION.search(prompt[: match.start()])


def list_pasted_failures(prompt: str) -> list[PastedFailure]:
    """Return the failing tests and diagnostics in `prompt`, or else its error messages."""
    text = _BROWSER_PREFIX.sub("", prepare_output(prompt))
    failures = [
        PastedFailure(problem.key, problem.excerpt.partition("\n")[0]) for problem in list_runner_problems(text)
    ]
    if not failures:
        for match in compile_line_pattern(rf" *+(?:{CRASH_PATTERN})").finditer(text):
            line = get_matched_line(match).strip()
            message = strip_volatile_text(line)
            if is_informative(line) and len(message) >= _MIN_MESSAGE_LENGTH:
                failures.append(PastedFailure(compute_digest([message]), line))
    return failures[:_MAX_FAILURE_COUNT]
