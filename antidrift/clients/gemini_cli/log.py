"""Decodes a Gemini CLI chat log, to which a message is appended again whenever it changes."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from antidrift.clients.base import Decoder, UnknownRecordError, decode_record
from antidrift.clients.fields import get_string, parse_optional_timestamp
from antidrift.clients.gemini_cli import tools
from antidrift.clients.gemini_cli.records import Record, TokenUsage, ToolCall, list_parts
from antidrift.events import Agent, AgentEvent, AgentMessage, CallEnded, CallStarted, ContextCompacted, TurnEnded, Usage
from antidrift.util.bounded import insert_with_eviction

_MAX_MESSAGE_BYTES = 4 << 20


class GeminiDecoder(Decoder):
    session_id: str = ""
    subagent_id: str = ""
    project_hash: str = ""
    # The messages and calls reported so far. A value is true once the message's usage or the call's end is reported.
    is_complete_by_id: dict[str, bool] = {}
    notice_ids: dict[str, None] = {}  # of the records that are only shown to the user
    latest_timestamp: float = 0

    @property
    def _agent(self) -> Agent:
        session = self.session_id or Path(self.path).stem
        return Agent(tools.CLIENT_NAME, session, self.subagent_id, launch_directory=self.cwd)

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = decode_record(line, Record)
        if record.type in ("user", "gemini"):
            timestamp = parse_optional_timestamp(record.timestamp, default_timestamp)
            self.latest_timestamp = max(timestamp, self.latest_timestamp)
            if record.type == "user":
                return self._decode_user_message(timestamp, record)
            return self._decode_model_message(timestamp, record)
        # Every rewrite of the history removes the notices, and a rollback is logged as `$rewindTo`.
        if record.patch_operation and set(record.patch_operation.remove_ids) - self.notice_ids.keys():
            return [ContextCompacted(self.latest_timestamp or default_timestamp, self._agent)]
        if record.session_id:
            self._read_header(record)
        elif not record.is_metadata:
            raise UnknownRecordError(record.type)
        elif record.id:
            insert_with_eviction(self.notice_ids, record.id, None)
        return []

    def _read_header(self, record: Record) -> None:
        self.project_hash = record.project_hash
        log_directory = Path(self.path).absolute().parent
        if record.kind == "subagent":
            self.session_id = log_directory.name
            self.subagent_id = record.session_id
            chats_directory = log_directory.parent
        else:
            self.session_id = record.session_id
            chats_directory = log_directory
        with suppress(OSError):
            project_root_file = chats_directory.parent / ".project_root"
            self.cwd = os.fsdecode(project_root_file.read_bytes()).strip()

    def _infer_cwd(self, file_path: str) -> None:
        """Set `cwd` to the ancestor of `file_path` that has `project_hash`. A copied log has no `.project_root`."""
        for directory in map(str, Path(file_path).parents):
            if hashlib.sha256(directory.encode(errors="replace")).hexdigest() == self.project_hash:
                self.cwd = directory

    def _decode_user_message(self, timestamp: float, record: Record) -> list[AgentEvent]:
        if record.id in self.is_complete_by_id:
            return []
        text = ""
        for part in list_parts(record.display_content or record.content):
            if part.function_response:
                return []
            text += part.text
        insert_with_eviction(self.is_complete_by_id, record.id, value=True)
        return tools.decode_user_text(timestamp, self._agent, text)

    def _decode_model_message(self, timestamp: float, record: Record) -> list[AgentEvent]:
        is_new_message = record.id not in self.is_complete_by_id
        is_usage_reported = self.is_complete_by_id.get(record.id, False)
        insert_with_eviction(self.is_complete_by_id, record.id, is_usage_reported or record.tokens is not None)

        events: list[AgentEvent] = []
        if record.tokens and not is_usage_reported:
            events.append(self._decode_usage(timestamp, record.model, record.tokens))
        # Content that is a list of parts is a copy, which the client writes when it rewrites its history.
        if is_new_message and isinstance(record.content, str) and record.content:
            events.append(AgentMessage(timestamp, self._agent, record.content))
            if not record.tool_calls:  # The message may be appended again with calls.
                events.append(TurnEnded(timestamp, self._agent, is_certain=False))

        for tool_call in record.tool_calls:
            if tool_call.id not in self.is_complete_by_id:
                insert_with_eviction(self.is_complete_by_id, tool_call.id, value=False)
                events.append(self._decode_call(timestamp, tool_call, batch_id=record.id))
        for tool_call in record.tool_calls:
            if tool_call.has_ended and self.is_complete_by_id.get(tool_call.id) is False:
                self.is_complete_by_id[tool_call.id] = True
                ended_at = parse_optional_timestamp(tool_call.timestamp, timestamp)
                events.extend(self._decode_result(ended_at, tool_call))
        return events

    def _decode_usage(self, timestamp: float, model: str, tokens: TokenUsage) -> Usage:
        return Usage(
            timestamp,
            self._agent,
            model,
            input=tokens.input - tokens.cached,
            cache_read=tokens.cached,
            output=tokens.output + tokens.thoughts,
        )

    def _decode_call(self, timestamp: float, tool_call: ToolCall, batch_id: str) -> CallStarted:
        if not self.cwd:
            self._infer_cwd(get_string(tool_call.args, "file_path"))
        fingerprint = tools.compute_call_fingerprint(tool_call.name, tool_call.args)
        call = tools.TOOL_MAP.build_call(
            tool_call.id, tool_call.name, tool_call.args, self.cwd, batch_id=batch_id, fingerprint=fingerprint
        )
        return CallStarted(timestamp, self._agent, call)

    def _decode_result(self, timestamp: float, tool_call: ToolCall) -> list[AgentEvent]:
        agent = self._agent
        if tool_call.status == "cancelled":
            return [CallEnded(timestamp, agent, tool_call.id, "cancelled")]
        text = _extract_result_text(tool_call)
        is_error = tool_call.status == "error"
        events = tools.decode_result(timestamp, agent, tool_call.id, tool_call.name, text, is_error=is_error)
        if self.subagent_id and tool_call.name == "complete_task" and tool_call.status == "success":
            events.append(TurnEnded(timestamp, agent))
        return events


def has_running_call(log_file: Path, fingerprint: str) -> bool:
    """Return whether the last message with calls in `log_file` has an unfinished call with `fingerprint`."""
    with suppress(OSError, ValueError):
        for tool_call in _read_last_tool_calls(log_file):
            if tool_call.has_ended:
                continue
            if tools.compute_call_fingerprint(tool_call.name, tool_call.args) == fingerprint:
                return True
    return False


def _read_last_tool_calls(log_file: Path) -> list[ToolCall]:
    with log_file.open("rb") as file:
        file_size = file.seek(0, os.SEEK_END)
        file.seek(max(file_size - _MAX_MESSAGE_BYTES, 0))
        lines = file.readlines()
    for line in reversed(lines):
        if b'"toolCalls":' in line:
            return decode_record(line, Record).tool_calls
    return []


def _extract_result_text(tool_call: ToolCall) -> str:
    for part in list_parts(tool_call.result):
        if part.function_response:
            return get_string(part.function_response.response, "error", "output")
    return ""
