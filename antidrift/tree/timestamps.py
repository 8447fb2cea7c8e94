"""Estimates when files changed, from their inode timestamps and those of their directories."""

import os
import stat
import time
from collections.abc import Collection
from pathlib import Path

from antidrift.events import FileChange
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.globs import list_ancestors


def lstat_optional(file: Path | str) -> os.stat_result | None:
    try:
        return os.lstat(file)
    except OSError:
        return None


def format_stat_signature(stat_result: os.stat_result | None) -> str:
    if stat_result is None:
        return ""
    return f"{stat_result.st_ino} {stat_result.st_size} {stat_result.st_mtime_ns} {stat_result.st_ctime_ns}"


class StatReader:
    """Reads the metadata of files as git sees them. It caches directories, so each scan needs a new instance."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_real_directory = {"": True}

    def lstat_file(self, path: str) -> os.stat_result | None:
        """Return None if `path` is missing, is a directory other than a submodule, or has a symlink as an ancestor."""
        if not self._check_directory(path.rpartition("/")[0]):
            return None
        stat_result = lstat_optional(f"{self._root}/{path}")
        if stat_result and stat.S_ISDIR(stat_result.st_mode) and not os.path.lexists(f"{self._root}/{path}/.git"):
            return None
        return stat_result

    def get_change_time(self, path: str, stat_result: os.stat_result | None) -> float:
        """Return the ctime in `stat_result`, or if `path` was deleted, the ctime of its nearest remaining ancestor."""
        for directory in reversed(["", *list_ancestors(path)]):
            if stat_result is None and self._check_directory(directory):
                stat_result = lstat_optional(self._root / directory)
        if stat_result is None:
            return time.time()
        return min(stat_result.st_ctime, time.time())

    def _check_directory(self, directory: str) -> bool:
        """Return whether `directory` and all of its ancestors are directories, and not symlinks."""
        if directory not in self._is_real_directory:
            has_real_parent = self._check_directory(directory.rpartition("/")[0])
            is_real = has_real_parent and (self._root / directory).is_dir(follow_symlinks=False)
            self._is_real_directory[directory] = is_real
        return self._is_real_directory[directory]


def correct_added_file_times(
    root: Path, changes: list[FileChange], hints: Collection[str], last_full_scan_at: float
) -> None:
    """Correct the times of the added files in `changes`, which may be older than their paths.

    Such a file may have been ignored until now, or may have been moved together with its directory.
    """
    has_gitignore_edit = any(change.path.endswith(".gitignore") and change.before for change in changes)
    for change in changes:
        if change.before or not change.after or change.is_imported:
            continue
        if has_gitignore_edit:
            change.unobserved_since = last_full_scan_at
        else:
            _apply_directory_move_time(root, change, hints, last_full_scan_at)


def _apply_directory_move_time(
    root: Path, change: FileChange, hints: Collection[str], last_full_scan_at: float
) -> None:
    """Advance `change.timestamp` to the time at which an ancestor directory was moved."""
    directory = change.path
    while directory := os.path.dirname(directory):
        # The last full scan did not find the file at this path, so an older file must have been moved.
        predates_full_scan = change.timestamp < last_full_scan_at
        if not predates_full_scan and directory not in hints:
            continue
        stat_result = lstat_optional(root / directory)
        if stat_result is None or stat_result.st_ctime <= last_full_scan_at - FILE_CLOCK_LAG_SECONDS:
            continue
        # Moving a directory updates only its ctime. Creating a file in it updates both its ctime and its mtime.
        if predates_full_scan or stat_result.st_ctime > stat_result.st_mtime:
            change.timestamp = max(change.timestamp, stat_result.st_ctime)
