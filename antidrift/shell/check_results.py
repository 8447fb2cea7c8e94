"""Determines the outcome of each check in a line."""

import re

from antidrift.shell.checks import Check, get_task_words, list_test_targets, split_name
from antidrift.shell.model import CheckResult, Indexes, RunStatus
from antidrift.shell.options import parse_name_set
from antidrift.shell.outcome import Failure, OutcomeAnalyser
from antidrift.shell.output import prepare_output
from antidrift.shell.roles import ClassifiedCommand

# A task with only these words in its name may run checks of every kind.
_AGGREGATE_WORDS = parse_name_set("check checks verify validate ci all")
_AGGREGATE_RUNNERS = ("pre-commit run", "tox")
_SUMMARY_LENGTH = 3000
_PASSED_COUNT = re.compile(r"(?<![\d.])(\d{1,7}) pass(?:ed|ing)?\b|^Ran (\d{1,7}) tests? in ", re.MULTILINE)
_NO_TESTS = re.compile(r"no tests ran|collected 0 items|No tests? (?:files )?found|Ran 0 tests|\[no tests to run\]")
_FAILURE_SUMMARY = re.compile(
    r"^\W*(?:Tests: +)?[1-9]\d* failed\b|^Found [1-9]\d* errors?\b(?!.*fixed)|problems? \([1-9]\d* error"
    r"|compiled with [1-9]\d* error|: error TS\d+: "
)
_GO_PACKAGE_PASSED = re.compile(r"^ok .*(?<!\[no tests to run\])$", re.MULTILINE)


def list_check_results(
    analyser: OutcomeAnalyser, failure: Failure, passed_indexes: Indexes, output: str
) -> tuple[CheckResult, ...]:
    """Return the outcomes of the checks that ran. `output` is that of the full line."""
    outcomes = []
    for command in analyser.commands:
        check = command.check
        if check is None or analyser.was_skipped(command, failure.command):
            continue
        status: RunStatus = "unknown"
        kind = check.kind
        is_aggregate = _is_aggregate(command, check)
        if command is failure.command:
            status, kind = _classify_failure(analyser, command, check, is_aggregate=is_aggregate)
        elif command.step.index in passed_indexes:
            status = "failed" if _ends_with_failure(check, output) else "passed"
        elif "/dev/null" in command.step.output_paths and not output.strip():
            status = "discarded"
        passed_count = 0
        if kind == "test":
            passed_count = _count_passed_tests(output)
            if status != "failed" and not passed_count and _has_run_no_tests(output):
                status = "empty"
        outcomes.append(CheckResult(kind, check.key, status, list_test_targets(check), is_aggregate, passed_count))
    return tuple(outcomes)


def _classify_failure(
    analyser: OutcomeAnalyser, command: ClassifiedCommand, check: Check, *, is_aggregate: bool
) -> tuple[RunStatus, str]:
    """Return the status of the command that the line's failure is attributed to, and the kind of check that failed."""
    failing_kinds = [runner.kind for runner in analyser.list_failing_runners(command)]
    if check.kind in failing_kinds:
        return "failed", check.kind
    may_have_passed = analyser.has_success_output(command) or (check.runner and check.runner.is_silent_on_success)
    if may_have_passed and not analyser.has_error_exit and "" not in failing_kinds:
        return "unknown", check.kind  # the error message is from another command, or from the code under test
    if is_aggregate:
        return "failed", next(filter(None, failing_kinds), check.kind)
    return "failed", check.kind


def _ends_with_failure(check: Check, output: str) -> bool:
    """Return whether `check` is a task that discards its tool's exit code, and the tool's summary reports a failure."""
    if check.runner and not check.runner.is_delegating:
        return False
    last_line = prepare_output(output[-_SUMMARY_LENGTH:]).rstrip().rpartition("\n")[2]
    return _FAILURE_SUMMARY.search(last_line) is not None


def _is_aggregate(command: ClassifiedCommand, check: Check) -> bool:
    if check.key in _AGGREGATE_RUNNERS or check.key in ("make", "gradle build", "mvn install", "mvn package"):
        return True
    if check.runner and not get_task_words(command.argv):
        return False
    return not _AGGREGATE_WORDS.isdisjoint(split_name(check.key)) and check.kind == "test"


def _count_passed_tests(output: str) -> int:
    """Return an upper bound of the number of tests that `output` reports as passed, or 0 if it has no count."""
    if len(output) > _SUMMARY_LENGTH and "test result: " in output:
        return 0  # cargo prints one count for each target, and some precede the summary
    return sum(int(match[1] or match[2]) for match in _PASSED_COUNT.finditer(output[-_SUMMARY_LENGTH:]))


def _has_run_no_tests(output: str) -> bool:
    if len(output) > _SUMMARY_LENGTH or _GO_PACKAGE_PASSED.search(output):
        return False
    return _NO_TESTS.search(output) is not None or "running 0 tests" in output
