"""Reports a source that cannot be read, so that the absence of alerts is never taken for success."""

import math

from antidrift.events import HookFired, SourceStatus
from antidrift.monitor import signals
from antidrift.monitor.alerts import RETENTION_SECONDS, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.masking import format_excerpt

_MAX_STEPS_WITHOUT_HOOK = 3
_LOG_DELAY_SECONDS = 1.0  # a call is logged shortly after its hook


class MissingHookState(StoredStruct):
    step_count: int = 0  # in the session's log, since its last hook


_SLOT = StateSlot("blind", MissingHookState)
DETECTOR = Detector("blind", slot=_SLOT)


def has_source_alert(context: MonitorContext, source: str) -> bool:
    return _get_key(source) in context.state.alerts


@DETECTOR.subscribe(SourceStatus)
def check_source(context: MonitorContext, event: SourceStatus) -> Updates:
    if event.problem:
        yield _build_report(context, event.source, event.problem)
    else:
        yield Resolve(_get_key(event.source))


@DETECTOR.subscribe(HookFired)
def resolve_missing_hooks(context: MonitorContext, event: HookFired) -> Updates:
    _SLOT.delete(context.get_main_agent(event.agent))
    yield Resolve(_get_key(f"{event.agent.client} hooks"))


@DETECTOR.subscribe(signals.CallFinished)
def detect_missing_hooks(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    client = signal.agent.identity.client
    if not signal.result.is_new_step or context.now < context.hooks_installed_at.get(client, math.inf):
        return
    main_agent = context.get_main_agent(signal.agent.identity)
    if context.now <= main_agent.activity.last_hook_at + _LOG_DELAY_SECONDS:
        return
    state = _SLOT.get_or_create(main_agent)
    state.step_count += 1
    if state.step_count == _MAX_STEPS_WITHOUT_HOOK:
        problem = f"Hooks for {client} are installed but do not fire, so nothing steers it and no rule is checked."
        yield _build_report(context, f"{client} hooks", f"{problem} Run `antidrift doctor`.")


def _build_report(context: MonitorContext, source: str, problem: str) -> Report:
    summary = format_excerpt(problem, 400)
    detection = Detection(
        kind="blind",
        summary=summary,
        evidence=[f"Source: {format_excerpt(source, 400)}", summary],
        user_advice="Run `antidrift doctor`. Until this is fixed, silence does not mean that the agent is on track.",
        audience=[],
        public_lines=["A source of events cannot be read"],
    )
    return Report(_get_key(source), detection, expires_at=context.now + RETENTION_SECONDS)


def _get_key(source: str) -> str:
    return f"blind {source}"
