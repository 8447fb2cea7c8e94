"""Custom agents: `.agents/logs/<session>.jsonl`, in the format that docs/api.md describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from antidrift.clients.base import Client, Decoder, LogAdapter, UnknownRecordError, decode_record
from antidrift.clients.fields import JsonObject, parse_timestamp
from antidrift.clients.paths import resolve_path
from antidrift.clients.results import ToolResult
from antidrift.events import (
    Agent,
    AgentEvent,
    AgentMessage,
    Call,
    CallKind,
    CallStarted,
    Prompt,
    SessionEnded,
    TurnEnded,
    Usage,
)
from antidrift.rules.unknown_tools import inspect_arguments
from antidrift.workspace import LOGS_DIRECTORY

_CLIENT_NAME = "custom"
_RECORD_TYPES = ("prompt", "message", "call", "result", "usage", "turn_end", "session_end")


class _Record(Struct):
    type: str
    time: Annotated[float, Meta(ge=0, le=1e11)] | str | None = None
    agent: str = ""
    subagent: str = ""
    text: str = ""
    id: str | int = ""
    tool: str = ""
    kind: Literal["read", "edit", "run", "ask", "other"] | None = None
    args: dict[str, Any] = {}
    command: str = ""
    paths: list[str] = []
    batch: str | int = ""
    status: Literal["ok", "error", "denied", "cancelled", "background"] | None = None
    exit_code: int | None = None
    output: str = ""
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class CustomDecoder(Decoder):
    role: str = ""

    def __post_init__(self) -> None:
        directory = Path(self.path).absolute().parent
        if directory.match(LOGS_DIRECTORY):
            directory = directory.parent.parent
        self.cwd = str(directory)

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = decode_record(line, _Record)
        timestamp = _get_timestamp(record, default_timestamp)
        self.role = record.agent or self.role
        # The session is the file's name, so that a log cannot report events for another session.
        agent = Agent(_CLIENT_NAME, Path(self.path).stem, record.subagent, role=record.subagent or self.role)
        if record.type in ("call", "result") and record.id == "":
            raise ValueError(f"the {record.type} record has no id")

        match record.type:
            case "prompt":
                return [Prompt(timestamp, agent, record.text)]
            case "message":
                return [AgentMessage(timestamp, agent, record.text)]
            case "call":
                return [CallStarted(timestamp, agent, _build_call(record, self.cwd))]
            case "result":
                return [_build_result(record).to_event(timestamp, agent, str(record.id))]
            case "usage":
                usage = Usage(
                    timestamp,
                    agent,
                    record.model,
                    input=record.input_tokens,
                    output=record.output_tokens,
                    cost=record.cost,
                )
                return [usage]
            case "turn_end":
                return [TurnEnded(timestamp, agent)]
            case "session_end":
                return [SessionEnded(timestamp, agent)]
        raise UnknownRecordError(record.type)


def _get_timestamp(record: _Record, default: float) -> float:
    if isinstance(record.time, str):
        return parse_timestamp(record.time)
    return record.time or default


def _build_call(record: _Record, cwd: str) -> Call:
    kind = _get_call_kind(record)
    paths = tuple(resolve_path(path, cwd) for path in record.paths)
    call_id = str(record.id)
    batch_id = str(record.batch) or call_id
    call = Call(call_id, record.tool or kind, kind, record.args, cwd, record.command, paths, batch_id=batch_id)
    return call if record.command else inspect_arguments(call)


def _get_call_kind(record: _Record) -> CallKind:
    if record.kind:
        return record.kind
    if record.command:
        return "run"
    if record.paths:
        return "edit"
    return "other"


def _build_result(record: _Record) -> ToolResult:
    if record.status:
        return ToolResult(record.status, record.output, record.exit_code)
    return ToolResult.from_exit_code(record.exit_code, record.output)


def _is_client_record(record: JsonObject) -> bool:
    return record.get("type") in _RECORD_TYPES


def _get_log_directory(root: Path, environment: Mapping[str, str]) -> Path:
    return root / LOGS_DIRECTORY


def _is_candidate_path(root: Path, parts: tuple[str, ...]) -> bool:
    return len(parts) == 1


CLIENT = Client(_CLIENT_NAME, LogAdapter(CustomDecoder, _is_client_record, _get_log_directory, _is_candidate_path))
