"""Searches for the smallest config change that removes the marked alerts, and measures what else it hides."""

from bisect import bisect_left
from typing import NamedTuple

from msgspec import Struct

from antidrift.clients.logs import Log
from antidrift.config import Config
from antidrift.sessions.replay import UnreadableLog
from antidrift.sessions.tuning import settings
from antidrift.sessions.tuning.replays import ReplayedAlert, contains_alert, find_reproduction, replay_alerts
from antidrift.sessions.tuning.settings import Changes, Remedy, Value
from antidrift.store.documents import AlertDocument


class Proposal(Struct):
    changes: Changes = {}  # the new values
    removed: list[AlertDocument] = []  # marked alerts that a replay with the changes no longer raises
    estimated: list[AlertDocument] = []  # marked alerts that no log reproduces, and whose own figures the changes cover
    obsolete: list[AlertDocument] = []  # marked alerts that the current config would no longer raise
    remaining: list[AlertDocument] = []  # marked alerts that no setting removes
    hidden: list[AlertDocument] = []  # unmarked alerts that the changes also remove
    unreadable_logs: list[UnreadableLog] = []


class _StoredAlert(NamedTuple):
    document: AlertDocument
    reproduction: ReplayedAlert | None
    remedy: Remedy | None


def build_proposal(stored_documents: list[AlertDocument], logs: list[Log], config: Config) -> Proposal:
    """`stored_documents` are all the alerts of a repository, and `logs` are those of its sessions."""
    proposal = Proposal()
    baseline_alerts = replay_alerts(logs, config, proposal.unreadable_logs)
    stored_alerts = []
    for document in stored_documents:
        if document["false_alarm"] or document["kind"] != "checkpoint":
            reproduction = find_reproduction(document, baseline_alerts)
            stored_alerts.append(_StoredAlert(document, reproduction, settings.find_remedy(document, config)))
    marked_alerts = [alert for alert in stored_alerts if alert.document["false_alarm"]]

    new_config = config
    for alert in marked_alerts:
        if alert.remedy and (value := _find_smallest_value(alert.remedy, alert.reproduction, new_config)) is not None:
            key = alert.remedy.key
            new_config = settings.apply_changes(new_config, {key: value})
            if settings.get_value(new_config, key) != settings.get_value(config, key):
                proposal.changes[key] = settings.get_value(new_config, key)

    new_alerts = baseline_alerts
    if proposal.changes:
        new_alerts = replay_alerts(logs, new_config, [])
    for alert in marked_alerts:
        _select_outcome_list(proposal, alert, config, new_alerts).append(alert.document)

    marked_reproductions = [alert.reproduction for alert in marked_alerts]
    for replayed_alert in baseline_alerts:
        if replayed_alert not in marked_reproductions and not contains_alert(new_alerts, replayed_alert):
            proposal.hidden.append(replayed_alert.document)
    for alert in stored_alerts:
        is_unmarked_and_unreproduced = not alert.document["false_alarm"] and alert.reproduction is None
        if is_unmarked_and_unreproduced and _is_estimate_covered(alert, new_config) > _is_estimate_covered(
            alert, config
        ):
            proposal.hidden.append(alert.document)
    return proposal


def _find_smallest_value(remedy: Remedy, reproduction: ReplayedAlert | None, config: Config) -> Value | None:
    """Return the first candidate at which the alert's own log no longer raises it."""
    if reproduction is None:
        return remedy.estimate

    def removes_alert(value: Value) -> bool:
        candidate_config = settings.apply_changes(config, {remedy.key: value})
        return not contains_alert(replay_alerts([reproduction.log], candidate_config, []), reproduction)

    index = bisect_left(remedy.candidates, True, key=removes_alert)
    if index == len(remedy.candidates):
        return None
    return remedy.candidates[index]


def _select_outcome_list(
    proposal: Proposal, alert: _StoredAlert, config: Config, new_alerts: list[ReplayedAlert]
) -> list[AlertDocument]:
    if alert.reproduction:
        return proposal.remaining if contains_alert(new_alerts, alert.reproduction) else proposal.removed
    if alert.remedy is None:
        return proposal.remaining
    return proposal.obsolete if _is_estimate_covered(alert, config) else proposal.estimated


def _is_estimate_covered(alert: _StoredAlert, config: Config) -> bool:
    return alert.remedy is not None and settings.is_covered(config, alert.remedy.key, alert.remedy.estimate)
