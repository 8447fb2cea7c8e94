"""Rate-limits notifications across restarts of the daemon."""

from antidrift.config.notify import Notify
from antidrift.daemon.config_manager import ConfigManager
from antidrift.monitor.state import Alert
from antidrift.outputs.documents import build_alert_document
from antidrift.outputs.notify import Channels, Notification, RateLimiter
from antidrift.store.writing import Store
from antidrift.workspace import Workspace

_STORE_SECTION = "notify"
_PENDING_ALERTS_KEY = "held"


class Notifier:
    """Call `queue_alerts` before the store is saved and `send_notifications` after, so that none is sent twice."""

    def __init__(self, workspace: Workspace, store: Store, config_manager: ConfigManager) -> None:
        self._store = store
        self._config_manager = config_manager
        self._channels = Channels(workspace)
        self._rate_limiter = RateLimiter(store.load_section(_STORE_SECTION).get(_PENDING_ALERTS_KEY, []))
        self._due_notifications: list[Notification] = []

    @property
    def channels(self) -> list[str]:
        return self._channels.list_active(self._notify_settings, self._config_manager.untrusted_keys)

    @property
    def problems(self) -> list[str]:
        return self._channels.list_problems(self._notify_settings)

    @property
    def _notify_settings(self) -> Notify:
        return self._config_manager.config.anti_drift.notify

    @property
    def has_pending_alerts(self) -> bool:
        return bool(self._rate_limiter.pending_alerts)

    def is_due(self, now: float) -> bool:
        return self._rate_limiter.is_due(now, self._notify_settings.per_minute)

    def queue_alerts(self, changed_alerts: list[Alert], new_alerts: list[Alert], now: float) -> None:
        """Queue the notifications that are due at `now`, and store the alerts that remain pending.

        `new_alerts` are those of `changed_alerts` whose state or level has changed.
        """
        previous_pending_alerts = self._rate_limiter.pending_alerts
        new_alert_ids = {alert.id for alert in new_alerts}
        for alert in changed_alerts:
            self._rate_limiter.record_alert(build_alert_document(alert), is_new=alert.id in new_alert_ids)
        self._due_notifications += self._rate_limiter.take_due_notifications(now, self._notify_settings.per_minute)

        pending_alerts = self._rate_limiter.pending_alerts
        if pending_alerts != previous_pending_alerts:
            self._store.set_value(_STORE_SECTION, _PENDING_ALERTS_KEY, pending_alerts)

    def send_notifications(self) -> None:
        for notification in self._due_notifications:
            self._channels.send_notification(notification, self._notify_settings, self._config_manager.untrusted_keys)
        self._due_notifications = []
