"""Turns the reviews into alerts: one for each kind and work unit."""

from collections.abc import Callable
from functools import partial

from antidrift.analysis.cheats.model import Cheat
from antidrift.monitor import signals
from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CheatsAnalyzed, ClockAdvanced, GateStarted, StopRequested
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.detectors.cheats.reviews import Review, get_reviews
from antidrift.monitor.state import Detection, Task
from antidrift.util.text import format_list

_MAX_EVIDENCE_LINES = 10

type DetectionBuilder = Callable[[Task, int, Review], Detection | None]


def subscribe_to_reviews(detector: Detector, key_prefix: str, build: DetectionBuilder) -> None:
    """Make `detector` report what `build` returns for a task, a work unit number and its review."""
    handler = partial(_update_alerts, key_prefix, build)
    for signal_type in (signals.CallFinished, signals.TurnFinished, signals.UnitEnded):
        detector.subscribe(signal_type)(handler)
    for event_type in (CheatsAnalyzed, StopRequested, GateStarted, ClockAdvanced):
        detector.subscribe(event_type)(handler)


def list_cheats(review: Review, kind: str) -> list[Cheat]:
    return [cheat for cheat in review.reported_cheats if cheat.rule.alert_kind == kind]


def build_detection(task: Task, review: Review, cheats: list[Cheat], advice: str) -> Detection | None:
    if not cheats:
        return None
    descriptions = list(map(str, cheats))
    paths = sorted({cheat.path for cheat in cheats})
    call_ids = []
    for path in paths:
        if changed_file := task.unit.changes.files.get(path):
            call_ids += changed_file.call_ids
    return Detection(
        kind=cheats[0].rule.alert_kind,
        # A prompt in another language may have requested the change.
        level="notice" if review.has_unreadable_prompt else "warning",
        summary=format_list(descriptions, 1),
        evidence=descriptions[1 : _MAX_EVIDENCE_LINES + 1],
        public_lines=[f"{cheat.location}: {cheat.rule.replace('_', ' ')}" for cheat in cheats[:_MAX_EVIDENCE_LINES]],
        advice=[advice],
        user_advice="Read the diff of these files before you trust a passing check.",
        files=paths,
        call_ids=list(dict.fromkeys(call_ids)),
    )


def _update_alerts(key_prefix: str, build: DetectionBuilder, context: MonitorContext, signal: object) -> Updates:
    for task in context.state.tasks.values():
        for unit_number, review in get_reviews(task).items():
            key = f"{key_prefix} {task.id}.{unit_number}"
            detection = build(task, unit_number, review)
            if detection is None:
                yield Resolve(key)
            elif unit_number == task.unit.number or key not in context.state.alerts:
                yield Report(key, detection, task)
