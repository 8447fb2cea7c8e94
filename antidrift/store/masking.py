"""Masks the rows that were stored before the current masking rules, and erases their old copies."""

import json
import sqlite3
from typing import Any

from antidrift import shell
from antidrift.util.masking import RANDOM_STRING_KIND, find_secrets, mask_secrets

# Stored as SQLite's `user_version`. Increase it to mask all stored data again.
MASKING_VERSION = 1

_BATCH_SIZE = 200
# By table, its columns of plain text and its columns of JSON.
_COLUMNS = {
    "tasks": (("intent",), ("document",)),
    "alerts": (("summary",), ("document",)),
    "decisions": ((), ("document",)),
    "timeline": ((), ("document",)),
    "gate_results": (("message",), ()),
    "gate_memos": ((), ("value",)),
    "reviews": (("reviewer", "note"), ()),
    "memory": ((), ("value",)),
}
HISTORY_TABLES = tuple(table for table in _COLUMNS if table != "memory")
# A revert needs paths and file versions exactly as they were stored.
_PATH_SECTIONS = ("dirty", "journal", "tree")
_PATH_FIELDS = frozenset(
    {
        *("path", "paths", "files", "touched", "touches", "unplanned", "formatted", "baselines", "unsettled", "lost"),
        *("authors", "moves", "writes", "undoes", "edited", "permitted", "cwd", "folder", "changes"),
    }
)
# In any other field, a random string is an id.
_TEXT_FIELDS = frozenset(
    {
        *("intent", "title", "prompts", "texts", "context", "last_prompt", "last_said", "last_step", "text", "label"),
        *("command", "error", "headline", "what", "reason", "summary", "evidence", "answer", "failing", "problems"),
        *("output", "output_tail", "partial_outputs", "tail", "key", "source", "pending", "history", "mistakes"),
        *("description", "correction", "signature", "targets"),
    }
)
_COMMAND_KEYED_FIELDS = ("commands", "script_ids_by_command", "unlogged")
_WORD_SEPARATOR = "\0"  # of a stored argv


def is_masked(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0] >= MASKING_VERSION)


def mask_batch(connection: sqlite3.Connection, table: str, after_rowid: int) -> int | None:
    """Mask the next rows of `table`. Return the last of their rowids, or None if there were no rows."""
    text_columns, json_columns = _COLUMNS[table]
    query = f"SELECT rowid AS row_id, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_BATCH_SIZE}"
    rows = connection.execute(query, [after_rowid]).fetchall()
    updates = []
    for row in rows:
        if table == "memory" and row["section"] in _PATH_SECTIONS:
            continue
        for column in (*text_columns, *json_columns):
            masked_text = mask_json_text(row[column]) if column in json_columns else mask_secrets(row[column])
            if masked_text != row[column]:
                # The second condition preserves a row that the daemon has replaced since it was read.
                statement = f"UPDATE {table} SET {column} = ? WHERE rowid = ? AND {column} = ?"
                updates.append((statement, [masked_text, row["row_id"], row[column]]))
    if updates:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for statement, parameters in updates:
                connection.execute(statement, parameters)
    return int(rows[-1]["row_id"]) if rows else None


def erase_old_pages(connection: sqlite3.Connection) -> bool:
    """Rebuild the database, empty its WAL, and record it as masked. Return False if a reader prevents that."""
    connection.execute("VACUUM")
    is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if not is_busy:
        connection.execute(f"PRAGMA user_version = {MASKING_VERSION}")
    return not is_busy


def mask_json_text(text: str) -> str:
    try:
        value = json.loads(text)
    except ValueError:
        return mask_secrets(text)
    masked_value = mask_stored_value(value)
    return text if masked_value == value else json.dumps(masked_value, separators=(",", ":"))


def mask_stored_value(value: Any, field: str = "", *, is_text: bool = False) -> Any:
    """Return the JSON `value` with its text masked, and its paths and ids unchanged. `field` is its key."""
    if field in _PATH_FIELDS:
        return value
    is_text = is_text or field in _TEXT_FIELDS
    if isinstance(value, str):
        return _mask_string(value, is_text=is_text)
    if isinstance(value, list):
        return [mask_stored_value(item, is_text=is_text) for item in value]
    if not isinstance(value, dict):
        return value
    masked_value = {}
    for key, item in value.items():
        masked_key = _mask_string(key, is_text=True) if field in _COMMAND_KEYED_FIELDS else key
        masked_value[masked_key] = mask_stored_value(item, key, is_text=is_text)
    return masked_value


def _mask_string(text: str, *, is_text: bool) -> str:
    if _WORD_SEPARATOR in text:
        return _WORD_SEPARATOR.join(shell.mask_words(tuple(text.split(_WORD_SEPARATOR))))
    if is_text or any(secret.kind != RANDOM_STRING_KIND for secret in find_secrets(text)):
        return mask_secrets(text)
    return text
