"""Renders one frame of `top`. Urgent items come first, because a short terminal truncates the end."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from antidrift.cli.display import format_local_time, format_pending_approval, format_task_summary
from antidrift.cli.worktrees import NO_WORKTREE_MESSAGE, STATE_COLORS, format_worktree_heading
from antidrift.daemon.global_status import WorktreeStatus
from antidrift.daemon.status import StatusDocument, filter_sources
from antidrift.outputs.summaries import (
    format_alert_name,
    format_file_progress,
    format_time_progress,
    is_checkpoint,
    is_warning,
    sort_by_urgency,
)
from antidrift.store.documents import AgentDocument, AlertDocument, TaskDocument, get_task_title
from antidrift.util.text import format_count, format_line, format_list

_LEVEL_STYLES = {"escalated": "bold red", "warning": "yellow", "notice": ""}
_MAX_ALERT_ROWS = 6
_MAX_LINE_LENGTH = 400
_MAX_SUMMARY_LENGTH = 160
_PROGRESS_BAR_WIDTH = 12


def render_dashboard(root: Path, status: StatusDocument) -> RenderableType:
    rows: list[RenderableType] = list(_render_header(root, status))

    alerts = [alert for alert in status["alerts"] if not is_checkpoint(alert)]
    if alerts:
        rows += ["", *_render_alerts(alerts, "antidrift alerts")]
    elif status["running"]:
        rows += ["", "No open alerts."]

    for task in status["tasks"]:
        rows += ["", *_render_task(task, is_daemon_running=status["running"])]
    if not status["tasks"]:
        rows += ["", "No open task."]
    return Group(*rows)


def render_global_dashboard(statuses: list[WorktreeStatus]) -> RenderableType:
    if not statuses:
        return Text(NO_WORKTREE_MESSAGE)
    state_counts = Counter(status["state"] for status in statuses)
    summary = ", ".join(f"{count} {state}" for state, count in state_counts.items())
    rows: list[RenderableType] = [_render_line(f"antidrift: {format_count(len(statuses), 'worktree')}: {summary}")]
    for status in statuses:
        rows.append(_render_line(format_worktree_heading(status), f"bold {STATE_COLORS.get(status['state'], '')}"))
        details: list[RenderableType] = list(_render_requests(status))
        if alerts := [alert for alert in status["alerts"] if not is_checkpoint(alert)]:
            details += _render_alerts(alerts, "antidrift alerts --global")
        for task in status["tasks"]:
            details.append(_render_line(format_task_summary(task)))
        if details:
            rows.append(Padding(Group(*details), (0, 0, 0, 2)))
    return Group(*rows)


def _render_line(text: str, style: str = "") -> Text:
    return Text(format_line(text, _MAX_LINE_LENGTH), style, no_wrap=True, overflow="ellipsis")


def _render_header(root: Path, status: StatusDocument) -> Iterator[Text]:
    if not status["running"]:
        yield _render_line(f"antidrift: NOT WATCHING {root.name}. Start with `antidrift start`.", "bold yellow")
        if status["tasks"] or status["alerts"]:
            yield _render_line("This is what was stored last.")
    elif not status.get("enabled", True):
        yield _render_line(f"antidrift: TURNED OFF in {root.name} (anti_drift.enabled is false)", "bold yellow")
    else:
        yield from _render_sources(root, status)
    yield from _render_requests(status)


def _render_requests(status: StatusDocument) -> Iterator[Text]:
    """Render the problems and the pending approvals."""
    for problem in status["problems"]:
        yield Text(f"Problem: {format_line(problem, _MAX_LINE_LENGTH)}", "red")
    for approval in status.get("approvals", ()):
        yield _render_line(format_pending_approval(approval), "yellow")


def _render_sources(root: Path, status: StatusDocument) -> Iterator[Text]:
    log_count = len(filter_sources(status, "log"))
    log_summary = format_count(log_count, "agent log") if log_count else "no agent log seen yet"
    yield _render_line(f"antidrift: watching {root.name}, mode {status.get('mode', 'unknown')}, {log_summary}", "bold")
    for source in status["sources"]:
        if source["state"] != "ok":
            yield _render_line(f"{source['state'].capitalize()}: {source['kind']} {source['path']}", "yellow")


def _render_alerts(alerts: list[AlertDocument], list_command: str) -> Iterator[RenderableType]:
    table = Table.grid(
        Column("id", no_wrap=True),
        Column("time", no_wrap=True),
        Column("level", no_wrap=True),
        Column("description", ratio=1, overflow="fold"),
        padding=(0, 1),
        expand=True,
    )
    for alert in sort_by_urgency(alerts)[:_MAX_ALERT_ROWS]:
        level: str = alert["level"]
        style = _LEVEL_STYLES[level]
        if is_warning(alert):
            level = level.upper()
        description = Text(f"{format_alert_name(alert)}: {format_line(alert['summary'], _MAX_SUMMARY_LENGTH)}")
        table.add_row(f"#{alert['id']}", format_local_time(alert["at"]), level, description, style=style)
    yield table
    if len(alerts) > _MAX_ALERT_ROWS:
        yield _render_line(f"and {len(alerts) - _MAX_ALERT_ROWS} more: see `{list_command}`")


def _render_task(task: TaskDocument, *, is_daemon_running: bool) -> Iterator[RenderableType]:
    label: str = task["tier"]
    if task["state"] == "waiting":
        label += f", waiting for task {task['after']}"
    yield _render_line(f"Task {task['id']} ({label}): {get_task_title(task)}", "bold")

    table = Table.grid(Column(no_wrap=True, style="dim"), Column(ratio=1), padding=(0, 2), expand=True)
    table.add_row("  plan", _render_line(task["plan_summary"]))
    table.add_row("  files", _render_file_progress(task))
    table.add_row("  time", _render_time_progress(task))
    for agent in task["workers"]:
        table.add_row("  agent", _render_agent(agent, is_daemon_running=is_daemon_running))
    if not task["workers"]:
        table.add_row("  agent", _render_line(", ".join(task["agents"]) or "none seen, so failures cannot be seen"))
    yield table


def _render_file_progress(task: TaskDocument) -> Text:
    progress = format_file_progress(task)
    if not task["unplanned"]:
        return _render_line(progress)
    style = "yellow" if task["plan"] else ""
    return _render_line(f"{progress}: {format_list(task['unplanned'])}", style)


def _render_time_progress(task: TaskDocument) -> Text:
    progress = format_time_progress(task)
    if not task["estimate_seconds"]:
        return _render_line(progress)
    ratio = task["active_seconds"] / task["estimate_seconds"]
    filled_width = round(min(ratio, 1) * _PROGRESS_BAR_WIDTH)
    bar = ("#" * filled_width).ljust(_PROGRESS_BAR_WIDTH, ".")
    if ratio > 1:
        return _render_line(f"[{bar}] {progress}, {ratio:.1f}x", "yellow")
    return _render_line(f"[{bar}] {progress}")


def _render_agent(agent: AgentDocument, *, is_daemon_running: bool) -> Text:
    state = agent["state"] if is_daemon_running else "not watched"
    text = f"{agent['name']}: {state}, {format_count(len(agent['files']), 'file')}"
    if agent["streak"]:
        return _render_line(f"{text}, {agent['streak']} failed in a row", "yellow")
    return _render_line(text)
