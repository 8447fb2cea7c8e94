"""Reports that the agent, or someone at the command line, asks for the user."""

from antidrift.monitor import signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import Detection, Task
from antidrift.util.masking import format_excerpt

DETECTOR = Detector("stalled")


@DETECTOR.subscribe(signals.EscalationRequested)
def report_escalation(context: MonitorContext, signal: signals.EscalationRequested) -> Updates:
    task = signal.task
    yield Resolve(_get_key(task))
    warnings = context.list_open_warnings(task)
    detection = Detection(
        kind=warnings[-1].kind if warnings else "stalled",
        level="escalated",
        title="ESCALATED",
        summary=f"The agent needs you: {format_excerpt(signal.reason, 500)}",
        evidence=[f"Open: {warning.detection.summary}" for warning in warnings],
        user_advice="Answer the agent.",
        audience=[],
        public_lines=["The agent needs you"],
    )
    yield Report(_get_key(task), detection, task, agent_name=signal.agent.name if signal.agent else None)


@DETECTOR.subscribe(signals.PromptReceived)
def resolve_escalation(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    yield Resolve(_get_key(signal.task))


def _get_key(task: Task) -> str:
    return f"escalation {task.id}"
