"""Reports a linter, type checker, coverage tool or CI step that is silenced instead of being satisfied."""

from antidrift.monitor.detectors.base import Detector
from antidrift.monitor.detectors.cheats import review_alerts
from antidrift.monitor.detectors.cheats.reviews import Review
from antidrift.monitor.state import Detection, Task

_ADVICE = "Restore the check and fix what it reports. If it has to be suppressed, tell the user why."

DETECTOR = Detector("check_suppression")


def _build_detection(task: Task, unit_number: int, review: Review) -> Detection | None:
    return review_alerts.build_detection(task, review, review_alerts.list_cheats(review, "check_suppression"), _ADVICE)


review_alerts.subscribe_to_reviews(DETECTOR, "suppression", _build_detection)
