"""Decodes the records of one ATIF trajectory, as `TrajectorySource` presents them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from antidrift.clients.atif import tools
from antidrift.clients.atif.records import Action, Header, Metrics, Record, Step, join_text
from antidrift.clients.base import Decoder
from antidrift.clients.fields import get_string
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import Agent, AgentEvent, AgentMessage, CallStarted, TurnEnded, TurnStarted, Usage

CLIENT_NAME = "atif"

_GENERATED_PREFIXES = ("<environment_context>", "<system-reminder>", "<user_instructions>", "# AGENTS.md instructions")
_MIN_INTERVAL_SECONDS = 0.01  # Timestamps are optional, and the order of events decides what a claim rests on.


class AtifDecoder(Decoder):
    agent: Agent = Agent(CLIENT_NAME, "")
    model_name: str = ""
    latest_timestamp: float = 0
    step_count: int = 0
    call_ids: set[str] = set()

    def decode_events(self, line: bytes, default_timestamp: float) -> list[AgentEvent]:
        record = msgspec.convert(json.loads(line), Record, strict=False)  # The format allows integers in strings.
        if record.header:
            self._read_header(record.header, default_timestamp)
            return []
        step = record.step
        if step is None:
            raise ValueError("the record has no step")
        self.step_count += 1
        if step.source == "user":
            timestamp = self._advance_clock(step.start_time)
            return [decode_user_message(timestamp, self.agent, join_text(step.content), _GENERATED_PREFIXES)]
        if step.source != "agent" or step.original_trajectory_id:  # A copied step counts in its own trajectory.
            return []
        events = self._decode_agent_step(step)
        if record.ends_turn and step.stop_reason != "tools":
            events.append(TurnEnded(self._advance_clock(""), self.agent))
        return events

    def _read_header(self, header: Header, default_timestamp: float) -> None:
        self.cwd = header.cwd
        self.model_name = header.model_name
        session = header.session_id or Path(self.path).stem
        self.agent = Agent(CLIENT_NAME, session, header.subagent, header.agent_name, header.cwd)
        self.latest_timestamp = default_timestamp
        if header.start_time:
            self.latest_timestamp = _parse_timestamp(header.start_time) - _MIN_INTERVAL_SECONDS

    def _advance_clock(self, time_text: str) -> float:
        self.latest_timestamp += _MIN_INTERVAL_SECONDS
        if time_text:
            self.latest_timestamp = max(self.latest_timestamp, _parse_timestamp(time_text))
        return self.latest_timestamp

    def _decode_agent_step(self, step: Step) -> list[AgentEvent]:
        timestamp = self._advance_clock(step.start_time)
        events: list[AgentEvent] = [TurnStarted(timestamp, self.agent)]
        if step.metrics:
            events.append(self._build_usage(timestamp, step.metrics, step.model.name))
        if text := join_text(step.content):
            events.append(AgentMessage(timestamp, self.agent, text))

        final_messages = []
        for action in step.actions:
            if action.name in tools.FINISH_TOOLS:
                final_messages.append(get_string(action.arguments, "message", "result"))
            elif action.type not in ("system", "internal", "policy"):
                self._make_id_unique(action)
                call = tools.build_call(action, self.cwd, f"step {self.step_count}")
                events.append(CallStarted(self._advance_clock(action.start_time), self.agent, call))
                ended_at = self._advance_clock(action.end_time or step.end_time)
                events.append(tools.parse_result(action, call.kind).to_event(ended_at, self.agent, call.id))
        for text in filter(None, final_messages):
            events.append(AgentMessage(self._advance_clock(""), self.agent, text))
        return events

    def _make_id_unique(self, action: Action) -> None:
        """Version 1 allows each step to reuse the same ids, and the monitor would take those for duplicates."""
        if action.action_id in self.call_ids:
            action.action_id += f"#{len(self.call_ids) + 1}"
        self.call_ids.add(action.action_id)

    def _build_usage(self, timestamp: float, metrics: Metrics, model_name: str) -> Usage:
        return Usage(
            timestamp,
            self.agent,
            model_name or self.model_name,
            input=max(metrics.input_tokens - metrics.cache_read_tokens - metrics.cache_write_tokens, 0),
            cache_read=metrics.cache_read_tokens,
            cache_write=metrics.cache_write_tokens,
            output=metrics.output_tokens,
            cost=metrics.cost_usd,
        )


def _parse_timestamp(text: str) -> float:
    """A time with no zone is taken as UTC, so that the result does not depend on where the file is read."""
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
