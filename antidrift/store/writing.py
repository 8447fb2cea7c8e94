"""The daemon's writer. It buffers values and documents, and `save` stores them in one transaction."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, Table, bindparam, create_engine, delete, event, exc, func, insert, select

from antidrift.errors import AntidriftError
from antidrift.store.connection import open_connection
from antidrift.store.migrate import migrate_database
from antidrift.store.sections import load_section
from antidrift.store.tables import ALERTS, DECISIONS, MEMORY, PROMPTS, TASKS, TIMELINE
from antidrift.store.upgrades import FORMAT_VERSION

_MAX_ROWS = {TASKS: 20_000, PROMPTS: 20_000, ALERTS: 50_000, DECISIONS: 50_000, TIMELINE: 100_000}
_OPEN_STATES = ("open", "waiting")
_LOCK_TIMEOUT_SECONDS = 0.2
_RETRY_DELAY_SECONDS = 2

_DELETE_VALUE = delete(MEMORY).where(MEMORY.c.section == bindparam("section"), MEMORY.c.key == bindparam("key"))


class Store:
    def __init__(self, database: Path) -> None:
        """Create or migrate `database`. A corrupt database is renamed, and an empty one replaces it."""
        self.database = database
        self._pending_values: dict[tuple[str, str], object] = {}  # by section and key
        self._pending_documents: dict[Table, dict[int, Mapping[str, Any]]] = {}  # by table, then id
        self._last_ids: dict[Table, int] = {}
        self._error_message = ""
        self._retry_at = 0.0
        self._engine = create_engine(URL.create("sqlite", database=str(database)), creator=self._create_connection)
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        try:
            self._initialize_database()
        except AntidriftError:  # the database has a newer revision
            self.close()
            raise
        except (exc.OperationalError, sqlite3.OperationalError) as error:
            self.close()
            raise AntidriftError(f"{database}: {getattr(error, 'orig', error)}") from None
        except exc.DatabaseError, sqlite3.DatabaseError:
            self._rename_corrupt_database()
            self._initialize_database()

    def close(self) -> None:
        self._engine.dispose()

    def load_section(self, section: str) -> dict[str, Any]:
        return load_section(self.database, section)

    def set_value(self, section: str, key: str, value: object) -> None:
        """Buffer `value`, which is not serialized until `save`. A `value` of None deletes the key."""
        self._pending_values[section, key] = value

    def put_document(self, table: Table, document: Mapping[str, Any]) -> None:
        """Buffer `document`, which replaces the row that has its id."""
        self._pending_documents.setdefault(table, {})[document["id"]] = document

    def append_document(self, table: Table, document: Mapping[str, Any]) -> None:
        """Buffer `document` as a new row of DECISIONS or TIMELINE, with the next id."""
        self._last_ids[table] += 1
        self.put_document(table, {"id": self._last_ids[table], **document})

    def save(self) -> None:
        """Store the buffered data. On failure, raise AntidriftError and retain the buffers for the next call."""
        if time.monotonic() < self._retry_at:  # each wait for a lock would delay the hooks
            raise AntidriftError(self._error_message)
        self._change_number += 1
        try:
            with self._engine.begin() as connection:
                self._save_values(connection)
                for table, documents in self._pending_documents.items():
                    self._save_documents(connection, table, documents)
                    _delete_old_rows(connection, table, newest_id=max(documents))
        except exc.DatabaseError as error:
            self._error_message = f"cannot write {self.database}: {error.orig}"
            self._retry_at = time.monotonic() + _RETRY_DELAY_SECONDS
            raise AntidriftError(self._error_message) from None
        self._pending_values = {}
        self._pending_documents = {}

    def _create_connection(self) -> sqlite3.Connection:
        connection = open_connection(self.database, create=True, timeout_seconds=_LOCK_TIMEOUT_SECONDS)
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection

    def _initialize_database(self) -> None:
        with self._engine.begin() as connection:
            migrate_database(connection, self.database)
            # Reading every value detects corruption at startup.
            connection.scalar(select(func.sum(func.length(MEMORY.c.value))))
            self._change_number: int = connection.scalar(select(func.max(ALERTS.c.change))) or 0
            for table in (DECISIONS, TIMELINE):
                self._last_ids[table] = connection.scalar(select(func.max(table.c.id))) or 0

    def _rename_corrupt_database(self) -> None:
        self.close()
        new_path = f"{self.database}.corrupt-{time.time():.0f}"
        for suffix in ("", "-wal", "-shm"):
            if os.path.exists(f"{self.database}{suffix}"):
                os.rename(f"{self.database}{suffix}", f"{new_path}{suffix}")
        logging.warning("The database was corrupt. It was renamed to %s, and a new database was created.", new_path)

    def _save_values(self, connection: Connection) -> None:
        replaced_rows = []
        deleted_rows = []
        for (section, key), value in self._pending_values.items():
            primary_key = {"section": section, "key": key.encode("utf-8", "surrogatepass")}
            if value is None:
                deleted_rows.append(primary_key)
            else:
                replaced_rows.append({**primary_key, "value": _encode_json(value), "format_version": FORMAT_VERSION})
        if replaced_rows:
            connection.execute(insert(MEMORY).prefix_with("OR REPLACE"), replaced_rows)
        if deleted_rows:
            connection.execute(_DELETE_VALUE, deleted_rows)

    def _save_documents(self, connection: Connection, table: Table, documents: dict[int, Mapping[str, Any]]) -> None:
        rows = []
        for document in documents.values():
            values = {**document, "change": self._change_number, "document": _encode_json(document)}
            rows.append({column.name: values[column.name] for column in table.c})
        connection.execute(insert(table).prefix_with("OR REPLACE"), rows)


def _delete_old_rows(connection: Connection, table: Table, newest_id: int) -> None:
    """Delete the rows of `table` that exceed its limit, except for open tasks and alerts."""
    statement = delete(table).where(table.c.id <= newest_id - _MAX_ROWS[table])
    if "state" in table.c:
        statement = statement.where(table.c.state.not_in(_OPEN_STATES))
    connection.execute(statement)


def _encode_json(value: object) -> str:
    # msgspec's encoder rejects the lone surrogates of a file name that is not valid UTF-8.
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
