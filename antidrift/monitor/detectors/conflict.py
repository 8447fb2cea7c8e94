"""Reports two agents that change one file, and an agent that starts before its predecessor task is done."""

from collections.abc import Iterable

from antidrift.monitor import signals, team
from antidrift.monitor.alerts import RecordBlockedEdit, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CallDecided, EditConflict
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import AgentState, Detection
from antidrift.util.text import format_line, format_list

_MAX_EVIDENCE_LINES = 10
_MAX_CALL_IDS = 100

DETECTOR = Detector("conflict")


@DETECTOR.subscribe(signals.CallFinished)
def check_written_files(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    if not signal.result.is_new_step or len(context.state.agents) < 2:
        return
    call = signal.result.call
    paths = set(call.written_paths)
    for path, changed_file in signal.task.unit.changes.files.items():
        if call.id in changed_file.call_ids:
            paths.add(path)
    yield from _check_paths(context, paths)


@DETECTOR.subscribe(signals.ScopeChanged)
def check_changed_files(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    if len(context.state.agents) > 1:
        yield from _check_paths(context, signal.paths & signal.task.unit.changes.files.keys())


@DETECTOR.subscribe(signals.ScopeChanged)
def check_early_start(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    task = signal.task
    key = f"early {task.id}"
    paths = task.unit.changes.paths
    if not task.is_waiting or not paths:
        yield Resolve(key)
        return
    predecessor_id = task.assignment.predecessor_id
    detection = Detection(
        kind="conflict",
        summary=f"Work began before task {predecessor_id} was done: {format_list(paths, 5)}",
        user_advice=f"Stop this agent until task {predecessor_id} is done, and review these files.",
        advice=[f"Stop, and wait until task {predecessor_id} is done."],
        files=paths,
        is_public=True,
    )
    yield Report(key, detection, task)


@DETECTOR.subscribe(CallDecided)
def report_denied_edit(context: MonitorContext, event: CallDecided) -> Updates:
    if event.conflict:
        agent = context.get_agent(event.agent)
        report = _build_report(context, agent, event.call_id, event.conflict, "was about to change")
        yield report
        yield RecordBlockedEdit(report.key, agent.key)


@DETECTOR.subscribe(signals.PromptReceived)
def resolve_conflicts(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    for key, alert in list(context.state.alerts.items()):
        if key.startswith("conflict ") and signal.agent.key in (alert.detection.audience or ()):
            yield Resolve(key)


def _check_paths(context: MonitorContext, paths: Iterable[str]) -> Updates:
    working_agents = team.list_working_agents(context, context.now)
    if len(working_agents) < 2:
        return
    for path in paths:
        edits = []
        for agent in working_agents:
            if edit := team.find_turn_edit(context.state, agent, path):
                edits.append((edit, agent))
        if len(edits) < 2:
            continue
        last_edit, last_agent = max(edits, key=lambda pair: (pair[0].timestamp, pair[0].call_id))
        for conflict in team.list_conflicts(context.state, last_agent, path, working_agents):
            yield _build_report(context, last_agent, last_edit.call_id, conflict, "changed")


def _build_report(
    context: MonitorContext, agent: AgentState, call_id: str, conflict: EditConflict, verb: str
) -> Report:
    """Return the report for this pair of agents, with `conflict` added to any that it already lists."""
    agent_keys = sorted([agent.key, conflict.other_agent_key])
    key = f"conflict {agent_keys}"
    label = team.format_agent_label(context.state, agent.key)
    other_label = team.format_agent_label(context.state, conflict.other_agent_key)
    files = {conflict.path}
    evidence = [
        f"{label} {verb} {format_line(conflict.path)},"
        f" which {other_label} has changed in the turn that it is still working on"
    ]
    call_ids = [conflict.other_call_id, call_id]
    if alert := context.state.alerts.get(key):
        files.update(alert.detection.files)
        evidence = alert.detection.evidence + evidence
        call_ids = alert.detection.call_ids + call_ids
    detection = Detection(
        kind="conflict",
        summary=f"{' and '.join(sorted([label, other_label]))} are both working on {format_list(sorted(files), 5)}",
        evidence=list(dict.fromkeys(evidence))[-_MAX_EVIDENCE_LINES:],
        advice=["Leave these files to the other agent, or read them again before you go on, and keep its changes."],
        user_advice="Give these files to one agent, and check that neither overwrote the other.",
        files=sorted(files),
        call_ids=list(dict.fromkeys(filter(None, call_ids)))[-_MAX_CALL_IDS:],
        audience=agent_keys,
        is_public=True,
    )
    return Report(key, detection, context.get_task(agent.task_id), f"{other_label}, {label}")
