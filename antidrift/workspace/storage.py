"""Keeps the state of a linked worktree in the common git directory, which `git worktree remove` does not delete.

`<git dir>/antidrift` then has only the hook's launcher and a pointer file with the relative path of that state.
It cannot be a symlink, since Claude Code refuses to remove a worktree whose git directory contains one.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from antidrift.line import POINTER_FILE
from antidrift.util.files import write_atomically

STATE_DIRECTORY_NAME = "antidrift"  # in a git directory

_LINKED_STATE_DIRECTORY = f"{STATE_DIRECTORY_NAME}/worktrees"  # in the common git directory
_PENDING_DIRECTORY_NAME = "antidrift-pending"
_LAUNCHER_FILES = ("hook", "report-failure")
_FILE_COPY_DIRECTORIES = ("snapshots", "reverts", "destroyed", "preemptive")
_FILE_COPY_RETENTION_SECONDS = 30 * 86_400


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def find_state_directory(git_dir: Path) -> Path:
    return _follow_pointer(git_dir / STATE_DIRECTORY_NAME)


def has_pointer(git_dir: Path) -> bool:
    return (git_dir / STATE_DIRECTORY_NAME / POINTER_FILE).exists()


def _follow_pointer(directory: Path) -> Path:
    try:
        return Path(os.path.normpath(directory / os.fsdecode((directory / POINTER_FILE).read_bytes())))
    except FileNotFoundError:
        return directory


def link_state_directory(git_dir: Path, common_dir: Path) -> None:
    """Create the state directory of the linked worktree at `git_dir`, or move the one of the first release."""
    entry = git_dir / STATE_DIRECTORY_NAME
    if has_pointer(git_dir) and _follow_pointer(entry).exists():
        return
    import shutil  # slow, and every command imports this module

    (common_dir / STATE_DIRECTORY_NAME).mkdir(mode=0o700, exist_ok=True)
    parent_directory = common_dir / _LINKED_STATE_DIRECTORY
    parent_directory.mkdir(mode=0o700, exist_ok=True)
    with lock_directory(parent_directory):
        if not has_pointer(git_dir):
            # The pending directory records the target, so that the next call completes an interrupted move.
            pending_entry = git_dir / _PENDING_DIRECTORY_NAME
            pending_entry.mkdir(mode=0o700, exist_ok=True)
            if not (pending_entry / POINTER_FILE).exists():
                # git reuses the name of a removed worktree. A relative path survives a move of the repository.
                target = parent_directory / f"{git_dir.name}-{os.urandom(4).hex()}"
                write_atomically(pending_entry / POINTER_FILE, os.fsencode(os.path.relpath(target, entry)), fsync=True)
            if entry.exists():
                for name in _LAUNCHER_FILES:
                    with suppress(FileNotFoundError):
                        shutil.copy(entry / name, pending_entry)
                entry.rename(_follow_pointer(pending_entry))
            pending_entry.rename(entry)
        _follow_pointer(entry).mkdir(mode=0o700, exist_ok=True)


def list_linked_git_dirs(common_dir: Path) -> list[Path]:
    """Return the git directories of the linked worktrees that have a state directory."""
    git_dirs = _list_entries(common_dir / "worktrees")
    return [git_dir for git_dir in git_dirs if os.path.lexists(f"{git_dir}/{STATE_DIRECTORY_NAME}")]


def list_state_directories(common_dir: Path) -> list[Path]:
    """Return the state directory of each worktree of the repository, including the removed ones."""
    directories = [common_dir / STATE_DIRECTORY_NAME, *_list_entries(common_dir / _LINKED_STATE_DIRECTORY)]
    for git_dir in list_linked_git_dirs(common_dir):
        if not has_pointer(git_dir):
            directories.append(git_dir / STATE_DIRECTORY_NAME)
    return directories


def delete_expired_file_copies(state_directory: Path) -> None:
    """Apply the retention limit to a removed worktree, which has no daemon to do so."""
    import shutil  # slow, and every command imports this module

    for name in _FILE_COPY_DIRECTORIES:
        with suppress(FileNotFoundError):
            if time.time() - (state_directory / name).stat().st_mtime > _FILE_COPY_RETENTION_SECONDS:
                shutil.rmtree(state_directory / name)


def _list_entries(directory: Path) -> list[Path]:
    try:
        return [directory / name for name in sorted(os.listdir(directory))]
    except FileNotFoundError:
        return []
