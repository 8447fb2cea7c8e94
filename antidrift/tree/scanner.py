"""Finds the files whose content changed since the last scan. Git is authoritative; file events are only hints."""

import stat
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import batched, product
from typing import NamedTuple

from msgspec import Struct

from antidrift.events import FileChange, StagedChange
from antidrift.tree import history
from antidrift.tree.clean_files import CleanFiles
from antidrift.tree.edits import classify_edits
from antidrift.tree.git import Git
from antidrift.tree.origins import OriginDetector
from antidrift.tree.snapshots import Snapshots
from antidrift.tree.status_reader import StatusReader, TreeStatus
from antidrift.tree.timestamps import StatReader, correct_added_file_times, format_stat_signature, lstat_optional
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.versions import get_blob_id
from antidrift.workspace import Workspace

_MAX_HINTS = 100
_MAX_CACHED_VERSIONS = 10_000
_DISCARDS_PER_BATCH = 200


class DirtyFile(Struct, array_like=True, forbid_unknown_fields=True):
    """A file that differs from HEAD. It is stored as an array, so the order of the fields is part of the format."""

    version: str
    head_version: str
    stat_signature: str
    dirty_since: float = 0
    staged_version: str | None = None  # None if the index has the version in HEAD


class ScanPosition(Struct, forbid_unknown_fields=True):
    head: str
    timestamp: float  # the start of the last full scan


class Scan(Struct):
    position: ScanPosition
    changes: list[FileChange]
    files: dict[str, DirtyFile | None]  # the updates to `Scanner.dirty`; None deletes an entry


class _HeadMove(NamedTuple):
    """The difference between the HEAD of the previous scan and the current HEAD."""

    changes: dict[str, history.VersionChange]
    committed_paths: set[str] | None  # the paths in locally created commits; None if there is no reflog

    def is_imported(self, path: str) -> bool:
        return self.committed_paths is not None and path not in self.committed_paths


class Scanner:
    def __init__(self, workspace: Workspace, position: ScanPosition | None, dirty: dict[str, DirtyFile]) -> None:
        """`position` and `dirty` are the stored results of earlier scans. `position` is None if there were none."""
        self.workspace = workspace
        self.git = Git(workspace.root)
        self.snapshots = Snapshots(workspace.state_directory / "snapshots", self.git)
        self.statuses = StatusReader(workspace, self.git, self.snapshots)
        self.dirty = dirty
        self._position = position
        self._unobserved_since: float | None = position.timestamp if position else 0  # None while observing
        self._clean_files = CleanFiles(self.git, self.snapshots)
        self._origins = OriginDetector(self.git, workspace.common_dir)
        self._stats = StatReader(workspace.root)
        self._last_scan_at = 0.0  # zero until the first scan
        # Preserves `dirty_since` for a version that is stashed and later restored.
        self._dirty_since_by_version: dict[str, float] = {}

    def scan(self, hints: Collection[str], full_scan: bool, prefetched: TreeStatus | None = None) -> Scan:
        """Scan the files and directories in `hints`, or the entire work tree if requested or necessary.

        A full scan uses `prefetched` if it can. `hints` must then include those of all scans since it was started.
        """
        started_at = time.time()
        previous_position = self._position
        full_scan = full_scan or self._should_scan_all(hints)
        if full_scan:
            status, started_at, _ = self._read_tree_status(hints, prefetched)
        else:
            status = self.statuses.read_paths(list(hints))

        head_move = _HeadMove({}, set())
        if previous_position and status.head != previous_position.head:
            if not full_scan:
                return self.scan(hints, full_scan=True)
            head_move = _HeadMove(
                history.diff_commits(self.git, previous_position.head, status.head),
                history.find_locally_committed_paths(self.git, previous_position.head),
            )

        scan = Scan(ScanPosition(status.head, started_at), [], {})
        previously_dirty_paths: Collection[str] = self.dirty
        if previous_position and not full_scan:
            scan.position.timestamp = previous_position.timestamp
            previously_dirty_paths = self._find_hinted_dirty_paths(hints)
        self._stats = StatReader(self.workspace.root)
        clean_paths = [path for path in (*previously_dirty_paths, *head_move.changes) if path not in status.dirty]
        if not self._last_scan_at:
            self._clean_files.load({*status.dirty, *clean_paths}, self._stats, started_at)
        for path in status.dirty:
            self._scan_dirty_file(scan, path, status, head_move, is_hinted=path in hints)
        head_versions = self._find_touched_clean_files(hints, status, full_scan=full_scan)
        for path in clean_paths:
            move = head_move.changes.get(path)
            head_versions[path] = move.after if move else self.dirty[path].head_version
        self._scan_clean_files(scan, head_versions, head_move, started_at)

        self._origins.mark_unstashed_changes(scan.changes)
        if previous_position and self._last_scan_at:
            correct_added_file_times(self.workspace.root, scan.changes, hints, previous_position.timestamp)
            self._origins.mark_changes(scan.changes, status, previous_position.timestamp)
        self._origins.record_ignored_paths(status.ignored, None if full_scan else hints)
        self._origins.record_empty_directories(hints if self._last_scan_at else None)
        self._clean_files.store_crlf_snapshots(change.before for change in scan.changes if not change.is_imported)
        classify_edits(scan.changes, self.snapshots)
        self._mark_discarded_versions(scan, head_move.committed_paths or set())
        self._apply_scan(scan)
        self._last_scan_at = started_at
        self._stats = StatReader(self.workspace.root)  # Its cache would pin the memory that a full scan has freed.
        return scan

    def record_skipped_scan(self) -> None:
        """Mark the changes of the next scan as unobserved, since each may combine the edits of several authors."""
        if self._unobserved_since is None:
            self._unobserved_since = self._last_scan_at

    def list_current_versions(self) -> set[str]:
        """Return the versions in the work tree that git does not have, any of which may become a baseline."""
        return {entry.version for entry in self.dirty.values()} | self._clean_files.list_versions()

    def _should_scan_all(self, hints: Collection[str]) -> bool:
        if not self._last_scan_at or len(hints) > _MAX_HINTS:
            return True
        return any(path.endswith(".gitignore") for path in hints)

    def _read_tree_status(self, hints: Collection[str], prefetched: TreeStatus | None) -> TreeStatus:
        if prefetched is None or self._position is None or self._should_scan_all(hints):
            return self.statuses.read_tree()
        if not self._position.timestamp < prefetched.started_at <= time.time():  # a full scan has overtaken it
            return self.statuses.read_tree()
        return self.statuses.update_tree(prefetched, hints)

    def _find_hinted_dirty_paths(self, hints: Collection[str]) -> list[str]:
        prefixes = tuple(f"{hint}/" for hint in hints)
        return [path for path in self.dirty if path in hints or path.startswith(prefixes)]

    def _scan_dirty_file(
        self, scan: Scan, path: str, status: history.Status, head_move: _HeadMove, *, is_hinted: bool
    ) -> None:
        stat_result = self._stats.lstat_file(path)
        stat_signature = format_stat_signature(stat_result)
        previous_entry = self.dirty.get(path)
        head_version = status.dirty[path]
        before = self._get_previous_version(path, head_version, head_move)

        if previous_entry and previous_entry.stat_signature == stat_signature and not is_hinted:
            after = before
        elif stat_result:
            after = self.snapshots.take_snapshot(self.workspace.root / path, stat_result)
        else:
            after = ""

        if previous_entry:
            dirty_since = previous_entry.dirty_since
        else:
            changed_at = stat_result.st_ctime if stat_result else time.time()
            dirty_since = self._dirty_since_by_version.get(after, changed_at)

        entry = DirtyFile(after, head_version, stat_signature, dirty_since, status.staged.get(path))
        if entry != previous_entry:
            scan.files[path] = entry
        if after != before:
            change = self._build_change(path, before, after)
            # `git add` sends no file event, so no scan may have seen that the previous content was staged.
            staged_blob_id = get_blob_id(entry.staged_version or "")
            if entry.staged_version and staged_blob_id == get_blob_id(before) != get_blob_id(after):
                change.staged_before = StagedChange(head_version, entry.staged_version)
            scan.changes.append(change)

    def _find_touched_clean_files(
        self, hints: Collection[str], status: history.Status, *, full_scan: bool
    ) -> dict[str, str]:
        """Return the version in git of each clean file that may have changed in a way that git does not report."""
        paths = set(hints)
        if full_scan:
            paths.update(self._clean_files.list_modified_paths(self._stats))
        paths.difference_update(status.dirty, status.ignored, self.dirty)
        existing_paths = set(filter(self._stats.lstat_file, paths))
        return {path: entry.version for path, entry in history.read_index(self.git, existing_paths).items()}

    def _scan_clean_files(
        self, scan: Scan, head_versions: dict[str, str], head_move: _HeadMove, status_read_at: float
    ) -> None:
        previous_versions = {}
        unread_versions = {}
        for path, head_version in head_versions.items():
            previous_versions[path] = self._get_previous_version(path, head_version, head_move)
            entry = self.dirty.get(path)
            stat_signature = format_stat_signature(self._stats.lstat_file(path))
            if entry and head_version and stat_signature and entry.stat_signature == stat_signature:
                self._clean_files.record_version(path, head_version, entry.version, stat_signature)
            else:
                unread_versions[path] = head_version
        self._clean_files.refresh(unread_versions, self._stats, status_read_at)
        for path, head_version in head_versions.items():
            after = self._clean_files.get_version(path, head_version)
            self._report_clean_file(scan, self._build_change(path, previous_versions[path], after), head_move)

    def _report_clean_file(self, scan: Scan, change: FileChange, head_move: _HeadMove) -> None:
        """Add `change`, which leaves its file clean or no longer scanned, to `scan` unless it has no effect."""
        was_dirty = change.path in self.dirty
        is_head_changed = change.path in head_move.changes
        if is_head_changed:
            change.is_imported = head_move.is_imported(change.path)
        elif was_dirty:
            # An existing file was restored by git or is now ignored. A missing file was untracked and was deleted.
            change.is_imported = self._stats.lstat_file(change.path) is not None
            change.is_restored = change.is_imported and bool(change.after)
        if was_dirty:
            scan.files[change.path] = None
        if change.after != change.before or (change.is_imported and was_dirty and is_head_changed):
            scan.changes.append(change)

    def _build_change(self, path: str, before: str, after: str) -> FileChange:
        timestamp = self._stats.get_change_time(path, self._stats.lstat_file(path))
        change = FileChange(path, timestamp, before, after, self._unobserved_since, has_exact_versions=True)
        entry = self.dirty.get(path)
        if entry and entry.staged_version is not None:
            change.staged_before = StagedChange(entry.head_version, entry.staged_version)
        return change

    def _get_previous_version(self, path: str, head_version: str, head_move: _HeadMove) -> str:
        """Return the version that `path` had in the previous scan."""
        if path in self.dirty:
            return self.dirty[path].version
        if path in head_move.changes:
            head_version = head_move.changes[path].before
        return self._clean_files.get_version(path, head_version)

    def _mark_discarded_versions(self, scan: Scan, committed_paths: set[str]) -> None:
        """Set `discarded_dirty_since` on each change whose old content is in no file, stash or recent commit."""
        candidates = self._find_discard_candidates(scan, committed_paths)
        if not candidates:
            return
        revisions = ["refs/stash", "refs/stash^3", *history.get_recent_heads(self.git)]  # ^3 has the untracked files
        for batch in batched(candidates, _DISCARDS_PER_BATCH, strict=False):
            self._mark_discarded_batch(batch, revisions)

    def _mark_discarded_batch(self, candidates: Collection[FileChange], revisions: list[str]) -> None:
        blobs = self.git.read_blobs(f"{revision}:{change.path}" for change, revision in product(candidates, revisions))
        for change, git_copies in zip(candidates, batched(blobs, len(revisions), strict=True), strict=True):
            dirty_since = self.dirty[change.path].dirty_since
            insert_with_eviction(self._dirty_since_by_version, change.before, dirty_since, _MAX_CACHED_VERSIONS)
            if self._is_discarded(change, git_copies):
                change.discarded_dirty_since = dirty_since
                self.snapshots.extend_retention(change.before)

    def _find_discard_candidates(self, scan: Scan, committed_paths: set[str]) -> list[FileChange]:
        """Return the changes that deleted a dirty file or made it clean, without committing or moving its content."""
        new_blob_ids = {get_blob_id(change.after) for change in scan.changes}
        candidates = []
        for change in scan.changes:
            if change.path not in self.dirty or change.path in committed_paths:
                continue
            if get_blob_id(change.before) in new_blob_ids or not self.snapshots.has_version(change.before):
                continue
            is_clean = bool(change.after) and scan.files.get(change.path) is None
            if is_clean or self._stats.lstat_file(change.path) is None:
                candidates.append(change)
        return candidates

    def _is_discarded(self, change: FileChange, git_copies: Collection[bytes | None]) -> bool:
        file = self.workspace.root / change.path
        stat_result = lstat_optional(file)
        if stat_result is not None and stat_result.st_ctime > change.timestamp:  # a stash was popped during the scan
            return False
        # Carriage returns are ignored, because git may convert line endings.
        content = self.snapshots.read_contents([change.before]).get(change.before, b"").replace(b"\r", b"")
        if not content:
            return False
        if stat_result is not None and stat.S_ISREG(stat_result.st_mode) and stat_result.st_size <= 2 * len(content):
            with suppress(OSError):  # A pop can also fall between `git status` and the scan's own stat.
                git_copies = [*git_copies, file.read_bytes()]
        return not any(copy is not None and copy.replace(b"\r", b"") == content for copy in git_copies)

    def _apply_scan(self, scan: Scan) -> None:
        for path, entry in scan.files.items():
            if entry is None:
                del self.dirty[path]
            else:
                self.dirty[path] = entry
                self._clean_files.delete_record(path)
        self._position = scan.position
        self._unobserved_since = None
