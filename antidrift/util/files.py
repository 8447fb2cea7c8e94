"""Atomic file writes."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

PARTIAL_FILE_PREFIX = ".antidrift-partial-"  # starts the name of the temporary file of an atomic write
_COPY_BLOCK_BYTES = 1 << 20


def write_atomically(
    file: Path,
    content: bytes | Path,
    *,
    mode: int | None = None,
    fsync: bool = False,
    precondition: Callable[[], bool] | None = None,
) -> bool:
    """Write `content` to a uniquely named temporary file, and rename that to `file`, whose directory must exist.

    A `content` that is a Path is a file to copy.
    `mode` is an `st_mode`; without it, the umask determines the permissions. With `stat.S_IFLNK`, `file` becomes a
    symlink whose target is `content`. `precondition` is called immediately before the rename: if it returns False,
    `file` is not replaced. Return whether `file` was replaced.
    """
    partial_file = file.with_name(f"{PARTIAL_FILE_PREFIX}{os.urandom(8).hex()}")
    try:
        if mode is not None and stat.S_ISLNK(mode):
            os.symlink(content.read_bytes() if isinstance(content, Path) else content, partial_file)
        else:
            create_file(partial_file, content, mode=mode, fsync=fsync)
        if precondition is not None and not precondition():
            return False
        partial_file.replace(file)
        return True
    finally:
        partial_file.unlink(missing_ok=True)


def create_file(file: Path, content: bytes | Path, *, mode: int | None = None, fsync: bool = False) -> None:
    """Create `file` with `content`, or raise FileExistsError. Without `mode`, the umask determines the permissions."""
    # Other users must not be able to open the file before it has its final mode.
    initial_mode = 0o666 if mode is None else 0o600
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, initial_mode)) as stream:
        if isinstance(content, Path):
            with content.open("rb") as source:
                while block := source.read(_COPY_BLOCK_BYTES):
                    stream.write(block)
        else:
            stream.write(content)
        stream.flush()
        if mode is not None:
            os.fchmod(stream.fileno(), stat.S_IMODE(mode))
        if fsync:
            os.fsync(stream.fileno())
