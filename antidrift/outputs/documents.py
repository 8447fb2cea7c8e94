"""Converts the monitor's state to the public JSON documents, which the database stores and `--json` prints."""

from antidrift.config import Config
from antidrift.monitor import activity, plans, team, turns
from antidrift.monitor.detectors import error_cascade, inferred_scope
from antidrift.monitor.state import AgentState, Alert, State, Task
from antidrift.monitor.timeline import TimelineEntry
from antidrift.store.documents import (
    AgentDocument,
    AlertDocument,
    AuthorsDocument,
    ExpansionDocument,
    HistoryEntryDocument,
    TaskDocument,
    TimelineDocument,
)
from antidrift.util.masking import format_excerpt
from antidrift.util.text import escape_unprintable
from antidrift.util.timestamps import format_timestamp

_MAX_TITLE_LENGTH = 200


def build_alert_document(alert: Alert) -> AlertDocument:
    detection = alert.detection
    document = AlertDocument(
        id=alert.id,
        kind=detection.kind,
        level=detection.level,
        state=alert.status.state,
        task=alert.task_id,
        agent=escape_unprintable(alert.agent_name) if alert.agent_name else None,
        at=format_timestamp(alert.timestamp),
        summary=escape_unprintable(detection.summary),
        files=detection.files,
        calls=detection.call_ids,
        title=detection.title,
        evidence=detection.evidence,
        advice=detection.advice,
        user_advice=alert.user_advice,
        answer=detection.answer or None,
        false_alarm=alert.status.is_false_alarm,
    )
    if detection.kind == "checkpoint":
        document["interrupts"] = bool(detection.audience)
    if detection.lost_versions:
        document["lost"] = detection.lost_versions
        document["after_loss"] = alert.post_loss_versions
    if alert.status.has_expired:
        document["expired"] = True
    if detection.backup_id:
        document["backup"] = detection.backup_id
    return document


def build_task_document(task: Task, state: State, config: Config) -> TaskDocument:
    unit = task.unit
    baselines = {path: changed_file.baseline for path, changed_file in unit.changes.files.items()}
    document = TaskDocument(
        id=task.id,
        title=format_excerpt(turns.get_current_request(task), _MAX_TITLE_LENGTH),
        intent=escape_unprintable(task.intent),
        tier=unit.plan.tier,
        state=_get_task_state(task),
        after=task.assignment.predecessor_id,
        estimate_seconds=config.anti_drift.tiers.get_estimate_seconds(unit.plan.tier),
        workers=_list_agent_documents(task, state),
        authors=_get_authors_by_path(task, state),
        history=_list_history_documents(task),
        failed_gate=task.gates.failure_summary or None,
        active_seconds=round(unit.timer.seconds, 2),
        touched=unit.changes.paths,
        unplanned=unit.changes.unplanned_paths,
        inferred=None,
        formatted=unit.changes.formatted_paths,
        plan=None,
        plan_summary=plans.describe_plan(unit.plan),
        expansions=_list_expansion_documents(task),
        approved=unit.plan.is_approved,
        baselines=baselines | task.gates.failed_baselines,
        tokens=task.usage.token_count,
        cost=round(task.usage.cost, 6),
        agents=task.assignment.agent_names,
        steps=task.usage.step_count,
        opened=format_timestamp(task.opened_at),
        closed=format_timestamp(task.closed_at) if task.closed_at else None,
        mistakes=[mistake.summary for mistake in task.mistakes],
    )
    if plan := unit.plan.declared:
        document["plan"] = {"paths": plan.paths, "count": plan.file_count, "read_only": plan.is_read_only}
    else:
        reasons, skip_reason = inferred_scope.get_inference(task)
        document["unplanned"] = sorted(reasons)
        document["inferred"] = {"reasons": reasons, "silence": skip_reason}
    return document


def _get_task_state(task: Task) -> str:
    if task.closed_at is not None:
        return "closed"
    if task.is_waiting:
        return "waiting"
    return "open"


def _list_agent_documents(task: Task, state: State) -> list[AgentDocument]:
    changes = task.unit.changes
    documents = []
    for agent in state.agents.values():
        if agent.task_id != task.id:
            continue
        document = AgentDocument(
            name=escape_unprintable(team.format_agent_label(state, agent.key)),
            state=_get_agent_state(agent),
            streak=error_cascade.count_consecutive_failed_attempts(agent),
            files=[path for path in changes.paths if changes.files[path].agent_keys == [agent.key]],
            coordinator=agent.key == task.assignment.coordinator_key,
        )
        documents.append(document)
    return documents


def _get_agent_state(agent: AgentState) -> str:
    if agent.activity.state != "working":
        return "idle"
    if activity.is_working(agent):
        return "working"
    return "waiting"


def _get_authors_by_path(task: Task, state: State) -> dict[str, AuthorsDocument]:
    authors_by_path = {}
    changes = task.unit.changes
    ambiguous_files = {path: file for path, file in changes.uncertain_files.items() if file.has_ambiguous_author}
    for path, changed_file in (changes.files | ambiguous_files).items():
        authors_by_path[path] = AuthorsDocument(
            agents=[team.format_agent_label(state, key) for key in changed_file.agent_keys],
            uncertain=changed_file.has_ambiguous_author or not changed_file.agent_keys,
        )
    return authors_by_path


def _list_history_documents(task: Task) -> list[HistoryEntryDocument]:
    return [{"at": format_timestamp(entry.timestamp), "kind": entry.kind, "text": entry.text} for entry in task.history]


def _list_expansion_documents(task: Task) -> list[ExpansionDocument]:
    return [
        {"at": format_timestamp(expansion.timestamp), "files": expansion.paths, "reason": expansion.reason}
        for expansion in task.unit.plan.expansions
    ]


def build_timeline_document(entry: TimelineEntry) -> TimelineDocument:
    return TimelineDocument(
        task=entry.task_id,
        agent=escape_unprintable(entry.agent_name),
        kind=entry.kind,
        label=entry.label,
        at=format_timestamp(entry.started_at),
        until=format_timestamp(entry.ended_at),
        outcome=entry.outcome,
        error=entry.error,
        call=entry.call_id,
    )
