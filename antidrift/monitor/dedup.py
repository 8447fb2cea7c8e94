"""Drops the second report of an event. A hook and the log report the same events, in either order."""

from msgspec import structs

from antidrift import events
from antidrift.events import AgentEvent
from antidrift.monitor.state.agents import CallRecord, DedupState, TextRecord
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.checksums import compute_checksum

MAX_LOG_LAG_SECONDS = 600.0

_MAX_CALL_RECORDS = 128
_MAX_TEXT_RECORDS = 8
_SAME_PROMPT_SECONDS = 5.0  # a hook and a log may give different texts for one prompt


def deduplicate_event(state: DedupState, event: AgentEvent) -> AgentEvent | None:
    """Return None if `event` is a duplicate, and otherwise the event with the call id that the monitor uses."""
    new_event: AgentEvent | None = event
    match event:
        case events.CallStarted():
            new_event = _deduplicate_call_start(state, event)
        case events.CallEnded():
            new_event = _resolve_call_end(state, event)
        case events.Prompt() | events.AgentMessage() | events.PlanApproved():
            if _is_repeated_text(state, event):
                new_event = None
        case events.SessionEnded() | events.ContextCompacted():
            pass
        case _:
            if is_late(state, event):
                new_event = None
    if event.from_hook:
        state.last_hook_event_at = event.timestamp
    return new_event


def is_late(state: DedupState, event: AgentEvent) -> bool:
    """Return whether `event` comes from the log, and hooks have already reported later events."""
    return not event.from_hook and event.timestamp < state.last_hook_event_at


def _deduplicate_call_start(state: DedupState, event: events.CallStarted) -> events.CallStarted | None:
    call = event.call
    record = state.calls.get(call.id)
    if record is None and call.fingerprint:
        record = _match_fingerprint(state, event)
    if record and event.from_hook:
        record.is_in_hook = True
        return None
    if record and not record.is_in_log:
        record.is_in_log = True
        return None
    if not call.id:
        state.generated_id_count += 1
        call = structs.replace(call, id=f"hook-{state.generated_id_count}")
        event = structs.replace(event, call=call)
    record = CallRecord(call.fingerprint, is_in_hook=event.from_hook, is_in_log=not event.from_hook)
    insert_with_eviction(state.calls, call.id, record, _MAX_CALL_RECORDS)
    return event


def _match_fingerprint(state: DedupState, event: events.CallStarted) -> CallRecord | None:
    """Return the oldest record with the call's fingerprint that only the other source has reported."""
    for record in state.calls.values():
        if record.fingerprint != event.call.fingerprint:
            continue
        if event.from_hook and not (record.is_in_hook or record.has_ended):
            return record
        if not event.from_hook and not record.is_in_log:
            record.log_call_id = event.call.id
            return record
    return None


def resolve_call_id(state: DedupState, event: events.CallEnded) -> str:
    """Return the id under which the monitor knows the call that `event` ends."""
    if event.call_id in state.calls:
        return event.call_id
    if event.from_hook:
        return _find_hook_call_id(state, event.call_id)
    return _find_log_call_id(state, event.call_id)


def _resolve_call_end(state: DedupState, event: events.CallEnded) -> events.CallEnded:
    """A duplicate is not dropped here: the handler ignores the end of a call that is not running."""
    if event.call_id not in state.calls:
        event = structs.replace(event, call_id=resolve_call_id(state, event))
    if record := state.calls.get(event.call_id):
        record.has_ended = True
    return event


def _find_log_call_id(state: DedupState, log_call_id: str) -> str:
    # A call that has ended matches too, since only the log has the result of a background command.
    for call_id, record in reversed(state.calls.items()):
        if record.log_call_id == log_call_id:
            return call_id
    return log_call_id


def _find_hook_call_id(state: DedupState, fingerprint: str) -> str:
    # Newest first, since an older call with this fingerprint may have been dropped without an end.
    running_ids = []
    for call_id, record in reversed(state.calls.items()):
        if record.fingerprint == fingerprint and not record.has_ended:
            running_ids.append(call_id)
    # The log may list calls with this fingerprint that have not started yet.
    return max(running_ids, key=lambda call_id: state.calls[call_id].is_in_hook, default=fingerprint)


def _is_repeated_text(state: DedupState, event: events.Prompt | events.AgentMessage | events.PlanApproved) -> bool:
    new_record = TextRecord(
        type(event).__name__, event.from_hook, event.timestamp, compute_checksum(event.text.strip())
    )
    for record in state.texts:
        if record.event_name != new_record.event_name or record.from_hook == event.from_hook:
            continue
        seconds_apart = abs(event.timestamp - record.timestamp)
        is_same_text = record.checksum == new_record.checksum and seconds_apart < MAX_LOG_LAG_SECONDS
        is_same_prompt = isinstance(event, events.Prompt) and seconds_apart < _SAME_PROMPT_SECONDS
        if is_same_text or is_same_prompt:
            state.texts.remove(record)
            return True
    state.texts = [*state.texts[-_MAX_TEXT_RECORDS:], new_record]
    return False
