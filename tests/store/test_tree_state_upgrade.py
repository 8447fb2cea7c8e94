from contextlib import closing

import msgspec

from antidrift.store.connection import connect_database
from antidrift.store.writing import Store
from antidrift.tree.scanner import DirtyFile, ScanPosition

FORMAT_1_ROWS = [
    ("tree", b"look", '{"head":"c0ffee","at":1700000000.5}'),
    ("dirty", b"src/a.py", '["b10b.x","ba5e","7 12 100 200",1699999999.25]'),
]


def test_format_1_scanner_state_is_loaded(revision_0001_workspace):
    with connect_database(revision_0001_workspace.database) as connection:
        connection.executemany("INSERT INTO memory VALUES (?, ?, ?)", FORMAT_1_ROWS)
    with closing(Store(revision_0001_workspace.database)) as store:
        position = msgspec.convert(store.load_section("tree")["look"], ScanPosition)
        dirty_file = msgspec.convert(store.load_section("dirty")["src/a.py"], DirtyFile)
    assert position == ScanPosition(head="c0ffee", timestamp=1700000000.5)
    assert dirty_file == DirtyFile(
        version="b10b.x", head_version="ba5e", stat_signature="7 12 100 200", dirty_since=1699999999.25
    )
