"""Decides when the daemon exits or restarts: its repository or its package has changed, or it is idle."""

import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

import antidrift
from antidrift.workspace import LOCK_FILE, Workspace
from antidrift.workspace.files import get_stat_signature

_PACKAGE_FILE = Path(antidrift.__file__)
# Read before the daemon's slow imports, during which an upgrade would leave it with modules of two versions.
_LOADED_PACKAGE_SIGNATURE = get_stat_signature(_PACKAGE_FILE)
IDLE_TIMEOUT_SECONDS = 2 * 3600.0
_PACKAGE_DEBOUNCE_SECONDS = 2.0  # Lets an installer finish before the daemon restarts.


class ExitReason(StrEnum):
    REPOSITORY_DELETED = "the repository was deleted"
    REPOSITORY_MOVED = "the repository was moved"
    PACKAGE_REMOVED = "the package was removed"
    PACKAGE_UPGRADED = "the package was upgraded"
    IDLE_TIMEOUT = "the idle timeout expired"


def find_moved_root(workspace: Workspace) -> Path | None:
    """Return the repository's new root if it was moved.

    The daemon's working directory is the state directory, so it moves with the repository.
    """
    with suppress(OSError):
        state_directory = Path.cwd()
        has_moved = state_directory != workspace.state_directory
        if has_moved and state_directory.parent.name == ".git" and (state_directory / LOCK_FILE).exists():
            return state_directory.parents[1]
    return None


class Lifetime:
    def __init__(self, workspace: Workspace, lock_file: BinaryIO, *, exit_when_idle: bool, now: float) -> None:
        self.exit_when_idle = exit_when_idle
        self._workspace = workspace
        self._lock_file = lock_file
        self._package_signature = _LOADED_PACKAGE_SIGNATURE
        self._package_change_time = now
        self._last_activity_time = now

    @property
    def has_lock(self) -> bool:
        """Whether the file that this process has locked is still the workspace's lock file."""
        try:
            locked_stat = os.fstat(self._lock_file.fileno())
            current_stat = os.stat(self._workspace.state_directory / LOCK_FILE)
        except OSError:
            return False
        return os.path.samestat(locked_stat, current_stat)

    def check_exit_conditions(
        self, now: float, last_activity_time: float, idle_timeout: float = IDLE_TIMEOUT_SECONDS
    ) -> ExitReason | None:
        """Return the reason that the daemon must exit, or None if it should keep running."""
        if not self.has_lock or not self._workspace.root.is_dir():
            if find_moved_root(self._workspace):
                return ExitReason.REPOSITORY_MOVED
            return ExitReason.REPOSITORY_DELETED
        package_reason = self._check_package(now)
        if package_reason:
            return package_reason
        self._last_activity_time = max(self._last_activity_time, last_activity_time)
        if self.exit_when_idle and now - self._last_activity_time > idle_timeout:
            return ExitReason.IDLE_TIMEOUT
        return None

    def _check_package(self, now: float) -> ExitReason | None:
        signature = get_stat_signature(_PACKAGE_FILE)
        if signature != self._package_signature:
            self._package_signature = signature
            self._package_change_time = now
        if signature == _LOADED_PACKAGE_SIGNATURE:
            return None
        if abs(now - self._package_change_time) < _PACKAGE_DEBOUNCE_SECONDS:
            return None
        if signature is None:
            return ExitReason.PACKAGE_REMOVED
        return ExitReason.PACKAGE_UPGRADED
