"""Replaces files in the work tree. Their content is saved first, so no data is lost even if the process is killed."""

from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.recovery import disk, saves, staging
from antidrift.recovery.disk import FileState
from antidrift.recovery.saves import FileReplacement
from antidrift.util.text import format_line
from antidrift.workspace import Workspace

_CONCURRENT_CHANGE_MESSAGE = "it was modified concurrently"


def execute_replacements(
    workspace: Workspace,
    replacements: list[FileReplacement],
    to_save: list[FileReplacement] | None = None,
    undo_context: object = None,
) -> dict[str, str]:
    """Save `to_save`, by default all of `replacements`, then execute them. Return each failure's message by path."""
    failures = find_blocked_replacements(workspace.root, replacements)
    replacements = [replacement for replacement in replacements if replacement.path not in failures]
    if any(replacement.index_update for replacement in replacements):
        staging.wait_for_index_lock(workspace)
    if to_save is None:
        to_save = replacements
    to_save = [replacement for replacement in to_save if replacement.path not in failures]
    if to_save:
        saves.create_save(workspace, to_save, undo_context)

    index_updates = {}
    for replacement in _sort_replacements(workspace.root, replacements):
        try:
            for path in replacement.required_paths:
                if path in failures:
                    raise AntidriftError(_format_dependency_reason(path))
            _replace_file(workspace.root, replacement)
        except (AntidriftError, OSError) as error:
            failures[replacement.path] = disk.format_error(error)
            continue
        if replacement.index_update:
            index_updates[replacement.path] = replacement.index_update
    try:
        staging.apply_index_updates(workspace, index_updates)
    except AntidriftError as error:
        failures |= dict.fromkeys(index_updates, f"the file was replaced, but not its index entry: {error}")
    return failures


def find_blocked_replacements(root: Path, replacements: list[FileReplacement]) -> dict[str, str]:
    """Return the reason for each of `replacements` that another file prevents, or that requires a blocked one."""
    obstacles = _find_obstacles(root, replacements)
    reasons: dict[str, str] = {}
    previous_count = -1
    while len(reasons) > previous_count:
        previous_count = len(reasons)
        deleted_paths = {replacement.path for replacement in replacements if replacement.target is None}
        deleted_paths -= reasons.keys()
        for replacement in replacements:
            if remaining_paths := obstacles.get(replacement.path, set()) - deleted_paths:
                reasons.setdefault(replacement.path, f"{format_line(min(remaining_paths))} would have to be deleted")
            elif blocked_paths := reasons.keys() & replacement.required_paths:
                reasons.setdefault(replacement.path, _format_dependency_reason(min(blocked_paths)))
    return reasons


def _format_dependency_reason(source_path: str) -> str:
    return f"its content was moved from {format_line(source_path)}, which cannot be restored"


def _find_obstacles(root: Path, replacements: list[FileReplacement]) -> dict[str, set[str]]:
    obstacles = {}
    for replacement in replacements:
        if replacement.target is not None:
            obstacles[replacement.path] = set(disk.list_obstacles(root, replacement.path))
    return obstacles


def _sort_replacements(root: Path, replacements: list[FileReplacement]) -> list[FileReplacement]:
    """Order `replacements` so that moved content is back at its source before its destination is replaced."""
    obstacles = set().union(*_find_obstacles(root, replacements).values())

    def get_order(replacement: FileReplacement) -> tuple[bool, bool, int]:
        return replacement.path not in obstacles, replacement.target is None, len(replacement.required_paths)

    return sorted(replacements, key=get_order)


def _replace_file(root: Path, replacement: FileReplacement) -> None:
    def has_state(state: FileState | None) -> bool:
        return disk.read_file_state(root, replacement.path) == state

    target = replacement.target
    if target is not None:
        if not disk.write_file_state(root, replacement.path, target, lambda: has_state(replacement.current)):
            raise AntidriftError(_CONCURRENT_CHANGE_MESSAGE)
    elif has_state(replacement.current):
        disk.delete_file(root, replacement.path, replacement.retained_directory)
    else:
        raise AntidriftError(_CONCURRENT_CHANGE_MESSAGE)
