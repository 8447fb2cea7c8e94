"""Decodes a Claude Code transcript of version 1.0 or later."""

from pathlib import Path

from msgspec import Struct

from antidrift.clients.base import Decoder, UnknownRecordError, decode_record
from antidrift.clients.claude_code import prompts, tools
from antidrift.clients.claude_code.records import ContentBlock, Message, Record, extract_text
from antidrift.clients.fields import get_string, parse_optional_timestamp
from antidrift.events import (
    Agent,
    AgentEvent,
    AgentMessage,
    CallEnded,
    CallStarted,
    PlanApproved,
    TurnEnded,
    TurnStarted,
    Usage,
)
from antidrift.util.bounded import insert_with_eviction

# Record types that produce no events.
METADATA_TYPES = frozenset(
    """summary progress mode permission-mode last-prompt ai-title custom-title agent-name agent-color tag pr-link
    bridge-session file-history-snapshot file-history-delta call-started declined-call tools-used cost-state
    atis-latch worktree-state relocated""".split()  # noqa: SIM905
)


class OpenCall(Struct, frozen=True, forbid_unknown_fields=True):
    tool: str = ""
    polled_shell_id: str = ""  # the background shell whose output the call reads


_UNKNOWN_CALL = OpenCall()


class ClaudeDecoder(Decoder):
    role: str = ""
    latest_timestamp: float = 0
    message_id: str = ""  # the last message whose usage was reported
    output_tokens: int = 0  # reported so far for `message_id`
    open_calls: dict[str, OpenCall] = {}  # by call id
    call_ids_by_shell: dict[str, str] = {}  # the call that started each background shell

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = decode_record(line, Record)
        self.cwd = self.cwd or record.cwd
        match record.type:
            case "assistant" | "user":
                return self._decode_message(record, default_timestamp)
            case "system":
                if record.subtype not in ("stop_hook_summary", "turn_duration"):
                    return []
                timestamp, agent = self._read_envelope(record, default_timestamp)
                return [TurnEnded(timestamp, agent)]
            case "queue-operation":
                if not isinstance(record.content, str):
                    return []
                timestamp, agent = self._read_envelope(record, default_timestamp)
                return prompts.decode_task_notification(timestamp, agent, record.content)
            case "attachment":
                return self._decode_attachment(record, default_timestamp)
        if record.type in METADATA_TYPES or record.type.startswith("api-request"):
            return []
        raise UnknownRecordError(record.type)

    def _read_envelope(self, record: Record, default_timestamp: float) -> tuple[float, Agent]:
        """Update the decoder from the fields that all records share, and return the record's timestamp and agent."""
        timestamp = parse_optional_timestamp(record.timestamp, self.latest_timestamp or default_timestamp)
        self.latest_timestamp = max(timestamp, self.latest_timestamp)
        self.record_key = record.uuid + record.timestamp if record.uuid else ""
        self.role = record.attribution_agent or self.role

        session = record.session_id or Path(self.path).stem
        if record.agent_id or record.is_sidechain:
            return timestamp, Agent(tools.CLIENT_NAME, session, record.agent_id or "sidechain", self.role, self.cwd)
        return timestamp, Agent(tools.CLIENT_NAME, session, launch_directory=self.cwd)

    def _decode_attachment(self, record: Record, default_timestamp: float) -> list[AgentEvent]:
        attachment = record.attachment
        if attachment is None or attachment.type != "queued_command" or attachment.is_meta:
            return []
        # The record's own timestamp is when the text was queued, not when the agent received it.
        _, agent = self._read_envelope(record, default_timestamp)
        text = extract_text(attachment.prompt)
        if attachment.command_mode == "prompt":
            return prompts.decode_user_text(self.latest_timestamp, agent, text)
        return prompts.decode_task_notification(self.latest_timestamp, agent, text)

    def _decode_message(self, record: Record, default_timestamp: float) -> list[AgentEvent]:
        if not isinstance(record.message, Message):
            raise ValueError(f"the {record.type} record has no message object")
        timestamp, agent = self._read_envelope(record, default_timestamp)
        if record.type == "assistant":
            return self._decode_assistant_message(timestamp, agent, record, record.message)
        return self._decode_user_message(timestamp, agent, record, record.message)

    def _decode_assistant_message(
        self, timestamp: float, agent: Agent, record: Record, message: Message
    ) -> list[AgentEvent]:
        if record.is_api_error_message or message.model == "<synthetic>":
            return [TurnEnded(timestamp, agent)]
        events = self._decode_usage(timestamp, agent, message, record.cost_usd)
        blocks = message.content
        if isinstance(blocks, str):
            blocks = [ContentBlock(type="text", text=blocks)]

        for block in blocks:
            if block.type == "text":
                events.append(AgentMessage(timestamp, agent, block.text))
            elif block.type == "tool_use":
                args = block.input if isinstance(block.input, dict) else {}
                open_call = OpenCall(block.name, polled_shell_id=get_string(args, "bash_id", "task_id"))
                insert_with_eviction(self.open_calls, block.id, open_call)
                call = tools.build_call(block.id, block.name, args, record.cwd or self.cwd, message.id or block.id)
                events.append(CallStarted(timestamp, agent, call))
            else:
                events.append(TurnStarted(timestamp, agent))

        if blocks and blocks[-1].type == "text" and message.stop_reason not in ("tool_use", "pause_turn"):
            events.append(TurnEnded(timestamp, agent, is_certain=message.stop_reason is not None))
        return events

    def _decode_usage(self, timestamp: float, agent: Agent, message: Message, cost: float | None) -> list[AgentEvent]:
        """Return the unreported usage. Each record of a message repeats it; in older versions its output grows."""
        usage = message.usage
        if usage is None:
            return []
        output_tokens = usage.output_tokens or 0
        if message.id and message.id == self.message_id:
            additional_tokens = output_tokens - self.output_tokens
            if additional_tokens <= 0:
                return []
            self.output_tokens = output_tokens
            return [Usage(timestamp, agent, message.model, output=additional_tokens)]

        self.message_id = message.id
        self.output_tokens = output_tokens
        return [
            Usage(
                timestamp,
                agent,
                message.model,
                input=usage.input_tokens or 0,
                cache_read=usage.cache_read_input_tokens or 0,
                cache_write=usage.cache_creation_input_tokens or 0,
                output=output_tokens,
                cost=cost,
            )
        ]

    def _decode_user_message(
        self, timestamp: float, agent: Agent, record: Record, message: Message
    ) -> list[AgentEvent]:
        events: list[AgentEvent] = []
        if isinstance(message.content, list):
            for block in message.content:
                if block.type == "tool_result":
                    events.extend(self._decode_tool_result(timestamp, agent, record, block))
        if events or record.is_meta or record.is_compact_summary:
            return events

        text = extract_text(message.content)
        if record.origin and record.origin.kind != "human":
            return prompts.decode_generated_text(timestamp, agent, text)
        events = prompts.decode_user_text(timestamp, agent, text)
        if record.plan_content:
            events.append(PlanApproved(timestamp, agent, record.plan_content))
        return events

    def _decode_tool_result(
        self, timestamp: float, agent: Agent, record: Record, block: ContentBlock
    ) -> list[AgentEvent]:
        call_id = block.tool_use_id
        text = extract_text(block.content)
        call = self.open_calls.pop(call_id, _UNKNOWN_CALL)
        if record.tool_denial_kind:
            return [CallEnded(timestamp, agent, call_id, "denied", text)]

        call_ended = tools.build_result(timestamp, agent, call_id, call.tool, text, is_error=bool(block.is_error))
        events: list[AgentEvent] = [call_ended]
        if call_ended.outcome == "background":
            insert_with_eviction(self.call_ids_by_shell, tools.parse_background_shell_id(text), call_id)
        elif call.tool == "ExitPlanMode" and call_ended.outcome == "ok":
            plan_section = text.partition("## Approved Plan")[2]
            events.append(PlanApproved(timestamp, agent, plan_section.partition("\n")[2]))
        elif call.polled_shell_id in self.call_ids_by_shell:
            shell_call_id = self.call_ids_by_shell[call.polled_shell_id]
            events.extend(prompts.decode_background_status(timestamp, agent, shell_call_id, report=text, output=text))
        return events
