"""Finds what a program has destroyed, by comparing the work tree with each session's inventory."""

import math
from collections import deque
from collections.abc import Callable, Collection
from functools import partial

from antidrift.analysis.at_risk import AtRiskItem
from antidrift.analysis.regenerable import is_database, is_local_data
from antidrift.config.guards import Guards
from antidrift.daemon.checked_calls import CheckedCall
from antidrift.monitor.attribution import is_likely_author
from antidrift.recovery.backups import Backup, BackupStore
from antidrift.rules.guards.destruction import Loss
from antidrift.rules.guards.discard_requests import DiscardRequest
from antidrift.tree.at_risk.inventory import CheckPeriod, Inventory
from antidrift.tree.at_risk.preemptive_copies import PreemptiveCopies
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.scanner import Scanner
from antidrift.tree.timestamps import lstat_optional
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.globs import is_within
from antidrift.util.versions import get_blob_id

MAX_INVENTORIES = 16
_MAX_CALL_INTERVALS = 1_000


class InventoryWatcher:
    """Runs on the worker thread of `LossWatcher`."""

    def __init__(
        self, scanner: Scanner, backups: BackupStore, get_settings: Callable[[], Guards], now: Callable[[], float]
    ) -> None:
        self.copies = PreemptiveCopies(scanner.workspace, now, self._is_during_call)
        self._scanner = scanner
        self._backups = backups
        self._get_settings = get_settings
        self._inventories: dict[str, Inventory] = {}  # by session key
        self._call_intervals: deque[tuple[float, float]] = deque(maxlen=_MAX_CALL_INTERVALS)
        self._background_overwrites: dict[str, float] = {}  # by path, the `background_since` of its last report

    def take_inventory(self, session_key: str, scope: GuardScope, taken_at: float, changed_before: float) -> Inventory:
        """A running call may have written the files that changed since `changed_before`, so they are not copied."""
        snapshot_ids = {}
        for path, dirty_file in self._scanner.dirty.copy().items():
            if self._scanner.snapshots.has_version(dirty_file.version):
                snapshot_ids[path] = get_blob_id(dirty_file.version)
        self._inventories.pop(session_key, None)
        inventory = Inventory(scope, taken_at, snapshot_ids, self.copies)
        insert_with_eviction(self._inventories, session_key, inventory, MAX_INVENTORIES)
        self._delete_unwatched_copies()
        self._update_copies(inventory, changed_before, is_new_turn=True)
        return inventory

    def delete_inventories(self, session_keys: Collection[str]) -> None:
        for session_key in session_keys:
            self._inventories.pop(session_key, None)
        self._delete_unwatched_copies()

    def stop_watching(self, keys: set[str]) -> None:
        for inventory in self._inventories.values():
            inventory.stop_watching(keys)

    def accept_changes(self, session_key: str, changed_before: float) -> None:
        """Copy the versions that were saved before the time `changed_before`, since no running call wrote them."""
        if inventory := self._inventories.get(session_key):
            inventory.accept_changes(changed_before)
            self._update_copies(inventory, changed_before, is_new_turn=False)

    def check_call(self, call: CheckedCall) -> Backup | None:
        """Return the backup of what `call` has destroyed, if anything."""
        started_at = call.window.started_at - FILE_CLOCK_LAG_SECONDS
        self._call_intervals.append((started_at, call.event.timestamp))
        inventory = self._inventories.get(call.event.agent.session_key)
        if inventory is None:
            return None
        period = CheckPeriod(started_at, call.background_since)
        files = inventory.take_destroyed_files(period, partial(self._is_expected, call))
        backup = self._back_up_items(call, [*files, *inventory.take_deleted_references()], started_at)
        self._update_copies(inventory, call.changed_before, is_new_turn=False)
        return backup

    def check_background_call(self, call: CheckedCall) -> Backup | None:
        """Like `check_call`, for a command that is still running. Call this before the copies are renewed."""
        inventory = self._inventories.get(call.event.agent.session_key)
        if inventory is None:
            return None
        period = CheckPeriod(math.inf, call.background_since, call.changed_before)
        files = inventory.take_destroyed_files(period, partial(self._is_expected, call))
        return self._back_up_items(call, files, math.inf)

    def list_unnamed_changes(self, call: CheckedCall) -> list[str]:
        """Return the ignored files that `call` has probably changed without naming them. Call `check_call` first."""
        inventory = self._inventories.get(call.event.agent.session_key)
        window = call.window
        if inventory is None or window.is_passive or not window.may_write_any_file:
            return []
        paths = []
        for path, changed_at in inventory.list_changed_ignored_files():
            is_during = window.started_at - FILE_CLOCK_LAG_SECONDS <= changed_at <= call.event.timestamp
            is_author = is_during and is_likely_author(window, changed_at, call.event.timestamp - window.started_at)
            if is_author and not _is_named(call, path):
                paths.append(path)
        return paths

    def _back_up_items(self, call: CheckedCall, items: list[AtRiskItem], started_at: float) -> Backup | None:
        """Store the content of `items` from the copies that were made before the time `started_at`."""
        if not items:
            return None
        for item in filter(_is_background_overwrite, items):
            insert_with_eviction(self._background_overwrites, item.path, call.background_since)
        self.stop_watching({item.key for item in items if not _is_background_overwrite(item)})
        request = DiscardRequest(call.prompts)
        losses = [Loss(item, request.covers_item(item) or self._may_be_intended(call, item)) for item in items]
        backup = Backup(agent=call.event.agent, call_id=call.event.call_id, losses=losses)
        backup.is_author_uncertain = not any(item.is_certain for item in items)
        files = {}
        blob_ids = set()
        for item in items:
            item.is_certain = True
            if copy := self.copies.find_copy(item.path, started_at):
                files[item.path] = copy.file
            elif item.object_id and item.size:
                blob_ids.add(item.object_id)
        self._backups.recover_backup(
            backup, self._get_settings(), self._scanner.snapshots.read_contents(blob_ids), files
        )
        return backup

    def _is_expected(self, call: CheckedCall, item: AtRiskItem) -> bool:
        """Return whether the guard has evaluated the removal of `item`, or `call` has regenerated an output file."""
        if _is_background_overwrite(item) and self._background_overwrites.get(item.path) == call.background_since:
            return True  # A server may rewrite the file continuously.
        is_overwritten = item.effect == "overwrite"
        if not is_overwritten and not call.is_edit and _is_named(call, item.path):
            return True
        copy = self.copies.find_copy(item.path, call.event.timestamp)
        is_agent_output = copy is not None and copy.is_agent_output
        if is_local_data(item.path) or not is_overwritten:
            return is_agent_output and call.window.is_passive
        return is_agent_output or call.window.is_passive

    def _may_be_intended(self, call: CheckedCall, item: AtRiskItem) -> bool:
        """Return whether `item` was replaced by an edit that names it, or the user may have destroyed it."""
        if not item.is_certain:
            return True
        stat_result = lstat_optional(self._scanner.workspace.root / item.path)
        if item.effect != "overwrite" or stat_result is None:
            return False
        if _is_named(call, item.path):
            return True
        duration = call.event.timestamp - call.window.started_at
        return not is_database(item.path) and not is_likely_author(call.window, stat_result.st_ctime, duration)

    def _is_during_call(self, timestamp: float) -> bool:
        return any(start <= timestamp <= end for start, end in self._call_intervals)

    def _update_copies(self, inventory: Inventory, changed_before: float, *, is_new_turn: bool) -> None:
        items = [item for item in inventory.list_unscanned_files() if item.changed_at < changed_before]
        max_bytes = (self._get_settings().max_backup_megabytes << 20) // 2
        self.copies.update_copies(items, max_bytes, is_new_turn=is_new_turn)

    def _delete_unwatched_copies(self) -> None:
        paths: set[str] = set()
        for inventory in self._inventories.values():
            paths.update(item.path for item in inventory.list_unscanned_files())
        self.copies.delete_other_copies(paths)


def _is_background_overwrite(item: AtRiskItem) -> bool:
    return item.effect == "overwrite" and not item.is_certain


def _is_named(call: CheckedCall, path: str) -> bool:
    return any(is_within(path, named_path) for named_path in call.window.paths)
