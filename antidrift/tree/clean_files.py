"""The exact versions of the files that git reports as clean.

A clean file need not equal its blob: filters and line ending conversion change its bytes, git stores one permission
bit, and `skip-worktree` hides edits. Its bytes must be recorded before an agent overwrites them.
"""

import os
import stat
from collections.abc import Collection, Iterable
from itertools import batched
from typing import NamedTuple

from antidrift.tree import history
from antidrift.tree.git import Git
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES, Snapshots
from antidrift.tree.timestamps import StatReader, format_stat_signature
from antidrift.util.versions import format_version, get_blob_id, get_mode

_CONVERSION_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")  # these may preserve a file's size
_BLOBS_PER_BATCH = 100
_FILE_TIME_TOLERANCE_SECONDS = 2.0  # that of the coarsest file system; a smaller one could record a wrong baseline


class _ContentRecord(NamedTuple):
    version: str
    git_version: str
    stat_signature: str


class CleanFiles:
    """Stores only the exceptions, and only in memory: a change that no daemon observed has no baseline anyway."""

    def __init__(self, git: Git, snapshots: Snapshots) -> None:
        self._git = git
        self._snapshots = snapshots
        self._records: dict[str, _ContentRecord] = {}  # of the files whose bytes may differ from their blobs
        self._modes: dict[str, int] = {}  # of the other files, if git's mode does not imply it
        # A work tree with CRLF endings is not copied. This has the id of git's LF blob by the id of the CRLF content.
        self._lf_blob_ids: dict[str, str] = {}

    def load(self, excluded_paths: Collection[str], stats: StatReader, status_read_at: float) -> None:
        """Record every tracked file except `excluded_paths`, which were dirty at the time `status_read_at`."""
        git_versions = {}
        hidden_paths = set()
        for path, entry in history.read_index(self._git).items():
            if path not in excluded_paths:
                git_versions[path] = entry.version
            if entry.is_hidden:
                hidden_paths.add(path)
        self._inspect_files(git_versions, hidden_paths, stats)
        self._delete_outdated_records(list(self._records), status_read_at)

    def get_version(self, path: str, git_version: str) -> str:
        """Return the last recorded version of the clean file `path`, whose version in git is `git_version`."""
        record = self._records.get(path)
        if record and record.git_version == git_version:
            return record.version
        if path in self._modes:
            return format_version(get_blob_id(git_version), self._modes[path])
        return git_version

    def record_version(self, path: str, git_version: str, version: str, stat_signature: str) -> None:
        """Record that `path` is clean, and has the work tree version `version`."""
        self.delete_record(path)
        if get_blob_id(version) != get_blob_id(git_version):
            self._records[path] = _ContentRecord(version, git_version, stat_signature)
        elif version != git_version:
            self._modes[path] = get_mode(version)

    def delete_record(self, path: str) -> None:
        self._records.pop(path, None)
        self._modes.pop(path, None)

    def refresh(self, git_versions: dict[str, str], stats: StatReader, status_read_at: float) -> None:
        """Read the files of `git_versions`, which were clean at the time `status_read_at`."""
        remaining_versions = {}
        differing_paths = set()
        for path, git_version in git_versions.items():
            self.delete_record(path)
            stat_result = stats.lstat_file(path)
            if not git_version or stat_result is None:
                continue
            content = self._read_content(path, stat_result)
            if content is None:
                remaining_versions[path] = git_version
            elif self._snapshots.compute_blob_id(content) == get_blob_id(git_version):
                self._record_mode(path, git_version, stat_result)
            else:
                remaining_versions[path] = git_version
                differing_paths.add(path)
        self._inspect_files(remaining_versions, differing_paths, stats)
        self._delete_outdated_records(differing_paths, status_read_at)

    def list_modified_paths(self, stats: StatReader) -> list[str]:
        """Return the paths that were modified since their content was recorded."""
        paths = []
        for path, record in self._records.items():
            if record.stat_signature != format_stat_signature(stats.lstat_file(path)):
                paths.append(path)
        return paths

    def list_versions(self) -> set[str]:
        return {record.version for record in self._records.values()}

    def store_crlf_snapshots(self, versions: Iterable[str]) -> None:
        """Create the snapshot of each of `versions` that was not copied because it is a blob with CRLF endings."""
        blob_ids = self._lf_blob_ids.keys() & set(map(get_blob_id, versions))
        for batch in batched(blob_ids, _BLOBS_PER_BATCH, strict=False):
            for content in self._git.read_blobs(self._lf_blob_ids[blob_id] for blob_id in batch):
                if content is not None:
                    self._snapshots.store_content(content.replace(b"\n", b"\r\n"))

    def _inspect_files(self, git_versions: dict[str, str], suspect_paths: set[str], stats: StatReader) -> None:
        """Record the files of `git_versions`. Only those that may differ from their blobs are read."""
        stat_results = {}
        for path in git_versions:
            stat_result = stats.lstat_file(path)
            if stat_result and stat.S_ISREG(stat_result.st_mode):
                stat_results[path] = stat_result
        blob_sizes = self._git.read_blob_sizes([get_blob_id(git_versions[path]) for path in stat_results])
        attributes = self._git.read_attributes(stat_results, _CONVERSION_ATTRIBUTES)
        for (path, stat_result), blob_size in zip(stat_results.items(), blob_sizes, strict=True):
            git_version = git_versions[path]
            has_blob_size = stat_result.st_size == blob_size
            if attributes.get(path, {}).get("filter") == "lfs":
                version = format_version(get_blob_id(git_version), stat_result.st_mode, is_smudged=not has_blob_size)
            elif path in attributes or path in suspect_paths or not has_blob_size:
                version = self._read_version(path, git_version, stat_result)
            else:
                self._record_mode(path, git_version, stat_result)
                continue
            self._records[path] = _ContentRecord(version, git_version, format_stat_signature(stat_result))

    def _record_mode(self, path: str, git_version: str, stat_result: os.stat_result) -> None:
        if stat_result.st_mode != get_mode(git_version):
            self._modes[path] = stat_result.st_mode

    def _read_version(self, path: str, git_version: str, stat_result: os.stat_result) -> str:
        """Return the version of `path`, and take a snapshot unless git has the content."""
        content = self._read_content(path, stat_result)
        if content is None:
            return self._snapshots.take_snapshot(self._git.root / path, stat_result)
        blob_id = self._snapshots.compute_blob_id(content)
        git_blob_id = get_blob_id(git_version)
        if blob_id != git_blob_id:
            has_only_crlf = content.count(b"\n") == content.count(b"\r\n")
            if has_only_crlf and self._snapshots.compute_blob_id(content.replace(b"\r\n", b"\n")) == git_blob_id:
                self._lf_blob_ids[blob_id] = git_blob_id
            else:
                self._snapshots.store_content(content)
        return format_version(blob_id, stat_result.st_mode)

    def _read_content(self, path: str, stat_result: os.stat_result) -> bytes | None:
        """Return None unless `path` is a readable regular file of at most MAX_SNAPSHOT_BYTES."""
        if not stat.S_ISREG(stat_result.st_mode) or stat_result.st_size > MAX_SNAPSHOT_BYTES:
            return None
        try:
            return (self._git.root / path).read_bytes()
        except OSError:
            return None

    def _delete_outdated_records(self, paths: Iterable[str], status_read_at: float) -> None:
        """Delete the record of each file that became dirty during the scan, so that the next scan reports it."""
        stats = StatReader(self._git.root)
        recent_paths = []
        for path in paths:
            stat_result = stats.lstat_file(path)
            if stat_result is None or stat_result.st_ctime > status_read_at - _FILE_TIME_TOLERANCE_SECONDS:
                recent_paths.append(path)
        if recent_paths:
            for path in history.read_status(self._git, recent_paths).dirty:
                self.delete_record(path)
