"""Stores the state of the monitor and the scanner, and loads it after a restart."""

import json
from contextlib import suppress

import msgspec
from msgspec import structs

from antidrift.monitor.context import MonitorContext, Outbox
from antidrift.monitor.state import Task
from antidrift.outputs.documents import build_alert_document, build_task_document, build_timeline_document
from antidrift.store.tables import ALERTS, DECISIONS, TASKS, TIMELINE
from antidrift.store.writing import Store
from antidrift.tree.scanner import Scan
from antidrift.workspace import Workspace, files


def store_state(store: Store, context: MonitorContext, outbox: Outbox) -> None:
    state = context.state
    # The journal can be large, so each path has its own row.
    store.set_value("monitor", "state", structs.replace(state, journal={}))
    for path in outbox.journal_paths:
        store.set_value("journal", path, state.journal.get(path))
    for entry in outbox.timeline:
        store.append_document(TIMELINE, build_timeline_document(entry))
    for alert in outbox.alerts.values():
        store.put_document(ALERTS, build_alert_document(alert))
    for task in [*outbox.closed_tasks, *state.tasks.values()]:
        store.put_document(TASKS, build_task_document(task, state, context.config))
        if task.mistakes:
            store.set_value("mistakes", str(task.id), task)


def load_unwritten_mistakes(store: Store) -> list[Task]:
    """Return the closed tasks whose entry is not yet in the mistakes file."""
    return msgspec.convert(list(store.load_section("mistakes").values()), list[Task])


def delete_unwritten_mistakes(store: Store, task: Task) -> None:
    store.set_value("mistakes", str(task.id), None)


def store_scan(store: Store, scan: Scan) -> None:
    store.set_value("tree", "look", scan.position)
    for path, dirty_file in scan.files.items():
        store.set_value("dirty", path, dirty_file)


def import_decision_spool(store: Store, workspace: Workspace) -> bool:
    """Move to `store` the decisions that hooks made without a daemon. Return whether there was a spool."""
    content = files.read_optional(workspace.decision_spool)
    if content is None:
        return False
    for line in content.splitlines():
        with suppress(ValueError):  # a hook was killed in mid-line
            store.append_document(DECISIONS, json.loads(line))
    workspace.decision_spool.unlink(missing_ok=True)
    return True
