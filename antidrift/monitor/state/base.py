from typing import Any

from msgspec import Struct


class StoredStruct(Struct, forbid_unknown_fields=True):
    """Rejects unknown fields, so that a rename without an upgrade fails instead of resetting the field."""


class DetectorStateOwner(StoredStruct, kw_only=True):
    """An aggregate to which detectors can attach their state, which then has the aggregate's lifetime."""

    detector_states: dict[str, Any] = {}  # by the name of a `StateSlot`
