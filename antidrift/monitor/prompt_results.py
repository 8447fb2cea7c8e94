"""Records the checks that ran for a task's current prompt, and the calls that may have created commits."""

import re

from antidrift.analysis.file_kinds import can_affect_checks
from antidrift.events import CheckOutcome
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state import State, Task
from antidrift.monitor.state.prompt_records import CheckRecord, PromptResults
from antidrift.monitor.test_runs import mask_target
from antidrift.shell.purposes import Purpose, list_purposes
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.masking import format_excerpt

_MAX_CHECKS = 20
_MAX_TARGETS = 5
_MAX_COMMIT_INTERVALS = 100
_MAX_COMMAND_LENGTH = 120
_COMMIT_COMMAND = re.compile(r"commit|merge|cherry-pick|revert")


def record_call(task: Task, result: CallResult, command: str) -> None:
    if task.prompt_record is None or result.command_result is None:
        return
    results = task.prompt_record.results
    if not result.call.is_read_only and _COMMIT_COMMAND.search(command):
        results.commit_intervals.append((result.call.started_at, result.event.timestamp))
        del results.commit_intervals[:-_MAX_COMMIT_INTERVALS]
    is_baseline = results.is_stashed
    if "stash" in command:
        for purpose in list_purposes(command):
            if purpose in (Purpose.STASH, Purpose.UNSTASH):
                results.is_stashed = purpose is Purpose.STASH
                is_baseline = True
    if is_baseline:
        return
    for check in result.command_result.checks:
        if check.status not in ("passed", "failed"):
            continue
        targets = [mask_target(target, result.call.command) for target in check.targets[:_MAX_TARGETS]]
        record = CheckRecord(
            key=format_excerpt(check.key, _MAX_COMMAND_LENGTH),
            kind=check.kind,
            command=result.call.label,
            status=check.status,
            runner="agent",
            timestamp=result.event.timestamp,
            message=result.error if check.status == "failed" else "",
            targets=targets,
        )
        _add_check(results, record)


def record_changes(state: State, task: Task, paths: set[str]) -> None:
    """Record when the task changed those of `paths` that can affect a check."""
    record = task.prompt_record
    if record is None:
        return
    for path in paths & task.unit.changes.files.keys():
        if not can_affect_checks(path):
            continue
        for entry in state.journal.get(path, ()):
            timestamp = entry.change.timestamp
            is_by_task = any(item.task_id == task.id and not item.is_passive for item in entry.attributions.values())
            if is_by_task and timestamp >= record.started_at - FILE_CLOCK_LAG_SECONDS:
                record.results.first_changed_at = min(record.results.first_changed_at or timestamp, timestamp)
                record.results.last_changed_at = max(record.results.last_changed_at, timestamp)


def record_gate_outcomes(task: Task, outcomes: list[CheckOutcome], timestamp: float) -> None:
    if task.prompt_record is None:
        return
    for outcome in outcomes:
        record = CheckRecord(
            key=format_excerpt(outcome.name, _MAX_COMMAND_LENGTH),
            kind=outcome.kind,
            command=format_excerpt(outcome.command, _MAX_COMMAND_LENGTH),
            status=outcome.status,
            runner="antidrift",
            timestamp=timestamp,
            message="" if outcome.status == "passed" else format_excerpt(outcome.headline),
        )
        _add_check(task.prompt_record.results, record)


def _add_check(results: PromptResults, record: CheckRecord) -> None:
    insert_with_eviction(results.checks, " ".join([record.runner, record.key, *record.targets]), record, _MAX_CHECKS)
