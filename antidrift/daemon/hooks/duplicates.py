"""Detects an event that arrives more than once, because hooks are installed at several levels.

Whether a level's hooks fire depends on the client's trust and settings, so no level defers to another in advance.
The first hook to report an event handles it.
"""

import fcntl
import math
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from antidrift.daemon.hooks.request import HookRequest
from antidrift.events import CallEnded, Prompt
from antidrift.util.bounded import insert_with_eviction
from antidrift.workspace import Workspace, files

_RETENTION_SECONDS = 60.0  # A client that runs hooks in sequence may run the user's own in between.
_MAX_OCCURRENCES_PER_KEY = 32


class _Occurrence(Struct):
    sources: list[str]  # the hooks that have reported it
    expires_at: float


type _Occurrences = dict[str, list[_Occurrence]]  # by event key, oldest first


class DuplicateFilter:
    """The daemon's filter. It starts with the events that hooks claimed while no daemon was running."""

    def __init__(self, workspace: Workspace) -> None:
        self._occurrences = _decode_occurrences(files.read_optional(_get_claims_file(workspace)) or b"")
        self._lock = threading.Lock()

    @contextmanager
    def claim_event(self, request: HookRequest) -> Iterator[bool]:
        """Yield whether `request` is the first report of its event, which is retained while it is being handled."""
        with self._lock:
            occurrence = _record_report(self._occurrences, request, math.inf)
        try:
            yield occurrence is not None
        finally:
            if occurrence:
                occurrence.expires_at = time.time() + _RETENTION_SECONDS


def claim_event_without_daemon(workspace: Workspace, request: HookRequest) -> bool:
    """Return whether `request` is the first report of its event among the hooks that no daemon answered."""
    with suppress(OSError), _get_claims_file(workspace).open("a+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        occurrences = _decode_occurrences(stream.read())
        occurrence = _record_report(occurrences, request, time.time() + _RETENTION_SECONDS)
        stream.truncate(0)
        stream.write(msgspec.json.encode(occurrences))
        return occurrence is not None
    return True


def _record_report(occurrences: _Occurrences, request: HookRequest, expires_at: float) -> _Occurrence | None:
    """Return the new occurrence, or None if `request` repeats one that only other hooks have reported."""
    key = _compute_event_key(request)
    now = time.time()
    recent_occurrences = [occurrence for occurrence in occurrences.get(key, ()) if occurrence.expires_at > now]
    for occurrence in recent_occurrences:
        if request.source not in occurrence.sources:
            occurrence.sources.append(request.source)
            return None
    occurrence = _Occurrence([request.source], expires_at)
    insert_with_eviction(occurrences, key, [*recent_occurrences, occurrence][-_MAX_OCCURRENCES_PER_KEY:])
    return occurrence


def _compute_event_key(request: HookRequest) -> str:
    """The payloads themselves can differ in their timestamps, their format, and what an earlier hook has appended."""
    invocation = request.invocation
    fields = [invocation.agent.key, invocation.event, invocation.awaited_call_id]
    if call := invocation.call:
        fields += [call.id or call.fingerprint, call.tool, _compute_checksum(call.command), *call.paths]
    for event in invocation.events:
        if isinstance(event, CallEnded):
            fields.append(event.call_id)
        elif isinstance(event, Prompt):
            fields.append(event.text)
    return _compute_checksum("\0".join(fields))


def _compute_checksum(text: str) -> str:
    return f"{len(text)}:{zlib.crc32(text.encode(errors='replace'))}"


def _decode_occurrences(content: bytes) -> _Occurrences:
    try:
        return msgspec.json.decode(content, type=dict[str, list[_Occurrence]])
    except msgspec.DecodeError:
        return {}


def _get_claims_file(workspace: Workspace) -> Path:
    return workspace.state_directory / "hook-claims.json"
