"""Selects and formats what hooks deliver to the agent and the user. Each alert is delivered once for each level."""

from antidrift.monitor import alerts, constraints, plans, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import FeedbackDelivered
from antidrift.monitor.state import AgentState, Alert, Task
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_line, format_list

_MAX_EVIDENCE_LINES = 6
_MAX_CONFLICT_PATHS = 100
_MAX_BRIEFED_CONSTRAINTS = 60
PLAN_INSTRUCTIONS = """\
antidrift: a monitor compares your work with your plan. Before changing files, state the plan in a message:
ROUTING DECISION:
  Task: <one sentence>
  Complexity: <TRIVIAL, SIMPLE, MODERATE, COMPLEX or ARCHITECTURAL>
  Files: <paths or directories, with commas between>
If more files turn out to be needed, write `PLAN EXPANSION:` with a `Files:` and a `Reason:` line.
To call the user, write a line `ESCALATE: <why>`."""


def format_briefing(context: MonitorContext, task: Task | None) -> str:
    """Return the context for an agent whose session starts or was compacted."""
    if task is None:
        return PLAN_INSTRUCTIONS
    plan = task.unit.plan
    lines = [
        PLAN_INSTRUCTIONS,
        f"Open task ({plan.tier}): {format_excerpt(turns.get_current_request(task), 400)}",
        f"Plan: {plans.describe_plan(plan)}",
    ]
    for expansion in plan.expansions[-5:]:
        if expansion.paths:
            lines.append(f"Expanded: {format_list(expansion.paths)}")
    if task.unit.changes.paths:
        lines.append(f"Touched so far: {format_list(task.unit.changes.paths)}")
    for alert in context.list_open_warnings(task):
        if alert.detection.audience != []:
            lines.append(f"{alert.detection.title}: {format_line(alert.detection.summary)}")
    return "\n".join(lines)


def format_constraints(context: MonitorContext, agent: AgentState) -> str:
    """Return what the user has forbidden in the session. The client reloads the instruction files itself."""
    stated = constraints.get_session(context, agent.identity).stated
    if not stated or not context.config.anti_drift.guards.constraints:
        return ""
    lines = dict.fromkeys(f"- {constraint.text}" for constraint in stated[:_MAX_BRIEFED_CONSTRAINTS])
    return "\n".join(["antidrift: these instructions of the user's still apply:", *lines])


def list_agent_alerts(context: MonitorContext, agent: AgentState) -> list[Alert]:
    """Return the current alerts for `agent`. A notice is only for the user, unless it has an audience."""
    agent_alerts = []
    for alert in _list_current_alerts(context):
        audience = alert.detection.audience
        if audience is None:
            is_for_agent = alert.task_id == agent.task_id and alert.is_warning
        else:
            is_for_agent = agent.key in audience
        if is_for_agent:
            agent_alerts.append(alert)
    return agent_alerts


def list_undelivered_agent_alerts(context: MonitorContext, agent: AgentState) -> list[Alert]:
    agent_alerts = list_agent_alerts(context, agent)
    return [alert for alert in agent_alerts if alert.delivery.agent_levels.get(agent.key) != alert.level]


def list_undelivered_user_alerts(context: MonitorContext, agent: AgentState) -> list[Alert]:
    """Return the alerts to show to the user in the session of `agent`."""
    user_alerts = []
    for alert in _list_current_alerts(context):
        is_in_session = alert.task_id in (agent.task_id, None)
        if is_in_session and not alert.is_progress_notice and alert.delivery.user_level != alert.level:
            user_alerts.append(alert)
    return user_alerts


def _list_current_alerts(context: MonitorContext) -> list[Alert]:
    return [alert for alert in context.state.alerts.values() if alert.is_open and alert.status.expires_at is None]


def format_agent_alerts(agent_alerts: list[Alert]) -> str:
    return "\n\n".join(map(_format_agent_alert, agent_alerts))


def _format_agent_alert(alert: Alert) -> str:
    detection = alert.detection
    lines = [f"antidrift: {detection.title}"]
    if detection.kind != "checkpoint":
        lines.append(format_line(detection.summary, 300))
    for line in detection.evidence[-_MAX_EVIDENCE_LINES:]:
        lines.append(format_line(line, 400))
    for line in detection.advice:
        lines.append(f"- {line}")
    return "\n".join(lines)


def format_user_alert(alert: Alert) -> str:
    summary = format_line(alert.detection.summary).rstrip(".")
    return f"antidrift #{alert.id} {alert.detection.title}: {summary}. {alert.user_advice}"


def record_delivery(context: MonitorContext, event: FeedbackDelivered) -> None:
    agent = context.get_agent(event.agent)
    alerts.record_agent_delivery(context, event.agent_alert_ids, agent.key)
    alerts.record_user_delivery(context, event.user_alert_ids)
    set_pending_text(agent, event.pending_text)
    if event.has_repeated_briefing:
        agent.feedback.needs_briefing = False
    if event.has_blocked_stop:
        agent.feedback.was_stop_blocked = True


def request_briefing(agent: AgentState) -> None:
    agent.feedback.needs_briefing = not agent.identity.subagent


def set_pending_text(agent: AgentState, text: str) -> None:
    agent.feedback.text = text


def allow_stop_block(agent: AgentState) -> None:
    agent.feedback.was_stop_blocked = False


def add_conflict_path(agent: AgentState, path: str) -> None:
    agent.feedback.conflict_paths = [*agent.feedback.conflict_paths[-_MAX_CONFLICT_PATHS:], path]


def clear_conflict_paths(agent: AgentState) -> None:
    agent.feedback.conflict_paths = []
