"""Queries the database, with or without a running daemon."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple, cast

from antidrift.store.connection import fetch_row_sets, fetch_rows
from antidrift.store.documents import (
    AlertDocument,
    DecisionDocument,
    GateResultDocument,
    HealthDocument,
    TaskDocument,
    TimelineDocument,
)

_MAX_SQLITE_INTEGER = (1 << 63) - 1
_WHERE_OPEN = "WHERE state IN ('open', 'waiting')"


class StoredStatus(NamedTuple):
    health: HealthDocument | None  # None if no daemon has stored one
    tasks: list[TaskDocument]
    alerts: list[AlertDocument]  # the open ones


def list_alerts(database: Path, include_closed: bool = False) -> list[AlertDocument]:
    where_clause = "" if include_closed else _WHERE_OPEN
    return _fetch_documents(database, f"SELECT document FROM alerts {where_clause} ORDER BY id")


def get_alert(database: Path, alert_id: int) -> AlertDocument | None:
    query = "SELECT document FROM alerts WHERE id = ?"
    alerts: list[AlertDocument] = _fetch_documents(database, query, min(alert_id, _MAX_SQLITE_INTEGER))
    return alerts[0] if alerts else None


def list_task_alerts(database: Path, task_ids: list[int]) -> list[AlertDocument]:
    """Return the alerts of the tasks in `task_ids`, and the alerts that belong to no task."""
    query = "SELECT document FROM alerts WHERE task IS NULL OR task IN (SELECT value FROM json_each(?)) ORDER BY id"
    return _fetch_documents(database, query, json.dumps(task_ids))


def list_alerts_since(database: Path, timestamp: str) -> list[AlertDocument]:
    return _fetch_documents(database, "SELECT document FROM alerts WHERE at >= ? ORDER BY id", timestamp)


def get_last_alert_change(database: Path) -> int:
    """Return the change number of the most recently written alert, or 0 if there are no alerts."""
    return _fetch_integer(database, "SELECT max(change) FROM alerts")


def list_alerts_changed_since(database: Path, change_number: int) -> tuple[int, list[AlertDocument]]:
    """Return the change number to pass to the next call, and the alerts that were written after `change_number`."""
    query = "SELECT change, document FROM alerts WHERE change > ? ORDER BY change, id"
    rows = fetch_rows(database, query, [change_number])
    if not rows:
        return change_number, []
    return rows[-1]["change"], [json.loads(row["document"]) for row in rows]


def list_tasks(database: Path, include_closed: bool = False) -> list[TaskDocument]:
    where_clause = "" if include_closed else _WHERE_OPEN
    return _fetch_documents(database, f"SELECT document FROM tasks {where_clause} ORDER BY id")


def list_last_tasks(database: Path, max_count: int | None) -> list[TaskDocument]:
    """Return the last `max_count` tasks, or all if that is None, oldest first."""
    return _fetch_documents(database, "SELECT document FROM tasks ORDER BY id DESC LIMIT ?", max_count or -1)[::-1]


def list_task_ids(database: Path) -> list[int]:
    return [row["id"] for row in fetch_rows(database, "SELECT id FROM tasks ORDER BY id")]


def list_tasks_by_id(database: Path, task_ids: list[int]) -> list[TaskDocument]:
    query = "SELECT document FROM tasks WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return _fetch_documents(database, query, json.dumps(task_ids))


def list_tasks_open_since(database: Path, timestamp: str) -> list[TaskDocument]:
    """Return the tasks that are not closed, or that were closed at or after `timestamp`."""
    query = "SELECT document FROM tasks WHERE coalesce(json_extract(document, '$.closed'), ?) >= ? ORDER BY id"
    return _fetch_documents(database, query, timestamp, timestamp)


def list_tasks_after(database: Path, task_id: int, additional_ids: list[int]) -> list[TaskDocument]:
    """Return the tasks whose id is greater than `task_id` or is in `additional_ids`."""
    query = "SELECT document FROM tasks WHERE id > ? OR id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return _fetch_documents(database, query, task_id, json.dumps(additional_ids))


def list_timeline(database: Path, task_id: int) -> list[TimelineDocument]:
    return _fetch_documents(database, "SELECT document FROM timeline WHERE task = ? ORDER BY id", task_id)


def get_last_gate_result_id(database: Path) -> int:
    return _fetch_integer(database, "SELECT max(id) FROM gate_results")


def list_gate_results_after(database: Path, result_id: int, limit: int) -> list[GateResultDocument]:
    query = (
        "SELECT id, at, task, gate, name, result, message, seconds FROM gate_results WHERE id > ? ORDER BY id LIMIT ?"
    )
    return [cast(GateResultDocument, dict(row)) for row in fetch_rows(database, query, [result_id, limit])]


def list_decisions(database: Path, include_passed: bool, limit: int) -> list[DecisionDocument]:
    """Return the last `limit` decisions, oldest first."""
    where_clause = "" if include_passed else "WHERE verdict != 'passed'"
    query = f"SELECT document FROM decisions {where_clause} ORDER BY id DESC LIMIT ?"
    return _fetch_documents(database, query, limit)[::-1]


def read_status(database: Path, include_closed_tasks: bool = False) -> StoredStatus:
    task_clause = "" if include_closed_tasks else _WHERE_OPEN
    queries = [
        ("SELECT value FROM memory WHERE section = 'daemon' AND key = ?", [b"health"]),
        (f"SELECT document FROM tasks {task_clause} ORDER BY id", []),
        (f"SELECT document FROM alerts {_WHERE_OPEN} ORDER BY id", []),
    ]
    healths, tasks, alerts = map(_decode_documents, fetch_row_sets(database, queries))
    return StoredStatus(healths[0] if healths else None, tasks, alerts)


def get_health(database: Path) -> HealthDocument | None:
    return read_status(database).health


def _fetch_documents(database: Path, query: str, *parameters: object) -> list[Any]:
    return _decode_documents(fetch_rows(database, query, parameters))


def _decode_documents(rows: list[sqlite3.Row]) -> list[Any]:
    """Decode the first column of each row as JSON."""
    return [json.loads(row[0]) for row in rows]


def _fetch_integer(database: Path, query: str) -> int:
    """Return the first column of the first row, or 0 if there is no row or the column is NULL."""
    rows = fetch_rows(database, query)
    if not rows:
        return 0
    return rows[0][0] or 0
