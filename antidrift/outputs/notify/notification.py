"""The text of a notification."""

from collections import Counter

from msgspec import Struct

from antidrift.outputs.summaries import format_alert_name
from antidrift.store.documents import AlertDocument
from antidrift.util.text import format_line

_MAX_SUMMARY_LENGTH = 300


class Notification(Struct, frozen=True):
    alert: AlertDocument
    batched_alerts: list[AlertDocument] = []  # Alerts over the rate limit, which the body only counts.

    @property
    def is_urgent(self) -> bool:
        return self.alert["level"] == "escalated"

    @property
    def title(self) -> str:
        title = format_alert_name(self.alert)
        if self.is_urgent:
            title += " (escalated)"
        if self.alert["state"] != "open":
            title += " (since resolved)"
        return title

    @property
    def body(self) -> str:
        lines = [format_line(self.alert["summary"], _MAX_SUMMARY_LENGTH)]
        if self.alert["state"] == "open" and (user_advice := self.alert.get("user_advice")):
            lines.append(user_advice)
        if self.batched_alerts:
            lines.append(f"And {len(self.batched_alerts)} more: {_format_alert_counts(self.batched_alerts)}")
        return "\n".join(lines)


def _format_alert_counts(alerts: list[AlertDocument]) -> str:
    counts: Counter[str] = Counter()
    for alert in alerts:
        name = format_alert_name(alert)
        if alert["state"] == "resolved":
            name += " (resolved)"
        counts[name] += 1

    labels = []
    for name, count in counts.items():
        labels.append(name if count == 1 else f"{name} x{count}")
    return ", ".join(labels)
