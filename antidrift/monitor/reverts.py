"""Selects the files that `task revert` may restore, and records what a revert or a restore needs later."""

from msgspec import structs

from antidrift.errors import AntidriftError
from antidrift.monitor import advice, alerts, moves
from antidrift.monitor.attribution import list_possible_authors
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import Alert, ChangedFile, ClosedTask, Detection, JournalEntry, Task
from antidrift.util.globs import is_within
from antidrift.util.text import format_count, format_list

_CLOSED_TASK_RETENTION_SECONDS = 7 * 86_400
_MAX_CLOSED_TASK_FILES = 2000  # in all but the newest closed task, since the state is rewritten at every save


def choose_task_id(task_ids: list[int]) -> int:
    """Return the only one of `task_ids`. Raise AntidriftError if there is none or more than one."""
    if not task_ids:
        raise AntidriftError("no task is open")
    if len(task_ids) > 1:
        raise AntidriftError(f"several tasks are open ({', '.join(map(str, task_ids))}): choose one with --task ID")
    return task_ids[0]


def choose_task_to_revert(context: MonitorContext, requested_id: int | None) -> int:
    """A session may end before the user reads its alert, so a closed task counts while that alert is open."""
    tasks = context.state.tasks
    alerted_ids = {alert.task_id for alert in context.state.alerts.values() if alert.revertible_files and alert.task_id}
    if requested_id is None:
        drifting_ids = {task.id for task in tasks.values() if task.unit.changes.unplanned_paths}
        return choose_task_id(sorted(drifting_ids | alerted_ids or tasks))
    if requested_id not in {*tasks, *alerted_ids, *context.state.closed_tasks}:
        raise AntidriftError(f"task {requested_id} is not open, and no changes of it are stored")
    return requested_id


def list_revert_candidates(context: MonitorContext, task_id: int, requested_paths: list[str]) -> dict[str, ChangedFile]:
    """Return the changed files under `requested_paths`, or if it is empty, the files outside a declared plan."""
    files: dict[str, ChangedFile] = {}
    selected_paths = []
    if task := context.get_task(task_id):
        files = _select_all_files(context, task)
        selected_paths += _list_drifted_paths(context, task)
    elif closed_task := context.state.closed_tasks.get(task_id):
        files = dict(closed_task.files)
        selected_paths += closed_task.unplanned_paths
    # Oldest last, since the baseline of an earlier prompt is the older one.
    for alert in reversed(_get_revertible_alerts(context, task_id).values()):
        selected_paths += alert.revertible_files
        for path, changed_file in alert.revertible_files.items():
            files[path] = _merge_changed_files(changed_file, files.get(path))
    if requested_paths:
        selected_paths = []
    for requested_path in requested_paths:
        matches = [path for path in files if requested_path == "." or is_within(path, requested_path)]
        if not matches:
            raise AntidriftError(f"task {task_id} has not changed {requested_path}")
        selected_paths += matches
    selected_files = _add_linked_files(files, selected_paths)
    for path, changed_file in selected_files.items():
        if changed_file.may_have_user_edit and requested_paths and path not in requested_paths:
            selected_files[path] = structs.replace(changed_file, requires_force=True)
    return selected_files


def list_alerted_paths(context: MonitorContext, task_id: int) -> list[str]:
    """Return the files of the task's alerts that a revert resolves, and that no scan would open again."""
    paths: list[str] = []
    for alert in _get_revertible_alerts(context, task_id).values():
        paths += alert.revertible_files
    return paths


def _select_all_files(context: MonitorContext, task: Task) -> dict[str, ChangedFile]:
    changes = task.unit.changes
    return moves.select_revertible_files(context.state, task.unit, [*changes.files, *changes.uncertain_files])


def _merge_changed_files(earlier: ChangedFile, later: ChangedFile | None) -> ChangedFile:
    """Return the combined effect of two work units if `later` continues from `earlier`, or else `earlier`."""
    if later is None or later.baseline != earlier.content or not later.has_baseline:
        return earlier
    merged = structs.replace(earlier, content=later.content, source_paths=earlier.source_paths + later.source_paths)
    merged.may_have_user_edit |= later.may_have_user_edit
    if later.confirmation_reason and not earlier.requires_force:
        merged.confirmation_reason = later.confirmation_reason
        merged.requires_force = later.requires_force
    return merged


def _add_linked_files(files: dict[str, ChangedFile], paths: list[str]) -> dict[str, ChangedFile]:
    """Return the `files` at `paths`, their rename partners, and the deleted files whose content they contain."""
    selected_files = {}
    pending_paths = list(paths)
    while pending_paths:
        path = pending_paths.pop()
        if path in selected_files or path not in files:
            continue
        selected_files[path] = files[path]
        pending_paths.append(files[path].rename_partner)
        for source in files.keys() & files[path].source_paths:
            if not files[source].content:
                pending_paths.append(source)
    return dict(sorted(selected_files.items()))


def _list_drifted_paths(context: MonitorContext, task: Task) -> list[str]:
    paths = list(task.unit.changes.unplanned_paths)
    for alert in context.list_open_warnings(task):
        if alert.kind in ("scope_creep", "guard_tampering") and not alert.detection.is_inferred:
            paths += [path for path in alert.detection.files if path in task.unit.changes.files]
    return paths


def record_closed_task(context: MonitorContext, task: Task) -> None:
    if not context.paths.sees_tree:
        return
    closed_tasks = context.state.closed_tasks
    closed_tasks[task.id] = ClosedTask(
        context.now, _select_all_files(context, task), _list_drifted_paths(context, task)
    )
    file_count = 0
    for task_id in list(reversed(closed_tasks))[1:]:
        file_count += len(closed_tasks[task_id].files) + 1
        if file_count > _MAX_CLOSED_TASK_FILES:
            del closed_tasks[task_id]


def delete_expired_tasks(context: MonitorContext) -> None:
    for task_id, closed_task in list(context.state.closed_tasks.items()):
        if context.now - closed_task.closed_at > _CLOSED_TASK_RETENTION_SECONDS:
            del context.state.closed_tasks[task_id]


def record_revert(context: MonitorContext, task_id: int, paths: list[str]) -> None:
    reverted_paths = set(paths)
    for key, alert in _get_revertible_alerts(context, task_id).items():
        remaining_files = {path: file for path, file in alert.revertible_files.items() if path not in reverted_paths}
        alerts.apply_update(context, alerts.SetRevertibleFiles(key, remaining_files))
        if not remaining_files:
            alerts.resolve_alert(context, key)


def record_undo(context: MonitorContext, task_id: int, files: dict[str, ChangedFile]) -> None:
    """Report `files` again, whose alert a revert had resolved. Their work unit has ended, so no detector would."""
    key = f"scope {task_id} undone"
    if alert := context.state.alerts.get(key):
        files = alert.revertible_files | files
    paths = sorted(files)
    detection = Detection(
        kind="scope_creep",
        summary=f"An undo brought back {format_count(len(paths), 'change')} outside the plan: {format_list(paths, 5)}",
        user_advice=advice.SCOPE_CREEP_FOR_USER,
        advice=advice.SCOPE_CREEP,
        files=paths,
    )
    alerts.apply_update(context, alerts.Report(key, detection, expires_at=context.now + alerts.RETENTION_SECONDS))
    context.state.alerts[key].task_id = task_id
    alerts.apply_update(context, alerts.SetRevertibleFiles(key, files))


def record_post_loss_versions(context: MonitorContext, changed_paths: set[str]) -> None:
    """Record what each discarding call left in its files. `restore` treats any other content as newer work."""
    for alert in context.state.alerts.values():
        for path in changed_paths & alert.detection.lost_versions.keys():
            version = _find_post_loss_version(context.state.journal.get(path, []), alert.detection.call_ids)
            if version is not None and version != alert.post_loss_versions.get(path):
                alert.post_loss_versions[path] = version
                context.outbox.alerts[alert.id] = alert


def _find_post_loss_version(entries: list[JournalEntry], call_ids: list[str]) -> str | None:
    """Return the last version that one of `call_ids` wrote. Without a log, there are none, and any discard counts."""
    version = None
    for entry in entries:
        is_discard = entry.change.discarded_dirty_since is not None
        authors = [author for author in list_possible_authors(entry, entries) if author.call_id in call_ids]
        if any(author.is_certain for author in authors) or (is_discard and (authors or not call_ids)):
            version = entry.change.after
    return version


def _get_revertible_alerts(context: MonitorContext, task_id: int) -> dict[str, Alert]:
    return {
        key: alert for key, alert in context.state.alerts.items() if alert.task_id == task_id and alert.revertible_files
    }
