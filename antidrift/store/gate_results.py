"""The tables of the gates. Gates run with or without a daemon, so each write is a separate short transaction."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, cast

from antidrift.errors import AntidriftError
from antidrift.store.connection import REVISION, connect_database, fetch_rows, read_revision
from antidrift.store.documents import CheckResultDocument, DailyCountDocument, ReviewDocument
from antidrift.workspace import Workspace

_MAX_RESULT_ROWS = 200_000
_MAX_LISTED_REVIEWS = 200
_CACHE_RETENTION_DAYS = 7


class GateStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._database = workspace.database

    def add_results(self, gate: str, task_id: int | None, results: list[CheckResultDocument]) -> None:
        timestamp = _get_timestamp()
        rows = [{**result, "at": timestamp, "task": task_id, "gate": gate} for result in results]
        with self._begin_transaction() as connection:
            connection.executemany(
                "INSERT INTO gate_results (at, task, gate, name, result, message, seconds)"
                " VALUES (:at, :task, :gate, :name, :result, :message, :seconds)",
                rows,
            )
            connection.execute("DELETE FROM gate_results WHERE id <= last_insert_rowid() - ?", [_MAX_RESULT_ROWS])

    def count_daily_results(self, days: int) -> list[DailyCountDocument]:
        """Count the results of each check on each of the last `days` UTC dates."""
        first_date = _get_timestamp(days_ago=days - 1).partition("T")[0]
        query = (
            "SELECT name, substr(at, 1, 10) AS day, result, count(*) AS count FROM gate_results"
            " WHERE at >= ? GROUP BY name, day, result ORDER BY name, day"
        )
        return [cast(DailyCountDocument, dict(row)) for row in fetch_rows(self._database, query, [first_date])]

    def load_cached_value(self, key: object) -> Any:
        """Return the value that is cached under the JSON-serializable `key`, or None if it is absent or expired."""
        query = "SELECT value FROM gate_memos WHERE key = ? AND at >= ?"
        rows = fetch_rows(self._database, query, [_hash_key(key), _get_timestamp(days_ago=_CACHE_RETENTION_DAYS)])
        return json.loads(rows[0]["value"]) if rows else None

    def store_cached_value(self, key: object, value: object) -> None:
        row = [_hash_key(key), _get_timestamp(), json.dumps(value)]
        with self._begin_transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO gate_memos (key, at, value) VALUES (?, ?, ?)", row)
            connection.execute("DELETE FROM gate_memos WHERE at < ?", [_get_timestamp(days_ago=_CACHE_RETENTION_DAYS)])

    def add_review(self, task_id: int | None, head: str, reviewer: str, comment: str) -> None:
        row = [_get_timestamp(), task_id, head, reviewer, comment]
        with self._begin_transaction() as connection:
            connection.execute("INSERT INTO reviews (at, task, head, reviewer, note) VALUES (?, ?, ?, ?, ?)", row)

    def list_reviews(self) -> list[ReviewDocument]:
        """Return the most recent reviews, newest first."""
        rows = fetch_rows(self._database, "SELECT * FROM reviews ORDER BY id DESC LIMIT ?", [_MAX_LISTED_REVIEWS])
        return [cast(ReviewDocument, dict(row)) for row in rows]

    @contextmanager
    def _begin_transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a write transaction, after creating or migrating the database if necessary."""
        try:
            if not self._database.exists():
                self._workspace.create_state_directory()
            with connect_database(self._database, create=True) as connection:
                if read_revision(connection, self._database) != REVISION:
                    self._migrate_database()
                connection.execute("PRAGMA synchronous = NORMAL")
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
        except OSError as error:
            raise AntidriftError(f"{self._database}: {error}") from None

    def _migrate_database(self) -> None:
        from antidrift.store.writing import Store  # importing SQLAlchemy would double the duration of a commit gate

        Store(self._database).close()


def _hash_key(key: object) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


def _get_timestamp(*, days_ago: int = 0) -> str:
    return (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(timespec="milliseconds")
