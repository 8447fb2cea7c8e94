"""Reads the lock file that a running daemon holds."""

import fcntl
from contextlib import suppress

from antidrift.workspace import LOCK_FILE, Workspace


def get_running_pid(workspace: Workspace) -> int | None:
    """Return the daemon's PID, 0 if it has not written the PID yet, or None if no daemon is running.

    The file lock decides whether a daemon is running, because a stored PID may have been reused.
    """
    with suppress(FileNotFoundError), (workspace.state_directory / LOCK_FILE).open("rb") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(lock_file.read() or 0)
    return None


def read_last_pid(workspace: Workspace) -> int:
    """Return the PID of the process that holds or last held the lock, or 0 if there is none."""
    with suppress(FileNotFoundError):
        return int((workspace.state_directory / LOCK_FILE).read_bytes() or 0)
    return 0
