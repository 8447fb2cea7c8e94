"""Finds log files, and determines the client, work tree and session that each belongs to."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from antidrift.clients import LOG_ADAPTERS
from antidrift.clients.logs.decoding import Log, LogReader
from antidrift.clients.sources import LogSource
from antidrift.errors import AntidriftError
from antidrift.events import Agent, AgentEvent
from antidrift.util.globs import is_within
from antidrift.workspace import LOGS_DIRECTORY

_MAX_DETECTION_LINES = 500
_MAX_HEADER_RECORDS = 200


class LogDirectory(NamedTuple):
    """The directory, or the database file, in which `client` writes logs, some of which may belong to `root`."""

    client: str
    path: Path
    root: Path  # of the work tree

    @property
    def source(self) -> LogSource:
        return LOG_ADAPTERS[self.client].source

    @property
    def watch_directory(self) -> Path:
        return self.source.get_watch_directory(self.path)

    def resolve_log_file(self, changed_path: str) -> str | None:
        """Return the log file that may have grown when `changed_path` changed, if there is one."""
        return self.source.resolve_log_file(self.path, changed_path)

    def is_candidate_file(self, file: str) -> bool:
        """Return whether `file`, which is within `path`, may contain a log of the work tree."""
        return self._is_candidate(Path(file).relative_to(self.path).parts)

    def is_project_file(self, file: str) -> bool:
        """Return whether the path of `file` alone assigns it to the work tree."""
        return LOG_ADAPTERS[self.client].is_project_path(self.root, Path(file).relative_to(self.path).parts)

    def filter_subdirectories(self, subdirectories: list[str]) -> list[str]:
        """Return those `subdirectories` of `watch_directory` that may contain a log of the work tree."""
        watch_directory = self.watch_directory
        return [path for path in subdirectories if self._is_candidate(Path(path).relative_to(watch_directory).parts)]

    def find_candidate_files(self, on_error: Callable[[OSError], None] | None = None) -> Iterator[str]:
        """Yield the files below `path` that may contain a log of the work tree, in sorted order."""
        for directory, subdirectory_names, file_names in os.walk(self.path, onerror=on_error):
            parts = Path(directory).relative_to(self.path).parts
            subdirectory_names[:] = sorted(name for name in subdirectory_names if self._is_candidate((*parts, name)))
            for name in sorted(file_names):
                file = self.resolve_log_file(f"{directory}/{name}")
                if file and self._is_candidate((*parts, name)):
                    yield file

    def _is_candidate(self, parts: tuple[str, ...]) -> bool:
        return LOG_ADAPTERS[self.client].is_candidate_path(self.root, parts)


class _LogHeader(NamedTuple):
    cwd: str
    agent: Agent | None


def get_log_directories(root: Path, environment: Mapping[str, str]) -> list[LogDirectory]:
    """Return each client's log directory for the work tree at `root`. The directories may not exist."""
    directories = []
    for client, adapter in LOG_ADAPTERS.items():
        if adapter.get_log_directory:
            directories.append(LogDirectory(client, adapter.get_log_directory(root, environment), root))
    return directories


def get_user_log_directories(environment: Mapping[str, str]) -> list[LogDirectory]:
    """Return the directories in which clients keep the logs of all projects, archives included."""
    root = Path("/")
    directories = []
    for directory in get_log_directories(root, environment):
        if directory.path == root / LOGS_DIRECTORY:  # This directory is part of each work tree.
            continue
        directories.append(directory)
        if name := LOG_ADAPTERS[directory.client].archive_directory_name:
            directories.append(directory._replace(path=directory.path.with_name(name)))
    return directories


def read_launch_directory(log: Log) -> str:
    """Return the directory in which the agent of `log` was launched, or "" if the log does not name it."""
    return _read_header(log).cwd


def list_logs(file: Path) -> list[Log]:
    """Return the logs in `file`. Raises AntidriftError if it is not in the format of any client."""
    client = _detect_client(file)
    return [Log(client, name) for name in LOG_ADAPTERS[client].source.list_logs(str(file))]


def find_project_logs(root: Path, environment: Mapping[str, str], modified_since: float) -> list[Path]:
    """Return the JSON Lines logs, written since `modified_since`, of the agents that were launched within `root`."""
    files = []
    for directory in get_log_directories(root, environment):
        for file in directory.find_candidate_files():
            if directory.source.get_modified_time(file) >= modified_since and _is_project_log(directory, file):
                files.append(Path(file))
    return files


def find_subagent_logs(log: Log) -> list[Path]:
    """Return the log files of the subagents of the main agent that wrote `log`.

    A subagent's log is next to its parent's, or in a directory that is named after the parent's.
    """
    parent = _read_header(log).agent
    if parent is None or parent.subagent:
        return []
    parent_file = Path(log.name)
    candidates = {*parent_file.parent.glob("*.jsonl"), *parent_file.with_suffix("").rglob("*.jsonl")}
    files = []
    for file in sorted(candidates - {parent_file}):
        agent = _read_header(Log(log.client, str(file))).agent
        if agent and agent.subagent and agent.session == parent.session:
            files.append(file)
    return files


def _detect_client(file: Path) -> str:
    for client, adapter in LOG_ADAPTERS.items():
        if adapter.source.is_client_file(file):
            return client
    with LogSource().open_log(str(file)) as record_reader:
        for _, line in islice(record_reader.read_records(0, is_complete=True), _MAX_DETECTION_LINES):
            if record_client := _detect_record_client(line):
                return record_client
    raise AntidriftError(f"{file}: not a log of a known client ({', '.join(LOG_ADAPTERS)})")


def _detect_record_client(line: bytes) -> str | None:
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        return None
    if not isinstance(record, dict) or not isinstance(record.get("type"), str):
        return None
    for client, adapter in LOG_ADAPTERS.items():
        if adapter.is_client_record(record):
            return client
    return None


def _is_project_log(directory: LogDirectory, file: str) -> bool:
    cwd = _read_header(Log(directory.client, file)).cwd
    if cwd:
        return is_within(cwd, str(directory.root))
    return directory.is_project_file(file)


def _read_header(log: Log) -> _LogHeader:
    """Return the launch directory and the agent that the first records of `log` name."""
    reader = LogReader(log)
    agent = None
    with suppress(OSError):  # Another session's log may have been deleted since it was listed.
        for events in islice(reader.decode_records(), _MAX_HEADER_RECORDS):
            if agent is None and events and isinstance(events[0], AgentEvent):
                agent = events[0].agent
            if agent and reader.decoder.cwd:
                break
    return _LogHeader(reader.decoder.cwd, agent)
