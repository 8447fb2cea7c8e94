"""The mode and blob id of every file in the work tree that git does not ignore."""

import hashlib
import os
import stat
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from antidrift.tree.diffs import FileDiff
from antidrift.tree.git import Git
from antidrift.tree.history import read_status
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES
from antidrift.workspace.paths import is_managed_path

REGULAR_MODE = "100644"
EXECUTABLE_MODE = "100755"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"


class ManifestEntry(NamedTuple):
    mode: str
    content_id: str  # the blob id, or a timestamp if the content is not read


class Manifest:
    def __init__(self, entries: dict[str, ManifestEntry], object_format: str) -> None:
        self.entries = entries
        self._object_format = object_format

    @classmethod
    def read(cls, git: Git, task_file_path: str) -> Self:
        """Return the manifest of the work tree, without the files that antidrift manages."""
        object_format = git.get_object_format()
        entries = _read_head_entries(git)
        for path in read_status(git, []).dirty:
            entry = _read_work_tree_entry(git.root / path, object_format)
            if entry is None:
                entries.pop(path, None)
            else:
                entries[path] = entry
        unmanaged_entries = {
            path: entry for path, entry in entries.items() if not is_managed_path(path, task_file_path)
        }
        return cls(unmanaged_entries, object_format)

    @cached_property
    def digest(self) -> str:
        """A hash of the entries alone: a commit does not change it, and a task's last digest is the next one's first.

        Cached results are stored under this value, so its format must not change.
        """
        serialized = "".join(
            f"{path}\0{mode} {content_id}\0" for path, (mode, content_id) in sorted(self.entries.items())
        )
        return hashlib.sha256(os.fsencode(serialized)).hexdigest()

    def revert_diffs(self, diffs: Iterable[FileDiff]) -> Manifest:
        """Return the manifest of the work tree before `diffs`."""
        entries = dict(self.entries)
        for diff in diffs:
            current_entry = entries.pop(diff.path, None)
            if diff.before is not None:
                mode = current_entry.mode if current_entry else REGULAR_MODE
                entries[diff.path] = ManifestEntry(mode, _hash_blob(diff.before, self._object_format))
        return Manifest(entries, self._object_format)


def _read_head_entries(git: Git) -> dict[str, ManifestEntry]:
    if not git.resolve_revision():
        return {}
    entries = {}
    for record in git.run_fields("ls-tree", "-r", "-z", "HEAD"):
        header, _, path = record.partition("\t")
        mode, _, object_id = header.split(" ")
        entries[path] = ManifestEntry(mode, object_id)
    return entries


def _read_work_tree_entry(path: Path, object_format: str) -> ManifestEntry | None:
    try:
        stat_result = path.lstat()
    except OSError:
        return None
    if stat.S_ISLNK(stat_result.st_mode):
        return ManifestEntry(SYMLINK_MODE, _hash_blob(os.fsencode(os.readlink(path)), object_format))
    if stat.S_ISDIR(stat_result.st_mode):
        if (path / ".git").exists():
            return ManifestEntry(SUBMODULE_MODE, str(stat_result.st_mtime_ns))
        return None

    mode = EXECUTABLE_MODE if stat_result.st_mode & stat.S_IXUSR else REGULAR_MODE
    if stat.S_ISREG(stat_result.st_mode) and stat_result.st_size <= MAX_SNAPSHOT_BYTES and os.access(path, os.R_OK):
        return ManifestEntry(mode, _hash_blob(path.read_bytes(), object_format))
    return ManifestEntry(mode, str(stat_result.st_ctime_ns))


def _hash_blob(content: bytes, object_format: str) -> str:
    return hashlib.new(object_format, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
