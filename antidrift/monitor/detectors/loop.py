"""Reports repeated calls with identical results. Polling is not a loop, and repeated failures are a cascade."""

import re

from antidrift.events import ClockJumped
from antidrift.monitor import signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection
from antidrift.monitor.state.base import StoredStruct
from antidrift.monitor.timer import shift_timestamps
from antidrift.util.checksums import compute_checksum

_MAX_CYCLE_LENGTH = 5
_SINGLE_CALL_REPEATS = 5
_CYCLE_REPEATS = 3
_MAX_RECENT_CALLS = _MAX_CYCLE_LENGTH * _CYCLE_REPEATS
_MAX_CALL_IDS = 1000
_POLLING_INTERVAL_SECONDS = 30.0  # a call that ends this long after the previous one is waiting for something
_DURATION = re.compile(r"(?<!\d)\d++(?:\.\d++)? ?m?s\b")


class RecentCall(StoredStruct, array_like=True):
    checksum: int  # of the call and its result
    call_id: str


class LoopState(StoredStruct):
    recent_calls: list[RecentCall] = []
    last_call_at: float = 0
    alert_key: str = ""  # set while a loop continues


_SLOT = StateSlot("loop", LoopState)
DETECTOR = Detector("loop", slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def check_call(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    result = signal.result
    call = result.call
    if call.kind == "script" or result.event.outcome == "cancelled":
        return
    state = _SLOT.get_or_create(signal.agent)
    is_slow = context.now - state.last_call_at > _POLLING_INTERVAL_SECONDS
    state.last_call_at = context.now
    is_wait = call.is_wait or call.kind in ("poll", "ask", "spawn") or result.event.outcome == "background"
    # A screenshot has no text, so equal results of such a tool show nothing.
    has_hidden_result = call.kind == "other" and not result.event.output.strip()
    if is_wait or has_hidden_result or result.has_failed:
        state.recent_calls = []
        yield from _end_loop(state)
        return
    # A slow model also causes an occasional long gap, so a gap does not end a loop that has been reported.
    if is_slow and not state.alert_key:
        state.recent_calls = []
    state.recent_calls.append(RecentCall(_compute_result_checksum(result), call.id))
    del state.recent_calls[:-_MAX_RECENT_CALLS]
    if cycle_length := _find_cycle_length([recent_call.checksum for recent_call in state.recent_calls]):
        yield _build_report(context, signal, state, cycle_length)
    elif state.alert_key:
        yield from _end_loop(state)


@DETECTOR.subscribe(signals.PromptReceived)
def reset_agent(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    state = _SLOT.get_or_create(signal.agent)
    state.recent_calls = []
    yield from _end_loop(state)


@DETECTOR.subscribe(ClockJumped)
def shift_state(context: MonitorContext, event: ClockJumped) -> None:
    for agent in context.state.agents.values():
        shift_timestamps(_SLOT.get(agent), min(event.seconds, 0), "last_call_at")


def _compute_result_checksum(result: CallResult) -> int:
    output = result.event.output
    if result.check_kind:
        return result.call.checksum ^ compute_checksum(_DURATION.sub("", output[-300:]))
    return result.call.checksum ^ compute_checksum(output)


def _find_cycle_length(checksums: list[int]) -> int:
    """Return the length of the cycle in which `checksums` ends, or 0."""
    if checksums.count(checksums[-1]) < _CYCLE_REPEATS:
        return 0
    for length in range(1, _MAX_CYCLE_LENGTH + 1):
        repeat_count = _get_required_repeats(length)
        if checksums[-length * repeat_count :] == checksums[-length:] * repeat_count:
            return length
    return 0


def _get_required_repeats(cycle_length: int) -> int:
    return _SINGLE_CALL_REPEATS if cycle_length == 1 else _CYCLE_REPEATS


def _build_report(context: MonitorContext, signal: signals.CallFinished, state: LoopState, cycle_length: int) -> Report:
    call = signal.result.call
    looped_calls = state.recent_calls[-cycle_length * _get_required_repeats(cycle_length) :]
    call_ids = [looped_call.call_id for looped_call in looped_calls]
    state.alert_key = state.alert_key or f"loop {signal.agent.key} {call_ids[0]}"
    if alert := context.state.alerts.get(state.alert_key):
        call_ids = [*alert.detection.call_ids, call.id][-_MAX_CALL_IDS:]
    pattern = "the same call" if cycle_length == 1 else f"a cycle of {cycle_length} calls"
    public_summary = f"{len(call_ids)} calls in a row were {pattern} with the same results"
    detection = Detection(
        kind="loop",
        summary=f"{public_summary}: {call.label}",
        advice=[
            "Nothing is changing. Use the result that you have, or try something else,"
            " or tell the user what blocks you."
        ],
        user_advice="If the agent is not waiting for something, stop it and suggest another approach.",
        call_ids=call_ids,
        audience=[signal.agent.key],
        public_lines=[public_summary, f"Tool: {call.tool}"],
    )
    return Report(state.alert_key, detection, signal.task, signal.agent.name)


def _end_loop(state: LoopState) -> Updates:
    if state.alert_key:
        yield Resolve(state.alert_key)
        state.alert_key = ""
