"""Masking of data that is already stored."""

import json
from contextlib import closing

import pytest

from antidrift.daemon.masking_upgrade import MaskingUpgrade
from antidrift.outputs import old_entries
from antidrift.store import masking
from antidrift.store.connection import connect_database, open_connection
from antidrift.store.writing import Store
from antidrift.workspace import Workspace
from tests.support.polling import wait_until
from tests.support.secrets import PlantedSecrets

RANDOM_ID = "k3Jd8sLq0Zp" + "X9mB2vC7nR4tY6wE1"


@pytest.fixture
def workspace(repo):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    Store(workspace.database).close()
    return workspace


def insert_timeline_rows(connection, label, row_count):
    rows = [[json.dumps({"label": label, "call": RANDOM_ID})]] * row_count
    connection.executemany("INSERT INTO timeline (task, document) VALUES (1, ?)", rows)


def test_rows_free_pages_and_files_are_masked(workspace):
    secrets = PlantedSecrets()
    directory = workspace.state_directory
    (directory / "backups").mkdir()
    entry = f"## 2027-01-02 03:04:05 UTC: task 1 drifted\n- Intent: `pwd={secrets.create_value('backup')}`\n"
    backup = directory / "backups/MISTAKES.0.md"
    backup.write_text(f"my password=unchanged1\n\n{entry}")
    workspace.daemon_log.write_text(f"caf\u00e9 pwd={secrets.create_value('log')}\nnext line\n")
    workspace.decision_spool.write_text(json.dumps({"what": f"mysql -p{secrets.create_value('spool')}"}) + "\n")
    (directory / "antidrift.db.corrupt-1").write_text(f"\0\1pwd={secrets.create_value('corrupt')}\0")
    with closing(open_connection(workspace.database, create=False)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        insert_timeline_rows(connection, f"pwd={secrets.create_value('deleted row')}", 300)
        connection.execute("DELETE FROM timeline WHERE id > 0")
        insert_timeline_rows(connection, f"pwd={secrets.create_value('row')}", 250)
        assert ("deleted row", "antidrift.db-wal") in secrets.find_leaks(directory)

        MaskingUpgrade(workspace).start("")

        wait_until(lambda: masking.is_masked(connection))
        assert secrets.find_leaks(directory) == set()
        documents = [json.loads(text) for (text,) in connection.execute("SELECT document FROM timeline")]
    assert documents == [{"label": "pwd=[masked]", "call": RANDOM_ID}] * 250
    assert backup.read_text().startswith("my password=unchanged1\n")
    assert workspace.daemon_log.read_text().endswith("*\nnext line\n")


def test_upgrade_is_incomplete_while_a_reader_retains_old_pages(workspace):
    with connect_database(workspace.database) as reader, connect_database(workspace.database) as writer:
        writer.execute("PRAGMA busy_timeout = 0")
        insert_timeline_rows(writer, "text", 1)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM timeline").fetchall()
        assert not masking.erase_old_pages(writer)
        assert not masking.is_masked(writer)
        reader.execute("COMMIT")
        assert masking.erase_old_pages(writer)
        assert masking.is_masked(writer)


def test_paths_and_ids_are_unchanged():
    path = "fixtures/token=abc123.txt"
    value = {"id": RANDOM_ID, "touches": {path: {}}, "files": [path], "prompts": [RANDOM_ID]}
    assert masking.mask_stored_value(value) == {**value, "prompts": ["[masked]"]}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_only_generated_quotations_are_removed(newline):
    lines = [
        (b"- Intent: `mine` \xff", b"- Intent: `mine` \xff"),
        (b"<!-- antidrift:begin -->", b"<!-- antidrift:begin -->"),
        (b"- Intent: `private`", None),
        (b"- Expanded: `a.py` `private`", b"- Expanded: `a.py`"),
        (b"- **ESCALATED** (escalated) `private` See 1.md", b"- **ESCALATED** (escalated) See 1.md"),
        (b"- `Original intent: private`", None),
        (b"<!-- antidrift:end -->", b"<!-- antidrift:end -->"),
        (b"## 2027-01-02 03:04:05 UTC: task 1 drifted", b"## 2027-01-02 03:04:05 UTC: task 1 drifted"),
        (b"- GATE FAILED: `private`", b"- GATE FAILED"),
        (b"- My note: `mine`", b"- My note: `mine`"),
    ]
    content = b"".join(old_line + newline for old_line, _ in lines)
    assert old_entries.remove_quotations(content) == b"".join(line + newline for _, line in lines if line)
