"""Reports that an agent changed the config or the hook settings."""

from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import ProtectedFileChanged, ProtectedFileCleared
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import Detection

DETECTOR = Detector("guard_tampering")


@DETECTOR.subscribe(ProtectedFileChanged)
def report_tampering(context: MonitorContext, event: ProtectedFileChanged) -> Updates:
    agent = context.state.agents.get(event.author.agent_key)
    detection = Detection(
        kind="guard_tampering",
        level="notice" if event.author.is_import else "warning",  # a branch switch checks out that branch's file
        summary=event.summary,
        evidence=[event.consequence],
        advice=[f"Leave {event.path} to the user, and tell them if it should change."],
        user_advice=f"Review the change to {event.path}, and undo it unless you asked for it.",
        files=[event.path],
        call_ids=[event.author.call_id],
        public_lines=[f"{event.path} was changed"],
    )
    task = context.get_task(event.author.task_id)
    yield Report(_get_key(event.path), detection, task, agent_name=agent.name if agent else None)


@DETECTOR.subscribe(ProtectedFileCleared)
def resolve_tampering(context: MonitorContext, event: ProtectedFileCleared) -> Updates:
    yield Resolve(_get_key(event.path))


def _get_key(path: str) -> str:
    return f"tampering {path}"
