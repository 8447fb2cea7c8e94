"""Converts the rows of the `memory` table from earlier formats. Upgrades work on plain JSON values."""

from collections.abc import Callable
from typing import Any

from antidrift.errors import AntidriftError
from antidrift.store.upgrades import log_cursors, monitor_state, tree_state

FORMAT_VERSION = 2

# For each format version, the functions that convert a section's values to the next version.
_UPGRADES: dict[int, dict[str, Callable[[Any], Any]]] = {
    1: {
        "monitor": monitor_state.upgrade_state,
        "mistakes": monitor_state.upgrade_task,
        "journal": monitor_state.upgrade_journal_entries,
        "logs": log_cursors.upgrade_log_cursor,
        "tree": tree_state.upgrade_scan_position,
    },
}


def upgrade_value(section: str, value: Any, format_version: int) -> Any:
    """Return `value`, stored in `format_version`, in the current format."""
    if format_version > FORMAT_VERSION:
        raise AntidriftError(
            f"the stored state has format version {format_version}, and this antidrift reads up to {FORMAT_VERSION};"
            " upgrade antidrift"
        )
    for version in range(format_version, FORMAT_VERSION):
        if upgrade := _UPGRADES[version].get(section):
            value = upgrade(value)
    return value
