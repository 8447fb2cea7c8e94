"""Searches the bytes of git's index for a path. Git would first parse every entry, which is slow in a large index."""

import mmap
import os
from functools import lru_cache
from pathlib import Path

from antidrift.workspace.files import get_stat_signature

_HEADERS_WITH_WHOLE_PATHS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")  # Version 4 compresses them.
_SPARSE_EXTENSION = b"sdir"
_CHECKSUM_BYTES = 20
_MAX_NAME_LENGTH = 0xFFF
_MAX_OCCURRENCES = 200


def may_be_tracked(git_dir: Path, path: str) -> bool:
    """Return False only if the current index certainly has no entry at or below the relative `path`."""
    file = git_dir / "index"
    try:
        signature = get_stat_signature(file)
        with file.open("rb", buffering=0) as stream:
            stream.seek(-_CHECKSUM_BYTES, os.SEEK_END)
            return _search_index(file, path, (signature, stream.read()))
    except OSError:
        return True


@lru_cache(maxsize=64)
def _search_index(file: Path, path: str, version: object) -> bool:
    """`version` is only part of the cache key."""
    if not path.isascii() or any(file.parent.glob("sharedindex.*")):  # Git may normalize Unicode, or split the index.
        return True
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:8] not in _HEADERS_WITH_WHOLE_PATHS or ("/" in path and content.rfind(_SPARSE_EXTENSION) >= 0):
            return True
        offset = 0
        for _ in range(_MAX_OCCURRENCES):
            offset = content.find(path.encode(), offset + 1)
            if offset < 0:
                return False
            if content[offset + len(path) : offset + len(path) + 1] in b"/\0" and _may_start_name(content, offset):
                return True
    return True


def _may_start_name(content: mmap.mmap, offset: int) -> bool:
    """An entry's name follows either flags that end with its length, or extended flags that end with a zero byte."""
    flags = int.from_bytes(content[offset - 2 : offset])
    name_length = min(content.find(b"\0", offset) - offset, _MAX_NAME_LENGTH)
    return flags & _MAX_NAME_LENGTH in (name_length, 0)
