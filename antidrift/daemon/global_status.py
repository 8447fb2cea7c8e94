"""Builds the documents of `--global`. It contacts no daemon: each stores its state within a second of a change."""

import os
import time
from enum import StrEnum
from typing import cast

from antidrift import line
from antidrift.daemon import control
from antidrift.daemon.check_listing import AcceptanceCache, count_cached_waiting_checks
from antidrift.daemon.status import StatusDocument, combine_status, list_user_hook_problems
from antidrift.errors import AntidriftError
from antidrift.install.disabled_hooks import may_disable_hooks
from antidrift.install.health import list_user_installation_problems
from antidrift.install.user_records import has_user_level_hooks
from antidrift.outputs.summaries import is_checkpoint, is_warning
from antidrift.store import history, reading
from antidrift.workspace import Workspace
from antidrift.workspace.registry import WatchedWorktree, list_watched_worktrees

_APPROVAL_VALIDITY_SECONDS = 86_400


class WorktreeState(StrEnum):
    """In order of priority. A worktree has the first that applies."""

    ESCALATED = "escalated"
    APPROVAL = "approval"
    WARNING = "warning"
    PROBLEM = "problem"
    WAITING = "waiting"
    NOTICE = "notice"
    WORKING = "working"
    IDLE = "idle"
    STOPPED = "stopped"
    REMOVED = "removed"


class WorktreeStatus(StatusDocument):
    """An element of `status --global --json`."""

    root: str
    name: str
    state: WorktreeState


def list_worktree_statuses(*, include_closed: bool = False) -> list[WorktreeStatus]:
    """Return the statuses by priority. `include_closed` adds closed tasks, and removed and uninstalled worktrees."""
    statuses = []
    user_hook_problems = list_user_installation_problems()
    cache: AcceptanceCache = {}
    for worktree in list_watched_worktrees():
        if include_closed or is_watched(worktree):
            statuses.append(_build_worktree_status(worktree, user_hook_problems, cache, include_closed=include_closed))
    priorities = list(WorktreeState)
    return sorted(statuses, key=lambda status: priorities.index(status["state"]))


def is_watched(worktree: WatchedWorktree) -> bool:
    workspace = worktree.workspace
    if workspace is None:
        return False
    if has_user_level_hooks(workspace) or control.get_running_pid(workspace) is not None:
        return True
    return not workspace.uninstalled_marker.exists()


def _build_worktree_status(
    worktree: WatchedWorktree, user_hook_problems: list[str], cache: AcceptanceCache, *, include_closed: bool
) -> WorktreeStatus:
    status = StatusDocument(
        running=False, pid=None, database=str(worktree.database), sources=[], problems=[], tasks=[], alerts=[]
    )
    try:
        if worktree.workspace:
            status = _read_status(worktree, worktree.workspace, cache, include_closed=include_closed)
        else:
            status["tasks"] = history.list_tasks(worktree)
    except (AntidriftError, OSError) as error:  # one unreadable worktree must not hide the others
        status["problems"].append(str(error))

    status["problems"] = [history.qualify_commands(worktree, problem) for problem in status["problems"]]
    if worktree.workspace and has_user_level_hooks(worktree.workspace):
        status["problems"] += user_hook_problems
    status["tasks"] = history.qualify_ids(worktree, status["tasks"])
    status["alerts"] = history.qualify_ids(worktree, status["alerts"])
    status["approvals"] = history.qualify_ids(worktree, status.get("approvals", []))
    state = _classify_status(status) if worktree.workspace else WorktreeState.REMOVED
    if state is WorktreeState.STOPPED and line.read_idle_line(os.fsencode(f"{worktree.state_directory}/")):
        state = WorktreeState.IDLE
    return cast(WorktreeStatus, {"root": str(worktree.root), "name": worktree.name, "state": state, **status})


def _read_status(
    worktree: WatchedWorktree, workspace: Workspace, cache: AcceptanceCache, *, include_closed: bool
) -> StatusDocument:
    stored = reading.read_status(workspace.database, include_closed)
    status = combine_status(workspace, stored)
    if may_disable_hooks(workspace):
        status["problems"] += list_user_hook_problems(workspace, include_untrusted=False)
    status["waiting_checks"] = count_cached_waiting_checks(workspace, cache)
    if status["running"]:
        if line.read_status_line(str(workspace.root)) == line.UNRESPONSIVE_LINE:
            status["problems"].append(f"the daemon does not respond; see {workspace.daemon_log}")
    elif stored.health and time.time() - history.get_last_heartbeat(worktree) < _APPROVAL_VALIDITY_SECONDS:
        # A daemon exits when idle, which it is while its agent waits for an approval.
        status["approvals"] = stored.health["approvals"]
    return status


def _classify_status(status: StatusDocument) -> WorktreeState:
    alerts = [alert for alert in status["alerts"] if not is_checkpoint(alert)]
    agent_states: set[str] = set()
    if status["running"]:
        for task in status["tasks"]:
            agent_states.update(agent["state"] for agent in task["workers"])
    conditions = {
        WorktreeState.ESCALATED: any(alert["level"] == "escalated" for alert in alerts),
        WorktreeState.APPROVAL: bool(status["approvals"]),
        WorktreeState.WARNING: any(map(is_warning, alerts)),
        WorktreeState.PROBLEM: bool(status["problems"]),
        WorktreeState.WAITING: "waiting" in agent_states,
        WorktreeState.NOTICE: bool(alerts),
        WorktreeState.WORKING: "working" in agent_states,
        WorktreeState.IDLE: status["running"] and status.get("enabled", True),
    }
    for state, applies in conditions.items():
        if applies:
            return state
    return WorktreeState.STOPPED
