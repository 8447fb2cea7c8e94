"""Prints the status line that the daemon stores: `antidrift status --line`, or `python -I -S line.py [DIRECTORY]`.

A shell runs this for every prompt, so it imports only built-in modules and finds the repository without running git.
"""

import fcntl
import posix
import sys
import time

POINTER_FILE = "location"  # In `<git dir>/antidrift` of a linked worktree: the relative path of its state directory.
STATUS_LINE_FILE = "line"  # In the state directory.
UNRESPONSIVE_LINE = b"antidrift: not answering\n"
IDLE_PREFIX = b"idle "  # Replaces the PID in that file when the daemon exits for lack of work.
HEARTBEAT_SECONDS = 3.0  # The interval at which the daemon updates the file's modification time.


def read_status_line(directory: str) -> bytes:
    """Return the status line of the repository that contains `directory`, or empty bytes outside a repository."""
    git_dir = _find_git_dir(directory.encode(sys.getfilesystemencoding(), "surrogateescape"))
    if git_dir is None:
        return b""
    state_directory = git_dir + b"/antidrift/"
    try:
        if posix.access(state_directory + POINTER_FILE.encode(), posix.F_OK):
            with open(state_directory + POINTER_FILE.encode(), "rb", buffering=0) as pointer:
                state_directory += pointer.readall() + b"/"
        with open(state_directory + b"lock", "rb", buffering=0) as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return _read_stored_line(state_directory)
    except OSError:
        pass
    return read_idle_line(state_directory) or b"antidrift: not watching\n"


def read_idle_line(state_directory: bytes) -> bytes:
    """Return the last line of a daemon that exited when idle, or empty bytes. `state_directory` ends in a slash."""
    try:
        with open(state_directory + STATUS_LINE_FILE.encode(), "rb", buffering=0) as line_file:
            content = line_file.readall()
    except OSError:
        return b""
    return content.removeprefix(IDLE_PREFIX) if content.startswith(IDLE_PREFIX) else b""


def _read_stored_line(state_directory: bytes) -> bytes:
    try:
        with open(state_directory + b"lock", "rb", buffering=0) as lock_file:
            daemon_pid = lock_file.readall()
        with open(state_directory + STATUS_LINE_FILE.encode(), "rb", buffering=0) as line_file:
            writer_pid, _, line = line_file.readall().partition(b" ")
            age_seconds = abs(time.time() - posix.fstat(line_file.fileno()).st_mtime)
    except OSError:
        return b"antidrift: starting\n"
    if writer_pid != daemon_pid:  # A killed daemon left this line.
        return b"antidrift: starting\n"
    if age_seconds >= 3 * HEARTBEAT_SECONDS:
        return UNRESPONSIVE_LINE
    return line


def _find_git_dir(directory: bytes) -> bytes | None:
    try:
        while not posix.access(directory + b"/.git", posix.F_OK):
            if _is_filesystem_root(directory):
                return None
            directory += b"/.."
        # In a linked worktree or a submodule, .git is a file that contains the git directory's path.
        with open(directory + b"/.git", "rb", buffering=0) as git_file:
            path = git_file.readall().removeprefix(b"gitdir: ").rstrip(b"\r\n")
    except IsADirectoryError:
        return directory + b"/.git"
    except OSError:
        return None
    if path.startswith(b"/"):
        return path
    return directory + b"/" + path


def _is_filesystem_root(directory: bytes) -> bool:
    directory_stat = posix.stat(directory)
    parent_stat = posix.stat(directory + b"/..")
    return directory_stat.st_ino == parent_stat.st_ino and directory_stat.st_dev == parent_stat.st_dev


if __name__ == "__main__":
    posix.write(1, read_status_line(sys.argv[1] if len(sys.argv) > 1 else "."))
    posix._exit(0)
