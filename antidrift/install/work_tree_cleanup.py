"""Removes the files, blocks and exclude entries that antidrift added to a repository's work trees."""

import os
from contextlib import suppress

from antidrift.clients import HOOK_ADAPTERS
from antidrift.config import load_config
from antidrift.errors import AntidriftError, ConfigError
from antidrift.outputs import task_file
from antidrift.outputs.alert_files import write_alert_files
from antidrift.outputs.markdown import detect_newline
from antidrift.tree.git import Git
from antidrift.workspace import (
    ALERTS_DIRECTORY,
    DEFAULT_TASK_FILE,
    LOGS_DIRECTORY,
    Workspace,
    excludes,
    files,
    shared_file,
)
from antidrift.workspace.paths import get_mistakes_file_path


def remove_views(workspace: Workspace) -> list[str]:
    """Delete the alert files and the task file's block, and return the task files that changed.

    The daemon must not be running.
    """
    with suppress(AntidriftError):  # The directory links outside the work tree, so it was never written.
        write_alert_files(workspace, [])
    for directory in (ALERTS_DIRECTORY, LOGS_DIRECTORY):
        _remove_empty_directories(workspace, directory)
    return [path for path in _list_task_files(workspace) if _remove_task_block(workspace, path)]


def remove_excludes(worktrees: list[Workspace]) -> list[str]:
    """Remove antidrift's entries from the `info/exclude` that `worktrees` share, and return the paths that keep theirs.

    History that stays in a work tree, such as the mistakes file, remains excluded so that it is not committed.
    """
    user_paths = {adapter.file for adapter in HOOK_ADAPTERS.values()}
    history_paths = {f"{ALERTS_DIRECTORY}/", f"{LOGS_DIRECTORY}/"}
    for worktree in worktrees:
        task_files = _list_task_files(worktree)
        user_paths.update(task_files)
        history_paths.update(map(get_mistakes_file_path, task_files))

    # The first release did not record its entries, so those with known paths are listed too.
    paths = user_paths | history_paths | set(excludes.list_recorded_paths(worktrees[0]))
    retained_paths = set()
    for path in paths - user_paths:
        if any(os.path.lexists(worktree.root / path) for worktree in worktrees):
            retained_paths.add(path)
    excludes.remove_section_entries(worktrees[0], paths - retained_paths)
    return sorted(retained_paths.intersection(excludes.list_section_paths(worktrees[0])))


def _list_task_files(workspace: Workspace) -> list[str]:
    """Return every path that may have a block, including the defaults that applied before the config named one."""
    paths = [DEFAULT_TASK_FILE, workspace.get_task_file_path("")]
    for config_file in (workspace.active_config_file, workspace.config_file):
        with suppress(ConfigError):
            paths.append(workspace.get_task_file_path(load_config(config_file).anti_drift.active_tasks_file))
    for path in excludes.list_recorded_paths(workspace):
        file = workspace.root / path
        if file.suffix == ".md" and file.is_file() and task_file.BEGIN_MARKER.encode() in file.read_bytes():
            paths.append(path)
    return list(dict.fromkeys(paths))


def _remove_task_block(workspace: Workspace, path: str) -> bool:
    try:
        file = files.resolve_inside_work_tree(workspace, path)
        old_content = files.read_optional(file) or b""
        content = task_file.splice_block(old_content, [], path).content
    except AntidriftError, IsADirectoryError:  # The daemon does not write such a file either.
        return False
    if content == old_content:
        return False

    # A block that is appended to an unterminated line adds a line break.
    unterminated_content = content.removesuffix(detect_newline(content))
    if files.has_backup(workspace, path, unterminated_content):
        content = unterminated_content
    if not content and file == workspace.root / path and not Git(workspace.root).is_tracked(path):
        file.unlink()
        _remove_empty_directories(workspace, os.path.dirname(path))
    elif not shared_file.replace_shared_file(file, content, old_content):
        raise AntidriftError(f"{path} was modified by another process; try again")
    return True


def _remove_empty_directories(workspace: Workspace, path: str) -> None:
    with suppress(OSError):  # The directory is missing or not empty.
        os.removedirs(workspace.root / path)
