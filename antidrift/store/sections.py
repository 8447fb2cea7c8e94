"""Reads the `memory` table with `sqlite3` alone, so that a hook need not import SQLAlchemy."""

import json
from pathlib import Path
from typing import Any

from antidrift.store.connection import fetch_rows
from antidrift.store.upgrades import upgrade_value


def load_section(database: Path, section: str) -> dict[str, Any]:
    """Return the stored values of `section` by key, converted to the current format."""
    values = {}
    for row in fetch_rows(database, "SELECT * FROM memory WHERE section = ?", [section]):
        format_version = dict(row).get("format_version", 1)  # the first revision has no such column
        key = row["key"].decode("utf-8", "surrogatepass")
        values[key] = upgrade_value(section, json.loads(row["value"]), format_version)
    return values
