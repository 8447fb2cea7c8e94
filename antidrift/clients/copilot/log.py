"""Decodes a Copilot CLI session log, which also contains the records of the session's subagents."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from antidrift.clients.base import Decoder, UnknownRecordError, decode_record
from antidrift.clients.copilot import tools
from antidrift.clients.copilot.records import Notification, Record, RecordData, RecordHeader, TokenUsage, ToolError
from antidrift.clients.copilot.tools import TOOL_MAP
from antidrift.clients.fields import parse_optional_timestamp
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import compute_fingerprint
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import (
    Agent,
    AgentEvent,
    AgentMessage,
    CallEnded,
    CallStarted,
    ContextCompacted,
    SessionEnded,
    TurnEnded,
    TurnStarted,
    Usage,
)
from antidrift.rules.tool_names import format_mcp_name
from antidrift.util.bounded import insert_with_eviction

_DECODED_TYPES = frozenset(
    """session.start session.resume session.context_changed session.usage_record session.shutdown session.error abort
    user.message assistant.turn_start assistant.message assistant.turn_end tool.execution_start tool.execution_complete
    system.notification subagent.started subagent.completed subagent.failed
    session.compaction_complete""".split()  # noqa: SIM905
)
_IGNORED_TYPE_PREFIXES = (
    "session.",
    "hook.",
    "system.",
    "subagent.",
    "permission.",
    "skill.",
    "model.",
    "assistant.reasoning",
)


class BackgroundShell(Struct, forbid_unknown_fields=True):
    call_id: str  # the call that started the shell
    exit_code: int | None = None  # set when a notification reports the exit


class CopilotDecoder(Decoder):
    session_id: str = ""
    changed_cwd: str = ""  # set by `/cwd`, or by resuming the session in another directory
    roles: dict[str, str] = {}  # by subagent
    batch_ids: dict[str, str] = {}  # by subagent: the message whose calls are running
    open_call_tools: dict[str, str] = {}  # by call id
    background_shells: dict[str, BackgroundShell] = {}  # by `_get_shell_key`

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        # The type is checked first, since the `data` of an ignored type need not match RecordData.
        fields = decode_record(line, dict[str, Any])
        record_type = msgspec.convert(fields, RecordHeader).type
        if record_type not in _DECODED_TYPES:
            if record_type.startswith(_IGNORED_TYPE_PREFIXES):
                return []
            raise UnknownRecordError(record_type)

        record = msgspec.convert(fields, Record)
        timestamp = parse_optional_timestamp(record.timestamp, default_timestamp)
        self.record_key = record.id + record.timestamp if record.id else ""
        if record_type == "session.start":
            self.session_id = record.data.session_id
            self.cwd = record.data.context_cwd
        elif record_type == "subagent.started":
            insert_with_eviction(self.roles, record.agent_id, record.data.agent_name)
        session = self.session_id or Path(self.path).parent.name
        agent = Agent(tools.CLIENT_NAME, session, record.agent_id, self.roles.get(record.agent_id, ""), self.cwd)
        return self._dispatch_record(timestamp, agent, record)

    def _dispatch_record(self, timestamp: float, agent: Agent, record: Record) -> list[AgentEvent]:
        data = record.data
        match record.type:
            case "tool.execution_start":
                return [self._decode_call(timestamp, agent, data)]
            case "tool.execution_complete":
                return self._decode_result(timestamp, agent, data)
            case "assistant.message":
                if data.tool_requests:
                    insert_with_eviction(self.batch_ids, agent.subagent, record.id)
                if data.content:
                    return [AgentMessage(timestamp, agent, data.content)]
            case "assistant.turn_start":
                return [*self._pop_exited_shells(timestamp, agent), TurnStarted(timestamp, agent)]
            case "assistant.turn_end":  # Ends one model response. The turn continues if the response made calls.
                batch_id = self.batch_ids.pop(agent.subagent, None)
                if not batch_id:
                    return [TurnEnded(timestamp, agent)]
            case "session.usage_record" if data.usage:
                return [_decode_usage(timestamp, agent, data.usage)]
            case "user.message":
                if data.source not in (None, "", "user") or data.is_autopilot_continuation:
                    return [TurnStarted(timestamp, agent)]
                return [decode_user_message(timestamp, agent, data.content, tools.GENERATED_PREFIXES)]
            case "system.notification" if data.notification:
                self._record_shell_exit(agent, data.notification)
            case "abort" | "subagent.completed" | "subagent.failed":
                return [TurnEnded(timestamp, agent)]
            case "session.error":
                return [TurnEnded(timestamp, agent, is_certain=False)]
            case "session.resume" | "session.context_changed":
                self.changed_cwd = data.cwd or data.context_cwd or self.changed_cwd
            case "session.compaction_complete" if data.success:
                return [ContextCompacted(timestamp, agent)]
            case "session.shutdown":
                return [SessionEnded(timestamp, agent)]
        return []

    def _decode_call(self, timestamp: float, agent: Agent, data: RecordData) -> CallStarted:
        call_id = data.tool_call_id
        args = tools.parse_arguments(data.arguments)
        insert_with_eviction(self.open_call_tools, call_id, data.tool_name)
        mcp_names: tuple[str, ...] = ()
        if data.mcp_server_name and data.mcp_tool_name:
            mcp_names = (format_mcp_name(data.mcp_server_name, data.mcp_tool_name),)
        call = TOOL_MAP.build_call(
            call_id,
            data.tool_name,
            args,
            self.changed_cwd or self.cwd,
            batch_id=self.batch_ids.get(agent.subagent, call_id),
            fingerprint=compute_fingerprint(args),
            mcp_names=mcp_names,
        )
        return CallStarted(timestamp, agent, call)

    def _decode_result(self, timestamp: float, agent: Agent, data: RecordData) -> list[AgentEvent]:
        call_id = data.tool_call_id
        tool = self.open_call_tools.pop(call_id, "")
        if not data.success:
            return [_parse_error(tool, data.error).to_event(timestamp, agent, call_id)]

        text = data.result.content if data.result else ""
        kind = TOOL_MAP.get_kind(tool)
        if kind == "run":
            result = tools.parse_shell_result(text)
            if result.outcome == "background":
                shell_key = _get_shell_key(agent, result.process_id)
                insert_with_eviction(self.background_shells, shell_key, BackgroundShell(call_id))
            return [result.to_event(timestamp, agent, call_id)]

        events: list[AgentEvent] = [CallEnded(timestamp, agent, call_id, "ok", text)]
        if kind == "poll":
            result = tools.parse_shell_result(text)
            shell_key = _get_shell_key(agent, result.process_id)
            if result.exit_code is not None and shell_key in self.background_shells:
                shell = self.background_shells.pop(shell_key)
                events.append(result.to_event(timestamp, agent, shell.call_id))
        return events

    def _record_shell_exit(self, agent: Agent, notification: Notification) -> None:
        shell = self.background_shells.get(_get_shell_key(agent, notification.shell_id))
        if shell and notification.exit_code is not None:
            shell.exit_code = notification.exit_code

    def _pop_exited_shells(self, timestamp: float, agent: Agent) -> list[AgentEvent]:
        """End the calls whose shell has exited and was not read afterwards.

        An exit notification has no output, so the result of a read takes precedence over it.
        """
        events: list[AgentEvent] = []
        key_prefix = _get_shell_key(agent, shell_id="")
        for shell_key, shell in list(self.background_shells.items()):
            if shell.exit_code is not None and shell_key.startswith(key_prefix):
                del self.background_shells[shell_key]
                events.append(ToolResult.from_exit_code(shell.exit_code).to_event(timestamp, agent, shell.call_id))
        return events


def _get_shell_key(agent: Agent, shell_id: str) -> str:
    return f"{agent.subagent} {shell_id}"


def _parse_error(tool: str, error: ToolError | str | None) -> ToolResult:
    if not isinstance(error, ToolError):
        error = ToolError(message=error or "")
    if error.code in ("denied", "rejected"):
        return ToolResult("denied", error.message)
    if error.code == "aborted":
        return ToolResult("cancelled", error.message)
    return ToolResult(TOOL_MAP.classify_error(tool, error.message), error.message)


def _decode_usage(timestamp: float, agent: Agent, tokens: TokenUsage) -> Usage:
    uncached_tokens = tokens.input_tokens - tokens.cache_read_tokens - tokens.cache_write_tokens
    return Usage(
        timestamp,
        agent,
        tokens.model,
        input=max(uncached_tokens, 0),
        cache_read=tokens.cache_read_tokens,
        cache_write=tokens.cache_write_tokens,
        output=tokens.output_tokens,
    )
