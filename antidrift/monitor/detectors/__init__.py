"""The registry of detectors. A new detector is one module that defines `DETECTOR`, and one line in `_MODULE_NAMES`."""

from importlib import import_module

import msgspec

from antidrift.monitor.detectors.base import Detector, Handler
from antidrift.monitor.state import State
from antidrift.monitor.state.base import DetectorStateOwner

# Detectors receive each signal in this order.
_MODULE_NAMES = (
    "escalation",
    "scope_creep",
    "inferred_scope",
    "forbidden_changes",
    "constraint_violation",
    "unrequested_action",
    "tampering",
    "error_cascade",
    "repeated_report",
    "work_lost",
    "logged_discards",
    "conflict",
    "worktree_conflict",
    "too_many_agents",
    "loop",
    "cheats.reviews",
    "cheats.test_weakening",
    "cheats.check_suppression",
    "cheats.placeholder_code",
    "unverified_claim",
    "check_failed",
    "budget",
    "time_overrun",
    "stalled",
    "blind",
    "checkpoint",
)

_DETECTORS: list[Detector] = [import_module(f"{__name__}.{name}").DETECTOR for name in _MODULE_NAMES]


def _list_alert_kinds() -> tuple[str, ...]:
    kinds: list[str] = []
    for detector in _DETECTORS:
        kinds += detector.kinds
    return tuple(dict.fromkeys(kinds))


def _group_handlers() -> dict[type, list[Handler[object]]]:
    handlers_by_type: dict[type, list[Handler[object]]] = {}
    for detector in _DETECTORS:
        for signal_type, handlers in detector.handlers.items():
            handlers_by_type.setdefault(signal_type, []).extend(handlers)
    return handlers_by_type


ALERT_KINDS = _list_alert_kinds()
HANDLERS = _group_handlers()


def decode_states(state: State) -> None:
    """Convert the detector states that were loaded as plain JSON values to their Structs."""
    state_types = {detector.slot.name: detector.slot.state_type for detector in _DETECTORS if detector.slot}
    owners: list[DetectorStateOwner] = list(state.agents.values())
    for task in state.tasks.values():
        owners += [task, task.unit]
    for owner in owners:
        for name, value in owner.detector_states.items():
            owner.detector_states[name] = msgspec.convert(value, state_types[name])
