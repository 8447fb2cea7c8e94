"""Presents each trajectory in an ATIF file as a log: a header record, and then one record for each step."""

import errno
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from antidrift.clients.atif import version1, version2
from antidrift.clients.atif.records import Trajectory
from antidrift.clients.fields import JsonObject, get_object, get_objects, get_string, parse_json_object
from antidrift.clients.sources import LogSource, RecordReader

MAX_FILE_BYTES = 128 << 20
MAX_BRACKET_COUNT = 5_000_000  # a decoded object or array takes up to 30 times the memory of its text

_HEADER_BYTES = 1 << 20
_VERSION_1_PATTERN = re.compile(r'"schema_version"\s*:\s*"ATIF-v1\.')
_LINE = re.compile(".+")
_DIRECTORY_CHANGE = re.compile(r"cd (/[\w./-]+) *(?:&&|;|\n)")
_PROJECT_DIRECTORY = re.compile(r"(?:/(?:home|Users)/[^/]+|/root)?/[^/]+(?=/)")
_DEFAULT_CWD = "/workspace"


class TrajectorySource(LogSource):
    """The first trajectory has the name of its file, and a later one is named `<file>#<its 1-based position>`."""

    def is_client_file(self, file: Path) -> bool:
        return _detect_version(str(file)) is not None

    def list_logs(self, file: str, modified_since: float = 0) -> list[str]:
        trajectory_count = len(_load_trajectories(file, self.get_stat_signature(file)))
        return [file, *(f"{file}#{number}" for number in range(2, trajectory_count + 1))]

    def get_file(self, log_name: str) -> str:
        if os.path.exists(log_name):
            return log_name
        return log_name.rpartition("#")[0] or log_name

    @contextmanager
    def open_log(self, log_name: str) -> Iterator[RecordReader]:
        file = self.get_file(log_name)
        trajectories = _load_trajectories(file, self.get_stat_signature(file))
        index = 0
        if log_name != file:
            index = int(log_name.rpartition("#")[2]) - 1
        yield _TrajectoryReader(trajectories[index], os.stat(file).st_mtime)


class _TrajectoryReader:
    """An offset is a number of records."""

    def __init__(self, trajectory: Trajectory, modified_at: float) -> None:
        self._trajectory = trajectory
        self.modified_at = modified_at

    def read_records(self, offset: int, *, is_complete: bool = False) -> Iterator[tuple[int, bytes]]:
        for end_offset, record in enumerate(_list_records(self._trajectory)[offset:], offset + 1):
            yield end_offset, json.dumps(record).encode()

    def compute_checksum(self, offset: int) -> int:
        return 0  # Only finished files are read.


def _detect_version(file: str) -> int | None:
    with open(file, "rb") as stream:
        first_line = stream.readline(_HEADER_BYTES).decode("utf-8-sig", "replace")
        record = parse_json_object(first_line)
        if "type" not in record:
            head = first_line + stream.read(_HEADER_BYTES).decode(errors="replace")
            return 1 if head.lstrip().startswith("{") and _VERSION_1_PATTERN.search(head) else None
    if get_string(get_object(record, "meta"), "schema_version").startswith("ATIF-v2."):
        return 2
    if record.get("type") == "event" and "event_id" in get_object(record, "event"):  # a stream with no header
        return 2
    return None


@lru_cache(maxsize=1)  # The logs of one file are read in sequence.
def _load_trajectories(file: str, stat_signature: object) -> list[Trajectory]:
    """Return at least one trajectory. Raises OSError if `file` is too large or invalid."""
    if os.stat(file).st_size > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, f"an ATIF file may have at most {MAX_FILE_BYTES >> 20} MB")
    text = Path(file).read_text("utf-8-sig", "replace")
    if sum(map(text.count, "{[")) > MAX_BRACKET_COUNT:
        raise OSError(errno.EFBIG, f"an ATIF file may have at most {MAX_BRACKET_COUNT:,} opening brackets")
    try:
        if _detect_version(file) == 1:
            return version1.convert_document(json.loads(text))
        return version2.read_trajectories(match[0] for match in _LINE.finditer(text)) or [Trajectory("", "")]
    except (ValueError, RecursionError) as error:
        raise OSError(errno.EINVAL, f"invalid ATIF document: {error}") from None


def _list_records(trajectory: Trajectory) -> list[JsonObject]:
    """Return records that match `records.Record`."""
    records: list[JsonObject] = []
    ends_turn = True
    for step in reversed(trajectory.steps):
        records.append({"step": step, "ends_turn": ends_turn})
        if isinstance(step, dict) and step.get("source") in ("user", "agent"):
            ends_turn = step["source"] == "user"
    records.append({"header": _build_header(trajectory)})
    return records[::-1]


def _build_header(trajectory: Trajectory) -> JsonObject:
    fields = trajectory.fields
    agent = get_object(fields, "agent")
    steps = [step for step in trajectory.steps if isinstance(step, dict)]
    start_times = [get_string(step, "start_time") for step in steps]
    directories = [get_string(environment, "cwd") for environment in get_objects(fields, "environments")]
    subagent = ""
    if fields.get("parent_reason") == "subagent":
        subagent = trajectory.trajectory_id or "subagent"
    return {
        "session_id": trajectory.session_id or trajectory.trajectory_id,
        "subagent": subagent,
        "agent_name": get_string(agent, "name"),
        "model_name": get_string(get_object(agent, "model"), "name"),
        "cwd": next(filter(os.path.isabs, directories), "") or _infer_cwd(steps),
        "start_time": next(filter(None, start_times), ""),
    }


def _infer_cwd(steps: list[JsonObject]) -> str:
    """Return the directory that most calls run in or, failing that, the top-level one of most paths that they name."""
    run_directories: Counter[str] = Counter()
    path_directories: Counter[str] = Counter()
    for step in steps:
        for action in get_objects(step, "actions"):
            arguments = get_object(action, "arguments")
            if os.path.isabs(directory := get_string(arguments, "workdir", "cwd")):
                run_directories[directory] += 1
            elif match := _DIRECTORY_CHANGE.match(get_string(arguments, "command", "cmd", "keystrokes")):
                run_directories[match[1]] += 1
            elif match := _PROJECT_DIRECTORY.match(get_string(arguments, "file_path", "filePath", "path")):
                path_directories[match[0]] += 1
    for directory, _ in [*run_directories.most_common(), *path_directories.most_common()]:
        if not directory.startswith("/tmp"):
            return os.path.normpath(directory)
    return _DEFAULT_CWD
