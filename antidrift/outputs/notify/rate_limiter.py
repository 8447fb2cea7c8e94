"""Decides which alerts cause a notification, and when."""

from antidrift.outputs.notify.notification import Notification
from antidrift.outputs.summaries import is_warning
from antidrift.store.documents import AlertDocument

_WINDOW_SECONDS = 60.0


class RateLimiter:
    """Limits notifications per minute. Alerts over the limit stay pending, and are later sent as one batch."""

    def __init__(self, pending_alerts: list[AlertDocument]) -> None:
        self._pending_alerts = {alert["id"]: alert for alert in pending_alerts}
        self._has_backlog = bool(pending_alerts)
        self._send_times: list[float] = []

    @property
    def pending_alerts(self) -> list[AlertDocument]:
        return list(self._pending_alerts.values())

    def record_alert(self, alert: AlertDocument, *, is_new: bool) -> None:
        """Queue, update or discard `alert`.

        `is_new` means that the alert has opened or changed its level. Otherwise, only a pending alert is updated.
        """
        alert_id = alert["id"]
        should_notify = is_new and alert["state"] == "open" and is_warning(alert)
        if alert["state"] == "acknowledged":
            self._pending_alerts.pop(alert_id, None)
        elif should_notify or alert_id in self._pending_alerts:
            self._pending_alerts[alert_id] = alert

    def is_due(self, now: float, max_per_minute: int) -> bool:
        return bool(self._pending_alerts) and self._get_remaining_quota(now, max_per_minute) > 0

    def take_due_notifications(self, now: float, max_per_minute: int) -> list[Notification]:
        """Return the notifications to send at `now`. The last one batches all remaining pending alerts.

        Escalations are exempt from `max_per_minute`.
        """
        alerts = sorted(self.pending_alerts, key=_get_priority)
        escalation_count = sum(alert["level"] == "escalated" for alert in alerts)
        quota = self._get_remaining_quota(now, max_per_minute)
        if self._has_backlog:
            quota = min(quota, 1)
        send_count = min(len(alerts), max(escalation_count, quota))
        if send_count == 0:
            self._has_backlog = bool(alerts)
            return []

        self._has_backlog = False
        self._pending_alerts = {}
        self._send_times += [now] * send_count
        self._send_times = self._send_times[-max_per_minute:]
        notifications = [Notification(alert) for alert in alerts[: send_count - 1]]
        notifications.append(Notification(alerts[send_count - 1], batched_alerts=alerts[send_count:]))
        return notifications

    def _get_remaining_quota(self, now: float, max_per_minute: int) -> int:
        # A send time in the future means that the clock was set back, and does not count.
        return max_per_minute - sum(0 <= now - sent_at < _WINDOW_SECONDS for sent_at in self._send_times)


def _get_priority(alert: AlertDocument) -> tuple[bool, bool]:
    """Return a sort key that orders escalations first, and open alerts before resolved ones."""
    return alert["level"] != "escalated", alert["state"] != "open"
