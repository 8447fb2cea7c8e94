"""Copies of the uncommitted files that have no snapshot: ignored, hidden and large ones.

A command line does not show what a program will destroy, so these are made in advance. They are plain files in the
state directory, which git never pushes, and they are deleted when the daemon exits.
"""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from antidrift.analysis.at_risk import AtRiskItem
from antidrift.tree.at_risk import verification
from antidrift.util.files import create_file
from antidrift.workspace import Workspace

_MIN_FREE_BYTES = 256 << 20
# A large file that changes at every call, such as a database, must not be copied as often.
_MAX_ALWAYS_COPIED_BYTES = 1 << 20
_LARGE_FILE_INTERVAL_SECONDS = 300.0


class FileCopy(NamedTuple):
    file: Path
    size: int
    changed_at: float  # the ctime of the original
    created_at: float
    is_agent_output: bool  # every version that was copied had been written during a call


class PreemptiveCopies:
    """Holds the latest copy of each path. Only `close` may be called from a second thread."""

    def __init__(self, workspace: Workspace, now: Callable[[], float], is_during_call: Callable[[float], bool]) -> None:
        self._root = str(workspace.root)
        self._directory = workspace.state_directory / "preemptive"
        self._now = now
        self._is_during_call = is_during_call
        self._copies: dict[str, FileCopy] = {}  # by path
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        shutil.rmtree(self._directory, ignore_errors=True)

    def find_copy(self, path: str, changed_before: float) -> FileCopy | None:
        copy = self._copies.get(path)
        if copy and copy.changed_at < changed_before:
            return copy
        return None

    def update_copies(self, items: Iterable[AtRiskItem], max_bytes: int, *, is_new_turn: bool) -> None:
        """Copy each of `items` that is newer than its copy, in order, while all copies fit in `max_bytes`."""
        total_bytes = sum(copy.size for copy in self._copies.values())
        for item in items:
            previous = self._copies.get(item.path)
            if previous and not self._is_outdated(previous, item, is_new_turn=is_new_turn):
                continue
            added_bytes = item.size - (previous.size if previous else 0)
            if total_bytes + added_bytes > max_bytes or not (file := self._copy_file(item)):
                continue
            total_bytes += added_bytes
            is_agent_output = self._is_during_call(item.changed_at) and (not previous or previous.is_agent_output)
            self._copies[item.path] = FileCopy(file, item.size, item.changed_at, self._now(), is_agent_output)
            if previous:
                previous.file.unlink(missing_ok=True)

    def delete_other_copies(self, retained_paths: Collection[str]) -> None:
        """This also deletes the files that a killed daemon has left."""
        self._copies = {path: copy for path, copy in self._copies.items() if path in retained_paths}
        retained_files = {copy.file for copy in self._copies.values()}
        for file in self._directory.glob("*"):
            if file not in retained_files:
                file.unlink(missing_ok=True)

    def _is_outdated(self, copy: FileCopy, item: AtRiskItem, *, is_new_turn: bool) -> bool:
        if (copy.size, copy.changed_at) == (item.size, item.changed_at):
            return False
        if is_new_turn or item.size <= _MAX_ALWAYS_COPIED_BYTES:
            return True
        return abs(self._now() - copy.created_at) > _LARGE_FILE_INTERVAL_SECONDS

    def _copy_file(self, item: AtRiskItem) -> Path | None:
        """Return None if the file cannot be copied, or is no longer the version that `item` describes."""
        if self._is_closed or not verification.is_unchanged(self._root, item):
            return None
        source = f"{self._root}/{item.path}"
        file = self._directory / os.urandom(8).hex()
        with suppress(OSError):
            self._directory.mkdir(mode=0o700, exist_ok=True)
            if item.size > shutil.disk_usage(self._directory).free - _MIN_FREE_BYTES:
                return None
            if stat.S_ISLNK(item.mode):
                create_file(file, os.fsencode(os.readlink(source)), mode=0o600)
            else:
                create_file(file, b"", mode=0o600)
                shutil.copyfile(source, file)
            if verification.is_unchanged(self._root, item):
                return file
        file.unlink(missing_ok=True)
        return None
