"""Compares a work unit's active time, without that in commands that the user asked for, with its tier's estimate."""

from antidrift.analysis.run_requests import requests_command
from antidrift.events import ClockJumped
from antidrift.monitor import activity, advice, signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import AgentState, Detection, RunningCall, Task, WorkUnit
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.text import format_duration

_MIN_EXCLUDED_CALL_SECONDS = 1.0
_PROGRESS_INTERVAL_RATIO = 0.5  # of the estimate


class OverrunState(StoredStruct):
    excluded_seconds: float = 0  # spent in requested commands
    excluded_until: float = 0
    progress_seconds: float | None = None  # the unit's active time at its last successful step


_SLOT = StateSlot("time_overrun", OverrunState)
DETECTOR = Detector("time_overrun", slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def record_call(context: MonitorContext, signal: signals.CallFinished) -> None:
    result = signal.result
    unit = signal.task.unit
    if not result.call.is_background or result.is_new_step:
        _exclude_requested_time(context, signal.task, signal.agent, result.call)
    if result.is_new_step and not result.has_failed:
        _SLOT.get_or_create(unit).progress_seconds = unit.timer.seconds


@DETECTOR.subscribe(signals.TimerAdvanced)
def check_active_time(context: MonitorContext, signal: signals.TimerAdvanced) -> Updates:
    task = signal.task
    timer = task.unit.timer
    tier = task.unit.plan.tier
    factor = context.config.anti_drift.signals.time_overrun_factor
    estimate_seconds = context.config.anti_drift.tiers.get_estimate_seconds(tier)
    limit_seconds = estimate_seconds * factor
    key = _get_key(task, task.unit)
    for agent in filter(activity.is_working, context.list_agents(task)):
        for call in agent.calls.by_id.values():
            if not call.is_background:
                _exclude_requested_time(context, task, agent, call)
    counted_seconds = timer.seconds - _SLOT.get(task.unit).excluded_seconds
    if counted_seconds <= limit_seconds:
        yield Resolve(key)
        return
    elapsed_seconds = counted_seconds
    if elapsed_seconds >= 120:
        elapsed_seconds = elapsed_seconds // 60 * 60  # so that the alert's file is not rewritten every second
    elapsed = format_duration(elapsed_seconds)
    estimate = format_duration(estimate_seconds)
    ratio = f"{max(elapsed_seconds, limit_seconds) / estimate_seconds:.1f}x"
    timing_lines = [
        f"Estimate: {estimate} ({tier})",
        f"Elapsed: {elapsed} of active time",
        f"Ratio: {ratio} (limit {factor:g}x)",
    ]
    summary = f"Active for {elapsed}, {ratio} the {tier} estimate of {estimate}"
    detection = Detection(
        kind="time_overrun",
        level="notice" if _is_progressing_without_tier(context, task, estimate_seconds) else "warning",
        summary=summary,
        evidence=[*timing_lines, f"Current step: {task.last_call_label or 'none seen'}"],
        user_advice=advice.TIME_OVERRUN_FOR_USER,
        advice=advice.TIME_OVERRUN,
        public_lines=[summary, *timing_lines],
    )
    yield Report(key, detection, task, timestamp=timer.counted_until - (counted_seconds - limit_seconds))


@DETECTOR.subscribe(signals.UnitEnded)
def resolve_overrun(context: MonitorContext, signal: signals.UnitEnded) -> Updates:
    yield Resolve(_get_key(signal.task, signal.unit))


@DETECTOR.subscribe(ClockJumped)
def skip_clock_jump(context: MonitorContext, event: ClockJumped) -> None:
    for task in context.state.tasks.values():
        _SLOT.get_or_create(task.unit).excluded_until = event.timestamp


def _exclude_requested_time(context: MonitorContext, task: Task, agent: AgentState, call: RunningCall) -> None:
    """Exclude the active time of the foreground `call`, if it runs or waits for a command that the prompt requests."""
    if context.now - call.started_at < _MIN_EXCLUDED_CALL_SECONDS:
        return
    commands = [call.command]
    if call.kind == "poll" or call.is_wait:
        commands += [other.command for other in agent.calls.by_id.values() if other.is_background]
    request = task.prompts.latest_text or task.title
    if not any(command and requests_command(request, command) for command in commands):
        return
    state = _SLOT.get_or_create(task.unit)
    start = max(call.started_at, agent.activity.working_since, state.excluded_until)
    end = min(context.now, activity.get_silence_deadline(agent))
    if end > start:
        state.excluded_seconds += end - start
        state.excluded_until = end


def _is_progressing_without_tier(context: MonitorContext, task: Task, estimate_seconds: float) -> bool:
    """Return whether the estimate is only the default, and the agent recently completed a step and is not stuck."""
    unit = task.unit
    progress_seconds = _SLOT.get(unit).progress_seconds
    if progress_seconds is None or task.has_fixed_tier or unit.plan.declared or unit.plan.declared_in_unit:
        return False
    if any(alert.kind in ("error_cascade", "loop") for alert in context.list_open_warnings(task)):
        return False
    return unit.timer.seconds - progress_seconds <= estimate_seconds * _PROGRESS_INTERVAL_RATIO


def _get_key(task: Task, unit: WorkUnit) -> str:
    return f"time {task.id}.{unit.number}"
