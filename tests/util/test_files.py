import os
import stat

from antidrift.util.files import write_atomically


def test_file_is_replaced_with_the_requested_mode(tmp_path):
    file = tmp_path / "script"
    file.write_bytes(b"old")
    assert write_atomically(file, b"new", mode=0o751, fsync=True)
    assert file.read_bytes() == b"new"
    assert stat.S_IMODE(file.stat().st_mode) == 0o751


def test_symlink_mode_creates_a_symlink(tmp_path):
    write_atomically(tmp_path / "link", b"target", mode=stat.S_IFLNK)
    assert os.readlink(tmp_path / "link") == "target"


def test_failed_precondition_preserves_the_file_and_removes_the_temporary_file(tmp_path):
    file = tmp_path / "directory/file"
    file.parent.mkdir()
    file.write_bytes(b"old")
    assert not write_atomically(file, b"new", precondition=lambda: False)
    assert file.read_bytes() == b"old"
    assert list(file.parent.iterdir()) == [file]
