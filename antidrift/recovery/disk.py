"""Reads and writes the exact content and mode of one file in the work tree."""

import hashlib
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.util.files import write_atomically
from antidrift.util.globs import list_ancestors

_MAX_IN_MEMORY_BYTES = 1 << 20


@dataclass
class FileState:
    """Two states are equal if their bytes and modes are."""

    content: bytes | Path = field(compare=False)  # the bytes, a file that has them, or for a symlink, its target
    mode: int
    sha256: str = field(init=False)

    def __post_init__(self) -> None:
        self.sha256 = _compute_sha256(self.content)


def compute_digest(state: FileState | None) -> str:
    if state is None:
        return ""
    return f"{state.sha256} {state.mode:o}"


def read_file_state(root: Path, path: str) -> FileState | None:
    """Return None if `path` does not exist, is a directory, or has a symlink among its ancestors."""
    file = root / path
    if _find_non_directory_ancestor(root, path):
        return None
    try:
        stat_result = file.lstat()
    except FileNotFoundError:
        return None
    mode = stat_result.st_mode
    if stat.S_ISDIR(mode):
        return None
    if stat.S_ISLNK(mode):
        return FileState(os.fsencode(os.readlink(file)), stat.S_IFLNK)
    if not stat.S_ISREG(mode):
        raise AntidriftError("it is not a regular file")
    if stat_result.st_size > _MAX_IN_MEMORY_BYTES:
        return FileState(file, mode)
    return FileState(file.read_bytes(), mode)


def list_obstacles(root: Path, path: str) -> list[str]:
    """Return the files that must be deleted before `path` can be written: an ancestor, or its descendants."""
    if ancestor := _find_non_directory_ancestor(root, path):
        return [ancestor]
    obstacles = []
    if (root / path).is_dir(follow_symlinks=False):
        for directory, _, names in (root / path).walk():
            obstacles += [str((directory / name).relative_to(root)) for name in names]
    return obstacles


def write_file_state(root: Path, path: str, state: FileState, precondition: Callable[[], bool]) -> bool:
    """Write `state` atomically, unless `precondition` is false immediately before. Return whether it was written."""
    file = root / path
    if ancestor := _find_non_directory_ancestor(root, path):
        raise AntidriftError(f"{ancestor} is not a directory")
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir(follow_symlinks=False):
        for directory, _, _ in file.walk(top_down=False):
            directory.rmdir()

    def can_replace_file() -> bool:
        is_source_unchanged = isinstance(state.content, bytes) or _compute_sha256(state.content) == state.sha256
        return is_source_unchanged and precondition()

    return write_atomically(file, state.content, mode=state.mode, fsync=True, precondition=can_replace_file)


def delete_file(root: Path, path: str, retained_directory: str) -> None:
    """Delete `path`, and the directories that become empty, up to `retained_directory`."""
    (root / path).unlink()
    with suppress(OSError):
        for directory in reversed(list_ancestors(path)):
            if directory == retained_directory:
                break
            (root / directory).rmdir()


def format_error(error: AntidriftError | OSError) -> str:
    """Return the message of `error` without the errno and the path of an OSError."""
    return getattr(error, "strerror", None) or str(error)


def _compute_sha256(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _find_non_directory_ancestor(root: Path, path: str) -> str:
    for ancestor in list_ancestors(path):
        if not (root / ancestor).is_dir(follow_symlinks=False):
            return ancestor if os.path.lexists(root / ancestor) else ""
    return ""
