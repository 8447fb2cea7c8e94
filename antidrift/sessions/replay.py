"""Replays finished logs through the monitor. It needs no repository and stores nothing."""

import gc
import hashlib
import multiprocessing
import os
import re
import signal
from array import array
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct, field

from antidrift.clients.logs import DecodeStats, Log, LogEvent, LogReader, get_log_directories, list_logs
from antidrift.config import Config
from antidrift.errors import AntidriftError
from antidrift.events import AgentEvent, CallStarted, Prompt, Tick, TurnEnded
from antidrift.monitor.control_events import ClockAdvanced, PathsChanged
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import Alert, Task
from antidrift.monitor.timeline import TimelineEntry
from antidrift.sessions.instructions import build_instructions_event
from antidrift.sessions.scope_inference import LoggedScopeInference
from antidrift.util.forking import can_fork_safely
from antidrift.util.masking import format_excerpt
from antidrift.workspace.paths import PathResolver

_RECORDS_PER_TICK = 200
_MIN_LOG_BYTES_PER_PROCESS = 4 << 20
_MAX_CHUNKS = 200
_SHARD_COUNT = 16_384
_HOME_DIRECTORY_PATTERN = re.compile("/(?:Users|home)/[^/]+|/root")


class Session(Struct):
    """The result of replaying one log. `timeline` and `tasks` are filled only if a timeline was requested."""

    log: str
    client: str
    cwd: str = ""  # the agent's launch directory
    ended_at: float = 0  # the time of the last event, or 0 if there is none
    calls: int = 0
    failed_calls: list[str] = []
    decode_stats: DecodeStats = field(default_factory=DecodeStats)
    alerts: dict[int, Alert] = {}
    timeline: list[TimelineEntry] = []
    tasks: list[Task] = []


class UnreadableLog(NamedTuple):
    log: str
    error: str  # starts with `log`


class ReplayResult(NamedTuple):
    session: Session | UnreadableLog
    record_hashes: array[int]  # identify the records that were applied


class ResultCache(Protocol):
    """`skipped_hashes` identify the records of `log` that a replay leaves out."""

    def load_result(self, log: Log, skipped_hashes: frozenset[int]) -> ReplayResult | None: ...

    def store_result(self, log: Log, skipped_hashes: frozenset[int], result: ReplayResult) -> None: ...


class _CompactHashSet:
    """A set of 64-bit hashes in an eighth of the memory of a `set`, because a year of logs has millions of records."""

    def __init__(self) -> None:
        self._shards = [bytearray() for _ in range(_SHARD_COUNT)]

    def find_members(self, values: Iterable[int]) -> frozenset[int]:
        shards = self._shards
        return frozenset(value for value in values if value.to_bytes(8, signed=True) in shards[value % _SHARD_COUNT])

    def update(self, values: Iterable[int]) -> None:
        for value in values:
            self._shards[value % _SHARD_COUNT] += value.to_bytes(8, signed=True)


def _raise_error(unreadable_log: UnreadableLog) -> None:
    raise AntidriftError(unreadable_log.error)


def replay_logs(
    files: list[Path],
    config: Config,
    *,
    timeline: bool = False,
    on_error: Callable[[UnreadableLog], None] = _raise_error,
) -> Iterator[Session]:
    """Yield a session for each log in `files`, in order, with alert ids that are unique across the sessions.

    A log that cannot be read is passed to `on_error`.
    """
    logs: list[Log] = []
    for file in files:
        try:
            logs.extend(list_logs(file))
        except (AntidriftError, OSError) as error:
            on_error(describe_error(str(file), error))
    yield from replay_listed_logs(logs, config, timeline=timeline, on_error=on_error)


def replay_listed_logs(
    logs: list[Log],
    config: Config,
    *,
    timeline: bool = False,
    on_error: Callable[[UnreadableLog], None] = _raise_error,
    cache: ResultCache | None = None,
) -> Iterator[Session]:
    """Like `replay_logs`, and take from `cache` the results that it has.

    The logs are replayed independently. A forked session repeats records of an earlier log; that is rare, so it is
    detected afterwards and replayed again without them.
    """
    replay_log = partial(_try_replay_log, config=config, include_timeline=timeline)
    seen_hashes = _CompactHashSet()
    alert_count = 0
    for log, result in zip(logs, _get_results(logs, replay_log, cache), strict=True):
        if copied_hashes := seen_hashes.find_members(result.record_hashes):
            (result,) = _get_results([log], replay_log, cache, copied_hashes)
        if isinstance(result.session, UnreadableLog):
            on_error(result.session)
            continue
        seen_hashes.update(result.record_hashes)
        _offset_alert_ids(result.session, alert_count)
        alert_count += len(result.session.alerts)
        yield result.session


def build_path_resolver(cwd: str) -> PathResolver:
    """Return a resolver for a log's `cwd`. The log may be from another machine, so the home is inferred from `cwd`."""
    match = _HOME_DIRECTORY_PATTERN.match(cwd)
    home = match[0] if match else str(Path.home())
    log_directories = get_log_directories(Path(cwd), {"HOME": home})
    client_directories = [str(directory.path.parent) for directory in log_directories]
    return PathResolver(cwd, home, sees_tree=False, client_directories=client_directories)


def _offset_alert_ids(session: Session, offset: int) -> None:
    for alert in session.alerts.values():
        alert.id += offset
    session.alerts = {alert.id: alert for alert in session.alerts.values()}


def _get_results(
    logs: list[Log],
    replay_log: Callable[..., ReplayResult],
    cache: ResultCache | None,
    skipped_hashes: frozenset[int] = frozenset(),
) -> Iterator[ReplayResult]:
    """Yield the result of each log, in order."""
    cached_results = [cache.load_result(log, skipped_hashes) if cache else None for log in logs]
    pending_logs = [log for log, result in zip(logs, cached_results, strict=True) if result is None]
    with closing(_map_logs(partial(replay_log, skipped_hashes=skipped_hashes), pending_logs)) as new_results:
        for log, result in zip(logs, cached_results, strict=True):
            if result is None:
                result = next(new_results)
                if cache:
                    cache.store_result(log, skipped_hashes, result)
            yield result


def _map_logs(replay_log: Callable[[Log], ReplayResult], logs: list[Log]) -> Generator[ReplayResult]:
    """Large inputs are replayed in parallel."""
    total_bytes = 0
    for file in {log.source.get_file(log.name) for log in logs}:
        with suppress(OSError):  # The replay of the log reports the error.
            total_bytes += os.stat(file).st_size
    process_count = min(os.process_cpu_count() or 1, len(logs), total_bytes // _MIN_LOG_BYTES_PER_PROCESS)
    if process_count < 2:
        yield from map(replay_log, logs)
        return
    context = multiprocessing.get_context("fork" if can_fork_safely() else "spawn")
    with context.Pool(process_count, _initialize_worker) as pool:
        yield from pool.imap(replay_log, logs, chunksize=1 + len(logs) // _MAX_CHUNKS)


def _initialize_worker() -> None:
    # On Ctrl-C the parent terminates the workers, each of which would otherwise print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # A collection would write to the pages that are shared with the parent, and so copy them.


def describe_error(log_name: str, error: Exception) -> UnreadableLog:
    if isinstance(error, AntidriftError):
        reason = str(error).removeprefix(f"{log_name}: ")
    elif isinstance(error, OSError):
        reason = error.strerror or str(error)
    else:
        reason = f"replay failed with {type(error).__name__}: {format_excerpt(str(error))}"
    return UnreadableLog(log_name, f"{log_name}: {reason}")


def _try_replay_log(
    log: Log, config: Config, *, include_timeline: bool, skipped_hashes: Container[int] = ()
) -> ReplayResult:
    try:
        return _replay_log(log, config, include_timeline=include_timeline, skipped_hashes=skipped_hashes)
    except Exception as error:  # a log is arbitrary input, and one must not prevent the replay of the others
        return ReplayResult(describe_error(log.name, error), array("q"))


def _replay_log(log: Log, config: Config, *, include_timeline: bool, skipped_hashes: Container[int]) -> ReplayResult:
    reader = LogReader(log)
    decoder = reader.decoder
    session = Session(log.name, log.client, decode_stats=reader.stats)
    monitor = Monitor(config, PathResolver("/", "/", sees_tree=False), records_timeline=include_timeline)
    scope_inference = LoggedScopeInference(monitor)
    record_hashes: set[int] = set()
    records = _iterate_new_records(reader, skipped_hashes, record_hashes)
    # The reader stays one record ahead, because Claude Code logs the instruction files after the prompt.
    for record_count, (events, _) in enumerate(pairwise(chain(records, [[]])), 1):
        if monitor.context.paths.root == "/" and decoder.cwd:
            monitor.apply(PathsChanged(events[0].timestamp, build_path_resolver(decoder.cwd)))
        for event in events:
            if isinstance(event, CallStarted) and event.call.kind != "script":
                session.calls += 1
            elif isinstance(event, (Prompt, TurnEnded)):
                scope_inference.apply_results()
            if isinstance(event, Prompt) and reader.instructions:
                monitor.apply(build_instructions_event(event, reader.instructions, monitor.context.paths))
            monitor.apply(event)
        if isinstance(events[0], AgentEvent):
            session.ended_at = max(session.ended_at, events[0].timestamp)
        if record_count % _RECORDS_PER_TICK == 0:
            monitor.apply(Tick(events[-1].timestamp, events[-1].timestamp))
    session.cwd = decoder.cwd
    scope_inference.apply_results()
    _collect_results(monitor, session, include_timeline=include_timeline)
    return ReplayResult(session, array("q", record_hashes))


def _iterate_new_records(
    reader: LogReader, skipped_hashes: Container[int], seen_hashes: set[int]
) -> Iterator[list[LogEvent]]:
    """Yield the events of each record that has any and is in neither set, and add the record to `seen_hashes`."""
    for events in filter(None, reader.decode_records()):
        if reader.decoder.record_key and isinstance(events[0], AgentEvent):
            record_hash = _hash_record_key(reader.decoder.record_key)
            if record_hash in skipped_hashes or record_hash in seen_hashes:
                continue
            seen_hashes.add(record_hash)
        yield events


def _hash_record_key(record_key: str) -> int:
    """Unlike `hash`, the result is the same in every process, so it can be cached."""
    digest = hashlib.blake2b(record_key.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _collect_results(monitor: Monitor, session: Session, *, include_timeline: bool) -> None:
    monitor.apply(ClockAdvanced(monitor.context.now))
    outbox = monitor.take_outbox()
    session.failed_calls = outbox.failed_call_ids
    session.alerts = outbox.alerts
    if include_timeline:
        session.timeline = outbox.timeline
        session.tasks = [*outbox.closed_tasks, *monitor.state.tasks.values()]
