"""Tracks which log files have unread data, by file events, stat signatures and directory searches."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from antidrift.clients.logs import LogDirectory
from antidrift.clients.sources import LogSource
from antidrift.tree.watcher import Watcher
from antidrift.workspace.files import get_stat_signature


class LogFileTracker:
    def __init__(self, watcher: Watcher, wake_loop: Callable[[], None]) -> None:
        self._watcher = watcher
        self._wake_loop = wake_loop
        self._watched_inodes: dict[Path, int] = {}
        self._read_signatures: dict[str, object] = {}  # each file's stat signature when it was last read to its end
        self._changed_files: set[str] = set()  # The watcher's thread adds to this set.
        self.directories: dict[Path, LogDirectory] = {}
        self.ignored_paths: set[str] = set()  # files and logs that do not belong to the work tree
        self.is_search_requested = True

    @property
    def has_changed_files(self) -> bool:
        return bool(self._changed_files)

    @property
    def has_watch_errors(self) -> bool:
        return any(map(self._watcher.get_error, self._watched_inodes))

    def add_directory(self, directory: LogDirectory) -> None:
        self.directories[directory.path] = directory
        self.is_search_requested = True

    def find_directory(self, file: str) -> LogDirectory | None:
        """Return the log directory that contains `file`, or None if `file` cannot be a log of the work tree."""
        for directory in self.directories.values():
            if Path(file).is_relative_to(directory.path):
                return directory if directory.is_candidate_file(file) else None
        return None

    def update_watches(self) -> None:
        """Watch the log directories that were created or replaced, and stop watching those that were deleted."""
        for directory in self.directories.values():
            path = directory.watch_directory
            if path == directory.root:  # A directory has only one watch, and the root's belongs to the tree scanner.
                continue
            signature = get_stat_signature(path)
            if not signature:
                if path in self._watched_inodes:
                    del self._watched_inodes[path]
                    self._watcher.unwatch(path)
                continue
            inode = signature[0]
            if self._watched_inodes.get(path) != inode:
                self._watched_inodes[path] = inode
                self.is_search_requested = True
                self._watcher.watch(path, directory.filter_subdirectories, partial(self._handle_file_event, directory))

    def search_directories(self, modified_since: float) -> None:
        """Check every candidate file that was written after `modified_since`."""
        self.is_search_requested = False
        for directory in self.directories.values():
            source = directory.source
            for file in directory.find_candidate_files():
                if file not in self.ignored_paths and source.get_modified_time(file) > modified_since:
                    self.check_file(source, file)

    def check_databases(self) -> None:
        """Check each log directory whose path is itself a log file."""
        for directory in self.directories.values():
            if file := directory.resolve_log_file(str(directory.path)):
                self.check_file(directory.source, file)

    def check_file(self, source: LogSource, file: str) -> None:
        """Mark `file` as changed if its stat signature differs from the one at its last read."""
        if not self.is_signature_read(file, source.get_stat_signature(file)):
            self.mark_changed(file)

    def mark_changed(self, file: str) -> None:
        self._changed_files.add(file)

    def pop_changed_files(self) -> list[str]:
        """Return the changed files in sorted order, and unmark them."""
        # Single `pop` calls do not lose a file that the watcher's thread adds concurrently.
        return sorted(self._changed_files.pop() for _ in range(len(self._changed_files)))

    def is_signature_read(self, file: str, signature: object) -> bool:
        return signature == self._read_signatures.get(file)

    def store_signature(self, file: str, signature: object) -> None:
        self._read_signatures[file] = signature

    def delete_signature(self, file: str) -> None:
        """Make the next check of `file` report a change."""
        self._read_signatures.pop(file, None)

    def _handle_file_event(self, directory: LogDirectory, path: str | None) -> None:
        """Run on the watcher's thread. `path` is None if events were lost."""
        if path is None:
            self.is_search_requested = True
        elif file := directory.resolve_log_file(path):
            if file in self.ignored_paths:
                return
            self.mark_changed(file)
        elif os.path.isdir(path):
            self.is_search_requested = True  # A new directory may have been filled before its watch began.
        else:
            return
        self._wake_loop()
