"""Lists the watched worktrees of a repository or of the user, including removed ones. It runs no git command.

The user's registry is a directory of symlinks, from each worktree's unique name to its state directory.
"""

import itertools
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from antidrift.util.files import write_atomically
from antidrift.workspace import DATABASE_FILE, Workspace, storage
from antidrift.workspace.daemon_lock import get_running_pid
from antidrift.workspace.user_directories import get_user_state_directory

_RECORD_FILE = "worktree.json"  # in a state directory
_MAX_NAME_LENGTH = 40
_MAX_RECORD_BYTES = 64 << 10


class WatchedWorktree(NamedTuple):
    """A worktree that has stored state. `antidrift.store.history` reads it."""

    name: str  # unique among the user's worktrees, and safe in a shell command
    root: Path  # for a removed worktree, where it was
    common_dir: Path
    state_directory: Path  # without symlinks
    workspace: Workspace | None  # None for a removed worktree

    @property
    def database(self) -> Path:
        return self.state_directory / DATABASE_FILE


def list_watched_worktrees() -> list[WatchedWorktree]:
    """Return the worktrees of all the user's repositories that still exist, ordered by name."""
    worktrees = []
    for link in sorted(_get_registry_directory().glob("*")):
        if worktree := _read_worktree(link.resolve()):
            worktrees.append(worktree._replace(name=link.name))
    return worktrees


def list_repository_worktrees(workspace: Workspace) -> list[WatchedWorktree]:
    """Return the other worktrees of the repository of `workspace`."""
    own_directory = workspace.state_directory.resolve()
    directories = storage.list_state_directories(workspace.common_dir)
    return _read_worktrees(directory for directory in directories if directory != own_directory)


def list_existing_siblings(workspace: Workspace) -> list[WatchedWorktree]:
    """Return those of `list_repository_worktrees` that have not been removed, at a cost that ignores the rest."""
    git_dirs = [workspace.common_dir, *storage.list_linked_git_dirs(workspace.common_dir)]
    directories = [storage.find_state_directory(git_dir) for git_dir in git_dirs if git_dir != workspace.git_dir]
    return [worktree for worktree in _read_worktrees(map(Path.resolve, directories)) if worktree.workspace]


def register_worktrees(workspace: Workspace) -> None:
    """Register `workspace` and the other worktrees of its repository that have state, and migrate that state."""
    common_dir = workspace.common_dir
    workspace.create_state_directory()
    roots = {}  # by git directory
    if common_dir.name == ".git" and (workspace.common_state_directory / DATABASE_FILE).exists():
        roots[common_dir] = workspace.main_worktree.root
    for git_dir in storage.list_linked_git_dirs(common_dir):
        if not storage.has_pointer(git_dir) and get_running_pid(workspace._replace(git_dir=git_dir)) is not None:
            continue  # The first release's daemon needs its paths. Its successor moves the directory.
        with suppress(FileNotFoundError):  # git is adding or removing the worktree
            storage.link_state_directory(git_dir, common_dir)
            roots[git_dir] = _read_linked_root(git_dir)
    roots[workspace.git_dir] = workspace.root

    registry_directory = _get_registry_directory()
    registry_directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    registry_directory.mkdir(mode=0o700, exist_ok=True)
    with storage.lock_directory(registry_directory):
        for link in registry_directory.iterdir():
            if not link.exists():  # the repository was deleted or moved
                link.unlink()
        for git_dir, root in roots.items():
            state_directory = storage.find_state_directory(git_dir).resolve()
            _register_directory(state_directory, {"root": str(root), "git_dir": os.path.relpath(git_dir, common_dir)})
        for worktree in list_repository_worktrees(workspace):
            if worktree.workspace is None:
                _register_directory(worktree.state_directory, {})
                storage.delete_expired_file_copies(worktree.state_directory)


def _get_registry_directory() -> Path:
    return get_user_state_directory() / "worktrees"


def _register_directory(state_directory: Path, changed_fields: dict[str, str]) -> None:
    old_record = _read_record(state_directory)
    record = old_record | changed_fields
    record["name"] = _reserve_name(record.get("name") or _format_name(record["root"]), state_directory)
    if record != old_record:
        write_atomically(state_directory / _RECORD_FILE, json.dumps(record).encode())


def _reserve_name(preferred_name: str, state_directory: Path) -> str:
    """Link `preferred_name` to `state_directory`, with a numeric suffix if the name is in use, and return the name."""
    link = _get_registry_directory() / preferred_name
    numbers = itertools.count(2)
    while link.is_symlink() and link.readlink() != state_directory:
        link = link.with_name(f"{preferred_name}-{next(numbers)}")
    if not link.is_symlink():
        link.symlink_to(state_directory)
    return link.name


def _format_name(root: str) -> str:
    return re.sub(r"[^\w.]+", "-", os.path.basename(root))[:_MAX_NAME_LENGTH].strip("-.") or "worktree"


def _read_record(state_directory: Path) -> dict[str, str]:
    """Return the record of `state_directory`, or an empty one if it is missing or invalid."""
    with suppress(OSError, ValueError, RecursionError), (state_directory / _RECORD_FILE).open("rb") as stream:
        match json.loads(stream.read(_MAX_RECORD_BYTES)):
            case {"name": str(name), "root": str(root), "git_dir": str(git_dir)}:
                return {"name": name, "root": root, "git_dir": git_dir}
    return {}


def _read_worktrees(state_directories: Iterable[Path]) -> list[WatchedWorktree]:
    return list(filter(None, map(_read_worktree, state_directories)))


def _read_worktree(state_directory: Path) -> WatchedWorktree | None:
    record = _read_record(state_directory)
    if not record:
        return None
    root = Path(record["root"])
    is_linked = record["git_dir"] != "."
    common_dir = state_directory.parents[2] if is_linked else state_directory.parent
    git_dir = common_dir / record["git_dir"]
    workspace = None
    with suppress(OSError):
        if state_directory.samefile(storage.find_state_directory(git_dir)):
            if is_linked:
                root = _read_linked_root(git_dir)  # `git worktree move` changes it
            if (root / ".git").exists():
                workspace = Workspace(root, git_dir, common_dir)
    return WatchedWorktree(record["name"], root, common_dir, state_directory, workspace)


def _read_linked_root(git_dir: Path) -> Path:
    git_file = os.fsdecode((git_dir / "gitdir").read_bytes().rstrip(b"\n"))
    return (git_dir / git_file).resolve().parent
