"""Presents each session in OpenCode's database as a log of JSON records."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from antidrift.clients.opencode.database import execute_query, read_session, read_wal_index_header
from antidrift.clients.sources import LogSource, RecordReader

_SQLITE_MAGIC = b"SQLite format 3\0"
_PAGE_SIZE_ROWS = 200
# The session's own row is the first record. The event with sequence number `seq` ends at `seq + _FIRST_EVENT_OFFSET`.
_SESSION_ROW_OFFSET = 1
_FIRST_EVENT_OFFSET = 2

_EVENTS_QUERY = (
    "SELECT seq, type, CAST(data AS BLOB) FROM event WHERE aggregate_id = ? AND seq > ? ORDER BY seq LIMIT ?"
)

# Reconstructs updates from the final state: each message as started, then its parts, then the message as completed.
_SNAPSHOT_QUERY = """
SELECT CAST(json_object('type', 'row', 'data', json_object(name, json(data))) AS BLOB)
FROM (
    SELECT id AS message_id, 0 AS position, id, 'info' AS name,
        json_set(data, '$.id', id, '$.time.completed', 0) AS data
    FROM message WHERE session_id = ?1
    UNION ALL
    SELECT message_id, 1, id, 'part', json_set(data, '$.id', id, '$.messageID', message_id)
    FROM part WHERE session_id = ?1
    UNION ALL
    SELECT id, 2, id, 'info', json_set(data, '$.id', id)
    FROM message WHERE session_id = ?1
)
JOIN (SELECT id AS message_id, time_created FROM message) USING (message_id)
ORDER BY time_created, message_id, position, id"""


class DatabaseSource(LogSource):
    """The log directory is the database file, and a log's name is `<file>#<session id>`."""

    def get_watch_directory(self, log_directory: Path) -> Path:
        return log_directory.parent

    def resolve_log_file(self, log_directory: Path, changed_path: str) -> str | None:
        file = str(log_directory)
        if changed_path.removesuffix("-wal") == file:
            return file
        return None

    def is_client_file(self, file: Path) -> bool:
        with file.open("rb") as stream:
            if stream.read(len(_SQLITE_MAGIC)) != _SQLITE_MAGIC:
                return False
        try:
            execute_query(str(file), "SELECT directory, parent_id FROM session LIMIT 0")
        except BlockingIOError:
            return True
        except OSError:
            return False
        return True

    def get_stat_signature(self, file: str) -> object:
        """Include the write-ahead log's index: a commit is readable once that changes, after the file event."""
        stat_signature = super().get_stat_signature(file)
        try:
            return stat_signature, read_wal_index_header(file)
        except OSError:
            return stat_signature

    def list_logs(self, file: str, modified_since: float = 0) -> list[str]:
        sql = "SELECT id FROM session WHERE time_updated >= ? ORDER BY time_created"
        return [f"{file}#{session_id}" for (session_id,) in execute_query(file, sql, modified_since * 1000)]

    def get_file(self, log_name: str) -> str:
        return log_name.rpartition("#")[0]

    def get_log_signature(self, log_name: str) -> object:
        """A change to another session in the database does not change the signature."""
        file, _, session_id = log_name.rpartition("#")
        sql = "SELECT time_updated, (SELECT max(seq) FROM event WHERE aggregate_id = ?1) FROM session WHERE id = ?1"
        return execute_query(file, sql, session_id)

    def get_modified_time(self, log_name: str) -> float:
        file, _, session_id = log_name.rpartition("#")
        try:
            rows = execute_query(file, "SELECT time_updated FROM session WHERE id = ?", session_id)
        except OSError:
            return super().get_modified_time(log_name)
        if not rows:
            return 0
        updated_at_ms: float = rows[0][0]
        return updated_at_ms / 1000

    @contextmanager
    def open_log(self, log_name: str) -> Iterator[RecordReader]:
        file, _, session_id = log_name.rpartition("#")
        yield _SessionReader(file, session_id, super().get_modified_time(log_name))


class _SessionReader:
    def __init__(self, file: str, session_id: str, modified_at: float) -> None:
        self._file = file
        self._session_id = session_id
        self.modified_at = modified_at

    def read_records(self, offset: int, *, is_complete: bool = False) -> Iterator[tuple[int, bytes]]:
        """Yield the session's row, and then its events in order."""
        session = None
        if offset < _FIRST_EVENT_OFFSET:
            session = read_session(self._file, self._session_id)
        if session and offset == 0:
            record = {"type": "session", "data": {"session": session._asdict()}}
            yield _SESSION_ROW_OFFSET, json.dumps(record).encode()

        has_events = False
        for offset_and_record in self._read_events(offset):
            has_events = True
            yield offset_and_record

        if session and session.has_messages and not has_events:  # Older versions store only the final state.
            if not is_complete:
                raise OSError(errno.ENOTSUP, "this session keeps no events; upgrade OpenCode")
            for (snapshot_record,) in execute_query(self._file, _SNAPSHOT_QUERY, self._session_id):
                yield _SESSION_ROW_OFFSET, snapshot_record

    def compute_checksum(self, offset: int) -> int:
        return 0  # A session's events are never rewritten.

    def _read_events(self, offset: int) -> Iterator[tuple[int, bytes]]:
        sequence_number = offset - _FIRST_EVENT_OFFSET
        while True:
            rows = execute_query(self._file, _EVENTS_QUERY, self._session_id, sequence_number, _PAGE_SIZE_ROWS)
            for sequence_number, event_type, data in rows:
                record = b'{"type":%b,"data":%b}' % (json.dumps(event_type).encode(), data)
                yield sequence_number + _FIRST_EVENT_OFFSET, record
            if len(rows) < _PAGE_SIZE_ROWS:
                return
