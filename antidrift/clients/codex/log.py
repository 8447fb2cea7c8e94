"""Decodes a Codex rollout: direct calls and code mode, in newer versions with items and in older ones without."""

from pathlib import Path

from msgspec import field

from antidrift.clients.base import Decoder, UnknownRecordError, decode_record
from antidrift.clients.codex.calls import CallTracker
from antidrift.clients.codex.records import Item, Payload, Record, TokenInfo, extract_texts
from antidrift.clients.codex.tools import CLIENT_NAME
from antidrift.clients.fields import get_object, parse_optional_timestamp
from antidrift.clients.results import ToolResult
from antidrift.clients.user_messages import FEEDBACK_PREFIX
from antidrift.events import Agent, AgentEvent, AgentMessage, Prompt, TurnEnded, TurnStarted, Usage

_CALL_TYPES = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUT_TYPES = ("function_call_output", "custom_tool_call_output")
_IGNORED_RECORD_TYPES = ("world_state", "token_usage_record", "compacted", "inter_agent_communication_metadata")
_IGNORED_PAYLOAD_TYPES = frozenset(
    """message reasoning agent_reasoning agent_reasoning_raw_content additional_tools web_search_call web_search_end
    patch_apply_end mcp_tool_call_end tool_search_call tool_search_output ghost_snapshot compaction context_compacted
    thread_settings_applied thread_name_updated thread_rolled_back entered_review_mode exited_review_mode
    agent_message error""".split()  # noqa: SIM905
)
_GENERATED_PREFIXES = (
    "<hook_prompt",
    "<subagent_notification",
    "<user_shell_command",
    "<turn_aborted",
    FEEDBACK_PREFIX,
)
_UUID7_TIMESTAMP_CHARS = 13


class CodexDecoder(Decoder):
    agent: Agent | None = None
    thread_id: str = ""
    turn_cwd: str = ""
    model: str = ""
    total_tokens: int = 0
    first_own_ordinal: int = 0  # Earlier records are copies of the parent thread's.
    is_fork: bool = False
    is_in_copied_history: bool = False
    calls: CallTracker = field(default_factory=CallTracker)

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = decode_record(line, Record)
        payload = record.payload
        if record.type == "session_meta":
            self._read_session_metadata(record)
            return []
        if self._is_copied_record(record) or record.type in _IGNORED_RECORD_TYPES:
            return []
        if record.type == "turn_context":
            self.turn_cwd = payload.cwd or self.turn_cwd
            self.model = payload.model or self.model
            return []

        timestamp = parse_optional_timestamp(record.timestamp, default_timestamp)
        agent = self.agent or Agent(CLIENT_NAME, Path(self.path).stem)
        if record.type == "response_item":
            if payload.type in _CALL_TYPES:
                return self.calls.decode_call(timestamp, agent, payload, self.turn_cwd)
            if payload.type in _OUTPUT_TYPES:
                return self.calls.decode_output(timestamp, agent, payload, self.turn_cwd)
        elif record.type == "event_msg":
            events = self._decode_event_message(timestamp, agent, payload)
            if events is not None:
                return events
        if payload.type in _IGNORED_PAYLOAD_TYPES:
            return []
        raise UnknownRecordError(record.type, payload.type)

    def _read_session_metadata(self, record: Record) -> None:
        metadata = record.payload
        if self.agent:
            # In older versions, a fork copies its parent's history, with new timestamps, after the parent's metadata.
            self.is_in_copied_history = self.is_fork and metadata.id != self.thread_id and record.ordinal is None
            return

        self.thread_id = metadata.id or Path(self.path).stem
        if parent_thread_id := _get_parent_thread_id(metadata):
            session = str(metadata.session_id or parent_thread_id)
            self.agent = Agent(CLIENT_NAME, session, self.thread_id, metadata.agent_role or "", metadata.cwd)
        else:
            self.agent = Agent(CLIENT_NAME, self.thread_id, launch_directory=metadata.cwd)
        self.cwd = metadata.cwd
        self.turn_cwd = metadata.cwd
        self.is_fork = bool(metadata.forked_from_id)
        self.first_own_ordinal = metadata.subagent_history_start_ordinal or 0
        self.calls.has_items = record.ordinal is not None

    def _is_copied_record(self, record: Record) -> bool:
        """Return whether `record` is copied from the parent thread, and detect where the copied history ends."""
        if self.is_in_copied_history and record.payload.type == "task_started":
            # The ids are UUIDv7, so their prefixes sort by time.
            turn_id = record.payload.turn_id or ""
            self.is_in_copied_history = turn_id[:_UUID7_TIMESTAMP_CHARS] < self.thread_id[:_UUID7_TIMESTAMP_CHARS]
        if self.is_in_copied_history:
            return True
        return record.ordinal is not None and record.ordinal < self.first_own_ordinal

    def _decode_event_message(self, timestamp: float, agent: Agent, payload: Payload) -> list[AgentEvent] | None:
        """Return the events of `payload`, or None if its type is not handled."""
        match payload.type:
            case "token_count":
                return self._decode_usage(timestamp, agent, payload.info)
            case "item_completed" if payload.item:
                self.calls.has_items = True
                started_at = (payload.started_at_ms or timestamp * 1000) / 1000
                return self._decode_item(timestamp, agent, payload.item, min(started_at, timestamp))
            case "agent_message":
                return [AgentMessage(timestamp, agent, str(payload.message or ""))]
            case "exec_command_end":
                if payload.status == "declined":
                    result = ToolResult("denied")
                else:
                    result = ToolResult.from_exit_code(payload.exit_code, payload.aggregated_output)
                return self.calls.record_exit(timestamp, agent, payload.call_id or "", result)
            case "user_message":
                return [decode_user_text(timestamp, agent, str(payload.message or ""))]
            case "task_started" | "turn_started":
                return [TurnStarted(timestamp, agent)]
            case "task_complete" | "turn_complete" | "turn_aborted":
                return [TurnEnded(timestamp, agent)]
        return None

    def _decode_item(self, timestamp: float, agent: Agent, item: Item, started_at: float) -> list[AgentEvent]:
        match item.type:
            case "CommandExecution" | "FileChange" | "McpToolCall":
                return self.calls.decode_item(timestamp, agent, item, started_at, self.turn_cwd)
            case "UserMessage":
                return [decode_user_text(timestamp, agent, "\n".join(extract_texts(item.content)))]
            case "AgentMessage" | "Plan":
                return [AgentMessage(timestamp, agent, item.text or "\n".join(extract_texts(item.content)))]
        return []

    def _decode_usage(self, timestamp: float, agent: Agent, token_info: TokenInfo | None) -> list[AgentEvent]:
        if token_info is None or token_info.total_token_usage.total_tokens == self.total_tokens:
            return []
        self.total_tokens = token_info.total_token_usage.total_tokens
        tokens = token_info.last_token_usage
        uncached_tokens = tokens.input_tokens - tokens.cached_input_tokens - tokens.cache_write_input_tokens
        return [
            Usage(
                timestamp,
                agent,
                self.model,
                input=max(uncached_tokens, 0),
                cache_read=tokens.cached_input_tokens,
                cache_write=tokens.cache_write_input_tokens,
                output=tokens.output_tokens,
            )
        ]


def decode_user_text(timestamp: float, agent: Agent, text: str) -> AgentEvent:
    if agent.subagent or text.startswith(_GENERATED_PREFIXES):
        return TurnStarted(timestamp, agent)
    # The IDE extension puts a list of the open tabs before the prompt.
    return Prompt(timestamp, agent, text.rpartition("## My request for Codex:")[2].strip())


def _get_parent_thread_id(metadata: Payload) -> object:
    if metadata.parent_thread_id:
        return metadata.parent_thread_id
    if not isinstance(metadata.source, dict):
        return None
    subagent = get_object(metadata.source, "subagent")
    return get_object(subagent, "thread_spawn").get("parent_thread_id")
