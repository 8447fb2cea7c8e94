"""Reads the prompts of a period or of some tasks. Each query uses an index, so a long history costs nothing."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from antidrift.store.connection import connect_database, read_revision
from antidrift.store.documents import AlertDocument, PromptDocument, TaskDocument
from antidrift.store.legacy_prompts import build_legacy_prompts

_FIRST_REVISION_WITH_PROMPTS = "0003"
_MAX_CONCURRENT_TASKS = 50  # a task that is active in a period is at most this many ids before the period's first
_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"
_IS_RECENT_TASK = f"id > coalesce((SELECT max(id) FROM tasks WHERE opened < ?), 0) - {_MAX_CONCURRENT_TASKS}"
_LACKS_FIRST_PROMPT = "NOT EXISTS (SELECT 1 FROM prompts WHERE task = tasks.id AND at <= tasks.opened)"


class StoredPrompts(NamedTuple):
    prompts: list[PromptDocument]  # oldest first
    alerts: list[AlertDocument]  # those of the prompts, and all open ones; no checkpoints


def read_prompts(database: Path, since: str = "", task_ids: list[int] | None = None) -> StoredPrompts:
    """Return the prompts of `task_ids` or, if that is None, those that were active at or after the time `since`."""
    if not database.exists():
        return StoredPrompts([], [])
    with connect_database(database) as connection:
        connection.execute("BEGIN")  # so that all queries see the same save
        revision = read_revision(connection, database)
        if not revision:
            return StoredPrompts([], [])
        prompts: list[PromptDocument] = []
        task_condition, parameter = _IS_RECENT_TASK, since
        prompt_condition = "until >= ?"
        if task_ids is not None:
            task_condition, parameter = f"id {_IN_JSON_LIST}", json.dumps(task_ids)
            prompt_condition = f"task {_IN_JSON_LIST}"
        if revision >= _FIRST_REVISION_WITH_PROMPTS:
            prompts = _fetch_documents(connection, f"SELECT document FROM prompts WHERE {prompt_condition}", parameter)
            task_condition += f" AND {_LACKS_FIRST_PROMPT}"
        tasks = _fetch_documents(connection, f"SELECT document FROM tasks WHERE {task_condition}", parameter)
        for task in tasks:
            if (task["closed"] or since) >= since:
                prompts += _read_legacy_prompts(connection, task, since, revision)
        prompts.sort(key=lambda prompt: (prompt["at"], prompt["task"], prompt["number"]))
        return StoredPrompts(prompts, _read_alerts(connection, prompts))


def get_last_activity(database: Path) -> str:
    """Return the time at which a prompt was last active, or "" if none is stored."""
    if not database.exists():
        return ""
    with connect_database(database) as connection:
        revision = read_revision(connection, database)
        timestamp = None
        if revision >= _FIRST_REVISION_WITH_PROMPTS:
            timestamp = connection.execute("SELECT max(until) FROM prompts").fetchone()[0]
        if revision and not timestamp:
            timestamp = connection.execute("SELECT max(opened) FROM tasks").fetchone()[0]
        return timestamp or ""


def _read_legacy_prompts(
    connection: sqlite3.Connection, task: TaskDocument, since: str, revision: str
) -> list[PromptDocument]:
    entries = _fetch_documents(connection, "SELECT document FROM timeline WHERE task = ? ORDER BY id", task["id"])
    alert_times = connection.execute("SELECT id, at FROM alerts WHERE task = ?", [task["id"]]).fetchall()
    first_record = None
    if revision >= _FIRST_REVISION_WITH_PROMPTS:
        query = "SELECT document FROM prompts WHERE task = ? ORDER BY id LIMIT 1"
        first_record = next(iter(_fetch_documents(connection, query, task["id"])), None)
    prompts = build_legacy_prompts(task, entries, dict(alert_times), first_record)
    return [prompt for prompt in prompts if prompt["until"] >= since]


def _read_alerts(connection: sqlite3.Connection, prompts: list[PromptDocument]) -> list[AlertDocument]:
    query = "SELECT id, document FROM alerts WHERE state = 'open' AND kind != 'checkpoint'"
    parameters: list[object] = []
    if prompts:
        query += (
            f" UNION ALL SELECT id, document FROM alerts WHERE id >= ? AND task {_IN_JSON_LIST}"
            " AND state != 'open' AND kind != 'checkpoint'"
        )
        task_ids = [prompt["task"] for prompt in prompts]
        parameters = [min(prompt["first_alert"] for prompt in prompts), json.dumps(task_ids)]
    return [json.loads(document) for _, document in sorted(map(tuple, connection.execute(query, parameters)))]


def _fetch_documents(connection: sqlite3.Connection, query: str, parameter: object) -> list[Any]:
    return [json.loads(row[0]) for row in connection.execute(query, [parameter])]
