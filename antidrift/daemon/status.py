"""Builds the document that `status`, `top` and `doctor` display, whether or not a daemon is running."""

from typing import Any, NotRequired, TypedDict, cast

from antidrift.daemon import control
from antidrift.daemon.client import flush_daemon_state, validate_config
from antidrift.errors import AntidriftError, ConfigError
from antidrift.install.disabled_hooks import list_disabled_project_hooks
from antidrift.install.health import list_installation_problems
from antidrift.install.user_records import has_user_level_hooks
from antidrift.store import reading
from antidrift.store.documents import AlertDocument, ApprovalDocument, SourceDocument, TaskDocument
from antidrift.workspace import Workspace


class StatusDocument(TypedDict):
    """The output of `status --json`. The optional keys are present while a daemon is running."""

    running: bool
    pid: int | None
    database: str
    enabled: NotRequired[bool]
    mode: NotRequired[str]
    sources: list[SourceDocument]
    problems: list[str]
    notes: NotRequired[list[str]]
    notifies: NotRequired[list[str]]
    hooks_fired: NotRequired[list[str]]
    approvals: NotRequired[list[ApprovalDocument]]
    waiting_checks: NotRequired[int]  # added by the `status` command
    unknown_tools: NotRequired[dict[str, str]]
    tasks: list[TaskDocument]
    alerts: list[AlertDocument]


def build_status_document(workspace: Workspace, *, include_closed_tasks: bool = False) -> StatusDocument:
    problems = list_user_hook_problems(workspace, include_untrusted=False)
    try:
        reply = flush_daemon_state(workspace)
    except AntidriftError as error:
        reply = None
        problems.append(str(error))
    status = combine_status(workspace, reading.read_status(workspace.database, include_closed_tasks), reply)
    status["problems"] = problems + status["problems"]
    return status


def combine_status(
    workspace: Workspace, stored: reading.StoredStatus, reply: dict[str, Any] | None = None
) -> StatusDocument:
    """Return the document for `stored`, with the health in the daemon's `reply` if there is one."""
    problems = list_installation_problems(workspace) + list_disabled_project_hooks(workspace)
    if reply:
        pid = reply["pid"]
        health = reply["health"]
    else:
        pid = control.get_running_pid(workspace)
        health = stored.health or {}

    sources = health.get("sources", [])
    unknown_tools = health.get("unknown_tools", {})
    if pid is None:
        # Of the last stored health, only the sources and the unknown tools still apply.
        health = {}
        sources = [{**source, "state": "stopped"} for source in sources]
        if start_error := control.read_start_error(workspace):
            problems.append(f"a hook could not start the daemon: {start_error}. To retry, run `antidrift start`.")
        try:
            validate_config(workspace)
        except ConfigError as error:
            problems.append(str(error))

    document = {
        "running": pid is not None,
        "pid": pid,
        "database": str(workspace.database),
        **health,
        "sources": sources,
        "unknown_tools": unknown_tools,
        "problems": problems + health.get("problems", []),
        "tasks": stored.tasks,
        "alerts": stored.alerts,
    }
    return cast(StatusDocument, document)


def list_user_hook_problems(workspace: Workspace, *, include_untrusted: bool) -> list[str]:
    """With `include_untrusted`, this also lists each client that does not trust the directory, used there or not."""
    if not has_user_level_hooks(workspace):
        return []
    from antidrift.install import user_health  # a slow import

    return user_health.list_hook_problems(workspace, include_untrusted=include_untrusted)


def filter_sources(status: StatusDocument, kind: str) -> list[SourceDocument]:
    return [source for source in status["sources"] if source["kind"] == kind]
