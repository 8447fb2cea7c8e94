"""Builds the data of a report from the database, or from logs that are replayed through the monitor."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from antidrift.config import Config
from antidrift.errors import AntidriftError
from antidrift.gates.statistics import CheckStatistics, get_check_statistics
from antidrift.monitor.state import State
from antidrift.outputs.documents import build_alert_document, build_task_document, build_timeline_document
from antidrift.review import loading
from antidrift.review.diffs import FileDiff, read_diffs
from antidrift.review.model import ReviewedPrompt
from antidrift.review.texts import sort_by_priority
from antidrift.sessions.replay import Session, UnreadableLog, replay_logs
from antidrift.sessions.report.timeline import TaskTimeline, build_task_timeline
from antidrift.store import history, reading
from antidrift.store.documents import AlertDocument, TaskDocument
from antidrift.util.text import format_count
from antidrift.workspace import Workspace
from antidrift.workspace.registry import WatchedWorktree, list_repository_worktrees

GATE_STATISTICS_DAYS = 30

_MAX_DIFF_LINES = 30_000
_MAX_DIFF_LINES_PER_PROMPT = 3000


class Report(NamedTuple):
    title: str
    caveats: list[str]
    timelines: list[TaskTimeline]
    unassigned_alerts: list[AlertDocument]  # the alerts that belong to no task
    check_statistics: list[CheckStatistics] | None  # None for logs, which contain no gate results
    prompt_diffs: list[tuple[ReviewedPrompt, list[FileDiff]]]  # empty for logs, which contain no file contents


class _StoredTask(NamedTuple):
    document: TaskDocument
    worktree: WatchedWorktree | None  # None for the current one
    number: int  # the id in that worktree's database


def build_report_from_store(workspace: Workspace, requested_ids: set[str], max_tasks: int, is_watched: bool) -> Report:
    """Return a report on the tasks `requested_ids`, or on the last `max_tasks` tasks if none is requested.

    It covers the closed tasks of the repository's other worktrees, whose ids are qualified.
    """
    database = workspace.database
    stored_ids = reading.list_task_ids(database)
    task_ids = stored_ids[-max_tasks:]
    if requested_ids:
        task_ids = [task_id for task_id in stored_ids if str(task_id) in requested_ids]
    other_tasks = _list_other_tasks(workspace)
    stored_count = len(stored_ids) + len(other_tasks)
    candidates = [_StoredTask(task, None, task["id"]) for task in reading.list_tasks_by_id(database, task_ids)]
    candidates += [task for task in other_tasks if not requested_ids or str(task.document["id"]) in requested_ids]
    if unknown_ids := requested_ids.difference(str(task.document["id"]) for task in candidates):
        raise AntidriftError(f"there is no task {min(unknown_ids)}; `antidrift status --all` lists them")
    tasks = sorted(candidates, key=lambda task: task.document["opened"])
    if not requested_ids:
        tasks = tasks[-max_tasks:]
    alerts = reading.list_task_alerts(database, task_ids)

    caveats = []
    if not is_watched:
        caveats.append("No daemon was watching when this was written, so it may be out of date.")
    if not requested_ids and len(tasks) < stored_count:
        caveats.append(f"The last {len(tasks)} of {stored_count} tasks; --last N shows more.")

    timelines = []
    for task in reversed(tasks):
        if task.worktree:
            task_alerts = history.qualify_ids(task.worktree, history.list_alerts(task.worktree, task.number))
            entries = reading.list_timeline(task.worktree.database, task.number)
        else:
            task_alerts = alerts
            entries = reading.list_timeline(database, task.number)
        timelines.append(build_task_timeline(task.document, entries, task_alerts))

    first_opened_at = tasks[0].document["opened"] if tasks else ""
    unassigned_alerts = []
    for alert in alerts:
        if alert["task"] is None and (alert["state"] == "open" or alert["at"] >= first_opened_at):
            unassigned_alerts.append(alert)

    check_statistics = get_check_statistics(workspace, GATE_STATISTICS_DAYS)
    return Report(
        workspace.root.name,
        caveats,
        timelines,
        unassigned_alerts,
        check_statistics,
        _read_prompt_diffs(workspace, tasks),
    )


def _read_prompt_diffs(workspace: Workspace, tasks: list[_StoredTask]) -> list[tuple[ReviewedPrompt, list[FileDiff]]]:
    task_ids: dict[WatchedWorktree, list[int]] = {}
    for task in tasks:
        task_ids.setdefault(task.worktree or loading.describe_current_worktree(workspace), []).append(task.number)
    prompts = []
    for worktree, worktree_task_ids in task_ids.items():
        prompts += loading.load_tasks(worktree, worktree_task_ids)
    prompts.sort(key=lambda prompt: prompt.document["at"], reverse=True)
    prompt_diffs = []
    free_line_count = _MAX_DIFF_LINES
    for prompt in sort_by_priority(prompts):
        diffs = read_diffs(prompt, [], min(free_line_count, _MAX_DIFF_LINES_PER_PROMPT))
        free_line_count -= sum(len(diff.lines) for diff in diffs)
        prompt_diffs.append((prompt, diffs))
    return prompt_diffs


def _list_other_tasks(workspace: Workspace) -> list[_StoredTask]:
    tasks = []
    for worktree in list_repository_worktrees(workspace):
        with suppress(AntidriftError):  # `status --all` reports an unreadable database
            documents = [task for task in history.list_tasks(worktree) if task["state"] == "closed"]
            for document, qualified_document in zip(documents, history.qualify_ids(worktree, documents), strict=True):
                tasks.append(_StoredTask(qualified_document, worktree, document["id"]))
    return tasks


def build_report_from_logs(logs: list[Path], config: Config) -> Report:
    report = Report(
        title=logs[0].name if len(logs) == 1 else format_count(len(logs), "log"),
        caveats=["From logs alone: a file counts as touched only where a call names it."],
        timelines=[],
        unassigned_alerts=[],
        check_statistics=None,
        prompt_diffs=[],
    )
    unreadable_logs: list[UnreadableLog] = []
    sessions = list(replay_logs(logs, config, timeline=True, on_error=unreadable_logs.append))
    if unreadable_logs and not sessions:
        raise AntidriftError(unreadable_logs[0].error)
    report.caveats.extend(f"{log.error}. It is left out." for log in unreadable_logs)
    for session in sessions:
        _add_session(report, session, config)
    return report


def _add_session(report: Report, session: Session, config: Config) -> None:
    log_name = Path(session.log).name
    if unreadable_count := session.decode_stats.unreadable_count:
        report.caveats.append(f"{log_name}: {format_count(unreadable_count, 'unreadable line')} skipped.")
    if not session.tasks:
        report.caveats.append(f"{log_name}: no prompt or step was found.")
    alerts = [build_alert_document(alert) for alert in session.alerts.values()]
    report.unassigned_alerts.extend(alert for alert in alerts if alert["task"] is None)
    for task in session.tasks:
        document = build_task_document(task, State(), config)  # the report shows no live agents
        entries = [build_timeline_document(entry) for entry in session.timeline if entry.task_id == task.id]
        report.timelines.append(build_task_timeline(document, entries, alerts, log_name))
