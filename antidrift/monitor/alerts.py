"""Opens, updates and resolves alerts. A detector requests these changes by yielding an `AlertUpdate`."""

from msgspec import Struct, structs

from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import Alert, ChangedFile, Detection, Mistake, Task

RETENTION_SECONDS = 86_400.0

_LEVEL_RANKS = {"notice": 0, "warning": 1, "escalated": 2}


class Report(Struct):
    """Opens the alert with `key`, or replaces its detection. The other fields apply only to a new alert."""

    key: str
    detection: Detection
    task: Task | None = None
    agent_name: str | None = None  # defaults to all agents of the task
    timestamp: float = 0  # defaults to the current time
    expires_at: float | None = None


class Resolve(Struct):
    """Resolves the alert with `key`, if there is one."""

    key: str


class SetRevertibleFiles(Struct):
    """Stores in the alert with `key`, if there is one, the files that `task revert` may restore."""

    key: str
    files: dict[str, ChangedFile]


class RecordBlockedEdit(Struct):
    """Records that an agent received the alert with `key` as the denial of an edit."""

    key: str
    agent_key: str


type AlertUpdate = Report | Resolve | SetRevertibleFiles | RecordBlockedEdit


def apply_update(context: MonitorContext, update: AlertUpdate) -> None:
    match update:
        case Resolve():
            resolve_alert(context, update.key)
        case Report():
            _report_detection(context, update)
        case SetRevertibleFiles():
            if alert := context.state.alerts.get(update.key):
                alert.revertible_files = update.files
        case RecordBlockedEdit():
            record_blocked_edit(context, [context.state.alerts[update.key].id], update.agent_key)


def get_next_alert_id(context: MonitorContext) -> int:
    return context.state.last_ids.alert + 1


def _report_detection(context: MonitorContext, report: Report) -> None:
    detection = report.detection
    if not detection.title:
        detection = structs.replace(detection, title=f"DRIFT DETECTED: {detection.kind.replace('_', ' ').title()}")
    if alert := context.recently_resolved.pop(report.key, None):
        alert.status.state = "open"
        context.state.alerts[report.key] = alert
        context.outbox.alerts[alert.id] = alert
    if alert := context.state.alerts.get(report.key):
        _update_alert(context, alert, detection)
    else:
        _open_alert(context, report, detection)


def _open_alert(context: MonitorContext, report: Report, detection: Detection) -> None:
    alert = Alert(
        id=get_next_alert_id(context),
        timestamp=report.timestamp or context.now,
        agent_name=report.agent_name,
        detection=detection,
    )
    alert.status.expires_at = report.expires_at
    if report.task:
        alert.task_id = report.task.id
        alert.agent_name = report.agent_name or ", ".join(report.task.assignment.agent_names) or None
    context.state.last_ids.alert = alert.id
    context.state.alerts[report.key] = alert
    context.outbox.alerts[alert.id] = alert


def _update_alert(context: MonitorContext, alert: Alert, detection: Detection) -> None:
    """The level never falls, and a higher level reopens an acknowledged alert."""
    if _LEVEL_RANKS[detection.level] > _LEVEL_RANKS[alert.level]:
        alert.status.state = "open"
    elif detection.level != alert.level:
        detection = structs.replace(detection, level=alert.level)
    if detection != alert.detection:
        alert.detection = detection
        context.outbox.alerts[alert.id] = alert


def resolve_alert(context: MonitorContext, key: str) -> None:
    alert = context.state.alerts.pop(key, None)
    if alert is None:
        return
    task = context.get_task(alert.task_id)
    if task and alert.level == "escalated":
        task.resolved_escalations.append(
            Mistake(alert.detection.title, alert.detection.summary, alert.detection.public_summary)
        )
    if alert.is_open:
        alert.status.state = "resolved"
        context.outbox.alerts[alert.id] = alert
        if alert.kind == "scope_creep" and context.paths.sees_tree:
            context.recently_resolved[key] = alert


def acknowledge_alert(context: MonitorContext, alert: Alert, *, is_false_alarm: bool) -> None:
    alert.status.state = "acknowledged"
    alert.status.is_false_alarm = is_false_alarm
    context.outbox.alerts[alert.id] = alert


def expire_task_alerts(context: MonitorContext, task: Task) -> None:
    """Set the expiry of a closing task's alerts. They stay open for a day, since the user may be away."""
    for key, alert in list(context.state.alerts.items()):
        if alert.task_id != task.id:
            continue
        if alert.is_open and not alert.is_progress_notice:
            alert.status.expires_at = context.now + RETENTION_SECONDS
        else:
            resolve_alert(context, key)


def resolve_expired_alerts(context: MonitorContext) -> None:
    for key, alert in list(context.state.alerts.items()):
        if alert.status.expires_at and alert.status.expires_at < context.now:
            alert.status.has_expired = alert.is_open
            resolve_alert(context, key)


def record_agent_delivery(context: MonitorContext, alert_ids: list[int], agent_key: str) -> None:
    for alert in _select_alerts(context, alert_ids):
        alert.delivery.agent_levels[agent_key] = alert.level


def record_user_delivery(context: MonitorContext, alert_ids: list[int]) -> None:
    for alert in _select_alerts(context, alert_ids):
        alert.delivery.user_level = alert.level


def record_blocked_edit(context: MonitorContext, alert_ids: list[int], agent_key: str) -> None:
    record_agent_delivery(context, alert_ids, agent_key)
    for alert in _select_alerts(context, alert_ids):
        alert.delivery.blocked_agents.append(agent_key)


def _select_alerts(context: MonitorContext, alert_ids: list[int]) -> list[Alert]:
    return [alert for alert in context.state.alerts.values() if alert.id in alert_ids]
