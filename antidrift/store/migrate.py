"""Migrates a database to the newest revision."""

import sqlite3
from pathlib import Path
from typing import cast

from sqlalchemy import Column, Connection, MetaData, String, Table, insert

from antidrift.store.connection import REVISION, read_revision
from antidrift.store.tables import METADATA

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The directory is inside the package in a wheel, and beside it in a checkout.
MIGRATIONS = _PACKAGE_DIRECTORY / "migrations"
if not MIGRATIONS.is_dir():
    MIGRATIONS = _PACKAGE_DIRECTORY.parent / "migrations"

_ALEMBIC_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def migrate_database(connection: Connection, database: Path) -> None:
    """Create the schema, or apply the pending migrations, inside the transaction that is open on `connection`."""
    driver_connection = cast(sqlite3.Connection, connection.connection.driver_connection)
    revision = read_revision(driver_connection, database)
    if revision == REVISION:
        return
    if not revision:
        METADATA.create_all(connection)
        _ALEMBIC_VERSION.create(connection, checkfirst=True)
        connection.execute(insert(_ALEMBIC_VERSION).values(version_num=REVISION))
        return
    # Importing Alembic takes 0.3 s and 11 MB, so it is deferred until a migration is pending.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
