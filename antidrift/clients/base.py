"""The interface that a client module implements. The part for hooks is in `hooks`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from antidrift.clients.hooks import HookAdapter
from antidrift.clients.sources import LogSource
from antidrift.events import AgentEvent


class UnknownRecordError(Exception):
    """A record is valid JSON, but the decoder does not know its type."""


class Decoder(Struct, forbid_unknown_fields=True):
    """Converts one log's records to events. The fields are stored, so that a restart resumes in mid-log."""

    path: str
    cwd: str = ""  # the agent's launch directory, once a record has named it
    record_key: str = ""  # identifies the last record, for a client whose forked sessions copy records

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        """Return the events of the record in `line`, at `default_timestamp` if the record has no timestamp.

        Raises ValueError if the record is malformed, and UnknownRecordError if its type is unknown.
        """
        raise NotImplementedError


class LogAdapter(NamedTuple):
    """Locates and decodes a client's logs."""

    decoder_type: type[Decoder]
    # (record): whether the record is in this client's format.
    is_client_record: Callable[[dict[str, Any]], bool]
    # (work tree root, environment): the directory or database file that contains the logs, if there is one.
    get_log_directory: Callable[[Path, Mapping[str, str]], Path] | None
    # (work tree root, path parts below the log directory): whether the path may be or contain a log of the work tree.
    is_candidate_path: Callable[[Path, tuple[str, ...]], bool]
    # The same arguments: whether the path alone assigns the log to the work tree. Used if the log names no cwd.
    is_project_path: Callable[[Path, tuple[str, ...]], bool] = lambda root, parts: False
    source: LogSource = LogSource()
    archive_directory_name: str = ""  # a sibling of the log directory, to which the client moves old logs


class Client(NamedTuple):
    name: str
    log_adapter: LogAdapter | None = None
    hook_adapter: HookAdapter | None = None
    resume_command: str = ""  # with `{session}` in place of the session's id


def decode_record[Record](content: bytes, record_type: type[Record]) -> Record:
    """Decode the JSON document in `content` as `record_type`. Raises ValueError."""
    try:
        return msgspec.json.decode(content, type=record_type)
    except ValueError:
        # JavaScript clients truncate strings between the halves of a surrogate pair, which `msgspec.json` rejects.
        return msgspec.convert(json.loads(content.decode("utf-8-sig", "replace")), record_type)
