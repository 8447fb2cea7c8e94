"""Reports a turn that has gone silent. Its timer pauses, since the agent may be at a permission prompt."""

from antidrift.monitor import activity, signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import AgentState, Detection, Task
from antidrift.util.text import format_duration

DETECTOR = Detector("stalled")


@DETECTOR.subscribe(signals.TimerAdvanced)
def check_silence(context: MonitorContext, signal: signals.TimerAdvanced) -> Updates:
    task = signal.task
    if context.now - task.last_active_at < activity.SILENCE_TIMEOUT_SECONDS:
        return
    working_agents = list(filter(activity.is_working, context.list_agents(task)))
    if not working_agents:
        yield Resolve(_get_key(task))
        return
    if all(map(_is_waiting_by_design, working_agents)):
        return
    deadline = max(map(activity.get_silence_deadline, working_agents))
    if context.now < deadline:
        return
    summary = f"Silent for {format_duration(deadline - task.last_active_at)} in mid-turn: it may be waiting for you"
    detection = Detection(
        kind="stalled",
        level="notice",
        title="STALLED",
        summary=summary,
        evidence=[f"Last step: {task.last_call_label or 'none seen'}"],
        user_advice="Look for a permission prompt or a hung command. The clock is paused meanwhile.",
        public_lines=[summary],
    )
    yield Report(_get_key(task), detection, task, timestamp=deadline)


@DETECTOR.subscribe(signals.AgentActive)
def resolve_on_activity(context: MonitorContext, signal: signals.AgentActive) -> Updates:
    yield Resolve(_get_key(signal.task))


def _is_waiting_by_design(agent: AgentState) -> bool:
    """A subagent that is visible is among the working agents, so its own silence is still reported."""
    calls = [call for call in agent.calls.by_id.values() if not call.is_background]
    return bool(calls) and all(call.kind in ("spawn", "poll") or call.is_wait for call in calls)


def _get_key(task: Task) -> str:
    return f"stalled {task.id}"
