"""Decodes the updates to one OpenCode session, which repeat a message or a part whenever it changes."""

from antidrift.clients.base import Decoder, UnknownRecordError, decode_record
from antidrift.clients.opencode import tools
from antidrift.clients.opencode.database import Session
from antidrift.clients.opencode.records import Message, Part, Record, ToolState
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import (
    Agent,
    AgentEvent,
    AgentMessage,
    CallStarted,
    ContextCompacted,
    PlanApproved,
    TurnEnded,
    Usage,
)
from antidrift.util.bounded import insert_with_eviction


class OpenCodeDecoder(Decoder):
    """A forked session copies messages under new ids, so `record_key` is built from their timestamps."""

    agent: Agent = Agent(tools.CLIENT_NAME, "")
    is_complete_by_id: dict[str, bool] = {}  # by message or part: whether all of its events have been reported
    prompted_at_ms: float = 0  # when the last user message was created
    summary_message_id: str = ""  # the last message that compacts the session; it may quote a plan
    tool_call_message_id: str = ""  # the last message with calls

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = decode_record(line, Record)
        data = record.data
        if data.part and data.part.state:
            return self._decode_tool_part(data.part, data.part.state)
        if data.part:
            return self._decode_text_part(data.part)
        if data.message and data.message.role == "user":
            self._record_user_message(data.message)
            return []
        if data.message and data.message.role:
            return self._decode_assistant_message(data.message)
        if row := data.session:
            self.agent = tools.build_agent(Session(row.id, row.root_id, row.role, row.directory))
            self.cwd = row.directory
            return []
        if record.type.startswith("session.") or ".removed" in record.type:
            return []
        raise UnknownRecordError(record.type)

    def _record_user_message(self, message: Message) -> None:
        if message.time.created > self.prompted_at_ms:
            self.prompted_at_ms = message.time.created
            insert_with_eviction(self.is_complete_by_id, message.id, value=False)

    def _decode_assistant_message(self, message: Message) -> list[AgentEvent]:
        if message.summary is True:
            self.summary_message_id = message.id
        if not message.time.completed or self.is_complete_by_id.get(message.id):
            return []
        insert_with_eviction(self.is_complete_by_id, message.id, value=True)
        self.record_key = f"{message.time.created} {message.time.completed}"

        timestamp = message.time.completed / 1000
        tokens = message.tokens
        usage = Usage(
            timestamp,
            self.agent,
            message.model,
            input=tokens.input,
            cache_read=tokens.cache.read,
            cache_write=tokens.cache.write,
            output=tokens.output + tokens.reasoning,
            cost=message.cost or None,
        )
        if message.summary is True and not message.error:
            return [usage, ContextCompacted(timestamp, self.agent)]
        if self._is_end_of_turn(message):
            return [usage, TurnEnded(timestamp, self.agent)]
        return [usage]

    def _is_end_of_turn(self, message: Message) -> bool:
        if message.error:
            return True
        if message.id in (self.tool_call_message_id, self.summary_message_id):
            return False
        return message.finish_reason not in ("tool-calls", "unknown")

    def _decode_text_part(self, part: Part) -> list[AgentEvent]:
        if part.type != "text" or part.synthetic or part.message_id == self.summary_message_id:
            return []
        if self.is_complete_by_id.get(part.message_id) is False:  # The first text of a user message is the prompt.
            self.is_complete_by_id[part.message_id] = True
            self.record_key = f"{self.prompted_at_ms} {len(part.text)}"
            return [decode_user_message(self.prompted_at_ms / 1000, self.agent, part.text)]
        if not part.time.end or not part.text or part.id in self.is_complete_by_id:
            return []
        insert_with_eviction(self.is_complete_by_id, part.id, value=True)
        self.record_key = f"{part.time.start} {part.time.end} {len(part.text)}"
        return [AgentMessage(part.time.end / 1000, self.agent, part.text)]

    def _decode_tool_part(self, part: Part, state: ToolState) -> list[AgentEvent]:
        if self.is_complete_by_id.get(part.id) or state.status == "pending" or state.time.compacted:
            return []
        is_new_call = part.id not in self.is_complete_by_id
        insert_with_eviction(self.is_complete_by_id, part.id, state.status in ("completed", "error"))
        self.record_key = f"{part.call_id} {state.time.start} {state.time.end}"
        self.tool_call_message_id = part.message_id

        events: list[AgentEvent] = []
        if is_new_call:
            call = tools.TOOL_MAP.build_call(part.call_id, part.tool, state.input, self.cwd, batch_id=part.message_id)
            events.append(CallStarted(state.time.start / 1000, self.agent, call))
        ended_at = state.time.end / 1000
        if state.status == "completed":
            result = tools.parse_output(part.tool, state.output, state.metadata.exit_code)
            events.append(result.to_event(ended_at, self.agent, part.call_id))
            if part.tool == "plan_exit":
                events.append(PlanApproved(ended_at, self.agent, ""))
        elif state.status == "error":
            events.append(tools.parse_error(part.tool, state.error).to_event(ended_at, self.agent, part.call_id))
            if state.error.startswith(tools.USER_REJECTION_PREFIXES):  # This ends the turn, with no other record.
                events.append(TurnEnded(ended_at, self.agent, is_certain=False))
        return events
