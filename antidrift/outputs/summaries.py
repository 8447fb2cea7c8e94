"""Short descriptions of tasks and alerts, shared by all views. Imported by `status`, so it has no slow imports."""

from antidrift.store.documents import AlertDocument, TaskDocument
from antidrift.util.text import format_count, format_duration

_LEVELS_BY_PRIORITY = ("escalated", "warning", "notice")


def format_alert_name(alert: AlertDocument) -> str:
    return alert["kind"].replace("_", " ")


def is_checkpoint(alert: AlertDocument) -> bool:
    return alert["kind"] == "checkpoint"


def is_warning(alert: AlertDocument) -> bool:
    """Return whether `alert` is a warning or an escalation, in any state."""
    return alert["level"] != "notice" and not is_checkpoint(alert)


def sort_by_urgency(alerts: list[AlertDocument]) -> list[AlertDocument]:
    """Return `alerts` with the open ones first, then by level with checkpoints last, then the newest first."""

    def get_rank(alert: AlertDocument) -> tuple[bool, bool, int]:
        return alert["state"] != "open", is_checkpoint(alert), _LEVELS_BY_PRIORITY.index(alert["level"])

    newest_first = sorted(alerts, key=lambda alert: alert["at"])[::-1]
    return sorted(newest_first, key=get_rank)


def format_file_progress(task: TaskDocument) -> str:
    changed_count = len(task["touched"])
    plan = task["plan"]
    if plan and plan["count"] and not plan["paths"] and not task["expansions"]:
        return f"{changed_count} of {format_count(plan['count'], 'file')}"

    changed_files = format_count(changed_count, "file")
    unplanned_count = len(task["unplanned"])
    if not unplanned_count:
        return changed_files
    if plan:
        return f"{changed_files}, {unplanned_count} unplanned"
    return f"{changed_files}, {unplanned_count} may not belong"


def format_time_progress(task: TaskDocument) -> str:
    active_time = format_duration(task["active_seconds"])
    if task["estimate_seconds"]:
        return f"{active_time} of {format_duration(task['estimate_seconds'])}"
    return active_time
