"""Maintains the set of files that a work unit has changed, and classifies them against its plan."""

import os
from bisect import bisect_left
from collections.abc import Iterable

from antidrift.monitor import plans, prompt_results, signals
from antidrift.monitor.changed_files import compute_changed_file, compute_uncertain_file
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import ChangeSet, JournalEntry, Task, WorkUnit
from antidrift.util.versions import get_blob_id
from antidrift.workspace.paths import is_outside


def recompute_change_sets(context: MonitorContext) -> None:
    """Recompute the stale paths of every task, and emit `ScopeChanged` for each task."""
    stale_paths = context.stale_paths
    for task in context.state.tasks.values():
        is_isolated = task.id not in context.stale_task_ids and _is_isolated_edit(task.unit, stale_paths)
        for path in stale_paths:
            _recompute_path(task, path, context.state.journal.get(path, []))
        if is_isolated and _is_isolated_edit(task.unit, stale_paths):
            _reclassify_path(task.unit, *stale_paths)
        else:
            _classify_paths(task.unit)
        prompt_results.record_changes(context.state, task, stale_paths)
        context.signals.append(signals.ScopeChanged(task, stale_paths, task.id in context.stale_task_ids))
    context.signals.append(signals.JournalChanged())
    context.signals.sort(key=lambda signal: isinstance(signal, signals.CallFinished))
    context.stale_paths = set()
    context.stale_task_ids = set()


def _recompute_path(task: Task, path: str, entries: list[JournalEntry]) -> None:
    changes = task.unit.changes
    changes.uncertain_files.pop(path, None)
    if changed_file := compute_changed_file(task, entries):
        changes.files[path] = changed_file
        return
    changes.files.pop(path, None)
    if changed_file := compute_uncertain_file(task, entries):
        changes.uncertain_files[path] = changed_file


def is_counted_path(context: MonitorContext, task: Task, path: str) -> bool:
    """Return whether a write to `path` counts as work of the task."""
    if context.paths.is_managed(path):
        return False
    if not is_outside(path):
        return True
    allowed_paths = (*context.config.anti_drift.extra_roots, *task.prompts.outside_paths)
    return not context.paths.is_allowed_outside_path(path, allowed_paths)


def record_write_call(changes: ChangeSet) -> None:
    changes.has_write_call = True


def record_moves(changes: ChangeSet, moves: list[tuple[str, str]]) -> None:
    changes.moves.update(moves)


def permit_paths(changes: ChangeSet, paths: list[str]) -> None:
    changes.permitted_paths = list(dict.fromkeys([*changes.permitted_paths, *paths]))


def list_call_ids(changes: ChangeSet, paths: Iterable[str]) -> list[str]:
    """Return the distinct ids of the calls that changed `paths`."""
    call_ids = []
    for path in paths:
        call_ids += changes.files[path].call_ids
    return list(dict.fromkeys(call_ids))


def _is_isolated_edit(unit: WorkUnit, paths: set[str]) -> bool:
    """Return whether `paths` is one file on which no other file's class depends, through a rename or a file count."""
    plan = unit.plan.declared
    if len(paths) != 1 or unit.changes.moves or (plan and plan.file_count):
        return False
    (path,) = paths
    changed_file = unit.changes.files.get(path)
    return changed_file is None or bool(changed_file.baseline and changed_file.content)


def _reclassify_path(unit: WorkUnit, path: str) -> None:
    """Give the result of `_classify_paths` after an isolated edit, without visiting every changed file."""
    changes = unit.changes
    plan = unit.plan.declared
    is_changed = path in changes.files
    changes.paths = _set_membership(changes.paths, path, is_member=is_changed)
    if plan is None:
        return
    is_uncovered = is_changed and not plans.is_planned(path, plans.list_patterns(unit.plan))
    is_formatted = is_uncovered and changes.files[path].is_formatting_only and not plan.is_read_only
    changes.formatted_paths = _set_membership(changes.formatted_paths, path, is_member=is_formatted)
    changes.unplanned_paths = _set_membership(
        changes.unplanned_paths, path, is_member=is_uncovered and not is_formatted
    )


def _set_membership(sorted_paths: list[str], path: str, *, is_member: bool) -> list[str]:
    """Return a copy of `sorted_paths` with or without `path`. An alert may refer to the original."""
    index = bisect_left(sorted_paths, path)
    paths = sorted_paths.copy()
    if paths[index : index + 1] == [path]:
        del paths[index]
    if is_member:
        paths.insert(index, path)
    return paths


def _classify_paths(unit: WorkUnit) -> None:
    changes = unit.changes
    old_paths = find_renames(changes)
    paths = changes.files.keys() - old_paths.values()
    changes.paths = sorted(paths)
    changes.unplanned_paths = []
    changes.formatted_paths = []
    plan = unit.plan.declared
    if plan is None:
        return
    patterns = plans.list_patterns(unit.plan)
    unplanned_paths = []
    for path in plans.find_unplanned_paths(changes.paths, patterns):
        if path in old_paths and plans.is_planned(old_paths[path], patterns):
            continue
        if changes.files[path].is_formatting_only and not plan.is_read_only:
            changes.formatted_paths.append(path)
        else:
            unplanned_paths.append(path)
    # A plan with a file count covers the files that changed first.
    unplanned_paths.sort(key=lambda path: changes.files[path].first_changed_at)
    changes.unplanned_paths = sorted(unplanned_paths[plan.file_count or 0 :])


def find_renames(changes: ChangeSet) -> dict[str, str]:
    """Return the old path of each renamed file by its new path, from the call, the content or the base name."""
    old_paths = {}
    for source, destination in changes.moves.items():
        if source in changes.files and destination in changes.files:
            old_paths[destination] = source
    deleted_by_blob: dict[str, list[str]] = {}
    deleted_by_name: dict[str, list[str]] = {}
    for path, changed_file in changes.files.items():
        if not changed_file.content:
            deleted_by_blob.setdefault(get_blob_id(changed_file.baseline), []).append(path)
            deleted_by_name.setdefault(os.path.basename(path), []).append(path)
    if not deleted_by_name:
        return old_paths
    matched_paths = set(old_paths.values())
    for path, changed_file in changes.files.items():
        if changed_file.baseline or path in old_paths:
            continue
        same_content = deleted_by_blob.get(get_blob_id(changed_file.first_content), [])
        same_name = deleted_by_name.get(os.path.basename(path), [])
        for candidate in [*same_content, *same_name]:
            if candidate not in matched_paths:
                old_paths[path] = candidate
                matched_paths.add(candidate)
                break
    return old_paths
