"""Records the commands that the agent ran successfully, so that the end of the turn does not repeat them."""

from antidrift.analysis.file_kinds import can_affect_checks
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import Task
from antidrift.monitor.state.journal import JournalEntry
from antidrift.shell.check_keys import list_check_keys
from antidrift.util.bounded import insert_with_eviction
from antidrift.workspace.paths import is_outside


def record_run(context: MonitorContext, task: Task, result: CallResult, command: str) -> None:
    if result.command_result is None or result.call.is_read_only:
        return
    runs = task.unit.passing_runs
    for index, key in list_check_keys(command, context.paths.to_absolute(result.call.directory)).items():
        runs.pop(key, None)
        if index in result.command_result.passed_indexes:
            insert_with_eviction(runs, key, result.call.started_at)


def list_current_keys(context: MonitorContext, task: Task) -> frozenset[str]:
    """Return the keys of the passing runs that started after the last change to code, whoever made it."""
    if not task.unit.passing_runs:
        return frozenset()
    last_change_at = max((entry.change.timestamp for entry in _list_code_changes(context)), default=0)
    return frozenset(key for key, started_at in task.unit.passing_runs.items() if started_at > last_change_at)


def has_changed_code_since(context: MonitorContext, task_id: int | None, timestamp: float) -> bool:
    """Return whether an agent of the task has changed code after `timestamp`."""
    for entry in _list_code_changes(context):
        author_task_ids = {attribution.task_id for attribution in entry.attributions.values()}
        if entry.change.timestamp > timestamp and task_id in author_task_ids:
            return True
    return False


def _list_code_changes(context: MonitorContext) -> list[JournalEntry]:
    changes = []
    for path, entries in context.state.journal.items():
        if can_affect_checks(path) and not is_outside(path) and not _is_check_output(entries):
            changes += entries
    return changes


def _is_check_output(entries: list[JournalEntry]) -> bool:
    """Return whether only checks have written the file, such as a coverage report that git does not ignore."""
    if entries[0].change.before:
        return False
    for entry in entries:
        if not entry.attributions or not all(attribution.is_passive for attribution in entry.attributions.values()):
            return False
    return True
