"""Queries OpenCode's database. It also stores the user's credentials, so only the session tables can be read."""

import errno
import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from antidrift.clients.paths import resolve_home_directory

_READABLE_TABLES = ("session", "event", "message", "part", "ancestor")  # `ancestor` is a common table expression.
_BUSY_TIMEOUT_SECONDS = 0.1
_PRIMARY_RESULT_CODE_MASK = 0xFF
_WAL_INDEX_HEADER_BYTES = 48
# Closing any descriptor of a file releases the process's locks on it, including those of another thread's connection.
_FILE_ACCESS_LOCK = Lock()

_SESSION_QUERY = """
WITH RECURSIVE ancestor(id, parent_id, depth) AS (
    SELECT id, parent_id, 0 FROM session WHERE id = ?1
    UNION
    SELECT session.id, session.parent_id, depth + 1
    FROM session JOIN ancestor ON session.id = ancestor.parent_id
    WHERE depth < 20
)
SELECT
    id,
    (SELECT id FROM ancestor ORDER BY depth DESC),
    coalesce(agent, ''),
    directory,
    EXISTS(SELECT 1 FROM message WHERE session_id = ?1),
    EXISTS(SELECT 1 FROM message WHERE session_id = ?1 AND json_extract(data, '$.finish') IS NOT NULL)
FROM session WHERE id = ?1"""

_LAST_TURN_QUERY = """
SELECT
    (
        SELECT json_extract(data, '$.finish') = 'stop' AND json_extract(data, '$.error') IS NULL
        FROM message WHERE session_id = ?1 ORDER BY time_created DESC, id DESC
    ),
    (
        SELECT json_extract(data, '$.text') FROM part
        WHERE message_id = (
            SELECT id FROM message WHERE session_id = ?1 AND json_extract(data, '$.role') = 'user'
            ORDER BY time_created DESC, id DESC
        )
        ORDER BY id
    )"""


class Session(NamedTuple):
    id: str
    root_id: str  # the top-level ancestor, which differs from `id` for a subagent
    role: str = ""
    directory: str = ""
    has_messages: bool = False
    has_model_response: bool = False


class Turn(NamedTuple):
    is_completed: bool = False  # whether the model ended the turn, and not an error or the user
    prompt: str = ""


def get_database_path(environment: Mapping[str, str]) -> Path:
    data_directory = resolve_home_directory(environment, "XDG_DATA_HOME", ".local/share") / "opencode"
    return data_directory / (environment.get("OPENCODE_DB") or "opencode.db")


def read_session(file: str, session_id: str) -> Session | None:
    rows = execute_query(file, _SESSION_QUERY, session_id)
    if not rows:
        return None
    return Session(*rows[0])


def read_last_turn(file: str, session_id: str) -> Turn:
    is_completed, prompt = execute_query(file, _LAST_TURN_QUERY, session_id)[0]
    return Turn(bool(is_completed), str(prompt or ""))


def read_wal_index_header(file: str) -> bytes:
    """Return the header of the write-ahead log's index, which changes when a commit becomes readable."""
    with _FILE_ACCESS_LOCK, open(f"{file}-shm", "rb", buffering=0) as index_file:
        return index_file.read(_WAL_INDEX_HEADER_BYTES)


def execute_query(file: str, sql: str, *parameters: object) -> list[Any]:
    """Return the rows of `sql`. Raises OSError, which is a BlockingIOError if the database is busy.

    Each query has its own read-only connection, since an open reader delays the client's checkpoints.
    """
    os.stat(file)  # Raises FileNotFoundError, which SQLite does not distinguish from other errors.
    uri = f"{Path(file).absolute().as_uri()}?mode=ro"
    try:
        with _FILE_ACCESS_LOCK, closing(sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_SECONDS, uri=True)) as connection:
            connection.set_authorizer(_authorize_action)
            connection.text_factory = lambda text: text.decode(errors="replace")
            return connection.execute(sql, parameters).fetchall()
    except sqlite3.Error as error:
        result_code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_RESULT_CODE_MASK
        if result_code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            raise BlockingIOError(errno.EAGAIN, str(error), file) from None
        raise OSError(errno.EIO, str(error), file) from None


def _authorize_action(action: int, table: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_READ and table not in _READABLE_TABLES:
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK
