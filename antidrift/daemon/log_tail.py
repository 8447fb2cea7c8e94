"""Reads one log incrementally as it grows."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import Struct, field

from antidrift.clients import LOG_ADAPTERS
from antidrift.clients.logs import DecodeStats, Log, LogEvent, decode_log_record
from antidrift.events import AgentEvent, Prompt, SessionEnded, SourceStatus, TurnEnded
from antidrift.monitor.tasks import IDLE_TIMEOUT_SECONDS

_MAX_BUFFERED_RECORDS = 5000
_TIMESTAMP_EPSILON_SECONDS = 1e-6


class DecodedRecord(NamedTuple):
    key: str  # `Decoder.record_key`, which is the same in a forked session's copy of the record
    events: list[LogEvent]


class LogCursor(Struct, forbid_unknown_fields=True):
    """The stored read position in a log."""

    client: str
    decoder: Any  # an instance of the client's `decoder_type`
    offset: int = 0
    checksum: int = 0  # of the data before `offset`
    last_event_at: float = 0
    stats: DecodeStats = field(default_factory=DecodeStats)


class LogTail:
    """Yields the new records of `log`, which is stored in `file`.

    Records before `history_cutoff` are history, of which only a turn that is still in progress is yielded. The tail
    becomes live when it has read past the history.
    """

    def __init__(self, log: Log, file: str, cursor: LogCursor, history_cutoff: float | None) -> None:
        self.log = log
        self.file = file
        self.cursor = cursor
        self.has_more_records = False
        self._history_cutoff = history_cutoff
        self._buffered_turn: deque[DecodedRecord] = deque(maxlen=_MAX_BUFFERED_RECORDS)
        self._buffered_status: SourceStatus | None = None

    @classmethod
    def from_start(cls, log: Log, file: str, history_cutoff: float) -> Self:
        return cls(log, file, LogCursor(log.client, log.create_decoder()), history_cutoff)

    @classmethod
    def from_stored_cursor(cls, log_name: str, file: str, stored_cursor: object) -> Self:
        cursor = msgspec.convert(stored_cursor, LogCursor)
        cursor.decoder = msgspec.convert(cursor.decoder, LOG_ADAPTERS[cursor.client].decoder_type)
        return cls(Log(cursor.client, log_name), file, cursor, history_cutoff=None)

    @classmethod
    def from_moved_log(cls, log: Log, stored_cursor: object, root: Path) -> Self:
        """Return a live tail of a log whose first records name another worktree than `root`."""
        tail = cls(log, log.name, LogCursor(log.client, log.create_decoder()), history_cutoff=None)
        if stored_cursor is not None:
            tail = cls.from_stored_cursor(log.name, log.name, stored_cursor)
        tail.cursor.decoder.cwd = str(root)
        return tail

    @property
    def is_live(self) -> bool:
        return self._history_cutoff is None

    def read_records(
        self, max_bytes: float, get_time: Callable[[], float], check_membership: Callable[[], bool | None]
    ) -> Iterator[DecodedRecord]:
        """Yield the complete records after the cursor, and stop after about `max_bytes`.

        `check_membership` returns whether the log belongs to the work tree, or None while that is still unknown.
        """
        self.has_more_records = False
        with self.log.source.open_log(self.log.name) as record_reader:
            modified_at = min(record_reader.modified_at, get_time())
            if record_reader.compute_checksum(self.cursor.offset) != self.cursor.checksum:
                self._reset_cursor()
            cursor = self.cursor
            is_project_log = check_membership()
            byte_count = 0
            for offset, record in record_reader.read_records(cursor.offset):
                cursor.offset = offset
                events = decode_log_record(record, cursor.decoder, cursor.stats, modified_at)
                if not is_project_log:
                    is_project_log = check_membership()
                    if is_project_log is False:
                        return
                if events and is_project_log:
                    # Records that are appended during this loop are later than its start, and must stay in order.
                    yield from self._process_record(DecodedRecord(cursor.decoder.record_key, events), get_time())
                byte_count += len(record)
                if byte_count >= max_bytes:
                    self.has_more_records = True
                    break
            cursor.checksum = record_reader.compute_checksum(cursor.offset)

        if self.is_live or self.has_more_records or not is_project_log:
            return
        if cursor.last_event_at or self._buffered_status:
            yield from self._end_history(get_time(), is_turn_in_progress=not self._has_buffered_turn_ended())

    def _reset_cursor(self) -> None:
        """Restart a log that was replaced, and treat the events that were already read as history."""
        self._history_cutoff = max(self._history_cutoff or 0, self.cursor.last_event_at + _TIMESTAMP_EPSILON_SECONDS)
        self.cursor = LogCursor(self.log.client, self.log.create_decoder())
        self._buffered_turn.clear()

    def _process_record(self, record: DecodedRecord, now: float) -> Iterator[DecodedRecord]:
        """Yield `record` if it is not history, and otherwise buffer it."""
        events = record.events
        for event in events:
            event.timestamp = min(event.timestamp, now)  # A timestamp in the future would close open tasks.
        self._buffer_status(events)
        if not events:
            return

        first_event = events[0]
        if isinstance(first_event, AgentEvent):
            self.cursor.last_event_at = max(self.cursor.last_event_at, first_event.timestamp)
        if self._history_cutoff is not None and first_event.timestamp >= self._history_cutoff:
            yield from self._end_history(first_event.timestamp, is_turn_in_progress=not isinstance(first_event, Prompt))
        if self.is_live:
            yield record
        else:
            self._buffer_record(record)

    def _buffer_status(self, events: list[LogEvent]) -> None:
        """While reading history, remove a trailing SourceStatus from `events`, and retain it if it is a new problem."""
        status = events[-1]
        if self._history_cutoff is None or not isinstance(status, SourceStatus):
            return
        events.pop()
        if self.cursor.stats.is_blind and status.timestamp >= self._history_cutoff:
            self._buffered_status = status
        else:
            self._buffered_status = None

    def _buffer_record(self, record: DecodedRecord) -> None:
        last_event = record.events[-1]
        if isinstance(last_event, SessionEnded) or (isinstance(last_event, TurnEnded) and last_event.is_certain):
            self._buffered_turn.clear()
            return
        if isinstance(record.events[0], Prompt):
            self._buffered_turn.clear()
        self._buffered_turn.append(record)

    def _has_buffered_turn_ended(self) -> bool:
        if not self._buffered_turn:
            return False
        return isinstance(self._buffered_turn[-1].events[-1], TurnEnded)

    def _end_history(self, timestamp: float, *, is_turn_in_progress: bool) -> Iterator[DecodedRecord]:
        """Make the tail live. Yield the buffered turn if it is in progress and was not yet idle at `timestamp`."""
        self._history_cutoff = None
        if is_turn_in_progress and self._buffered_turn:
            last_event = self._buffered_turn[-1].events[-1]
            if timestamp - last_event.timestamp < IDLE_TIMEOUT_SECONDS:
                yield from self._buffered_turn
        self._buffered_turn.clear()
        if self._buffered_status:
            yield DecodedRecord("", [self._buffered_status])
