"""Describes calls to the check for losses, which runs on another thread and so cannot read the monitor's state."""

import math
from typing import NamedTuple

from msgspec import structs

from antidrift.events import Agent, AgentEvent, CallEnded
from antidrift.monitor import calls, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import RunningCall, WriteWindow
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS

WRITING_KINDS = ("edit", "run", "other")


class CheckedCall(NamedTuple):
    event: CallEnded
    window: WriteWindow  # a copy
    is_edit: bool
    prompts: list[str]
    changed_before: float  # no other running call has written a file whose ctime is earlier
    background_since: float  # when the session's oldest background command started, or infinity


def describe_ended_call(context: MonitorContext, event: CallEnded, call: RunningCall) -> CheckedCall | None:
    """Return None if `call` cannot have written a file."""
    task = context.get_task(context.get_agent(event.agent).task_id)
    window = calls.find_write_window(context, event.agent, call.id)
    if not (task and window) or event.outcome == "denied":
        return None
    background_since = math.inf
    if background_window := _find_background_window(context, event.agent):
        background_since = background_window.started_at - FILE_CLOCK_LAG_SECONDS
    return CheckedCall(
        event,
        _copy_window(window),
        is_edit=call.kind == "edit",
        prompts=turns.list_current_prompts(task),
        changed_before=min(event.timestamp, get_first_call_time(context, call)),
        background_since=background_since,
    )


def describe_background_call(context: MonitorContext, event: AgentEvent, changed_before: float) -> CheckedCall | None:
    """Return the oldest background command that is running in the session of `event`, if any."""
    window = _find_background_window(context, event.agent)
    if window is None:
        return None
    return CheckedCall(
        CallEnded(event.timestamp, event.agent, window.call_id, "background"),
        _copy_window(window),
        is_edit=False,
        prompts=[],
        changed_before=changed_before,
        background_since=window.started_at - FILE_CLOCK_LAG_SECONDS,
    )


def get_first_call_time(context: MonitorContext, ended_call: RunningCall | None = None) -> float:
    """Return the earliest ctime that a file can have if a running foreground call has written it."""
    started_at = math.inf
    for agent in context.state.agents.values():
        for call in agent.calls.by_id.values():
            if call.kind in WRITING_KINDS and not (call.is_background or call.is_read_only or call is ended_call):
                started_at = min(started_at, call.started_at)
    return started_at - FILE_CLOCK_LAG_SECONDS


def _find_background_window(context: MonitorContext, identity: Agent) -> WriteWindow | None:
    windows = []
    for agent in context.state.agents.values():
        for call in agent.calls.by_id.values():
            if call.is_background and agent.identity.session_key == identity.session_key:
                windows.append(calls.find_write_window(context, agent.identity, call.id))
    return min(filter(None, windows), key=lambda window: window.started_at, default=None)


def _copy_window(window: WriteWindow) -> WriteWindow:
    if window.background_since is None:
        return structs.replace(window)
    # The user has had time to act, so nothing is certain to be this call's change.
    return structs.replace(window, started_at=math.inf, paths=[])
