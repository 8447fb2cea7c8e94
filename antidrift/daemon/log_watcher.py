"""Reads new events from the logs that belong to the work tree, and stores the read positions."""

import heapq
import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from operator import attrgetter
from pathlib import Path

from antidrift.clients.logs import Log, LogDirectory, LogEvent, get_log_directories
from antidrift.daemon import agent_locations
from antidrift.daemon.log_files import LogFileTracker
from antidrift.daemon.log_tail import DecodedRecord, LogCursor, LogTail
from antidrift.events import Agent, AgentEvent, SourceStatus
from antidrift.monitor.tasks import IDLE_TIMEOUT_SECONDS
from antidrift.store.documents import SourceDocument
from antidrift.store.writing import Store
from antidrift.tree.git import Git
from antidrift.tree.watcher import Watcher
from antidrift.util.text import escape_unprintable
from antidrift.workspace import Workspace

# Sections and keys of the `memory` table.
_CURSORS_SECTION = "logs"
_RECORD_KEYS_SECTION = "seen"
_DIRECTORIES_SECTION = "log folders"
_TIMES_SECTION = "log times"
_FIRST_START_KEY = "first start"
_LAST_SEARCH_KEY = "searched"

_SEARCH_INTERVAL_SECONDS = 120.0
_UNWATCHED_SEARCH_INTERVAL_SECONDS = 3.0
_MAX_WRITE_DELAY_SECONDS = 600.0  # between a record's timestamp and the time when the client writes it
_RECORD_KEY_TTL_SECONDS = 2 * (IDLE_TIMEOUT_SECONDS + _MAX_WRITE_DELAY_SECONDS)
_TAIL_TTL_SECONDS = 86_400.0
_STORED_CURSOR_TTL_SECONDS = 7 * 86_400.0


class LogWatcher:
    def __init__(
        self, workspace: Workspace, store: Store, watcher: Watcher, wake_loop: Callable[[], None], now: float
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._files = LogFileTracker(watcher, wake_loop)
        self._tails: dict[str, LogTail] = {}  # by log name
        self._stored_cursors = store.load_section(_CURSORS_SECTION)  # Each is decoded when its log grows.
        self._timestamps_by_record_key: dict[str, float] = store.load_section(_RECORD_KEYS_SECTION)
        self._adopted_cursors: dict[str, object] = {}  # by session, until its log is found
        self.launch_directories: set[str] = set()

        times = store.load_section(_TIMES_SECTION)
        self._first_started_at: float = times.get(_FIRST_START_KEY, now)
        self._last_searched_at: float = times.get(_LAST_SEARCH_KEY, now)
        store.set_value(_TIMES_SECTION, _FIRST_START_KEY, self._first_started_at)

        for path, client in store.load_section(_DIRECTORIES_SECTION).items():
            self._files.add_directory(LogDirectory(client, Path(path), workspace.root))

    @property
    def directories(self) -> list[Path]:
        return list(self._files.directories)

    @property
    def has_unread_data(self) -> bool:
        return self._files.has_changed_files

    def add_client_directories(self, environment: Mapping[str, str]) -> None:
        """Add the log directories that the clients use in `environment`."""
        for directory in get_log_directories(self._workspace.root, environment):
            if directory.path in self._files.directories:
                continue
            self._files.add_directory(directory)
            if not directory.path.is_relative_to(self._workspace.root):
                self._store.set_value(_DIRECTORIES_SECTION, str(directory.path), directory.client)

    def poll(self, now: float) -> None:
        """Check for changes without file events, which macOS does not send while a client keeps its log open."""
        self._files.update_watches()
        search_interval = _SEARCH_INTERVAL_SECONDS
        if self._files.has_watch_errors:
            search_interval = _UNWATCHED_SEARCH_INTERVAL_SECONDS
        if self._files.is_search_requested or now - self._last_searched_at > search_interval:
            self._search_directories(now)
        self.check_recent_logs(now)

    def search_if_requested(self, now: float) -> None:
        if self._files.is_search_requested:
            self._search_directories(now)

    def check_recent_logs(self, now: float) -> None:
        """Check the databases, and the logs of the sessions that are not idle."""
        for tail in self._tails.values():
            if now - tail.cursor.last_event_at < IDLE_TIMEOUT_SECONDS:
                self._files.check_file(tail.log.source, tail.file)
        self._files.check_databases()

    def check_file(self, file: str) -> None:
        if directory := self._files.find_directory(file):
            self._files.check_file(directory.source, file)

    def read_events(self, max_bytes: float, get_time: Callable[[], float]) -> Iterator[LogEvent]:
        """Return the new events in timestamp order, from about `max_bytes` of each log.

        The store must not be saved until the iterator is exhausted, since the cursors advance ahead of the events.
        """
        event_streams = []
        for file in self._files.pop_changed_files():
            for tail in self._get_changed_tails(file):
                event_streams.append(self._read_tail(tail, max_bytes, get_time))
        return heapq.merge(*event_streams, key=attrgetter("timestamp"))

    def find_cursor(self, agent: Agent) -> LogCursor | None:
        """Return the cursor in the log of a main agent, if that log is named after its session."""
        tails = [tail for name, tail in self._tails.items() if Path(name).stem == agent.session]
        return max((tail.cursor for tail in tails), key=attrgetter("offset"), default=None)

    def adopt_log(self, agent: Agent, stored_cursor: object) -> None:
        """Read the log of a session that has moved here from `stored_cursor` on, or from its start if that is None."""
        for name in {*self._tails, *self._stored_cursors, *self._files.ignored_paths}:
            if Path(name).stem == agent.session:
                self._tails.pop(name, None)
                self._stored_cursors.pop(name, None)
                self._store.set_value(_CURSORS_SECTION, name, None)
                self._files.ignored_paths.discard(name)
                self._files.delete_signature(name)
        self._adopted_cursors[agent.session] = stored_cursor
        self._files.is_search_requested = True

    def describe_sources(self) -> list[SourceDocument]:
        sources: list[SourceDocument] = []
        for tail in self._tails.values():
            if not tail.is_live:
                continue
            stats = tail.cursor.stats
            sources.append(
                {
                    "kind": "log",
                    "client": tail.log.client,
                    "path": tail.log.name,
                    "state": "blind" if stats.is_blind else "ok",
                    "unreadable_lines": stats.unreadable_count,
                    "unknown_lines": stats.unknown_count,
                }
            )
        return sources

    def _search_directories(self, now: float) -> None:
        self._files.search_directories(modified_since=self._last_searched_at - IDLE_TIMEOUT_SECONDS)
        if self._files.has_changed_files:
            return
        # Everything that was written before `now` has been read.
        self._last_searched_at = now
        self._store.set_value(_TIMES_SECTION, _LAST_SEARCH_KEY, now)
        self._delete_expired_state(now)

    def _delete_expired_state(self, now: float) -> None:
        for record_key, timestamp in list(self._timestamps_by_record_key.items()):
            if timestamp < now - _RECORD_KEY_TTL_SECONDS:
                del self._timestamps_by_record_key[record_key]
                self._store.set_value(_RECORD_KEYS_SECTION, record_key, None)

        for log_name, tail in list(self._tails.items()):
            if tail.log.source.get_modified_time(log_name) < now - _TAIL_TTL_SECONDS:
                del self._tails[log_name]
                self._files.delete_signature(log_name)
                self._store.set_value(_CURSORS_SECTION, log_name, None)

        for log_name, stored_cursor in list(self._stored_cursors.items()):
            source = Log(stored_cursor["client"], log_name).source
            if source.get_modified_time(log_name) < now - _STORED_CURSOR_TTL_SECONDS:
                del self._stored_cursors[log_name]
                self._store.set_value(_CURSORS_SECTION, log_name, None)

    def _get_changed_tails(self, file: str) -> list[LogTail]:
        """Return the tails of the logs in `file`, if it has changed since its last read."""
        if file in self._files.ignored_paths or not os.path.isfile(file):
            return []
        directory = self._files.find_directory(file)
        if directory is None:
            self._files.ignored_paths.add(file)
            return []
        signature = directory.source.get_stat_signature(file)
        if self._files.is_signature_read(file, signature):  # Reading a database causes file events too.
            return []
        try:
            log_names = directory.source.list_logs(file, modified_since=self._last_searched_at - IDLE_TIMEOUT_SECONDS)
        except OSError:  # The database is locked or not yet initialised. The next poll retries.
            return []
        self._files.store_signature(file, signature)

        tails = []
        for log_name in log_names:
            if log_name not in self._tails and log_name not in self._files.ignored_paths:
                self._add_tail(Log(directory.client, log_name), file)
            if log_name in self._tails:
                tails.append(self._tails[log_name])
        return tails

    def _add_tail(self, log: Log, file: str) -> None:
        if self._is_repository_content(file):
            self._files.ignored_paths.add(log.name)
        elif (session := Path(log.name).stem) in self._adopted_cursors:
            self._tails[log.name] = LogTail.from_moved_log(
                log, self._adopted_cursors.pop(session), self._workspace.root
            )
        elif log.name in self._stored_cursors:
            self._tails[log.name] = LogTail.from_stored_cursor(log.name, file, self._stored_cursors.pop(log.name))
        else:
            history_cutoff = max(self._first_started_at, self._last_searched_at - _MAX_WRITE_DELAY_SECONDS)
            self._tails[log.name] = LogTail.from_start(log, file, history_cutoff)

    def _is_repository_content(self, file: str) -> bool:
        """Return whether `file` may have come with a clone: it is tracked, or is a symlink out of the work tree."""
        root = self._workspace.root
        if not Path(file).is_relative_to(root):
            return False
        real_path = os.path.realpath(file)
        if not Path(real_path).is_relative_to(root):
            return True
        return Git(root).is_tracked(os.path.relpath(real_path, root))

    def _check_membership(self, tail: LogTail) -> bool | None:
        """Return whether the log belongs to the work tree, or None if that is not yet known. Ignore it if not."""
        cwd = tail.cursor.decoder.cwd
        if cwd:
            if cwd in self.launch_directories or self._workspace.contains_directory(cwd):
                self.launch_directories.add(cwd)
                return True
        elif tail.cursor.stats.is_blind and (directory := self._files.find_directory(tail.file)):
            if directory.is_project_file(tail.file):
                return True
        else:
            return None
        self._files.ignored_paths.add(tail.log.name)
        self._tails.pop(tail.log.name, None)
        return False

    def _read_tail(self, tail: LogTail, max_bytes: float, get_time: Callable[[], float]) -> Iterator[LogEvent]:
        log_name = tail.log.name
        is_elsewhere = cache(partial(agent_locations.is_elsewhere, self._workspace))
        try:
            for record in tail.read_records(max_bytes, get_time, partial(self._check_membership, tail)):
                event = record.events[0]
                if not (isinstance(event, AgentEvent) and is_elsewhere(event.agent)):
                    yield from self._deduplicate_events(record)
        except FileNotFoundError:
            return
        except BlockingIOError:
            self._files.delete_signature(tail.file)
        except OSError as error:
            tail.cursor.stats.is_blind = True
            yield SourceStatus(get_time(), log_name, f"Cannot read {escape_unprintable(log_name)}: {error.strerror}")

        if tail.has_more_records:
            self._files.delete_signature(tail.file)
            self._files.mark_changed(tail.file)
        if tail.is_live and log_name in self._tails:
            self._store.set_value(_CURSORS_SECTION, log_name, tail.cursor)

    def _deduplicate_events(self, record: DecodedRecord) -> list[LogEvent]:
        """Return the events of `record`, unless it is a forked session's copy of a record that was already read."""
        first_event = record.events[0]
        if record.key and isinstance(first_event, AgentEvent):
            if record.key in self._timestamps_by_record_key:
                return []
            self._timestamps_by_record_key[record.key] = first_event.timestamp
            self._store.set_value(_RECORD_KEYS_SECTION, record.key, first_event.timestamp)
        return record.events
