"""Opens the database with `sqlite3`, and checks its schema revision."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from antidrift.errors import AntidriftError

REVISION = "0003"  # the newest Alembic revision


def open_connection(database: Path, *, create: bool, timeout_seconds: float = 5) -> sqlite3.Connection:
    """Open `database` in autocommit mode: the caller begins each transaction. `timeout_seconds` limits lock waits."""
    mode = "rwc" if create else "rw"
    return sqlite3.connect(
        f"file:{quote(bytes(database))}?mode={mode}",
        uri=True,
        timeout=timeout_seconds,
        isolation_level=None,
        check_same_thread=False,  # SQLAlchemy's pool passes connections between threads
    )


def read_revision(connection: sqlite3.Connection, database: Path) -> str:
    """Return the schema revision, or "" if there is no schema. Raise AntidriftError if it is newer than REVISION."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall():
        return ""
    revision: str = connection.execute("SELECT coalesce(max(version_num), '') FROM alembic_version").fetchall()[0][0]
    if revision > REVISION:
        raise AntidriftError(f"{database} was written by a newer antidrift; upgrade to open it")
    return revision


@contextmanager
def connect_database(database: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection to `database`, close it afterwards, and convert SQLite's errors to AntidriftError."""
    try:
        with closing(open_connection(database, create=create)) as connection:
            connection.row_factory = sqlite3.Row
            yield connection
    except sqlite3.Error as error:
        message = f"{database}: {error}"
        if type(error) is sqlite3.DatabaseError:  # corruption has no subclass
            message += "; `antidrift start` renames it and creates a new database"
        raise AntidriftError(message) from None


def fetch_rows(database: Path, query: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
    """Return the rows of `query`, or no rows if the database or its schema does not exist yet.

    This never migrates the database, so `query` must be valid in every revision.
    """
    return fetch_row_sets(database, [(query, parameters)])[0]


def fetch_row_sets(database: Path, queries: Sequence[tuple[str, Sequence[object]]]) -> list[list[sqlite3.Row]]:
    """Call `fetch_rows` for each query and its parameters on one connection, since opening one costs more."""
    if database.exists():
        with connect_database(database) as connection:
            if read_revision(connection, database):
                return [connection.execute(query, parameters).fetchall() for query, parameters in queries]
    return [[] for _ in queries]
