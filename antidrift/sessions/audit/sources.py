"""Finds the logs for `audit` and `tune`. Nothing here writes."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from antidrift.clients.logs import (
    Log,
    LogDirectory,
    get_log_directories,
    get_user_log_directories,
    list_logs,
    read_launch_directory,
)
from antidrift.errors import AntidriftError
from antidrift.sessions.replay import UnreadableLog, describe_error
from antidrift.util.globs import is_within

type ErrorHandler = Callable[[UnreadableLog], None]


def find_user_logs(environment: Mapping[str, str], on_error: ErrorHandler) -> list[Log]:
    """Return the logs of every client and project. A file or directory that cannot be listed goes to `on_error`."""
    logs = []
    for directory in get_user_log_directories(environment):
        logs += _list_directory_logs(directory, on_error)
    return logs


def find_repository_logs(roots: list[Path], environment: Mapping[str, str]) -> list[Log]:
    """Return the logs of the agents that were launched in the worktrees at `roots`, oldest first."""
    logs = []
    for root in roots:
        for directory in get_log_directories(root, environment):
            for log in _list_directory_logs(directory, on_error=lambda _: None):
                if is_within(read_launch_directory(log) or "/", str(root)):
                    logs.append(log)
    return select_recent_logs(list(dict.fromkeys(logs)), 0)


def find_logs_in_paths(paths: list[Path], on_error: ErrorHandler) -> list[Log]:
    """Return the logs in `paths`. In a directory, files that are not logs are skipped without an error."""
    logs = []
    for path in paths:
        is_directory = path.is_dir()
        for file in _list_json_files(path, on_error) if is_directory else [path]:
            try:
                logs += list_logs(file.absolute())
            except (AntidriftError, OSError) as error:
                if isinstance(error, OSError) or not is_directory:
                    on_error(describe_error(str(file.absolute()), error))
    return list(dict.fromkeys(logs))


def select_recent_logs(logs: list[Log], modified_since: float) -> list[Log]:
    """Return those written since `modified_since`, oldest first, so that a fork follows the log that it copies."""
    modified_times = {log: log.source.get_modified_time(log.name) for log in logs}
    recent_logs = [log for log in logs if modified_times[log] >= modified_since]
    return sorted(recent_logs, key=modified_times.__getitem__)


def _list_directory_logs(directory: LogDirectory, on_error: ErrorHandler) -> list[Log]:
    files = [str(directory.path)]
    if not os.path.isfile(directory.path):
        files = list(directory.find_candidate_files(_build_walk_handler(on_error)))
    logs = []
    for file in filter(_is_regular_file, files):
        try:
            logs += [Log(directory.client, name) for name in directory.source.list_logs(file)]
        except OSError as error:
            on_error(describe_error(file, error))
    return logs


def _list_json_files(directory: Path, on_error: ErrorHandler) -> list[Path]:
    files = []
    for parent, _, names in directory.walk(on_error=_build_walk_handler(on_error)):
        files += [parent / name for name in names if name.endswith((".json", ".jsonl"))]
    return sorted(filter(_is_regular_file, files))


def _is_regular_file(file: str | Path) -> bool:
    """Opening a named pipe would block."""
    return os.path.isfile(file)


def _build_walk_handler(on_error: ErrorHandler) -> Callable[[OSError], None]:
    def handle_error(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):  # The client is not installed.
            on_error(describe_error(error.filename, error))

    return handle_error
