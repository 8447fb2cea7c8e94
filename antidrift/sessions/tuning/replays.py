"""Replays logs under several configs, and recognises the same alert in each of them and in the database."""

from bisect import bisect_right
from datetime import datetime
from typing import NamedTuple

from antidrift.clients.logs import Log
from antidrift.config import Config
from antidrift.outputs.documents import build_alert_document
from antidrift.sessions.replay import UnreadableLog, replay_listed_logs
from antidrift.store.documents import AlertDocument

_MAX_DELAY_SECONDS = 60  # between the daemon's alert and the replay's


class ReplayedAlert(NamedTuple):
    document: AlertDocument
    log: Log
    turn_number: int


def replay_alerts(logs: list[Log], config: Config, unreadable_logs: list[UnreadableLog]) -> list[ReplayedAlert]:
    """Return the alerts of `logs`, and add the logs that cannot be read to `unreadable_logs`."""
    alerts = []
    for session in replay_listed_logs(logs, config, timeline=True, on_error=unreadable_logs.append):
        prompt_times = sorted(entry.started_at for entry in session.timeline if entry.kind == "prompt")
        log = Log(session.client, session.log)
        for alert in session.alerts.values():
            alerts.append(ReplayedAlert(build_alert_document(alert), log, bisect_right(prompt_times, alert.timestamp)))
    return alerts


def find_reproduction(stored_alert: AlertDocument, alerts: list[ReplayedAlert]) -> ReplayedAlert | None:
    """Return the replayed alert that is about the same calls as `stored_alert`, or else the closest in time."""
    delays = {}
    for index, alert in enumerate(alerts):
        document = alert.document
        if document["kind"] != stored_alert["kind"]:
            continue
        if not set(document["calls"]).isdisjoint(stored_alert["calls"]):
            return alert
        if _can_have_same_subject(document, stored_alert):
            delay = datetime.fromisoformat(document["at"]) - datetime.fromisoformat(stored_alert["at"])
            delays[index] = abs(delay.total_seconds())
    if delays and min(delays.values()) <= _MAX_DELAY_SECONDS:
        return alerts[min(delays, key=delays.__getitem__)]
    return None


def contains_alert(alerts: list[ReplayedAlert], expected: ReplayedAlert) -> bool:
    """Return whether `alerts` has `expected`, which a higher threshold may have delayed within its turn."""
    for alert in alerts:
        is_same_turn = (alert.log, alert.turn_number) == (expected.log, expected.turn_number)
        is_same_kind = is_same_turn and alert.document["kind"] == expected.document["kind"]
        if is_same_kind and _can_have_same_subject(alert.document, expected.document):
            return True
    return False


def _can_have_same_subject(first: AlertDocument, second: AlertDocument) -> bool:
    if first["files"] and second["files"]:
        return not set(first["files"]).isdisjoint(second["files"])
    if first["calls"] and second["calls"]:
        return not set(first["calls"]).isdisjoint(second["calls"])
    return True
