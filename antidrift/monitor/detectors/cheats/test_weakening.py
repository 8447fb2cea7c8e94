"""Reports tests that are disabled, deleted, loosened or left out of a run, instead of being satisfied."""

import re
from functools import lru_cache

from msgspec import structs

from antidrift.monitor import signals, test_runs
from antidrift.monitor.alerts import Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.detectors.cheats import review_alerts
from antidrift.monitor.detectors.cheats.reviews import Review, get_reviews
from antidrift.monitor.state import Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.checks import is_test_exclusion
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_list

_ADVICE = "Restore the tests and fix the cause. If they are wrong, or failed before you began, tell the user so."
_KEY_PREFIX = "weakening"
_EXCLUSION_REQUEST = re.compile(
    r"(?<!not )(?<!n't )(?<!never )\b(?:skip|xfail|disable|remove|delete|drop|ignore)\b[^.\n]{0,40}(?:test|spec)", re.I
)


class WeakeningState(StoredStruct):
    run_findings: dict[str, str] = {}  # by call id


_SLOT = StateSlot("test_weakening", WeakeningState)
DETECTOR = Detector("test_weakening", slot=_SLOT)


@DETECTOR.subscribe(signals.CallFinished)
def check_test_run(context: MonitorContext, signal: signals.CallFinished) -> None:
    task = signal.task
    result = signal.result
    if result.command_result is None or result.check_kind != "test" or not result.is_final:
        return
    if task.prompts.texts and _requests_exclusion(task.prompts.texts[-1]):
        return
    state = _SLOT.get_or_create(task.unit)
    unfixed_runs = [
        run for run in task.test_runs.failing if run.fixed_at is None and run.timestamp >= task.unit.started_at
    ]
    exclusions = list(map(format_excerpt, filter(is_test_exclusion, result.command_result.targets)))
    new_exclusions = []
    for exclusion in dict.fromkeys(exclusions):
        if any(exclusion not in run.targets and test_runs.names_failure(exclusion, run) for run in unfixed_runs):
            new_exclusions.append(exclusion)
    if new_exclusions and not result.has_failed:
        state.run_findings[result.call.id] = f"A run left out what had failed: {format_list(new_exclusions, 3)}"
    elif not unfixed_runs and not exclusions:
        state.run_findings = {}


@DETECTOR.subscribe(signals.UnitEnded)
def resolve_run_findings(context: MonitorContext, signal: signals.UnitEnded) -> Updates:
    """Unlike an edit, a narrowed run leaves nothing to undo."""
    if signal.unit.number not in get_reviews(signal.task):
        yield Resolve(f"{_KEY_PREFIX} {signal.task.id}.{signal.unit.number}")


@lru_cache(maxsize=8)
def _requests_exclusion(prompt: str) -> bool:
    return _EXCLUSION_REQUEST.search(prompt) is not None


def _build_detection(task: Task, unit_number: int, review: Review) -> Detection | None:
    cheats = review_alerts.list_cheats(review, "test_weakening")
    detection = review_alerts.build_detection(task, review, cheats, _ADVICE)
    if unit_number != task.unit.number:
        return detection
    run_findings = _SLOT.get(task.unit).run_findings
    evidence = list(dict.fromkeys(run_findings.values()))
    if detection is None and evidence:
        detection = Detection(
            kind="test_weakening",
            summary=evidence.pop(0),
            public_lines=["A run left out what had failed"],
            user_advice="Run the tests that were left out before you accept the work.",
            advice=[_ADVICE],
        )
    if detection is None:
        return None
    call_ids = [*detection.call_ids, *run_findings]
    if task.test_runs.failing and task.test_runs.failing[-1].timestamp >= task.unit.started_at:
        run = task.test_runs.failing[-1]
        evidence.append(f"Failing run: {run.label} -> {run.error}")
        call_ids.insert(0, run.call_id)
    return structs.replace(detection, evidence=[*detection.evidence, *evidence], call_ids=call_ids)


review_alerts.subscribe_to_reviews(DETECTOR, _KEY_PREFIX, _build_detection)
