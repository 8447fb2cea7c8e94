"""Requests a status report every few steps, stores the answer, and opens an alert if it is DRIFTING."""

import re

from msgspec import structs

from antidrift.monitor import advice, plans, signals, turns
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import AgentState, Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count, format_list

_ADVICE_BY_KIND = {
    "scope_creep": advice.SCOPE_CREEP,
    "error_cascade": advice.ERROR_CASCADE,
    "time_overrun": advice.TIME_OVERRUN,
}
_ANSWER_PATTERNS_BY_KIND = {
    "scope_creep": r"scope|unplanned|unrelated|outside|beyond|(?:extra|other|more) files|refactor",
    "error_cascade": r"error|fail|stuck|broken|crash",
    "time_overrun": r"\btime\b|slow|\blong(?:er)?\b",
}
_MAX_SCAN_LAG_SECONDS = 2.0


class CheckpointState(StoredStruct):
    quiet_since_seconds: float = 0  # the unit's active time at the last interruption or prompt
    drift_count: int = 0  # unplanned files plus persistent warnings, at the last checkpoint
    warning_ids: list[int] = []  # of the warnings that were open then


_SLOT = StateSlot("checkpoint", CheckpointState)
DETECTOR = Detector("checkpoint", *_ADVICE_BY_KIND, slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def request_checkpoint(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    task = signal.task
    interval = context.config.anti_drift.checkpoint_interval
    if not signal.result.is_new_step or not interval or task.usage.step_count % interval:
        return
    yield Resolve(_get_checkpoint_key(task))
    audience = [signal.agent.key] if _claim_interruption(context, task) else None
    yield Report(_get_checkpoint_key(task), _build_checkpoint(task, audience), task, signal.agent.name)


@DETECTOR.subscribe(signals.CheckpointAnswered)
def record_answer(context: MonitorContext, signal: signals.CheckpointAnswered) -> Updates:
    task = signal.task
    block = signal.block
    if block.is_on_track is None:
        return
    key = _get_checkpoint_key(task)
    checkpoint = context.state.alerts.get(key)
    detection = checkpoint.detection if checkpoint else _build_checkpoint(task, None)  # an answer may be unsolicited
    answer = {format_excerpt(name): format_excerpt(value, 500) for name, value in block.fields.items()}
    yield Report(key, structs.replace(detection, answer=answer), task, signal.agent.name)
    yield Resolve(key)
    if block.is_on_track:
        yield Resolve(_get_drift_key(task))
    else:
        yield from _report_drift(context, task, signal.agent, format_excerpt(block.get_field("on track"), 300))


@DETECTOR.subscribe(signals.ScopeChanged)
def refresh_checkpoint(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    """Add to the checkpoint the write of its own step, which is scanned shortly after that step."""
    task = signal.task
    checkpoint = context.state.alerts.get(_get_checkpoint_key(task))
    if checkpoint is None or not signal.paths:
        return
    is_recent = context.now - checkpoint.timestamp < _MAX_SCAN_LAG_SECONDS
    if is_recent and checkpoint.detection.title == _format_title(task):
        yield Report(_get_checkpoint_key(task), _build_checkpoint(task, checkpoint.detection.audience), task)


@DETECTOR.subscribe(signals.ScopeChanged)
def resolve_drift_on_expansion(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    key = _get_drift_key(signal.task)
    alert = context.state.alerts.get(key)
    expansions = signal.task.unit.plan.expansions
    if alert and alert.kind == "scope_creep" and expansions and expansions[-1].timestamp >= alert.timestamp:
        yield Resolve(key)


@DETECTOR.subscribe(signals.PromptReceived)
def resolve_drift_on_prompt(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    yield Resolve(_get_drift_key(signal.task))


@DETECTOR.subscribe(signals.PromptReceived)
def restart_interval(context: MonitorContext, signal: signals.PromptReceived) -> None:
    """A declared task has one unit for all of its prompts."""
    unit = signal.task.unit
    _SLOT.get_or_create(unit).quiet_since_seconds = unit.timer.seconds


def _claim_interruption(context: MonitorContext, task: Task) -> bool:
    """Return whether this checkpoint interrupts the agent, and if so, restart the interval between interruptions."""
    state = _SLOT.get_or_create(task.unit)
    # A new warning has just interrupted the agent by itself. One that outlasts a full interval was not acted on.
    warning_ids = [alert.id for alert in context.list_open_warnings(task)]
    drift_count = len(task.unit.changes.unplanned_paths) + len(set(warning_ids).intersection(state.warning_ids))
    state.warning_ids = warning_ids
    has_drifted = drift_count > state.drift_count
    state.drift_count = drift_count
    elapsed_seconds = max(task.unit.timer.seconds - state.quiet_since_seconds, 0)
    if has_drifted or elapsed_seconds >= context.config.anti_drift.checkpoint_min_minutes * 60:
        state.quiet_since_seconds = task.unit.timer.seconds
        return True
    return False


def _build_checkpoint(task: Task, audience: list[str] | None) -> Detection:
    unit = task.unit
    title = _format_title(task)
    paths = unit.changes.paths
    evidence = [f"Original intent: {format_excerpt(turns.get_current_request(task))}"]
    progress_lines = [
        f"Files touched: {len(paths)} ({format_list(paths)})" if paths else "Files touched: 0",
        f"Files planned: {plans.describe_plan(unit.plan)}",
        f"Errors: {unit.failure_count}",
    ]
    evidence += progress_lines
    summary = f"{title}: {format_count(len(paths), 'file')} touched, {format_count(unit.failure_count, 'error')}"
    return Detection(
        kind="checkpoint",
        level="notice",
        title=title,
        summary=summary,
        evidence=evidence,
        advice=[
            f"Answer, then go on. Write `{title}:` and, one a line, `Current state: ...`, `Remaining: ...`"
            " and `On track: YES | DRIFTING - why`."
        ],
        user_advice="Nothing needs doing.",
        audience=audience,
        public_lines=[summary, *progress_lines],
    )


def _report_drift(context: MonitorContext, task: Task, agent: AgentState, answer: str) -> Updates:
    kind = _classify_answer(task, agent, answer)
    if any(alert.kind == kind for alert in context.list_open_warnings(task)):
        return
    yield Resolve(_get_drift_key(task))
    detection = Detection(
        kind=kind,
        summary=f"At step {task.usage.step_count} the agent says: {answer}",
        evidence=[f"On track: {answer}", f"Planned: {plans.describe_plan(task.unit.plan)}"],
        advice=_ADVICE_BY_KIND[kind],
        files=task.unit.changes.unplanned_paths if kind == "scope_creep" else [],
        public_lines=[f"At step {task.usage.step_count} the agent says that it is drifting"],
    )
    yield Report(_get_drift_key(task), detection, task, agent.name)


def _classify_answer(task: Task, agent: AgentState, answer: str) -> str:
    for kind, pattern in _ANSWER_PATTERNS_BY_KIND.items():
        if re.search(pattern, answer, re.IGNORECASE):
            return kind
    if agent.calls.has_failed_since_edit and not task.unit.changes.unplanned_paths:
        return "error_cascade"
    return "scope_creep"


def _format_title(task: Task) -> str:
    return f"CHECKPOINT [step {task.usage.step_count}]"


def _get_checkpoint_key(task: Task) -> str:
    return f"checkpoint {task.id}"


def _get_drift_key(task: Task) -> str:
    return f"drifting {task.id}"
