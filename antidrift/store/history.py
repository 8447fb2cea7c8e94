"""Reads the tasks and alerts of any watched worktree. `reading` also accepts `WatchedWorktree.database`.

Each worktree numbers its own tasks, alerts and approvals. Elsewhere, an id is qualified with its name: `shop:7`.
"""

import re
import shlex
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast

from antidrift.line import STATUS_LINE_FILE
from antidrift.store import reading
from antidrift.store.documents import AlertDocument, ApprovalDocument, TaskDocument
from antidrift.workspace.registry import WatchedWorktree

_COMMAND_START = re.compile(r"`antidrift ((?:ack|approve|restore) (?=\d))?")


def list_tasks(worktree: WatchedWorktree, max_count: int | None = None) -> list[TaskDocument]:
    """Return the last `max_count` tasks, or all. Those that were open when the worktree was removed count as closed."""
    tasks = reading.list_last_tasks(worktree.database, max_count)
    for task in tasks:
        if worktree.workspace is None and task["state"] != "closed":
            task["state"] = "closed"
            closed_at = datetime.fromtimestamp(get_last_heartbeat(worktree), UTC)
            task["closed"] = max(task["opened"], closed_at.isoformat(timespec="milliseconds"))
            for agent in task["workers"]:
                agent["state"] = "idle"
    return tasks


def list_alerts(worktree: WatchedWorktree, task_id: int | None = None) -> list[AlertDocument]:
    """Return all alerts, or those of `task_id` and of no task. A removed worktree's open alerts count as resolved."""
    if task_id is None:
        alerts = reading.list_alerts(worktree.database, include_closed=True)
    else:
        alerts = reading.list_task_alerts(worktree.database, [task_id])
    for alert in alerts:
        if worktree.workspace is None and alert["state"] == "open":
            alert["state"] = "resolved"
    return alerts


def get_last_heartbeat(worktree: WatchedWorktree) -> float:
    """Return the time at which a daemon last ran in `worktree`, or 0 if none has."""
    with suppress(FileNotFoundError):
        return (worktree.state_directory / STATUS_LINE_FILE).stat().st_mtime
    return 0


def qualify_ids[Document: (AlertDocument, ApprovalDocument, TaskDocument)](
    worktree: WatchedWorktree, documents: list[Document]
) -> list[Document]:
    """Return copies of `documents` for display outside `worktree`. They have a `root`, and their ids are strings."""
    qualified_documents = []
    for document in documents:
        fields: dict[str, Any] = {**document, "root": str(worktree.root)}
        for key in ("id", "task", "after"):
            if fields.get(key):
                fields[key] = f"{worktree.name}:{fields[key]}"
        if "advice" in fields:
            fields["advice"] = [qualify_commands(worktree, line) for line in fields["advice"]]
        if "user_advice" in fields:
            fields["user_advice"] = qualify_commands(worktree, fields["user_advice"])
        qualified_documents.append(cast(Document, fields))
    return qualified_documents


def qualify_commands(worktree: WatchedWorktree, text: str) -> str:
    """Make the antidrift commands that `text` quotes apply to `worktree` from any directory."""

    def format_command_start(match: re.Match[str]) -> str:
        if match[1]:
            return f"{match[0]}{worktree.name}:"
        return f"{match[0]}-C {shlex.quote(str(worktree.root))} "

    return _COMMAND_START.sub(format_command_start, text)
