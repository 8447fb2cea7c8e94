import subprocess
import sys
from contextlib import closing

import pytest

from antidrift.errors import AntidriftError
from antidrift.store import reading
from antidrift.store.connection import REVISION, connect_database, read_revision
from antidrift.store.gate_results import GateStore
from antidrift.store.writing import Store

READER_SCRIPT = """
import sys
from pathlib import Path
from antidrift.store import reading
from antidrift.store.gate_results import GateStore
from antidrift.workspace import Workspace

workspace = Workspace.find(Path.cwd())
assert reading.get_health(workspace.database) == {"enabled": True}
assert GateStore(workspace).list_reviews() == []
assert "sqlalchemy" not in sys.modules
"""


def get_revision(database):
    with connect_database(database) as connection:
        return read_revision(connection, database)


def test_readers_query_revision_0001_without_migrating_or_importing_sqlalchemy(revision_0001_workspace):
    database = revision_0001_workspace.database
    with connect_database(database) as connection:
        connection.execute("INSERT INTO memory VALUES ('daemon', ?, ?)", [b"health", '{"enabled": true}'])
    subprocess.run([sys.executable, "-P", "-c", READER_SCRIPT], cwd=revision_0001_workspace.root, check=True)
    assert get_revision(database) == "0001"


def test_gate_write_migrates_revision_0001(revision_0001_workspace):
    store = GateStore(revision_0001_workspace)
    store.store_cached_value("key", [1])
    assert store.load_cached_value("key") == [1]
    assert get_revision(revision_0001_workspace.database) == REVISION


def test_newer_revision_is_rejected_by_readers_and_writers(revision_0001_workspace):
    database = revision_0001_workspace.database
    with connect_database(database) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(AntidriftError, match="newer antidrift"):
        reading.list_tasks(database)
    with pytest.raises(AntidriftError, match="newer antidrift"):
        GateStore(revision_0001_workspace).store_cached_value("key", 1)
    with pytest.raises(AntidriftError, match="newer antidrift"):
        Store(database)


@pytest.mark.parametrize("offset", [0, 100], ids=["header", "schema"])
def test_corrupt_database_is_reported_by_readers_and_renamed_by_the_writer(tmp_path, offset):
    database = tmp_path / "antidrift.db"
    Store(database).close()
    with database.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 100)
    with pytest.raises(AntidriftError, match="`antidrift start` renames it"):
        reading.list_tasks(database)
    Store(database).close()
    assert reading.list_tasks(database) == []
    assert list(tmp_path.glob("antidrift.db.corrupt-*"))


def test_uri_characters_in_the_path_and_surrogates_in_values_are_preserved(tmp_path):
    database = tmp_path / "a %41?#é.db"
    with closing(Store(database)) as store:
        store.set_value("daemon", "health", {"problems": ["\udcff"]})
        store.save()
    assert database.exists()
    assert reading.get_health(database) == {"problems": ["\udcff"]}
