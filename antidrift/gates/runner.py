"""Runs checks, decides which failures block the gate, and stores the results."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import get_args

from msgspec import to_builtins
from msgspec.structs import replace

from antidrift.config import Config
from antidrift.config.check_registry import PHASES, SETS, list_phase_checks
from antidrift.errors import AntidriftError
from antidrift.gates.check import Check
from antidrift.gates.context import Context
from antidrift.gates.loader import is_known_check, load_check
from antidrift.gates.model import Finding, Outcome, Report, Result, SkipCheck, Subject
from antidrift.store.gate_results import GateStore
from antidrift.util.masking import mask_head
from antidrift.util.text import escape_unprintable

_MAX_MESSAGE_CHARACTERS = 4000
_DISABLED_MESSAGE = "turned off in the config"


def run_phase(phase: str, subject: Subject, config: Config, only: Collection[str] = ()) -> Report:
    """Run the gate of `phase`, restricted to the checks in `only` if that is given.

    This function is thread-safe. An exception in a check becomes a failed result.
    """
    if phase not in PHASES:
        raise AntidriftError(f"unknown phase {phase!r}; choose from {', '.join(PHASES)}")
    context = Context(subject, config, phase)
    if not (config.anti_drift.enabled and context.settings.is_enabled(phase)):
        return Report(phase, (Result(phase, "skipped", _DISABLED_MESSAGE, hard=False),))

    check_names = list_phase_checks(phase)
    for name, definition in context.settings.checks.items():
        if phase in definition.phases:
            check_names.append(name)
    checks = _select_checks(check_names, only, context)
    return _run_checks(checks, context, stop_early=phase == "pre-execute")


def run_set(name: str, subject: Subject, config: Config | None = None, only: Collection[str] = ()) -> Report:
    """Run the set or single check called `name`. Every check is required, unless the config lists it as advisory."""
    context = Context(subject, config or Config(), name)
    sets = SETS | context.settings.sets
    if name not in sets and not is_known_check(name, context.settings):
        raise AntidriftError(f"unknown gate {name!r}; choose a check or one of {', '.join([*PHASES, *sets])}")

    checks = _select_checks(sets.get(name, [name]), only, context)
    required_names = {check.name for check in checks}.difference(context.settings.advisory)
    context.settings = replace(context.settings, required=tuple(required_names), off=())
    return _run_checks(checks, context, stop_early=False)


def run(
    checks: Iterable[Check],
    subject: Subject | str,
    config: Config | None = None,
    *,
    name: str = "gate",
    stop_early: bool = False,
) -> Report:
    """Run `checks` on a Subject or a text. With `stop_early`, the checks after the first failure are skipped."""
    if isinstance(subject, str):
        subject = Subject(text=subject)
    return _run_checks(checks, Context(subject, config or Config(), name), stop_early=stop_early)


def _select_checks(check_names: Sequence[str], only: Collection[str], context: Context) -> list[Check]:
    unknown_names = set(only).difference(check_names)
    if unknown_names:
        raise AntidriftError(f"this gate has no check {min(unknown_names)!r}; it has {', '.join(check_names)}")
    return [load_check(name, context.settings) for name in check_names if not only or name in only]


def _run_checks(checks: Iterable[Check], context: Context, *, stop_early: bool) -> Report:
    results = []
    has_failed = False
    for check in checks:
        started_at = time.monotonic()
        if stop_early and has_failed:
            finding = Finding("skipped", "not run after a failure")
        else:
            finding = _run_check(check, context)
        result = _build_result(check, finding, context, seconds=round(time.monotonic() - started_at, 3))
        results.append(result)
        context.progress.results.append(result)
        if result.result == "fail":
            has_failed = True

    if context.progress.is_cancelled:
        return Report(context.gate, ())
    try:
        _store_results(results, context)
    except AntidriftError as error:  # a database error must not change the outcome of the gate
        return Report(context.gate, tuple(results), storage_error=f"results not stored: {error}")
    return Report(context.gate, tuple(results))


def _run_check(check: Check, context: Context) -> Finding:
    if check.name in context.settings.off:
        return Finding("skipped", _DISABLED_MESSAGE)
    try:
        finding = check(context)
    except SkipCheck as reason:
        return Finding("skipped", str(reason))
    except AntidriftError as error:
        return Finding("fail", f"{error}.")
    except Exception as error:
        return Finding("fail", f"the check crashed: {type(error).__name__}: {error}")
    if not isinstance(finding, Finding) or finding.result not in get_args(Outcome):
        return Finding("fail", "the check did not return a valid Finding.")
    return finding


def _build_result(check: Check, finding: Finding, context: Context, *, seconds: float) -> Result:
    """Downgrade a failure to a warning unless the check, the config or the mode makes it blocking."""
    is_advisory = check.name in context.settings.advisory
    is_hard = context.is_required(check.name) or (check.hard and not finding.convention and not is_advisory)
    is_blocking = is_hard or (context.is_enforce_mode and not is_advisory)
    outcome = finding.result
    if outcome == "fail" and not is_blocking:
        outcome = "warn"
    return Result(
        name=check.name,
        result=outcome,
        message=_sanitize_text(finding.message),
        hard=is_hard,
        score=finding.score,
        suggestion=_sanitize_text(finding.suggestion),
        seconds=seconds,
    )


def _sanitize_text(text: str) -> str:
    return escape_unprintable(mask_head(str(text), _MAX_MESSAGE_CHARACTERS))[:_MAX_MESSAGE_CHARACTERS]


def _store_results(results: list[Result], context: Context) -> None:
    if context.subject.root is None:
        return
    task_id = context.subject.task["id"] if context.subject.task else None
    GateStore(context.workspace).add_results(context.gate, task_id, to_builtins(results))
