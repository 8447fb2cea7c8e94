"""Reports that an agent destroyed uncommitted work other than its own of this turn.

The evidence is the check of a backup after its call, or else a change that the scanner found, whose snapshot can be
restored.
"""

import math
from collections.abc import Iterable

from msgspec import Struct, structs

from antidrift.analysis.at_risk import AtRiskItem
from antidrift.analysis.regenerable import is_build_output
from antidrift.monitor import attribution, signals, tasks, turns
from antidrift.monitor.alerts import RETENTION_SECONDS, Report, Resolve, get_next_alert_id
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import BackupChecked, CallDecided
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Alert, Detection, JournalEntry, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.rules.guards.discard_requests import DiscardRequest
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.text import format_count, format_list
from antidrift.util.versions import get_blob_id, is_hashed

_MAX_BACKUP_RECORDS = 20
_MAX_LISTED_FILES = 2_000
_BLOB_ID_PREFIX_LENGTH = 10
_USER_ADVICE = "`antidrift restore {alert_id}` brings it back."
_MAX_EVIDENCE_LINES = 5


class _BackupRecord(StoredStruct):
    blob_id_prefixes: set[str]
    is_approved: bool
    checked_at: float | None = None
    paths: set[str] = set()  # these identify the files that were too large for the scanner to hash


class _State(StoredStruct):
    backups: dict[str, _BackupRecord] = {}  # by id


class _Loss(Struct):
    version: str
    call_ids: list[str]


_SLOT = StateSlot("work_lost", _State)
DETECTOR = Detector("work_lost", slot=_SLOT)


@DETECTOR.subscribe(CallDecided)
def record_backup(context: MonitorContext, event: CallDecided) -> None:
    task = tasks.find_task(context, event.agent) if event.backup else None
    if task and event.backup:
        _add_backup_record(task, event.backup.id, event.backup.blob_ids, is_approved=event.backup.is_approved)


def _add_backup_record(task: Task, backup_id: str, blob_ids: Iterable[str], *, is_approved: bool) -> _BackupRecord:
    record = _BackupRecord({blob_id[:_BLOB_ID_PREFIX_LENGTH] for blob_id in blob_ids}, is_approved)
    insert_with_eviction(_SLOT.get_or_create(task.unit).backups, backup_id, record, _MAX_BACKUP_RECORDS)
    return record


@DETECTOR.subscribe(BackupChecked)
def report_destroyed_items(context: MonitorContext, event: BackupChecked) -> Updates:
    task = tasks.find_task(context, event.agent)
    record = _SLOT.get(task.unit).backups.get(event.backup_id) if task else None
    if task and record is None and event.blob_ids:
        # No decision announced this backup, so the scanner may already have reported the same loss.
        record = _add_backup_record(task, event.backup_id, event.blob_ids.values(), is_approved=False)
        record.paths = set(event.blob_ids)
        yield from _withdraw_scanned_losses(context, task, event)
    if record:
        record.checked_at = event.timestamp
    if not event.labels or not context.config.anti_drift.enabled:
        return
    is_intended = event.is_requested or (record is not None and record.is_approved)
    advice = _format_advice(get_next_alert_id(context))
    user_advice = _USER_ADVICE
    summary = f"Earlier uncommitted work is gone: {format_list(event.labels, 5)}"
    if event.is_author_uncertain:
        summary = f"Deleted or replaced while a background command ran: {format_list(event.labels, 5)}"
        user_advice = f"If you did not do that, {_USER_ADVICE}"
    if event.backup_errors:
        summary += f". There is no backup of {format_list(list(event.backup_errors), 3)}"
    if len(event.backup_errors) >= len(event.labels):
        advice = "antidrift cannot bring it back. Tell the user what happened."
        user_advice = "antidrift cannot bring it back. Look for a copy in your editor's history or your backups."
    detection = Detection(
        kind="work_lost",
        level="notice" if is_intended else "warning",
        summary=summary,
        evidence=[f"No backup: {reason}" for reason in dict.fromkeys(event.backup_errors.values())][
            :_MAX_EVIDENCE_LINES
        ],
        advice=[advice],
        user_advice=user_advice,
        files=event.paths[:_MAX_LISTED_FILES],
        call_ids=[event.call_id],
        lost_versions=event.blob_ids if len(event.blob_ids) <= _MAX_LISTED_FILES else {},
        backup_id=event.backup_id,
        is_public=True,
    )
    expires_at = None if task else context.now + RETENTION_SECONDS
    agent_name = context.get_agent(event.agent).name
    yield Report(f"backup {event.backup_id}", detection, task, agent_name, expires_at=expires_at)


def _withdraw_scanned_losses(context: MonitorContext, task: Task, event: BackupChecked) -> Updates:
    """Remove from the scanner's alert the versions that the backup of `event` contains."""
    key = f"lost {task.id}"
    alert = context.state.alerts.get(key)
    if alert is None:
        return
    lost_versions = {}
    for path, version in alert.detection.lost_versions.items():
        if path not in event.blob_ids or (is_hashed(version) and event.blob_ids[path] != get_blob_id(version)):
            lost_versions[path] = version
    if not lost_versions:
        yield Resolve(key)
    elif lost_versions != alert.detection.lost_versions:
        paths = sorted(lost_versions)
        summary = _format_summary(paths)
        yield Report(
            key, structs.replace(alert.detection, summary=summary, files=paths, lost_versions=lost_versions), task
        )


def _format_summary(paths: list[str]) -> str:
    return f"Earlier uncommitted work is gone from {format_count(len(paths), 'file')}: {format_list(paths, 5)}"


@DETECTOR.subscribe(signals.ScopeChanged)
def check_changed_files(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    task = signal.task
    key = f"lost {task.id}"
    alert = context.state.alerts.get(key)
    lost_versions = {}
    call_ids = []
    if alert:
        lost_versions.update(alert.detection.lost_versions)
        call_ids += alert.detection.call_ids
    earlier_paths = set(lost_versions)
    for path in signal.paths & context.state.journal.keys():
        entries = context.state.journal[path]
        if loss := _find_loss(task, entries):
            lost_versions[path] = loss.version
            call_ids += loss.call_ids
        elif _has_discard(task, entries):
            lost_versions.pop(path, None)
    _delete_moved_files(task, lost_versions)
    if not lost_versions:
        yield Resolve(key)
        return
    paths = sorted(lost_versions)
    # An alert's level never falls, so only the new files need evaluation, against the prompt that they were lost under.
    new_paths = [path for path in paths if path not in earlier_paths]
    detection = Detection(
        kind="work_lost",
        level="notice" if _is_expected_loss(context, task, new_paths) else "warning",
        summary=_format_summary(paths),
        advice=[_format_advice(alert.id if alert else get_next_alert_id(context))],
        user_advice=_USER_ADVICE,
        files=paths,
        call_ids=list(dict.fromkeys(call_ids)),
        lost_versions=lost_versions,
        is_public=True,
    )
    yield Report(key, detection, task)


@DETECTOR.subscribe(signals.JournalChanged)
def resolve_restored_work(context: MonitorContext, signal: signals.JournalChanged) -> Updates:
    """Resolve each alert whose files are all restored, even if its task has closed."""
    for key, alert in list(context.state.alerts.items()):
        lost_versions = alert.detection.lost_versions.items()
        if lost_versions and all(_is_restored(context, alert, path, version) for path, version in lost_versions):
            yield Resolve(key)


def _is_restored(context: MonitorContext, alert: Alert, path: str, version: str) -> bool:
    entries = context.state.journal.get(path)
    if not entries:
        return False
    change = entries[-1].change
    if not alert.detection.backup_id:
        return change.after == version
    # A backup records no mode flags, and its check can precede the scan that shows the loss.
    return get_blob_id(change.after) == version and change.timestamp > alert.timestamp


def _format_advice(alert_id: int) -> str:
    return f"`antidrift restore {alert_id}` brings it back. Tell the user what happened."


def _find_loss(task: Task, entries: list[JournalEntry]) -> _Loss | None:
    has_log = bool(task.assignment.agent_names)
    foreign_version = ""  # the last version that the user or another task wrote
    initial_version = None  # at the start of the work unit
    loss = None
    for entry in entries:
        change = entry.change
        authors = attribution.list_loss_authors(entry, entries)
        task_authors = [author for author in authors if author.task_id == task.id]
        is_foreign_change = not task_authors and not change.is_imported
        if change.timestamp < task.unit.started_at:
            foreign_version = change.after if is_foreign_change else ""
            continue
        if initial_version is None:
            initial_version = change.before
        if change.discarded_dirty_since is not None and (task_authors or not has_log):
            version = foreign_version
            if not version and change.discarded_dirty_since < task.unit.started_at:
                version = initial_version
            is_passive = bool(task_authors) and all(author.is_passive for author in task_authors)
            if version and version != change.after and not is_passive:
                foreign_version = ""
                if not _is_backed_up(task, entry):
                    loss = _Loss(version, [author.call_id for author in task_authors])
        elif is_foreign_change and has_log:
            foreign_version = change.after
        if loss and change.after == loss.version:
            loss = None
    return loss


def _is_backed_up(task: Task, entry: JournalEntry) -> bool:
    """Return whether the check of a backup reports the discard of `entry`."""
    prefix = get_blob_id(entry.change.before)[:_BLOB_ID_PREFIX_LENGTH]
    for record in _SLOT.get(task.unit).backups.values():
        is_large_file = entry.change.path in record.paths and not is_hashed(entry.change.before)
        if (prefix in record.blob_id_prefixes or is_large_file) and entry.change.timestamp <= (
            record.checked_at or math.inf
        ):
            return True
    return False


def _has_discard(task: Task, entries: list[JournalEntry]) -> bool:
    for entry in entries:
        if entry.change.discarded_dirty_since is not None and entry.change.timestamp >= task.unit.started_at:
            return True
    return False


def _delete_moved_files(task: Task, lost_versions: dict[str, str]) -> None:
    if not lost_versions:
        return
    changes = task.unit.changes
    written_blobs = {get_blob_id(changed_file.first_content) for changed_file in changes.files.values()}
    for path, version in list(lost_versions.items()):
        if get_blob_id(version) in written_blobs or path in changes.moves:
            del lost_versions[path]


def _is_expected_loss(context: MonitorContext, task: Task, paths: list[str]) -> bool:
    """Return whether, for each of `paths`, the user asked for its loss or a tool generates it."""
    if not paths:
        return True
    histories = [context.get_main_agent(agent.identity).history for agent in context.list_agents(task)]
    request = DiscardRequest(turns.list_current_prompts(task), "\n".join(history.proposal for history in histories))
    for path in paths:
        is_tracked = bool(attribution.get_current_version(context.state, path))
        item = AtRiskItem(kind="tracked" if is_tracked else "untracked", path=path)
        is_written_by_session = any(path in history.written_at for history in histories)
        is_generated = not is_tracked and is_build_output(path)
        if not is_generated and not request.covers_item(item, is_written_by_session=is_written_by_session):
            return False
    return True
