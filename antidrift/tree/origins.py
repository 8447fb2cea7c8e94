"""Detects the files and directories that are new to git but not to the disk, which a revert must not delete."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from antidrift.events import FileChange
from antidrift.tree.git import Git
from antidrift.tree.history import Status, list_stashed_blobs
from antidrift.tree.timestamps import format_stat_signature, lstat_optional
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.globs import list_ancestors
from antidrift.util.versions import get_blob_id
from antidrift.workspace import DEFAULT_TASK_FILE
from antidrift.workspace.paths import is_managed_path

_MAX_UNTRACKED_DIRECTORIES = 2000


class OriginDetector:
    def __init__(self, git: Git, common_dir: Path) -> None:
        self._git = git
        # git writes the reflog before it creates the ref.
        self._stash_files = (common_dir / "logs/refs/stash", common_dir / "refs/stash")
        self._stash_signatures = ["", ""]
        self._stashed_blobs: set[tuple[str, str]] = set()  # pairs of a path and a blob id
        self._ignored_paths: set[str] = set()  # the files and directories that the previous scans did not read
        self._empty_since: dict[str, float] = {}  # by directory; git does not report empty directories

    def mark_unstashed_changes(self, changes: list[FileChange]) -> None:
        """Set `is_imported` on each of `changes` whose content is from a stash, which a script may have popped."""
        previous_blobs = self._stashed_blobs
        stash_signatures = [format_stat_signature(lstat_optional(file)) for file in self._stash_files]
        if stash_signatures != self._stash_signatures:
            self._stashed_blobs = list_stashed_blobs(self._git)
            self._stash_signatures = stash_signatures
        # A pop may convert or merge the content, which then has another blob id.
        popped_paths = {path for path, _ in previous_blobs - self._stashed_blobs}
        for change in changes:
            is_stashed = (change.path, get_blob_id(change.after)) in previous_blobs
            if change.after and (is_stashed or change.path in popped_paths):
                change.is_imported = True

    def mark_changes(self, changes: list[FileChange], status: Status, last_full_scan_at: float) -> None:
        """Set `is_before_unknown` and `may_be_moved` on `changes`, which were found in `status`."""
        additions = []
        for change in changes:
            if change.is_imported or not change.after or get_blob_id(change.before) == get_blob_id(change.after):
                continue
            change.may_be_moved = self._has_old_content(change, last_full_scan_at)
            if not change.before:
                additions.append(change)
        if not additions:
            return
        tracked_paths = []
        for change in additions:
            if change.path in status.staged or change.path not in status.dirty:
                tracked_paths.append(change.path)
        force_added_paths = self._git.find_ignored(tracked_paths)
        has_deleted_ignored_path = self._has_deleted_ignored_path()
        for change in additions:
            for directory in list_ancestors(change.path):
                if directory in self._empty_since:
                    change.empty_directory = (directory, self._empty_since[directory])
            was_ignored = not self._ignored_paths.isdisjoint([change.path, *list_ancestors(change.path)])
            change.is_before_unknown = was_ignored or change.path in force_added_paths
            change.may_be_moved |= has_deleted_ignored_path

    def record_ignored_paths(self, ignored_paths: Collection[str], hints: Collection[str] | None) -> None:
        """Record the `ignored_paths` of a scan of `hints`, or of a full scan if `hints` is None."""
        if hints is None:
            self._ignored_paths.clear()
        else:
            for path in self._ignored_paths.intersection(hints):
                if not os.path.lexists(self._git.root / path):
                    self._ignored_paths.remove(path)
        self._ignored_paths.update(path for path in ignored_paths if not is_managed_path(path, DEFAULT_TASK_FILE))

    def record_empty_directories(self, hints: Collection[str] | None) -> None:
        """Record the empty directories among `hints`, or in the entire work tree if `hints` is None."""
        if hints is None:
            hints = self._list_untracked_directories()
        for path in hints:
            try:
                with os.scandir(self._git.root / path) as entries:
                    if next(entries, None) is None:
                        self._empty_since.setdefault(path, time.time())
            except OSError:
                self._empty_since.pop(path, None)

    def _list_untracked_directories(self) -> list[str]:
        paths = self._git.run_fields("ls-files", "-z", "--others", "--directory", "--exclude-standard")
        pending_directories = [path.removesuffix("/") for path in paths if path.endswith("/")]
        directories: list[str] = []
        while pending_directories and len(directories) < _MAX_UNTRACKED_DIRECTORIES:
            directory = pending_directories.pop(0)
            directories.append(directory)
            _, names, _ = next((self._git.root / directory).walk(), (None, [], None))
            if ".git" not in names:
                children = {f"{directory}/{name}" for name in names}
                pending_directories += children - self._ignored_paths
        return directories

    def _has_old_content(self, change: FileChange, last_full_scan_at: float) -> bool:
        """Return whether the content is older than the last full scan, which did not find it at this path."""
        stat_result = lstat_optional(self._git.root / change.path)
        if stat_result is None:
            return False
        return stat_result.st_mtime < min(last_full_scan_at, change.timestamp) - FILE_CLOCK_LAG_SECONDS

    def _has_deleted_ignored_path(self) -> bool:
        return not all(os.path.lexists(f"{self._git.root}/{path}") for path in self._ignored_paths)
