"""Replaces a file that other processes write in place, and recovers writes that reach the replaced inode."""

import fcntl
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from antidrift.workspace import files

_WRITER_TIMEOUT_SECONDS = 0.5
_WRITER_POLL_SECONDS = 0.001
_MAX_MERGE_ATTEMPTS = 100
_MERGE_RETRY_SECONDS = 0.002


def replace_shared_file(file: Path, content: bytes, expected_content: bytes | None) -> bool:
    """Write `content` if `file` still contains `expected_content`, and return whether it was written.

    Unlike `files.replace_if_unchanged`, this restores an external write that happens after the comparison, and then
    returns False.
    """
    if expected_content is None:
        return files.replace_if_unchanged(file, content, None)
    replaced_content = _replace_and_read_previous(file, content, expected_content)
    if replaced_content is None:
        return False
    if replaced_content == expected_content:
        return True
    _restore_external_content(file, content, replaced_content)
    return False


def _restore_external_content(file: Path, written_content: bytes, external_content: bytes) -> None:
    """Replace `written_content` with `external_content`, and retain whatever was appended to `file` since."""
    for _ in range(_MAX_MERGE_ATTEMPTS):
        current_content = files.read_optional(file) or b""
        if not current_content.startswith(written_content):  # another process has rewritten the entire file
            return
        merged_content = external_content + current_content.removeprefix(written_content)
        replaced_content = _replace_and_read_previous(file, merged_content, current_content)
        if replaced_content is None:
            time.sleep(_MERGE_RETRY_SECONDS)
            continue
        if replaced_content == current_content or not replaced_content.startswith(written_content):
            return
        # Another append reached the inode that the merge replaced.
        external_content += replaced_content.removeprefix(written_content)
        written_content = merged_content


def _replace_and_read_previous(file: Path, content: bytes, expected_content: bytes) -> bytes | None:
    """Return the content of the replaced inode after its writers close it, or None if `file` was not replaced."""
    with file.open("rb") as previous_stream:
        if _has_writer(previous_stream) or not files.replace_if_unchanged(file, content, expected_content):
            return None
        deadline = time.monotonic() + _WRITER_TIMEOUT_SECONDS
        while _has_writer(previous_stream) and time.monotonic() < deadline:
            time.sleep(_WRITER_POLL_SECONDS)
        return previous_stream.read()


def _has_writer(stream: BinaryIO) -> bool:
    """Return whether a process has the file open for writing, in which case Linux refuses a read lease."""
    if sys.platform == "linux":
        with suppress(OSError):
            # The default signal for a broken lease, SIGIO, would terminate this process.
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False
