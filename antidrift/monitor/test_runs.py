"""Tracks which test runs failed, and whether a later run has covered them."""

import re

from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state.tasks import FailingRun, TestRuns
from antidrift.shell.checks import is_test_exclusion
from antidrift.util.masking import format_excerpt

_MAX_FAILING_RUNS = 5
_NAME_FILTER_PREFIXES = ("-k ", "-run ", "-t ", "-g ", "--grep ", "--testNamePattern ")
_GENERIC_WORDS = frozenset({"test", "tests", "spec", "deselect", "ignore"})


def record_result(runs: TestRuns, result: CallResult) -> None:
    if not result.is_new_step and not result.call.is_background:
        return
    command_result = result.command_result
    if command_result is None or command_result.check_kind != "test" or not result.is_final:
        return
    if failing_run := build_failing_run(result):
        runs.failing = [*runs.failing[1 - _MAX_FAILING_RUNS :], failing_run]
    else:
        for run in runs.failing:
            if run.fixed_at is None and _covers_run(command_result.targets, run):
                run.fixed_at = result.event.timestamp


def find_unfixed_run(runs: TestRuns) -> FailingRun | None:
    """Return the latest failing run that no passing run has covered."""
    for run in reversed(runs.failing):
        if run.fixed_at is None:
            return run
    return None


def names_failure(target: str, run: FailingRun) -> bool:
    """Return whether `target`, an argument of a test command, names a test or file that failed in `run`."""
    words = set(re.findall(r"[A-Za-z_]\w{3,}", target.rpartition("/")[2]))
    return any(word in run.problems for word in words - _GENERIC_WORDS)


def mask_target(target: str, masked_command: str) -> str:
    """The value of an unknown option, such as `--password`, is parsed as a target, without its label."""
    if target.rpartition(" ")[2] not in masked_command:
        return "?"
    return format_excerpt(target)


def has_covering_run(result: CallResult, run: FailingRun) -> bool:
    """Return whether the call has a passing test run that included the tests that failed in `run`."""
    if result.command_result is None:
        return False
    checks = result.command_result.checks
    return any(
        check.kind == "test" and check.status == "passed" and _covers_run(check.targets, run) for check in checks
    )


def build_failing_run(result: CallResult) -> FailingRun | None:
    """Return None unless the call is a test run that failed."""
    command_result = result.command_result
    if command_result is None or command_result.check_kind != "test" or not result.has_failed:
        return None
    return FailingRun(
        call_id=result.call.id,
        timestamp=result.event.timestamp,
        label=result.call.label,
        error=result.error,
        problems=format_excerpt(" ".join(command_result.problems[:50]), 2000),
        targets=[mask_target(target, result.call.command) for target in command_result.targets[:20]],
    )


def _covers_run(targets: tuple[str, ...], run: FailingRun) -> bool:
    selected_targets = []
    for target in targets:
        if not is_test_exclusion(target):
            selected_targets.append(target)
        elif names_failure(target, run):
            return False
    # With a name filter, the same directory can select other tests.
    name_filters = [target for target in selected_targets if target.startswith(_NAME_FILTER_PREFIXES)]
    selected_targets = name_filters or selected_targets
    if not selected_targets or not run.problems or set(run.targets) & set(selected_targets):
        return True
    run_text = run.problems + " ".join(run.targets)
    return any(target.strip("./") in run_text or names_failure(target, run) for target in selected_targets)
