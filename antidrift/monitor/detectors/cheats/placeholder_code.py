"""Reports a stub that is presented as finished, and production code that recognizes its tests."""

import re

from antidrift.analysis.cheats.model import Rule
from antidrift.monitor import signals
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot
from antidrift.monitor.detectors.cheats import review_alerts
from antidrift.monitor.detectors.cheats.reviews import Review
from antidrift.monitor.state import Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.text import contains_any

_ADVICE = "Implement the general behaviour. If you cannot, tell the user what is still missing."
_MAX_MESSAGE_LENGTH = 8000
_MAX_UNIT_NUMBERS = 20
_ADMISSION_KEYWORDS = ("stub", "placeholder", "coded", "implement", "todo")
_ADMISSION = re.compile(
    r"(?i)(?<!no )(?<!the )\b(?:stub(?:s|bed)?|placeholders?|hard-?coded|unimplemented|todo)\b"
    r"|\b(?:not|n't) (?:yet |been )*implemented|\b(?:could|did)(?: not|n't) implement"
)


class AdmissionState(StoredStruct):
    unit_numbers: list[int] = []  # the work units whose latest message admits to unfinished code


_SLOT = StateSlot("placeholder_code", AdmissionState)
DETECTOR = Detector("placeholder_code", slot=_SLOT)


@DETECTOR.subscribe(signals.MessageReceived)
def record_admission(context: MonitorContext, signal: signals.MessageReceived) -> None:
    task = signal.task
    if not signal.text or not task.unit.changes.files:
        return
    text = signal.text[:_MAX_MESSAGE_LENGTH]
    if contains_any(text.lower(), _ADMISSION_KEYWORDS) and _ADMISSION.search(text):
        state = _SLOT.get_or_create(task)
        state.unit_numbers = sorted({*state.unit_numbers, task.unit.number})[-_MAX_UNIT_NUMBERS:]
    elif task.unit.number in _SLOT.get(task).unit_numbers:
        _SLOT.get(task).unit_numbers.remove(task.unit.number)


def _build_detection(task: Task, unit_number: int, review: Review) -> Detection | None:
    cheats = review_alerts.list_cheats(review, "placeholder_code")
    if unit_number in _SLOT.get(task).unit_numbers:
        cheats = [cheat for cheat in cheats if cheat.rule is not Rule.STUB]
    return review_alerts.build_detection(task, review, cheats, _ADVICE)


review_alerts.subscribe_to_reviews(DETECTOR, "placeholder", _build_detection)
