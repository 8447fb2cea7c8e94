"""Lists the uncommitted content at the start of a turn, so that a loss that no command named can be noticed."""

import math
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from antidrift.analysis.at_risk import FILE_KINDS, AtRiskItem
from antidrift.analysis.regenerable import is_local_data, strip_journal_suffix
from antidrift.tree.at_risk import commits, copies, inspection, verification
from antidrift.tree.at_risk.collector import FileCollector
from antidrift.tree.at_risk.preemptive_copies import PreemptiveCopies
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.git import Git
from antidrift.tree.timestamps import lstat_optional
from antidrift.util.globs import is_within
from antidrift.workspace.paths import is_outside

_MAX_COMPARED_BYTES = 1 << 20
_MAX_FILES_PER_DIRECTORY = 2_000
_MAX_WATCHED_FILES = 500  # each costs an lstat before and after every command


class CheckPeriod(NamedTuple):
    """The times at which a change may be the agent's."""

    call_started_at: float  # of the foreground call that has just ended, or infinity
    background_since: float  # when the agent's oldest background command started, or infinity
    ended_at: float = math.inf  # a later change is left to the check of the call that is running

    @property
    def started_at(self) -> float:
        return min(self.call_started_at, self.background_since)


class Inventory:
    """Holds names and stat results, and no content."""

    def __init__(
        self, scope: GuardScope, taken_at: float, snapshot_ids: dict[str, str], file_copies: PreemptiveCopies
    ) -> None:
        """List what has not changed since `taken_at`. `snapshot_ids` has the blob id of each scanned file, by path."""
        self._taken_at = taken_at
        self._scope = scope
        self._git = Git(scope.workspace.root)
        self._scanned_paths = set(snapshot_ids)
        self._file_copies = file_copies
        self._ignored_changes: list[tuple[str, float]] = []
        files = [item for item in self._list_files() if item.changed_at <= taken_at]
        for item in files:
            item.is_certain = False
            item.object_id = snapshot_ids.get(item.path, "")
        self._references = self._list_references()
        self._reference_signature = self._read_reference_signature()
        self.items = [*files, *self._references]
        self._ignored_paths = {item.path for item in files if item.kind == "ignored"}
        self._unlisted_directories = [item.path for item in files if item.kind == "directory"]
        watched_files = [item for item in files if item.kind in FILE_KINDS and item.size]
        watched_files.sort(key=self._get_priority)
        self._watched_files = watched_files[:_MAX_WATCHED_FILES]

    def may_be_ignored(self, path: str) -> bool:
        """Return False if `path` is known not to be an ignored file that is guarded."""
        if path in self._ignored_paths or any(is_within(path, parent) for parent in self._unlisted_directories):
            return True
        return is_outside(path) or _get_change_time(Path(self._scope.root, path)) > self._taken_at

    def list_unscanned_files(self) -> list[AtRiskItem]:
        """Return the watched files that have no snapshot, the most important first."""
        return [item for item in self._watched_files if item.path not in self._scanned_paths]

    def stop_watching(self, keys: set[str]) -> None:
        self._watched_files = [item for item in self._watched_files if item.key not in keys]
        self._references = [item for item in self._references if item.key not in keys]

    def accept_changes(self, changed_before: float) -> None:
        """Watch the current version of each unscanned file that was written before the time `changed_before`."""
        for item in self.list_unscanned_files():
            with suppress(OSError):
                stat_result = os.lstat(f"{self._scope.root}/{item.path}")
                is_same_type = stat.S_IFMT(stat_result.st_mode) == stat.S_IFMT(item.mode)
                if is_same_type and stat_result.st_size and stat_result.st_ctime < changed_before:
                    _update_item(item, stat_result)

    def list_changed_ignored_files(self) -> list[tuple[str, float]]:
        """Return the path and the time of each change that `take_destroyed_files` last saw in an ignored file."""
        return self._ignored_changes

    def take_destroyed_files(self, period: CheckPeriod, is_expected: Callable[[AtRiskItem], bool]) -> list[AtRiskItem]:
        """Return the files that were destroyed in `period`, and stop watching all that have disappeared.

        `is_certain` is set for the losses of a foreground call. The scanner reports the deletion of its own files.
        """
        files = []
        for item, changed_at in self._take_changed_files(period):
            item.is_certain = changed_at >= period.call_started_at
            if changed_at >= period.started_at and not is_expected(item) and not self._is_in_other_worktree(item):
                files.append(item)
        files = self._exclude_copied_files(files, period.call_started_at)
        # SQLite deletes its journal files in normal operation.
        paths = {item.path for item in files}
        return [item for item in files if strip_journal_suffix(item.path) in paths]

    def take_deleted_references(self) -> list[AtRiskItem]:
        signature = self._read_reference_signature()
        if signature == self._reference_signature:
            return []
        current_names = set(map(_get_reference_identity, self._list_references()))
        deleted = [item for item in self._references if _get_reference_identity(item) not in current_names]
        self.stop_watching({item.key for item in deleted})
        self._reference_signature = self._read_reference_signature()
        return [item for item in deleted if verification.is_destroyed(self._scope.root, item, None)]

    def _is_in_other_worktree(self, item: AtRiskItem) -> bool:
        """A nested worktree has its own agents and its own daemon, for as long as it exists."""
        repository = f"{self._scope.root}/{item.repository}"
        return repository in self._scope.worktree_roots and os.path.lexists(f"{repository}/.git")

    def _get_priority(self, item: AtRiskItem) -> tuple[bool, bool, int, int]:
        return item.path in self._scanned_paths, not is_local_data(item.path), item.path.count("/"), item.size

    def _take_changed_files(self, period: CheckPeriod) -> list[tuple[AtRiskItem, float]]:
        """Return each file that is now missing, empty, reset or overwritten, with the time of that change."""
        root = self._scope.root
        changes = []
        remaining_files = []
        self._ignored_changes = []
        for item in self._watched_files:
            if verification.is_unchanged(root, item):
                remaining_files.append(item)
                continue
            file = Path(root, item.path)
            stat_result = lstat_optional(file)
            changed_at = stat_result.st_ctime if stat_result else _get_change_time(file)
            if changed_at >= period.ended_at:
                remaining_files.append(item)
                continue
            if item.kind == "ignored" and not self._has_copied_content(item, period.call_started_at):
                self._ignored_changes.append((item.path, changed_at))
            is_emptied = stat_result is not None and not stat_result.st_size
            is_scanned = item.path in self._scanned_paths
            if is_emptied or (not is_scanned and verification.is_deleted_or_reset(root, item)):
                changes.append((item, changed_at))
                continue
            if stat_result is None:
                continue
            if not is_scanned and self._is_overwritten(item, stat_result, period):
                changes.append((structs.replace(item, effect="overwrite"), changed_at))
                if changed_at >= period.call_started_at:  # An earlier version may be the user's, so it is watched.
                    continue
            item.object_id = ""  # the snapshot is of an older version
            _update_item(item, stat_result)
            remaining_files.append(item)
        self._watched_files = remaining_files
        return changes

    def _has_copied_content(self, item: AtRiskItem, started_at: float) -> bool:
        copy = self._file_copies.find_copy(item.path, started_at)
        content = copies.read_small_file(str(copy.file)) if copy and item.size <= _MAX_COMPARED_BYTES else None
        return content is not None and content == copies.read_small_file(f"{self._scope.root}/{item.path}")

    def _is_overwritten(self, item: AtRiskItem, stat_result: os.stat_result, period: CheckPeriod) -> bool:
        copy = self._file_copies.find_copy(item.path, period.call_started_at)
        if copy is None or stat_result.st_ctime < period.started_at or stat.S_ISLNK(item.mode):
            return False
        if not stat.S_ISREG(stat_result.st_mode):
            return True
        with suppress(OSError):
            return not copies.is_file_retained(str(copy.file), f"{self._scope.root}/{item.path}")
        return False

    def _exclude_copied_files(self, files: list[AtRiskItem], started_at: float) -> list[AtRiskItem]:
        """Return the `files` that were neither renamed nor stashed."""
        if not files:
            return []
        algorithm = self._git.get_object_format()
        for item in files:
            if copy := self._file_copies.find_copy(item.path, started_at):
                item.object_id = copies.compute_blob_id(str(copy.file), algorithm)
        initial_paths = {item.path for item in self.items}
        new_files = [item for item in self._list_files() if item.path not in initial_paths]
        inspection.mark_copied_items(self._scope.root, files)
        lost_files = []
        for item in files:
            is_stashed = bool(self._git.resolve_revision(f"refs/stash^3:{item.path}"))
            if not (item.has_copy or is_stashed or any(self._is_renamed(item, new_file) for new_file in new_files)):
                lost_files.append(item)
        return lost_files

    def _is_renamed(self, item: AtRiskItem, new_file: AtRiskItem) -> bool:
        if new_file.size != item.size:
            return False
        return not item.object_id or copies.has_blob_id(f"{self._scope.root}/{new_file.path}", item.object_id)

    def _list_files(self) -> list[AtRiskItem]:
        collector = FileCollector(self._scope, _MAX_FILES_PER_DIRECTORY)
        collector.add_repository_paths(self._scope.root, [self._scope.root])
        return collector.items

    def _list_references(self) -> list[AtRiskItem]:
        return [*commits.list_stashes(self._git), *commits.list_branches(self._git)]

    def _read_reference_signature(self) -> list[int]:
        """Return a value that changes when a stash or a branch is deleted, without starting git."""
        common_dir = self._scope.workspace.common_dir
        signature = []
        for name in ("packed-refs", "logs/refs/stash", "reftable/tables.list"):
            stat_result = lstat_optional(common_dir / name)
            signature.append(stat_result.st_ctime_ns if stat_result else 0)
        branch_names = [item.name for item in self._references if item.kind == "branch"]
        signature.append(sum(os.path.lexists(f"{common_dir}/refs/heads/{name}") for name in branch_names))
        return signature


def _update_item(item: AtRiskItem, stat_result: os.stat_result) -> None:
    item.inode, item.size, item.changed_at = stat_result.st_ino, stat_result.st_size, stat_result.st_ctime
    item.mode = stat_result.st_mode


def _get_reference_identity(item: AtRiskItem) -> str:
    """A stash's name is only its position, and a branch may move."""
    return item.object_id if item.kind == "stash" else item.name


def _get_change_time(file: Path) -> float:
    """Return the ctime of `file`, or of its nearest existing ancestor."""
    while (stat_result := lstat_optional(file)) is None:
        file = file.parent
    return stat_result.st_ctime
