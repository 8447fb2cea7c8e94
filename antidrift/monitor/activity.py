"""Tracks whether an agent is working, waiting for the user or idle."""

from antidrift.events import AgentEvent, CallEnded
from antidrift.monitor.state import AgentState, Task

# A log does not show a permission prompt, so an agent that is silent for this long may be waiting at one.
SILENCE_TIMEOUT_SECONDS = 600.0
_HOOKED_CALL_TIMEOUT_SECONDS = 1500.0  # longer, since a hook would have reported a permission prompt


def is_working(agent: AgentState) -> bool:
    """Return whether the agent is in a turn and not waiting for the user."""
    if agent.activity.state != "working" or agent.activity.is_awaiting_permission:
        return False
    return not any(call.kind == "ask" for call in agent.calls.by_id.values())


def get_silence_deadline(agent: AgentState) -> float:
    """Return the time after which the agent no longer counts as working unless another event arrives."""
    if agent.activity.last_hook_at and agent.calls.has_foreground_call:
        return agent.activity.last_event_at + _HOOKED_CALL_TIMEOUT_SECONDS
    return agent.activity.last_event_at + SILENCE_TIMEOUT_SECONDS


def record_activity(task: Task, agent: AgentState, event: AgentEvent) -> None:
    activity = agent.activity
    if not is_working(agent) or event.timestamp > get_silence_deadline(agent):
        activity.working_since = event.timestamp
        if isinstance(event, CallEnded) and activity.is_awaiting_permission and event.duration:
            activity.working_since -= event.duration
    activity.last_event_at = max(event.timestamp, activity.last_event_at)
    task.last_active_at = max(event.timestamp, task.last_active_at)
    activity.is_awaiting_permission = False
    if activity.state == "idle":
        activity.turn_started_at = event.timestamp
    if not isinstance(event, CallEnded):  # a background command may end after the turn
        activity.state = "working"


def record_hook(agent: AgentState, timestamp: float) -> None:
    agent.activity.last_hook_at = timestamp


def record_subagent_return(agent: AgentState, timestamp: float) -> None:
    agent.activity.subagent_returned_at = timestamp


def await_permission(agent: AgentState) -> None:
    agent.activity.is_awaiting_permission = True


def start_turn(agent: AgentState, timestamp: float) -> None:
    agent.activity.state = "working"
    agent.activity.turn_started_at = timestamp


def record_possible_turn_end(agent: AgentState) -> None:
    if not agent.calls.has_foreground_call:
        agent.activity.state = "unknown"


def confirm_turn_continues(agent: AgentState) -> None:
    """Count the time since the last message as active, since that message did not end the turn."""
    if agent.activity.state == "unknown":
        agent.activity.state = "working"


def end_turn(agent: AgentState) -> None:
    agent.activity.state = "idle"
    agent.activity.is_awaiting_permission = False


def end_session(agent: AgentState, timestamp: float) -> None:
    agent.activity.session_ended_at = timestamp


def set_idle(agent: AgentState) -> None:
    agent.activity.state = "idle"
