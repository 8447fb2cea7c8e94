"""Reports a call that has run against a constraint, and a forbidden change that a scan finds, such as a script's."""

import re

from antidrift.config.rules import ChangeKind
from antidrift.events import Agent
from antidrift.monitor import constraints, signals
from antidrift.monitor.alerts import Report, Resolve, SetRevertibleFiles
from antidrift.monitor.attribution import list_authors
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CallDecided, IgnoredFilesChanged
from antidrift.monitor.decisions.constraints import is_new_file, list_violations
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.moves import select_revertible_files
from antidrift.monitor.state import ChangedFile, Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.monitor.state.journal import Strength
from antidrift.monitor.tasks import find_task
from antidrift.rules.constraints.matching import Violation, find_file_violation
from antidrift.rules.effects import CallEffects
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.text import format_line

_MAX_RECORDS = 200
_MAX_PENDING_CALLS = 32
_CREATION_MESSAGE = re.compile(r"(?im)\bcreated\b|^A /?\S+$")


class _Record(StoredStruct):
    violation: Violation
    call_ids: list[str]
    agent_keys: list[str]
    is_tracked: bool = False  # the subject is one of the unit's changed files, so a revert will show


class _State(StoredStruct):
    records: dict[str, _Record] = {}  # by violation key
    pending: dict[str, list[Violation]] = {}  # by agent key and call id, until the call has run


_SLOT = StateSlot("constraint_violation", _State)
DETECTOR = Detector("constraint_violation", slot=_SLOT)


@DETECTOR.subscribe(signals.CallBegun)
def evaluate_call(context: MonitorContext, signal: signals.CallBegun) -> None:
    session = constraints.get_session(context, signal.agent.identity)
    if signal.call.kind in ("read", "script") or not (session.stated or session.file_keys):
        return
    effects = CallEffects(signal.call, context.paths.root, context.paths.home, reads_disk=False)
    violations = list_violations(context, signal.agent.identity, effects)
    if context.paths.sees_tree:
        # A scan evaluates these better: it knows which files git ignores, and what a manifest declared before.
        violations = [item for item in violations if not (item.is_blanket or item.is_dependency)]
    if violations:
        pending = _SLOT.get_or_create(signal.task.unit).pending
        insert_with_eviction(pending, f"{signal.agent.key} {signal.call.id}", violations, _MAX_PENDING_CALLS)


@DETECTOR.subscribe(signals.CallFinished)
def report_call(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    call = signal.result.call
    event = signal.result.event
    violations = _SLOT.get(signal.task.unit).pending.pop(f"{signal.agent.key} {call.id}", [])
    if event.outcome == "denied" or (call.kind == "edit" and event.outcome != "ok"):
        return
    violations = [violation for violation in violations if not _is_scanned(context, violation)]
    if not context.paths.sees_tree and call.kind == "edit" and _CREATION_MESSAGE.search(event.output[:300]):
        for path in call.written_paths[:1]:
            violations += _evaluate_file(context, signal.agent.identity, path, "create", [], is_direct=True)
    yield from _record_violations(context, signal.task, signal.agent.identity, violations, call.id)


@DETECTOR.subscribe(CallDecided)
def report_decision(context: MonitorContext, event: CallDecided) -> Updates:
    """Report what only the hook can evaluate, since it depends on the disk."""
    violations = [violation for violation in event.passed_violations if violation.depends_on_disk]
    if violations and (task := find_task(context, event.agent)):
        yield from _record_violations(context, task, event.agent, violations, event.call_id)


@DETECTOR.subscribe(IgnoredFilesChanged)
def check_ignored_files(context: MonitorContext, event: IgnoredFilesChanged) -> Updates:
    if task := find_task(context, event.agent):
        for path in event.paths:
            violations = _evaluate_file(context, event.agent, path, None, [], is_direct=False)
            violations = [violation for violation in violations if not violation.is_blanket]
            yield from _record_violations(context, task, event.agent, violations, event.call_id)


@DETECTOR.subscribe(signals.ScopeChanged)
def check_changed_files(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    if not context.paths.sees_tree:
        return
    task = signal.task
    files = task.unit.changes.files
    records = _SLOT.get(task.unit).records
    constraint_ids = set()
    for key, record in list(records.items()):
        if record.violation.subject in files:
            record.is_tracked = True
        elif record.is_tracked:
            constraint_ids.add(records.pop(key).violation.constraint_id)
    for path in sorted(signal.paths & files.keys()):
        for violation in _evaluate_changed_file(context, task, path):
            record = _Record(violation, files[path].call_ids, files[path].agent_keys, is_tracked=True)
            insert_with_eviction(_SLOT.get_or_create(task.unit).records, violation.key, record, _MAX_RECORDS)
            constraint_ids.add(violation.constraint_id)
    for constraint_id in sorted(constraint_ids):
        yield from _update_alert(context, task, constraint_id)


def _evaluate_changed_file(context: MonitorContext, task: Task, path: str) -> list[Violation]:
    entries = context.state.journal.get(path, [])
    changed_file = task.unit.changes.files[path]
    if not entries or not changed_file.agent_keys:
        return []
    # While only a check or a background command runs, a change is as likely the user's.
    authors = [
        author
        for author in list_authors(entries[-1], entries)
        if author.strength >= Strength.NEAR or (author.strength == Strength.COMMAND and not author.is_passive)
    ]
    agents = [context.state.agents.get(author.agent_key) for author in authors]
    if not agents or agents[0] is None or any(author.task_id != task.id for author in authors):
        return []
    identity = agents[0].identity
    if entries[-1].change.timestamp < constraints.get_session(context, identity).prompted_at - FILE_CLOCK_LAG_SECONDS:
        return []
    change = None
    if path in task.unit.changes.paths and path not in task.unit.changes.moves.values():
        change = _get_change_kind(changed_file)
    if change == "modify" and is_new_file(context, path):
        change = None
    is_direct = authors[0].strength >= Strength.NEAR
    return _evaluate_file(context, identity, path, change, entries[-1].change.added_dependencies, is_direct=is_direct)


def _get_change_kind(changed_file: ChangedFile) -> ChangeKind | None:
    if not changed_file.has_baseline:
        return None
    if not changed_file.baseline:
        return "create"
    return "modify" if changed_file.content else "delete"


def _evaluate_file(
    context: MonitorContext,
    agent: Agent,
    path: str,
    change: ChangeKind | None,
    added_dependencies: list[str],
    *,
    is_direct: bool,
) -> list[Violation]:
    session = constraints.get_session(context, agent)
    violations = []
    for constraint in constraints.list_enforced_constraints(context, session):
        if is_direct or not constraint.allows_generators:
            violation = find_file_violation(constraint, path, change, added_dependencies)
            if violation and not _is_approved(session.approved_keys, violation, added_dependencies):
                violations.append(violation)
    return violations


def _is_approved(approved_keys: list[str], violation: Violation, added_dependencies: list[str]) -> bool:
    subjects = (violation.subject, *added_dependencies)
    return any(f"{violation.constraint_id} {subject}" in approved_keys for subject in subjects)


def _is_scanned(context: MonitorContext, violation: Violation) -> bool:
    """Return whether scans report the file, and so will also show whether the call has left it changed."""
    return context.paths.sees_tree and violation.is_file and violation.subject in context.state.journal


def _record_violations(
    context: MonitorContext, task: Task, agent: Agent, violations: list[Violation], call_id: str
) -> Updates:
    approved_keys = constraints.get_session(context, agent).approved_keys
    for violation in violations:
        if violation.key in approved_keys:
            continue
        records = _SLOT.get_or_create(task.unit).records
        record = records.get(violation.key) or _Record(violation, [], [agent.key])
        record.call_ids = list(dict.fromkeys(filter(None, [*record.call_ids[-9:], call_id])))
        insert_with_eviction(records, violation.key, record, _MAX_RECORDS)
        yield from _update_alert(context, task, violation.constraint_id)


def _update_alert(context: MonitorContext, task: Task, constraint_id: str) -> Updates:
    key = f"constraint {task.id}.{task.unit.number} {constraint_id}"
    violations = []
    call_ids = []
    agent_keys = []
    for record in _SLOT.get(task.unit).records.values():
        if record.violation.constraint_id == constraint_id:
            violations.append(record.violation)
            call_ids += record.call_ids
            agent_keys += record.agent_keys
    if not violations:
        yield Resolve(key)
        return
    paths = sorted(violation.subject for violation in violations if violation.is_file)
    detection = Detection(
        kind="constraint_violation",
        summary=format_line(f"The agent acted against {violations[0].quote}", 400),
        evidence=[format_line(violation.description, 400) for violation in violations[:10]],
        advice=["Undo it if you can, and tell the user what you did and why."],
        user_advice="Have the agent undo it. `antidrift constraints drop ID` ends an outdated constraint.",
        public_lines=["The agent acted against a prompt or an instruction file"],
        files=paths,
        call_ids=list(dict.fromkeys(call_ids)),
        audience=list(dict.fromkeys(agent_keys)) or None,
    )
    yield Report(key, detection, task)
    yield SetRevertibleFiles(
        key, select_revertible_files(context.state, task.unit, task.unit.changes.files.keys() & paths)
    )
