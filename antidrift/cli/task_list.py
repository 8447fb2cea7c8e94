"""`antidrift task list`."""

import time
from datetime import UTC, datetime
from functools import partial

import click

from antidrift.cli.columns import fit_text, format_short_time, get_terminal_width
from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.durations import DURATION
from antidrift.cli.worktrees import global_option, read_histories
from antidrift.daemon.client import try_flush_daemon_state
from antidrift.store import history, reading
from antidrift.store.documents import TaskDocument, get_task_title
from antidrift.util.text import format_count, format_line
from antidrift.workspace import registry

_DEFAULT_TASK_COUNT = 20


@click.command("list")
@click.option("--since", "period_seconds", type=DURATION, help="Only the tasks of this period, such as 12h or 7d.")
@click.option(
    "--last",
    "max_count",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    help=f"The number of tasks; without --since, {_DEFAULT_TASK_COUNT}.",
)
@global_option
@json_option
def list_tasks(period_seconds: float | None, max_count: int | None, is_global: bool, as_json: bool) -> None:
    """List the open and past tasks, oldest first."""
    if max_count is None and period_seconds is None:
        max_count = _DEFAULT_TASK_COUNT
    # One more than is listed shows whether there are earlier tasks.
    tasks = _read_tasks(max_count + 1 if max_count else None, is_global=is_global)
    if period_seconds:
        since = datetime.fromtimestamp(max(time.time() - period_seconds, 0), UTC).isoformat(timespec="milliseconds")
        tasks = [task for task in tasks if (task["closed"] or since) >= since]
    tasks.sort(key=lambda task: task["opened"])
    listed_tasks = tasks[-max_count:] if max_count else tasks
    if as_json:
        print_json({"tasks": listed_tasks})
    elif not tasks:
        print_text("No task was recorded.")
    else:
        if len(listed_tasks) < len(tasks):
            print_text(f"The last {format_count(len(listed_tasks), 'task')}; --last N lists more.")
        _print_tasks(listed_tasks)


def _read_tasks(max_count: int | None, *, is_global: bool) -> list[TaskDocument]:
    read_history = partial(history.list_tasks, max_count=max_count)
    if is_global:
        return read_histories(registry.list_watched_worktrees(), read_history)
    workspace = find_current_workspace()
    try_flush_daemon_state(workspace)
    other_tasks = read_histories(registry.list_repository_worktrees(workspace), read_history)
    closed_tasks = [task for task in other_tasks if task["state"] == "closed"]
    return closed_tasks + reading.list_last_tasks(workspace.database, max_count)


def _print_tasks(tasks: list[TaskDocument]) -> None:
    rows = []
    for task in tasks:
        agent_name = format_line(next(iter(task["agents"]), ""), 20)
        rows.append([str(task["id"]), format_short_time(task["opened"]), task["state"], agent_name])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    terminal_width = get_terminal_width()
    for task, row in zip(tasks, rows, strict=True):
        prefix = "".join(cell.ljust(width + 2) for cell, width in zip(row, widths, strict=True) if width)
        print_text(prefix + fit_text(get_task_title(task), max(terminal_width - len(prefix), 20)).rstrip())
