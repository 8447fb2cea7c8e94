import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, create_engine, inspect

from antidrift.store.connection import REVISION
from antidrift.store.migrate import MIGRATIONS
from antidrift.store.tables import METADATA
from antidrift.store.writing import Store


@pytest.mark.parametrize("is_new", [False, True])
def test_schema_matches_the_table_definitions(revision_0001_workspace, is_new):
    database = revision_0001_workspace.database
    if is_new:
        database.unlink()
    Store(database).close()
    engine = create_engine(URL.create("sqlite", database=str(database)))
    with engine.connect() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == REVISION
        differences = compare_metadata(MigrationContext.configure(connection), METADATA)
        primary_keys = {}
        for name in METADATA.tables:
            primary_keys[name] = inspect(connection).get_pk_constraint(name)["constrained_columns"]
    engine.dispose()
    assert differences == []
    assert primary_keys == {name: table.primary_key.columns.keys() for name, table in METADATA.tables.items()}


def test_revision_constant_is_the_newest_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == REVISION
