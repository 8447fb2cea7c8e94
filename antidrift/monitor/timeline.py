"""Records what happened in a task, for `report`, `replay` and `watch`."""

from msgspec import Struct

from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, Task
from antidrift.monitor.state.tasks import HistoryEntry

_MAX_HISTORY_ENTRIES = 100
_HISTORY_KINDS = ("plan", "expansion", "approval", "escalation", "revert")


class TimelineEntry(Struct, gc=False):
    task_id: int
    agent_name: str
    kind: str  # "prompt", "gate", one of `_HISTORY_KINDS`, or a call's kind
    label: str
    started_at: float
    ended_at: float
    outcome: str = ""  # of a call: "ok", "failed" or "denied"
    error: str = ""
    call_id: str = ""


def record_entry(context: MonitorContext, task: Task, kind: str, label: str, agent: AgentState | None = None) -> None:
    """Record an entry that is not a call, at the current time."""
    if kind in _HISTORY_KINDS:
        task.history = [*task.history[-_MAX_HISTORY_ENTRIES:], HistoryEntry(context.now, kind, label)]
    if context.records_timeline:
        agent_name = agent.name if agent else ""
        context.outbox.timeline.append(TimelineEntry(task.id, agent_name, kind, label, context.now, context.now))
