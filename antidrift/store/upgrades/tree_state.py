"""Converts the scanner's state from format 1. The `dirty` section stores arrays, whose layout is unchanged."""

from typing import Any


def upgrade_scan_position(position: dict[str, Any]) -> dict[str, Any]:
    return {"head": position["head"], "timestamp": position["at"]}
