"""Attributes file changes to calls.

The log and the tree report in no fixed order, so write windows and journal entries are stored separately, and matched
whenever either arrives. An attribution is therefore provisional until the log has been read to its end.
"""

import math

from antidrift.events import FileChange
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.dedup import MAX_LOG_LAG_SECONDS
from antidrift.monitor.state import Attribution, JournalEntry, State, WriteWindow
from antidrift.monitor.state.journal import Strength
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.globs import is_within

_COMMAND_TOLERANCE_SECONDS = 0.05
_NAMED_TOLERANCE_SECONDS = 2.0
# A script writes as it starts or as it ends. In between, the user has had time to return to the editor.
_COMMAND_START_SECONDS = 2.0
_COMMAND_END_SECONDS = 0.5
_MIN_BULK_WRITE_FILES = 20
_MAX_ENTRIES_PER_PATH = 100
_MAX_WINDOWS = 2000


def record_change(context: MonitorContext, change: FileChange) -> None:
    state = context.state
    entry = JournalEntry(change, recorded_at=max(context.now, change.timestamp))
    record_edit_time(state, change.timestamp)
    for key, window in state.write_windows.items():
        if attribution := attribute_change(window, change):
            entry.attributions[key] = attribution
            if attribution.is_uncertain and window.ended_at:
                context.unmatched_windows.add(key)  # The change may make the ended command a bulk write.
    entries = state.journal.pop(change.path, [])
    if len(entries) >= _MAX_ENTRIES_PER_PATH:
        _merge_middle_entries(entries)
    state.journal[change.path] = [*entries, entry]
    _invalidate_path(context, change.path)


def record_edit_time(state: State, timestamp: float) -> None:
    state.last_edit_at = max(state.last_edit_at, timestamp)


def get_current_version(state: State, path: str) -> str | None:
    """Return the last recorded version of `path`, or None if the journal has no change of it."""
    if entries := state.journal.get(path):
        return entries[-1].change.after
    return None


def _merge_middle_entries(entries: list[JournalEntry]) -> None:
    index = len(entries) // 2
    removed = entries.pop(index)
    successor = entries[index]
    successor.change.before = removed.change.before
    if removed.has_mixed_authors or _get_certain_task_ids(removed) != _get_certain_task_ids(successor):
        successor.has_mixed_authors = True
    if not _get_certain_task_ids(successor):
        successor.attributions = removed.attributions or successor.attributions


def _get_certain_task_ids(entry: JournalEntry) -> set[int]:
    return {author.task_id for author in list_authors(entry, [entry])}


def open_window(context: MonitorContext, key: str, window: WriteWindow) -> None:
    """Add `window`. Earlier changes are matched in `match_open_windows`, since the next log line may end the call."""
    insert_with_eviction(context.state.write_windows, key, window, _MAX_WINDOWS)
    context.unmatched_windows.add(key)


def match_open_windows(context: MonitorContext) -> None:
    for key in list(context.unmatched_windows):
        if window := context.state.write_windows.get(key):
            update_window(context, key, window)
    context.unmatched_windows.clear()


def update_window(context: MonitorContext, key: str, window: WriteWindow) -> None:
    """Store `window`, and match the recorded changes against it again."""
    context.state.write_windows[key] = window
    if window.may_write_any_file and window.ended_at and window.ended_at > window.started_at + _COMMAND_START_SECONDS:
        window.is_bulk_write = _count_unnamed_files(context.state, window) >= _MIN_BULK_WRITE_FILES
    _rematch_entries(context, key, window, is_deleted=False)


def _count_unnamed_files(state: State, window: WriteWindow) -> int:
    """Return the number of files that changed since `window` opened, and that no call names."""
    file_count = 0
    for entries in reversed(state.journal.values()):
        entry = entries[-1]
        if entry.recorded_at < window.started_at:
            break
        is_named = any(attribution.strength >= Strength.NEAR for attribution in entry.attributions.values())
        if not is_named and not entry.change.is_imported and _compute_strength(window, entry.change):
            file_count += 1
    return file_count


def delete_window(context: MonitorContext, key: str) -> None:
    """Delete the window of a call that never ran, and its attributions."""
    _rematch_entries(context, key, context.state.write_windows.pop(key), is_deleted=True)


def _rematch_entries(context: MonitorContext, key: str, window: WriteWindow, *, is_deleted: bool) -> None:
    context.unmatched_windows.discard(key)
    for path, entries in reversed(context.state.journal.items()):
        if entries[-1].recorded_at < window.started_at - _NAMED_TOLERANCE_SECONDS:
            break
        for entry in entries:
            attribution = None if is_deleted else attribute_change(window, entry.change)
            if attribution == entry.attributions.get(key):
                continue
            entry.attributions.pop(key, None)
            if attribution:
                entry.attributions[key] = attribution
            _invalidate_path(context, path)


def attribute_change(window: WriteWindow, change: FileChange) -> Attribution | None:
    """Return the evidence that the call of `window` made `change`, or None if it cannot have."""
    strength = _compute_strength(window, change)
    if strength is None:
        return None
    duration = math.inf if window.ended_at is None else window.ended_at - window.started_at
    return Attribution(
        task_id=window.task_id,
        call_id=window.call_id,
        agent_key=window.agent_key,
        strength=strength,
        is_formatter=window.is_formatter,
        is_import=window.is_import,
        is_passive=window.is_passive,
        is_uncertain=strength == Strength.COMMAND and not is_likely_author(window, change.timestamp, duration),
        is_conclusive=change.path in window.paths and _is_write_time(window, change.timestamp, duration),
    )


def is_likely_author(window: WriteWindow, timestamp: float, duration: float) -> bool:
    """Return whether the foreground command of `window`, rather than the user, changed a file at `timestamp`."""
    if window.is_passive:
        return duration <= _COMMAND_START_SECONDS
    return (
        _is_write_time(window, timestamp, duration) or window.is_bulk_write or window.is_formatter or window.is_import
    )


def _is_write_time(window: WriteWindow, timestamp: float, duration: float) -> bool:
    """Return False if `timestamp` is in the middle of a long command."""
    elapsed_seconds = timestamp - window.started_at
    is_at_boundary = elapsed_seconds <= _COMMAND_START_SECONDS or duration - elapsed_seconds <= _COMMAND_END_SECONDS
    return is_at_boundary or not window.may_write_any_file


def _compute_strength(window: WriteWindow, change: FileChange) -> Strength | None:
    if window.is_paused or change.timestamp < window.started_at - _NAMED_TOLERANCE_SECONDS:
        return None
    ended_at = math.inf if window.ended_at is None else window.ended_at
    earliest_time = change.timestamp if change.unobserved_since is None else change.unobserved_since
    is_near = earliest_time <= ended_at + _NAMED_TOLERANCE_SECONDS
    is_during = window.started_at - FILE_CLOCK_LAG_SECONDS <= change.timestamp <= ended_at + _COMMAND_TOLERANCE_SECONDS
    if is_near and any(is_within(change.path, path) for path in window.paths):
        return Strength.NAMED if is_during else Strength.NEAR
    was_deleted_before_first_scan = change.unobserved_since == 0 and not change.after
    if not window.may_write_any_file or not is_during or was_deleted_before_first_scan:
        return None
    if not window.agent_key:
        return Strength.UNATTENDED
    if window.background_since is not None and change.timestamp > window.background_since:
        return Strength.BACKGROUND
    return Strength.COMMAND


def list_authors(entry: JournalEntry, path_entries: list[JournalEntry]) -> list[Attribution]:
    """Return the calls that made the change of `entry`, or nothing if the user may equally have made it."""
    if authors := [author for author in list_possible_authors(entry, path_entries) if author.is_certain]:
        # A command that only checks or waits does not compete with one that writes.
        return [author for author in authors if not author.is_passive] or authors
    return [author for author in entry.attributions.values() if author.strength == Strength.UNATTENDED]


def list_loss_authors(entry: JournalEntry, path_entries: list[JournalEntry]) -> list[Attribution]:
    """Like `list_authors`, but a long foreground command counts for a discard, since a loss must not go unreported."""
    authors = list_authors(entry, path_entries)
    if authors or entry.change.discarded_dirty_since is None:
        return authors
    return [author for author in list_possible_authors(entry, path_entries) if author.strength == Strength.COMMAND]


def list_possible_authors(entry: JournalEntry, path_entries: list[JournalEntry]) -> list[Attribution]:
    """Return the strongest attributions of `entry`, which is one of `path_entries`."""
    candidates = []
    for key, attribution in entry.attributions.items():
        # A call that made one of the file's other changes did not also make a change just before or after it.
        if attribution.strength != Strength.NEAR or not _has_named_change(key, path_entries):
            candidates.append(attribution)
    if len(candidates) < 2:
        return candidates
    max_strength = max(attribution.strength for attribution in candidates)
    return [attribution for attribution in candidates if attribution.strength == max_strength]


def _has_named_change(window_key: str, entries: list[JournalEntry]) -> bool:
    for entry in entries:
        attribution = entry.attributions.get(window_key)
        if attribution and attribution.strength == Strength.NAMED:
            return True
    return False


def find_change_author(state: State, path: str, earliest_time: float, latest_time: float) -> Attribution | None:
    """Return the call that changed `path`, a file that is not scanned, between the two times.

    Users edit the config while tests run, so a command that only checks or waits is never the author.
    """
    candidates = []
    for window in state.write_windows.values():
        if window.started_at - FILE_CLOCK_LAG_SECONDS > latest_time:
            continue
        timestamp = min(max(earliest_time, window.started_at), latest_time)
        attribution = attribute_change(window, FileChange(path, timestamp, "old", "new"))
        if attribution is None:
            continue
        is_active_command = attribution.strength == Strength.COMMAND and not window.is_passive
        if is_active_command or attribution.strength >= Strength.NEAR:
            candidates.append(attribution)
    return max(candidates, key=lambda attribution: attribution.strength, default=None)


def delete_expired_records(context: MonitorContext, scanned_at: float) -> None:
    """Delete the windows that a full scan has covered, and the changes that no work unit or late log can count."""
    state = context.state
    covered_until = min(scanned_at, context.now) - 10 * _NAMED_TOLERANCE_SECONDS
    for key, window in list(state.write_windows.items()):
        is_covered = window.ended_at is not None and window.ended_at <= covered_until
        if is_covered or window.task_id not in state.tasks:
            del state.write_windows[key]
    needed_since = context.now - MAX_LOG_LAG_SECONDS
    for task in state.tasks.values():
        needed_since = min(needed_since, task.unit.started_at - 1)
    for path, entries in list(state.journal.items()):
        if entries[-1].recorded_at < needed_since:
            del state.journal[path]
            context.outbox.journal_paths.add(path)


def _invalidate_path(context: MonitorContext, path: str) -> None:
    context.stale_paths.add(path)
    context.outbox.journal_paths.add(path)
