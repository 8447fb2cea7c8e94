"""Pairs Codex's calls with their results, which arrive as an item, as the call's output, or as a poll's output."""

from msgspec import Struct, structs

from antidrift.clients.codex import items, scripts, tools
from antidrift.clients.codex.records import Item, Payload, extract_texts
from antidrift.clients.fields import JsonObject, parse_json_object
from antidrift.clients.results import ToolResult
from antidrift.events import Agent, AgentEvent, Call, CallEnded, CallStarted
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.masking import mask_secrets, mask_tail

_MAX_TRACKED_ENTRIES = 32
_MAX_PARTIAL_OUTPUTS = 16
_MAX_PARTIAL_OUTPUT_CHARS = 16_000


class Script(Struct, forbid_unknown_fields=True):
    """A code mode call that has not yet returned."""

    started_at: float
    source: str
    batch_id: str
    item_count: int = 0  # the items logged for it so far


class CallTracker(Struct, forbid_unknown_fields=True):
    has_items: bool = False  # whether this version of Codex logs items
    batch_id: str = ""
    direct_calls: dict[str, str] = {}  # by open call: the process or script cell that it polls, if any
    scripts: dict[str, Script] = {}  # by call id
    call_ids_by_cell: dict[str, str] = {}  # for script cells that are still running
    call_ids_by_process: dict[str, str] = {}  # for processes that are still running
    partial_outputs: dict[str, str] = {}  # by call whose command is still running
    script_ids_by_command: dict[str, str] = {}  # for commands that outlived their script and have no item yet

    def decode_call(self, timestamp: float, agent: Agent, payload: Payload, cwd: str) -> list[AgentEvent]:
        call_id = payload.call_id or payload.id or ""
        self.batch_id = self.batch_id or call_id
        if payload.name == "exec" and payload.type == "custom_tool_call":
            script = Script(timestamp, mask_secrets(payload.input), self.batch_id)
            insert_with_eviction(self.scripts, call_id, script, _MAX_TRACKED_ENTRIES)
            wrapper = Call(_get_wrapper_id(call_id), "exec", "script", cwd=cwd, batch_id=self.batch_id)
            return [CallStarted(timestamp, agent, wrapper)]

        args = _parse_arguments(payload)
        call = tools.build_call(call_id, _get_tool_name(payload), args, cwd, self.batch_id)
        polled_id = ""
        if call.kind == "poll":
            polled_id = str(args.get("session_id") or args.get("cell_id") or "")
        insert_with_eviction(self.direct_calls, call_id, polled_id)
        return [CallStarted(timestamp, agent, call)]

    def decode_output(self, timestamp: float, agent: Agent, payload: Payload, cwd: str) -> list[AgentEvent]:
        call_id = payload.call_id or ""
        output_parts = extract_texts(payload.output)
        self.batch_id = ""
        if call_id in self.scripts:
            return self._decode_script_output(timestamp, agent, call_id, output_parts, cwd)
        if call_id not in self.direct_calls:
            return []

        polled_id = self.direct_calls.pop(call_id)
        if polled_id in self.call_ids_by_cell:
            script_id = self.call_ids_by_cell.pop(polled_id)
            events = self._decode_script_output(timestamp, agent, script_id, output_parts, cwd)
            return [*events, CallEnded(timestamp, agent, call_id, "ok")]
        result = tools.parse_result("\n".join(output_parts))
        if polled_id and (result.process_id or result.exit_code is not None):
            events = self._record_poll_result(timestamp, agent, polled_id, result)
            return [*events, CallEnded(timestamp, agent, call_id, "ok")]
        return [self._record_result(timestamp, agent, call_id, result)]

    def record_exit(self, timestamp: float, agent: Agent, call_id: str, result: ToolResult) -> list[AgentEvent]:
        """End the call `call_id`, if it is open, with the client's own exit record, which has the full output."""
        if call_id not in self.direct_calls and call_id not in self.partial_outputs:
            return []
        self.direct_calls.pop(call_id, None)
        self.partial_outputs.pop(call_id, None)
        return [self._record_result(timestamp, agent, call_id, result)]

    def decode_item(self, timestamp: float, agent: Agent, item: Item, started_at: float, cwd: str) -> list[AgentEvent]:
        """Decode a completed item, which either ends a direct call or is a call that a script made."""
        result = items.build_result(item)
        if not item.id.startswith("exec-"):
            exit_events = self.record_exit(timestamp, agent, item.id, result)
            if exit_events:
                return exit_events

        call = items.build_call(item, cwd)
        ended_script_id = self.script_ids_by_command.pop(mask_secrets(call.command), "")
        if ended_script_id:
            call = structs.replace(call, batch_id=ended_script_id)
        elif self.scripts:
            latest_script = next(reversed(self.scripts.values()))
            latest_script.item_count += 1
            call = structs.replace(call, batch_id=latest_script.batch_id)
            started_at = min(started_at, latest_script.started_at)

        events = [CallStarted(started_at, agent, call), self._record_result(timestamp, agent, item.id, result)]
        if ended_script_id and ended_script_id not in self.script_ids_by_command.values():
            events.append(CallEnded(timestamp, agent, _get_wrapper_id(ended_script_id), "ok"))
        return events

    def _record_poll_result(
        self, timestamp: float, agent: Agent, process_id: str, result: ToolResult
    ) -> list[AgentEvent]:
        """Attribute `result` to the call that started `process_id`, if that call is still running."""
        call_id = self.call_ids_by_process.get(process_id, "")
        if call_id not in self.partial_outputs:
            return []
        return [self._record_result(timestamp, agent, call_id, result)]

    def _record_result(self, timestamp: float, agent: Agent, call_id: str, result: ToolResult) -> CallEnded:
        """Return the event for `result` with the call's accumulated output, and store that if it is still running."""
        output = self.partial_outputs.pop(call_id, "") + result.output
        if result.outcome == "background":
            stored_output = mask_tail(output, _MAX_PARTIAL_OUTPUT_CHARS)
            insert_with_eviction(self.partial_outputs, call_id, stored_output, _MAX_PARTIAL_OUTPUTS)
            insert_with_eviction(self.call_ids_by_process, result.process_id, call_id, _MAX_TRACKED_ENTRIES)
        return CallEnded(timestamp, agent, call_id, result.outcome, output, result.exit_code)

    def _decode_script_output(
        self, timestamp: float, agent: Agent, call_id: str, output_parts: list[str], cwd: str
    ) -> list[AgentEvent]:
        if cell_id := scripts.parse_running_cell_id(output_parts):
            insert_with_eviction(self.call_ids_by_cell, cell_id, call_id, _MAX_TRACKED_ENTRIES)
            return []
        script = self.scripts.pop(call_id, None)
        if script is None:
            return []
        wrapper_ended = CallEnded(timestamp, agent, _get_wrapper_id(call_id), "ok")
        failure = scripts.parse_failure(output_parts)
        if script.item_count and not failure:
            return [wrapper_ended]

        # No item describes the outcome, so the script itself is reported as one call.
        call = scripts.build_call(call_id, script.source, cwd, script.batch_id)
        call_started = CallStarted(script.started_at, agent, call)
        if failure:
            return [call_started, self._record_result(timestamp, agent, call_id, failure), wrapper_ended]

        results = scripts.parse_results(output_parts)
        if call.kind == "poll":
            events: list[AgentEvent] = [call_started]
            for process_id, result in zip(scripts.extract_process_ids(script.source), results, strict=False):
                events.extend(self._record_poll_result(timestamp, agent, process_id, result))
            return [*events, CallEnded(timestamp, agent, call_id, "ok"), wrapper_ended]

        merged_result = scripts.merge_results(results)
        if self.has_items and call.command and merged_result.exit_code is None:
            for command in scripts.extract_commands(script.source):
                insert_with_eviction(self.script_ids_by_command, command, call_id, _MAX_TRACKED_ENTRIES)
            return [CallEnded(timestamp, agent, _get_wrapper_id(call_id), "background")]

        for result in results:
            if result.process_id:
                insert_with_eviction(self.call_ids_by_process, result.process_id, call_id, _MAX_TRACKED_ENTRIES)
        return [call_started, self._record_result(timestamp, agent, call_id, merged_result), wrapper_ended]


def _get_wrapper_id(script_id: str) -> str:
    """Return the id of the call of kind "script" that spans the script's execution."""
    return f"{script_id}:script"


def _get_tool_name(payload: Payload) -> str:
    if payload.namespace and payload.namespace.startswith("mcp__"):
        return f"{payload.namespace.removesuffix('__')}__{payload.name}"
    return payload.name or "local_shell"


def _parse_arguments(payload: Payload) -> JsonObject:
    if payload.type == "custom_tool_call":
        return {"input": payload.input}
    arguments = payload.arguments or payload.action
    if isinstance(arguments, dict):
        return arguments
    return parse_json_object(str(arguments))
