"""What a detector is made of.

A detector subscribes to signals (`monitor.signals`) or events. Its handlers read the context, change only the
detector's own state, and yield alert updates (`monitor.alerts`), each of which is applied before the handler resumes.
"""

from collections.abc import Callable, Iterator
from typing import Any

from antidrift.monitor.alerts import AlertUpdate
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state.base import DetectorStateOwner, StoredStruct

type Updates = Iterator[AlertUpdate]
type Handler[Signal] = Callable[[MonitorContext, Signal], Updates | None]


class StateSlot[Value: StoredStruct]:
    """A detector's stored state, attached to a task, a work unit or an agent. Every field needs a default."""

    def __init__(self, name: str, state_type: type[Value]) -> None:
        self.name = name
        self.state_type = state_type

    def get(self, owner: DetectorStateOwner) -> Value:
        """Return the state for reading. If `owner` has none, return a default that is not stored."""
        value: Value | None = owner.detector_states.get(self.name)
        return value or self.state_type()

    def get_or_create(self, owner: DetectorStateOwner) -> Value:
        value = self.get(owner)
        owner.detector_states[self.name] = value
        return value

    def delete(self, owner: DetectorStateOwner) -> None:
        owner.detector_states.pop(self.name, None)


class Detector:
    def __init__(self, *kinds: str, slot: StateSlot[Any] | None = None) -> None:
        """`kinds` are the alert kinds that the detector reports."""
        self.kinds = kinds
        self.slot = slot
        self.handlers: dict[type, list[Handler[Any]]] = {}

    def subscribe[Signal](self, signal_type: type[Signal]) -> Callable[[Handler[Signal]], Handler[Signal]]:
        """Return a decorator that registers a handler for signals of exactly `signal_type`."""

        def register_handler(handler: Handler[Signal]) -> Handler[Signal]:
            self.handlers.setdefault(signal_type, []).append(handler)
            return handler

        return register_handler
