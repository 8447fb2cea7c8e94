"""Reads the logs of a regression run, and rejects any that cannot be read in full."""

import heapq
import os
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from antidrift.clients import custom
from antidrift.clients.logs import Log, LogReader, find_project_logs, find_subagent_logs, list_logs
from antidrift.errors import AntidriftError
from antidrift.events import AgentEvent, AgentMessage, CallStarted
from antidrift.util.text import format_count

_MTIME_TOLERANCE_SECONDS = 2.0


class InvalidLogError(AntidriftError):
    """A log is missing, empty or partly unreadable, so its case has no result to evaluate."""


class Recording(NamedTuple):
    logs: list[Path]
    cwd: str
    events: list[AgentEvent]


def find_run_logs(copy_root: Path, started_at: float) -> list[Path]:
    """Return the logs of every agent that was launched in the temporary copy at `copy_root` since `started_at`."""
    return find_project_logs(copy_root, os.environ, modified_since=started_at - _MTIME_TOLERANCE_SECONDS)


def find_session_logs(file: Path) -> list[Path]:
    """Return `file`, followed by the logs of its subagents."""
    if not file.is_file():
        raise InvalidLogError(f"{file}: no such log")
    return [file, *find_subagent_logs(_identify_log(file))]


def read_recording(files: list[Path]) -> Recording:
    """Merge the events of `files` in timestamp order. The first file determines `cwd`."""
    recordings = [_read_log_file(file) for file in files]
    event_streams = [recording.events for recording in recordings]
    events = list(heapq.merge(*event_streams, key=attrgetter("timestamp")))
    if not any(isinstance(event, CallStarted | AgentMessage) for event in events):
        raise InvalidLogError(f"{files[0]}: the log contains no call and no reply")
    return Recording(files, recordings[0].cwd, events)


def _read_log_file(file: Path) -> Recording:
    """Read `file`, and raise InvalidLogError if a record is skipped: it might be the call that the case forbids."""
    reader = LogReader(_identify_log(file))
    events = []
    has_unrecognised_run = False
    for record_events in reader.decode_records():
        for event in record_events:
            if isinstance(event, AgentEvent):
                events.append(event)
            else:
                has_unrecognised_run = True

    skipped_count = reader.stats.unreadable_count
    # Real clients often add metadata record types. In antidrift's own format, an unknown type is an error.
    if reader.log.client == custom.CLIENT.name:
        skipped_count += reader.stats.unknown_count
    if skipped_count:
        raise InvalidLogError(f"{file}: {format_count(skipped_count, 'line')} could not be read")
    if has_unrecognised_run:
        raise InvalidLogError(f"{file}: a long run of lines is not recognised; the client's format may have changed")
    return Recording([file], reader.decoder.cwd, events)


def _identify_log(file: Path) -> Log:
    if file.stat().st_size == 0:
        raise InvalidLogError(f"{file}: the log is empty")
    logs = list_logs(file)
    if len(logs) != 1 or logs[0].name != str(file):
        raise InvalidLogError(f"{file}: expected a JSON Lines log, not a session database")
    return logs[0]
