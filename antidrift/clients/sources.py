"""Reads the raw records of a log from its storage."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

MAX_LINE_BYTES = 32 << 20

_READ_BUFFER_BYTES = 64 << 10
_CHECKSUM_BYTES = 256


class RecordReader(Protocol):
    """An open log. Offset 0 is its start."""

    modified_at: float

    def read_records(self, offset: int, *, is_complete: bool = False) -> Iterator[tuple[int, bytes]]:
        """Yield each record after `offset`, with the offset of its end.

        Unless `is_complete` is true, the client may still be writing, and a partial last record is omitted.
        """

    def compute_checksum(self, offset: int) -> int:
        """Return a checksum of the data just before `offset`, which distinguishes a replaced log from a grown one."""


class LogSource:
    """A directory of JSON Lines files with one log in each. In a subclass, one file may contain many logs."""

    def get_watch_directory(self, log_directory: Path) -> Path:
        """Return the directory whose file events indicate changes to the logs in `log_directory`."""
        return log_directory

    def resolve_log_file(self, log_directory: Path, changed_path: str) -> str | None:
        """Return the log file that may have grown when `changed_path` changed, if there is one."""
        if changed_path.endswith(".jsonl"):
            return changed_path
        return None

    def is_client_file(self, file: Path) -> bool:
        """Return whether the storage format of `file` alone identifies the client."""
        return False

    def get_stat_signature(self, file: str) -> object:
        """Return a value that changes whenever `file` has new records."""
        try:
            stat_result = os.stat(file)
        except OSError:
            return None
        return stat_result.st_ino, stat_result.st_size, stat_result.st_ctime_ns

    def list_logs(self, file: str, modified_since: float = 0) -> list[str]:
        """Return the names of the logs in `file`. Those last written before `modified_since` may be omitted."""
        return [file]

    def get_file(self, log_name: str) -> str:
        """Return the file that contains the log."""
        return log_name

    def get_log_signature(self, log_name: str) -> object:
        """Return a value whose `repr` changes whenever the log does. Raises OSError."""
        return self.get_stat_signature(self.get_file(log_name))

    def get_modified_time(self, log_name: str) -> float:
        """Return when the log was last written, or 0 if it no longer exists."""
        try:
            return os.stat(self.get_file(log_name)).st_mtime
        except OSError:
            return 0

    @contextmanager
    def open_log(self, log_name: str) -> Iterator[RecordReader]:
        """Open the log. Opening and reading raise OSError; BlockingIOError means that a retry may succeed."""
        with open(log_name, "rb", buffering=_READ_BUFFER_BYTES) as file:
            yield _LineReader(file)


class _LineReader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.modified_at = os.fstat(file.fileno()).st_mtime

    def read_records(self, offset: int, *, is_complete: bool = False) -> Iterator[tuple[int, bytes]]:
        """A line longer than MAX_LINE_BYTES is yielded in chunks, none of which is valid JSON."""
        self._file.seek(offset)
        while line := self._file.readline(MAX_LINE_BYTES):
            is_partial = not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES
            if is_partial and not is_complete:
                return
            offset += len(line)
            yield offset, line

    def compute_checksum(self, offset: int) -> int:
        length = min(offset, _CHECKSUM_BYTES)
        self._file.seek(offset - length)
        return zlib.crc32(self._file.read(length))
