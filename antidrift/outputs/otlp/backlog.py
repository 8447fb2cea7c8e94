"""Stores the export cursor, and reads the database rows after it as batches of spans."""

import fcntl
import secrets
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import msgspec
from msgspec import Struct, field

from antidrift.outputs.otlp.spans import (
    EncodedSpan,
    Span,
    build_alert_span,
    build_gate_span,
    build_task_span,
    encode_span,
)
from antidrift.store import reading
from antidrift.store.documents import TaskDocument
from antidrift.workspace import Workspace, files

_MAX_BATCH_SIZE = 500
_MAX_TRACKED_ALERTS = 1000


class ExportCursor(Struct):
    """The position of the export in the database. The encoded field names are the keys of `otlp-*.json`."""

    salt: str  # makes the trace ids of different work trees differ
    last_alert_change: int = field(name="alert_change")
    last_gate_result_id: int = field(name="gate_result")
    last_task_id: int = field(name="task")
    open_task_ids: list[int] = field(name="unclosed")
    alert_statuses: dict[int, str] = field(default_factory=dict, name="alerts")  # "LEVEL STATE" as last sent, by id


def create_cursor(workspace: Workspace) -> None:
    """Create a cursor at the end of the database, unless there is one. Earlier rows are never exported."""
    if _load_cursor(workspace) is not None:
        return
    database = workspace.database
    tasks = reading.list_tasks(database, include_closed=True)
    cursor = ExportCursor(
        salt=secrets.token_hex(16),
        last_alert_change=reading.get_last_alert_change(database),
        last_gate_result_id=reading.get_last_gate_result_id(database),
        last_task_id=max((task["id"] for task in tasks), default=0),
        open_task_ids=_get_open_task_ids(tasks),
    )
    workspace.create_state_directory()
    _save_cursor(workspace, cursor)


def delete_cursor(workspace: Workspace) -> None:
    _get_cursor_file(workspace).unlink(missing_ok=True)


def iter_pending_batches(workspace: Workspace, *, include_text: bool) -> Iterator[tuple[EncodedSpan, ...]]:
    """Yield the spans after the cursor. The cursor is saved only after the caller has resumed the iteration.

    A lock serializes the senders, so that no span is sent twice.
    """
    with (workspace.state_directory / "otlp.lock").open("w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        while cursor := _load_cursor(workspace):
            spans = _advance_cursor(workspace.database, cursor)
            encoded_spans = [encode_span(span, cursor.salt, include_text=include_text) for span in spans]
            yield from batched(encoded_spans, _MAX_BATCH_SIZE, strict=False)
            if cursor == _load_cursor(workspace):
                return  # there were no new rows
            if not _get_cursor_file(workspace).exists():
                return  # export was disabled in the meantime
            _save_cursor(workspace, cursor)


def _advance_cursor(database: Path, cursor: ExportCursor) -> list[Span]:
    """Return the spans of the rows after `cursor`, and move `cursor` past those rows."""
    return [
        *_advance_alerts(database, cursor),
        *_advance_gate_results(database, cursor),
        *_advance_tasks(database, cursor),
    ]


def _advance_alerts(database: Path, cursor: ExportCursor) -> list[Span]:
    cursor.last_alert_change, alerts = reading.list_alerts_changed_since(database, cursor.last_alert_change)
    spans = []
    for alert in alerts:
        status = f"{alert['level']} {alert['state']}"
        if alert["kind"] != "checkpoint" and cursor.alert_statuses.get(alert["id"]) != status:
            cursor.alert_statuses[alert["id"]] = status
            spans.append(build_alert_span(alert))
    cursor.alert_statuses = dict(sorted(cursor.alert_statuses.items())[-_MAX_TRACKED_ALERTS:])
    return spans


def _advance_gate_results(database: Path, cursor: ExportCursor) -> list[Span]:
    results = reading.list_gate_results_after(database, cursor.last_gate_result_id, _MAX_BATCH_SIZE)
    if results:
        cursor.last_gate_result_id = results[-1]["id"]
    return [build_gate_span(result) for result in results]


def _advance_tasks(database: Path, cursor: ExportCursor) -> list[Span]:
    tasks = reading.list_tasks_after(database, cursor.last_task_id, cursor.open_task_ids)
    spans = []
    for task in tasks:
        cursor.last_task_id = max(cursor.last_task_id, task["id"])
        if task["closed"]:
            spans.append(build_task_span(task, task["closed"]))
    cursor.open_task_ids = _get_open_task_ids(tasks)
    return spans


def _get_open_task_ids(tasks: list[TaskDocument]) -> list[int]:
    return [task["id"] for task in tasks if not task["closed"]]


def _get_cursor_file(workspace: Workspace) -> Path:
    """Return the cursor file of the current database. Ids restart whenever a corrupt database is replaced."""
    corrupt_database_count = len(list(workspace.state_directory.glob("*.corrupt-*[0-9]")))
    return workspace.state_directory / f"otlp-{corrupt_database_count}.json"


def _load_cursor(workspace: Workspace) -> ExportCursor | None:
    content = files.read_optional(_get_cursor_file(workspace))
    if content is None:
        return None
    try:
        return msgspec.json.decode(content, type=ExportCursor)
    except msgspec.DecodeError:
        return None


def _save_cursor(workspace: Workspace, cursor: ExportCursor) -> None:
    file = _get_cursor_file(workspace)
    files.replace_if_unchanged(file, msgspec.json.encode(cursor), files.read_optional(file))
