"""Decodes a log's records to events. A record that cannot be decoded is skipped and counted."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from antidrift.clients import LOG_ADAPTERS
from antidrift.clients.base import Decoder, UnknownRecordError
from antidrift.clients.logs.instruction_records import InstructionTexts, extract_instructions
from antidrift.clients.sources import LogSource
from antidrift.events import AgentEvent, SourceStatus

type LogEvent = AgentEvent | SourceStatus

# Real logs contain short runs of unknown record types. A changed format produces long runs.
_MAX_CONSECUTIVE_FAILURES = 20
_MAX_INITIAL_FAILURES = 8
_UNRECOGNISED_FORMAT_PROBLEM = (
    "The log grows, but nothing in it is recognised. The client's format may have changed: upgrade antidrift."
)


class Log(NamedTuple):
    """Identifies one log."""

    client: str
    name: str  # the file's path, followed by `#<session>` if the file contains many logs

    @property
    def source(self) -> LogSource:
        return LOG_ADAPTERS[self.client].source

    def create_decoder(self) -> Decoder:
        return LOG_ADAPTERS[self.client].decoder_type(self.name)


class DecodeStats(Struct, forbid_unknown_fields=True):
    unreadable_count: int = 0
    unknown_count: int = 0
    event_count: int = 0
    consecutive_failure_count: int = 0
    is_blind: bool = False  # whether the log is in the state that a `blind` alert reports


class LogReader:
    """Reads a log that is no longer being written, from its start."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.decoder = log.create_decoder()
        self.stats = DecodeStats()
        self.instructions: InstructionTexts = {}

    def decode_records(self) -> Iterator[list[LogEvent]]:
        """Yield the events of each record. `decoder`, `stats` and `instructions` are up to date at each step."""
        with self.log.source.open_log(self.log.name) as record_reader:
            # The file may be much newer than a record without a timestamp, so the preceding event's time is preferred.
            default_time = record_reader.modified_at
            for _, record in record_reader.read_records(0, is_complete=True):
                events = decode_log_record(record, self.decoder, self.stats, default_time)
                if events:
                    default_time = events[-1].timestamp
                else:
                    self.instructions |= extract_instructions(self.log.client, record)
                yield events


def decode_log_record(record: bytes, decoder: Decoder, stats: DecodeStats, default_time: float) -> list[LogEvent]:
    """Return the events of `record`, and update `stats`. The last is a SourceStatus if `stats.is_blind` changed.

    `default_time` is the timestamp of events whose record has none.
    """
    try:
        events: list[LogEvent] = list(decoder.decode_events(record, default_time))
    except UnknownRecordError:
        stats.unknown_count += 1
        return _record_failure(stats, decoder.path, default_time)
    except ValueError, OverflowError, RecursionError:
        if record.isspace():
            return []
        stats.unreadable_count += 1
        return _record_failure(stats, decoder.path, default_time)

    if events:
        stats.event_count += len(events)
        stats.consecutive_failure_count = 0
        if stats.is_blind:
            stats.is_blind = False
            events.append(SourceStatus(events[0].timestamp, decoder.path))
    return events


def _record_failure(stats: DecodeStats, log_name: str, timestamp: float) -> list[LogEvent]:
    """Count a skipped record, and return a SourceStatus if the consecutive failures have just reached their limit."""
    stats.consecutive_failure_count += 1
    limit = _MAX_CONSECUTIVE_FAILURES if stats.event_count else _MAX_INITIAL_FAILURES
    if stats.is_blind or stats.consecutive_failure_count < limit:
        return []
    stats.is_blind = True
    return [SourceStatus(timestamp, log_name, _UNRECOGNISED_FORMAT_PROBLEM)]
