"""Reports consecutive failed attempts, repeats of one failure, and an error that returns in turn after turn."""

from typing import NamedTuple

from msgspec import field

from antidrift.monitor import advice, attempts, repeats, signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.repeats import MAX_FAILURES, Failure, RepeatedFailure, count_attempts, get_keys
from antidrift.monitor.state import AgentState, Detection
from antidrift.monitor.state.alerts import AlertLevel
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.error_messages import has_error_keyword
from antidrift.util.bounded import insert_with_eviction

_ESCALATED_ADVICE = ["Several approaches have failed. Stop, and tell the user what was tried and what blocks you."]
_RECURRENCE_ADVICE = ["This error has returned in several turns. Find its cause instead of working around it again."]
_REPEATED = "the same failure again"
_CONSECUTIVE = "one after another"
_RECURRING = "the same error as in earlier turns"
_MAX_REPEATS = 32
_MAX_EVIDENCE_LINES = 10


class Cascade(StoredStruct):
    alert_key: str
    failures: list[Failure] = []
    attempt_count: int = 0
    is_recurring: bool = False  # a workaround does not end it


class CascadeState(StoredStruct):
    consecutive_failures: list[Failure] = []
    interrupting_attempt: int = 0  # the first attempt with a success after `consecutive_failures`
    repeats: dict[str, RepeatedFailure] = {}
    cascades: list[Cascade] = []
    tracker: attempts.AttemptTracker = field(default_factory=attempts.AttemptTracker)
    turn_signatures: list[str] = []  # the keys of `recurring_failures` that this turn has added to
    recurring_failures: dict[str, list[Failure]] = {}  # one for each turn of the session, by signature


class _Evidence(NamedTuple):
    pattern: str
    failures: list[Failure]
    is_weak: bool = False


_SLOT = StateSlot("error_cascade", CascadeState)
DETECTOR = Detector("error_cascade", slot=_SLOT)


def count_consecutive_failed_attempts(agent: AgentState) -> int:
    state = _SLOT.get(agent)
    if state.interrupting_attempt:
        return 0
    return count_attempts(state.consecutive_failures)


@DETECTOR.subscribe(signals.CallFinished)
def check_result(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    result = signal.result
    if not result.is_final or (result.call.kind in ("poll", "note") and not result.has_failed):
        return
    state = _SLOT.get_or_create(signal.agent)
    if attempts.record_changes(state.tracker, result) and result.check_kind:
        state.consecutive_failures = []  # a line that edits and then checks is like an edit and a run
    if attempts.record_baseline_run(state.tracker, result):
        return
    repeats.record_passes(state.repeats, result)
    if not result.has_failed:
        yield from _record_success(state, result)
    elif not attempts.is_expected_failure(state.tracker, result, signal.task.prompts.latest_text):
        yield from _record_failure(context, signal, state)


@DETECTOR.subscribe(signals.PromptReceived)
def reset_session(context: MonitorContext, signal: signals.PromptReceived) -> Updates:
    for agent in context.list_agents(signal.task):
        if agent.identity.session_key == signal.agent.identity.session_key:
            for cascade in _SLOT.get(agent).cascades:
                yield Resolve(cascade.alert_key)
            _reset_turn(agent)


@DETECTOR.subscribe(signals.TaskClosed)
def reset_agents(context: MonitorContext, signal: signals.TaskClosed) -> None:
    for agent in signal.agents:
        _reset_turn(agent)


def _reset_turn(agent: AgentState) -> None:
    recurring_failures = _SLOT.get(agent).recurring_failures
    _SLOT.delete(agent)
    if recurring_failures:
        _SLOT.get_or_create(agent).recurring_failures = recurring_failures


def _record_failure(context: MonitorContext, signal: signals.CallFinished, state: CascadeState) -> Updates:
    result = signal.result
    call = result.call
    limit = context.config.anti_drift.signals.error_cascade_limit
    attempt = attempts.assign_attempt(state.tracker, result)
    key = _get_failure_key(result)
    failure = Failure(
        call.id, attempt, key, call.label, result.error, attempts.is_minor_failure(result), bool(result.check_kind)
    )
    previous_repeat = repeats.pop_matching_repeat(state.repeats, key, result)
    is_progress = not previous_repeat and attempt == call.attempt and repeats.is_progress(state.repeats, key, result)

    repeat = repeats.build_repeat(result, failure, previous_repeat)
    insert_with_eviction(state.repeats, call.id, repeat, _MAX_REPEATS)
    if is_progress:
        state.consecutive_failures = []
        yield from _resolve_ended_cascades(state)

    candidates = [
        _record_recurring_failure(state, result, failure, limit),
        _find_repeat_evidence(repeat, limit, is_recovering=_is_recovering(result, previous_repeat)),
        _record_consecutive_failure(state, result, failure, limit),
    ]
    evidence = list(filter(None, candidates))
    if evidence:
        cascade = _extend_cascade(state, f"cascade {signal.task.id} {signal.agent.key} {call.id}", evidence)
        detection = _build_detection(signal.agent, cascade, evidence[0].pattern, _get_level(context, cascade, evidence))
        yield Report(cascade.alert_key, detection, signal.task, signal.agent.name)


def _is_recovering(result: CallResult, previous_repeat: RepeatedFailure | None) -> bool:
    """Return whether the call only reads, rewords a mistyped command, or retries an edit after rereading the file."""
    if result.call.is_read_only or previous_repeat is None:
        return result.call.is_read_only
    if result.is_invocation_error:
        return result.call.checksum != previous_repeat.checksum
    return result.call.kind == "edit" and previous_repeat.was_inspected


def _find_repeat_evidence(repeat: RepeatedFailure, limit: int, *, is_recovering: bool) -> _Evidence | None:
    """A test that fails again after it passed may have been broken on purpose, so its first return does not count."""
    attempt_count = count_attempts(repeat.failures) - min(repeat.pass_count, 1)
    if attempt_count < limit:
        return None
    return _Evidence(_REPEATED, repeat.failures, is_weak=is_recovering and attempt_count == limit)


def _record_consecutive_failure(
    state: CascadeState, result: CallResult, failure: Failure, limit: int
) -> _Evidence | None:
    """One minor failure does not count.

    The evidence is weak if the failures are minor, survey the work with several checks, or are a new error each time
    from one program.
    """
    if state.interrupting_attempt not in (0, result.call.attempt):
        state.consecutive_failures = []
    state.interrupting_attempt = 0
    if result.call.kind == "read" or (result.call.is_read_only and result.is_invocation_error):
        return None
    failures = [*state.consecutive_failures[-MAX_FAILURES:], failure]
    state.consecutive_failures = failures
    major_failures = [failure for failure in failures if not failure.is_minor]
    attempt_count = max(count_attempts(major_failures), count_attempts(failures) - 1)
    if attempt_count < limit:
        return None
    is_survey = all(failure.is_check for failure in major_failures)
    is_iteration = len({failure.program for failure in major_failures}) == 1
    is_weak = attempt_count == limit and (is_survey or is_iteration or count_attempts(major_failures) < limit)
    return _Evidence(_CONSECUTIVE, failures, is_weak)


def _record_recurring_failure(
    state: CascadeState, result: CallResult, failure: Failure, limit: int
) -> _Evidence | None:
    """Return evidence if the error has occurred in `limit` earlier turns. A check's failure is routine."""
    if result.check_kind or result.problem_count or failure.is_minor or not has_error_keyword(result.error):
        return None
    if result.signature in state.turn_signatures:
        return None
    state.turn_signatures = [*state.turn_signatures[-_MAX_REPEATS:], result.signature]
    failures = [*state.recurring_failures.pop(result.signature, [])[-limit:], failure]
    insert_with_eviction(state.recurring_failures, result.signature, failures, _MAX_REPEATS)
    if len(failures) <= limit:
        return None
    return _Evidence(_RECURRING, failures)


def _record_success(state: CascadeState, result: CallResult) -> Updates:
    call = result.call
    if call.kind == "edit":
        state.consecutive_failures = []
    elif state.consecutive_failures and state.consecutive_failures[-1].attempt != call.attempt:
        # A later failure in this same attempt still continues the sequence.
        state.interrupting_attempt = state.interrupting_attempt or call.attempt
    is_step = call.kind in ("edit", "run", "other") and not call.is_read_only
    for repeat in state.repeats.values():
        repeat.was_inspected = True
        repeat.steps_since += is_step
    if is_step and state.cascades and (not state.consecutive_failures or state.interrupting_attempt):
        yield from _resolve_ended_cascades(state)


def _get_failure_key(result: CallResult) -> str:
    """A patch of several files fails on one of them, and is often retried on that file alone."""
    if result.call.kind == "edit":
        failed_paths = [path for path in result.call.written_paths if path in result.error]
        if failed_paths:
            return f"edit {max(failed_paths, key=len)}"
    return result.key


def _resolve_ended_cascades(state: CascadeState) -> Updates:
    failing_keys = repeats.list_failing_keys(state.repeats)
    for cascade in list(state.cascades):
        if cascade.is_recurring or failing_keys & get_keys(cascade.failures):
            continue
        state.cascades.remove(cascade)
        state.consecutive_failures = []
        yield Resolve(cascade.alert_key)
        # Repeats that this alert reported are not evidence for the next. A new signature that came last still is.
        for failure in cascade.failures:
            reported_repeat = state.repeats.get(failure.call_id)
            if reported_repeat and count_attempts(reported_repeat.failures) > 1:
                del state.repeats[failure.call_id]


def _extend_cascade(state: CascadeState, new_alert_key: str, evidence: list[_Evidence]) -> Cascade:
    """Add `evidence` to the cascade that shares a key with it, or to a new one."""
    new_failures = [failure for item in evidence for failure in item.failures]
    keys = get_keys(new_failures)
    for cascade in state.cascades:
        if keys & get_keys(cascade.failures):
            break
    else:
        cascade = Cascade(new_alert_key)
        state.cascades.append(cascade)
    cascade.is_recurring = cascade.is_recurring or evidence[0].pattern == _RECURRING
    previous_attempt_count = count_attempts(cascade.failures)
    failures_by_call = {failure.call_id: failure for failure in [*cascade.failures, *new_failures]}
    cascade.failures = sorted(failures_by_call.values(), key=lambda failure: failure.attempt)
    cascade.attempt_count += count_attempts(cascade.failures) - previous_attempt_count
    del cascade.failures[: -2 * MAX_FAILURES]
    return cascade


def _get_level(context: MonitorContext, cascade: Cascade, evidence: list[_Evidence]) -> AlertLevel:
    settings = context.config.anti_drift
    limit = settings.signals.error_cascade_limit
    if cascade.attempt_count >= limit + settings.max_retries_before_escalate:
        return "escalated"
    if all(item.is_weak for item in evidence):
        return "notice"
    return "warning"


def _build_detection(agent: AgentState, cascade: Cascade, pattern: str, level: AlertLevel) -> Detection:
    shown_failures = cascade.failures[-_MAX_EVIDENCE_LINES:]
    public_summary = f"{cascade.attempt_count} failed attempts, {pattern}"
    program_names = dict.fromkeys(failure.program for failure in shown_failures)
    advice_lines = advice.ERROR_CASCADE
    if level == "escalated":
        advice_lines = _ESCALATED_ADVICE
    elif pattern == _RECURRING:
        advice_lines = _RECURRENCE_ADVICE
    return Detection(
        kind="error_cascade",
        level=level,
        summary=f"{public_summary}: {cascade.failures[-1].label}",
        evidence=[f"{failure.label} -> {failure.error or 'failed'}" for failure in shown_failures],
        advice=advice_lines,
        user_advice=advice.ERROR_CASCADE_FOR_USER,
        call_ids=[failure.call_id for failure in cascade.failures],
        audience=[agent.key],
        public_lines=[public_summary, f"Failed: {', '.join(program_names)}"],
    )
