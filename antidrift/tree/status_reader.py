"""Reads the status of the work tree. With a large index, it avoids the commands that load the index."""

import os
import re
import stat
import time
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from antidrift.tree import history
from antidrift.tree.git import Git
from antidrift.tree.history import Status
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES, Snapshots
from antidrift.tree.timestamps import StatReader, format_stat_signature, lstat_optional
from antidrift.util.globs import list_ancestors
from antidrift.workspace import Workspace

_LARGE_INDEX_BYTES = 2 << 20
_MAX_FLAGGED_PATHS = 10_000  # a sparse checkout can have millions
# In `ls-files -v --stage`: an entry that is hidden from `git status`, is unmerged, or has another mode.
_FLAGGED_ENTRY = re.compile(rb"\0(?!H 100644 )[^\t]+\t([^\0]+)")


class TreeStatus(NamedTuple):
    """The status of the entire work tree."""

    status: Status
    started_at: float
    index_signature: str  # from before the status was read


class _IndexSummary(NamedTuple):
    """While the index has `signature`, it is an unflagged copy of the commit `head`, except at `irregular_paths`."""

    signature: str
    head: str
    irregular_paths: set[str]  # with their ancestors


class StatusReader:
    """`read_tree` may run on another thread while the other methods do."""

    def __init__(self, workspace: Workspace, git: Git, snapshots: Snapshots) -> None:
        self._index_file = workspace.git_dir / "index"
        self._git = git
        self._snapshots = snapshots
        self._summary: _IndexSummary | None = None
        self._flagged_paths: tuple[str, list[str]] = ("", [])  # an index signature, and the paths in that index

    @property
    def has_large_index(self) -> bool:
        stat_result = lstat_optional(self._index_file)
        return stat_result is not None and stat_result.st_size > _LARGE_INDEX_BYTES

    def read_tree(self) -> TreeStatus:
        started_at = time.time()
        index_signature = self._read_index_signature()
        status = history.read_status(self._git, [], include_ignored=True)
        if self.has_large_index:
            self._summary = self._summarize_index(status, index_signature)
        return TreeStatus(status, started_at, index_signature)

    def read_paths(self, paths: list[str]) -> Status:
        if not self.has_large_index or any((self._git.root / path).is_dir() for path in paths):
            return history.read_status(self._git, paths, include_ignored=True)
        return self._read_edited_files(paths) or history.read_file_status(self._git, paths)

    def update_tree(self, tree: TreeStatus, paths: Collection[str]) -> TreeStatus:
        """Return `tree` with the current status of `paths`, or if the index or HEAD has changed, of all paths."""
        if paths:
            current = history.read_status(self._git, list(paths), include_ignored=True)
        else:
            current = Status(self._git.resolve_revision(), {}, {}, [])
        if current.head != tree.status.head or self._read_index_signature() != tree.index_signature:
            return self.read_tree()

        def is_unaffected(path: str) -> bool:
            return not any(prefix in paths for prefix in (path, *list_ancestors(path)))

        for path in filter(is_unaffected, tree.status.dirty):
            current.dirty[path] = tree.status.dirty[path]
        current.ignored.extend(filter(is_unaffected, tree.status.ignored))
        return tree._replace(status=current._replace(staged=tree.status.staged))

    def _read_index_signature(self) -> str:
        return format_stat_signature(lstat_optional(self._index_file))

    def _summarize_index(self, status: Status, signature: str) -> _IndexSummary | None:
        listed_signature, flagged_paths = self._flagged_paths
        if listed_signature != signature:
            entries = _FLAGGED_ENTRY.finditer(b"\0" + self._git.run("ls-files", "-z", "-v", "--stage"))
            flagged_paths = [os.fsdecode(entry[1]) for entry in islice(entries, _MAX_FLAGGED_PATHS + 1)]
            self._flagged_paths = (signature, flagged_paths)
        if len(flagged_paths) > _MAX_FLAGGED_PATHS:
            return None
        # `git add --intent-to-add` creates an index entry without staging anything.
        new_paths = [path for path, head_version in status.dirty.items() if not head_version]
        irregular_paths = {*flagged_paths, *status.staged, *new_paths}
        for path in list(irregular_paths):
            irregular_paths.update(list_ancestors(path))
        return _IndexSummary(signature, status.head, irregular_paths)

    def _read_edited_files(self, paths: list[str]) -> Status | None:
        """Return the status of `paths` without loading the index, or None unless that is certain.

        It is certain if each path is an edited file with nothing staged, or is a temporary file that is gone again.
        """
        summary = self._summary
        if summary is None or summary.signature != self._read_index_signature():
            return None
        if not summary.irregular_paths.isdisjoint(paths) or any("\n" in path for path in paths):
            return None
        query = os.fsencode("".join(["HEAD\n", *(f"HEAD:{path}\n" for path in paths)]))
        output = self._git.run("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=query)
        head_line, *lines = os.fsdecode(output).split("\n")[:-1]
        if head_line != f"commit {summary.head}":
            return None
        blob_ids = {}
        for path, line in zip(paths, lines, strict=True):
            if line.startswith("blob "):
                blob_ids[path] = line.removeprefix("blob ")
            elif line != f"HEAD:{path} missing" or os.path.lexists(self._git.root / path):
                return None
        if blob_ids and not self._are_edited(blob_ids):
            return None
        return Status(summary.head, blob_ids, {}, [])

    def _are_edited(self, blob_ids: dict[str, str]) -> bool:
        """Return whether each file differs from its blob, both as it is and after git's conversions."""
        stats = StatReader(self._git.root)
        for path, blob_id in blob_ids.items():
            stat_result = stats.lstat_file(path)
            if stat_result is None or not stat.S_ISREG(stat_result.st_mode) or stat_result.st_size > MAX_SNAPSHOT_BYTES:
                return False
            # Git does not convert a file that was committed with CRLF endings, but `hash-object` does.
            if self._hash_file(path) in ("", blob_id):
                return False
        # The exit code is 128 if a file has just been deleted, and the output then has fewer ids.
        new_ids = self._git.run("hash-object", "--", *blob_ids, accepted_exit_codes=(0, 128)).decode().split()
        return len(new_ids) == len(blob_ids) and set(new_ids).isdisjoint(blob_ids.values())

    def _hash_file(self, path: str) -> str:
        """Return the blob id of the unconverted content, or "" if it is unreadable."""
        try:
            return self._snapshots.compute_blob_id((self._git.root / path).read_bytes())
        except OSError:
            return ""
