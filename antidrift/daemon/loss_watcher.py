"""Finds out, beside the loop, what each call has destroyed. The public methods run on the loop by default."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from antidrift.analysis.at_risk import FILE_KINDS, AtRiskItem
from antidrift.daemon.checked_calls import (
    WRITING_KINDS,
    CheckedCall,
    describe_background_call,
    describe_ended_call,
    get_first_call_time,
)
from antidrift.daemon.destruction_check import is_guard_enabled
from antidrift.daemon.inventory_watcher import MAX_INVENTORIES, InventoryWatcher
from antidrift.daemon.unscanned_writes import find_unscanned_writes
from antidrift.errors import GitError
from antidrift.events import Agent, AgentEvent, CallEnded, CallStarted, Prompt, TreeChanged
from antidrift.monitor import dedup, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import BackupChecked, IgnoredFilesChanged
from antidrift.recovery.backups import Backup, BackupStore
from antidrift.recovery.losses import build_checked_event, find_confirmed_losses
from antidrift.rules.guards.destruction import Loss
from antidrift.tree.at_risk.inventory import Inventory
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.scanner import Scanner
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.workspace.paths import is_outside

_MAX_EVENT_AGE_SECONDS = 60.0  # an older event comes from a log that is being caught up with
_INVENTORY_TIMEOUT_SECONDS = 30.0
_INVENTORY_RETENTION_SECONDS = 86_400.0
_UNKNOWN_CALL_TIMEOUT_SECONDS = 600.0
_EXPIRY_INTERVAL_SECONDS = 3_600.0


class _InventoryJob(NamedTuple):
    taken_at: float
    future: futures.Future[Inventory | None]


class LossWatcher:
    def __init__(
        self,
        context: MonitorContext,
        scanner: Scanner,
        build_scope: Callable[[], GuardScope],
        on_event: Callable[[BackupChecked | IgnoredFilesChanged | TreeChanged], None],
        now: Callable[[], float],
    ) -> None:
        """`on_event` is called on the worker thread."""
        self._context = context
        self._scanner = scanner
        self._build_scope = build_scope
        self._on_event = on_event
        self._now = now
        self._backups = BackupStore(scanner.workspace, now)
        self._executor = futures.ThreadPoolExecutor(1, "losses")
        self._inventories = InventoryWatcher(scanner, self._backups, lambda: context.config.anti_drift.guards, now)
        self._inventory_jobs: dict[str, _InventoryJob] = {}  # by session key
        self._backed_up_call_ids: dict[str, None] = {}
        self._verification: futures.Future[None] | None = None
        self._expired_at = 0.0

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._inventories.copies.close()

    def tick(self) -> None:
        """The first tick also checks the backups that were made while no daemon was running."""
        if abs(self._now() - self._expired_at) > _EXPIRY_INTERVAL_SECONDS:
            self._expired_at = self._now()
            self._request_backup_check(None)
            self._submit_job(self._backups.delete_expired_backups)
            earliest_time = self._now() - _INVENTORY_RETENTION_SECONDS
            self._delete_inventories([key for key, job in self._inventory_jobs.items() if job.taken_at < earliest_time])

    @contextmanager
    def defer_jobs(self) -> Iterator[None]:
        """Start the jobs that the block requests only after it, so that they do not compete with it for the GIL."""
        has_finished = threading.Event()
        self._submit_job(has_finished.wait)
        try:
            yield
        finally:
            has_finished.set()

    def handle_prompt(self, event: Prompt) -> None:
        """Call this after the monitor has applied `event`."""
        is_new = turns.get_prompt_time(self._context, self._context.get_agent(event.agent)) == event.timestamp
        if not is_new:
            return
        if self._is_recent(event.timestamp) and is_guard_enabled(self._context.config):
            self._request_background_check(event, min(event.timestamp, get_first_call_time(self._context)))
            self._request_inventory(event.agent, event.timestamp)
        elif event.agent.session_key in self._inventory_jobs:
            self._delete_inventories([event.agent.session_key])

    def handle_call_start(self, event: CallStarted) -> None:
        """Call this after the monitor has applied `event`."""
        if not self._is_recent(event.timestamp) or not is_guard_enabled(self._context.config):
            return
        if event.call.kind not in WRITING_KINDS:
            return
        started_at = event.timestamp - FILE_CLOCK_LAG_SECONDS
        if event.agent.session_key in self._inventory_jobs:
            changed_before = min(started_at, get_first_call_time(self._context))
            self._request_background_check(event, changed_before)
            self._submit_job(partial(self._inventories.accept_changes, event.agent.session_key, changed_before))
        else:  # the prompt preceded this daemon, or went to that of another worktree
            self._request_inventory(event.agent, started_at)

    def handle_call_end(self, event: CallEnded) -> None:
        """Call this before the monitor applies `event`."""
        agent = self._context.get_agent(event.agent)
        call_id = dedup.resolve_call_id(agent.dedup, event)
        call = agent.calls.by_id.get(call_id)
        if not self._is_recent(event.timestamp) or (call and (call.is_read_only or call.kind == "read")):
            return
        job = self._request_backup_check(event)
        if event.call_id in self._backed_up_call_ids:
            del self._backed_up_call_ids[event.call_id]
            self._verification = job
        if not (call and (ended_call := describe_ended_call(self._context, event, call))):
            return
        self._submit_job(partial(self._check_inventory, ended_call))
        if event.outcome == "ok" and call.written_paths and not call.is_background:
            written_paths = [path for path in call.written_paths if path not in call.reverted_paths]
            self._submit_job(partial(self._report_unscanned_writes, event, written_paths))

    def expect_loss(self, call_id: str) -> None:
        """Have the hook after the call with `call_id` wait for the check, so that the agent is told at once."""
        insert_with_eviction(self._backed_up_call_ids, call_id, None)

    @property
    def is_verifying(self) -> bool:
        return self._verification is not None and not self._verification.done()

    def wait_for_verification(self, timeout: float) -> None:
        """Called from a request's thread."""
        if self._verification:
            futures.wait([self._verification], timeout)

    def wait_until_idle(self, timeout: float | None = None) -> None:
        """Block until the checks that have been requested so far have finished. Called from any other thread."""
        with suppress(RuntimeError):  # the daemon is stopping
            futures.wait([self._submit_job(lambda: None)], timeout)

    def wait_for_inventory(self, agent: Agent, timeout: float) -> Inventory | None:
        """Return the inventory of the session's last prompt, once its files are copied. Called from another thread."""
        with suppress(TimeoutError, futures.CancelledError):
            if job := self._inventory_jobs.get(agent.session_key):
                return job.future.result(timeout)
        return None

    def get_initial_items(self, agent: Agent) -> list[AtRiskItem] | None:
        """Return the uncommitted content at the session's last prompt, or None. Called from any other thread."""
        if inventory := self.wait_for_inventory(agent, _INVENTORY_TIMEOUT_SECONDS):
            return inventory.items
        return None

    def may_be_ignored(self, agent: Agent, path: str) -> bool:
        """Return False if `path` is known not to be an ignored file that is guarded. Called from any other thread."""
        if path in self._scanner.dirty:
            return False
        inventory = self.wait_for_inventory(agent, 0)
        return inventory is None or inventory.may_be_ignored(path)

    def _request_inventory(self, agent: Agent, taken_at: float) -> None:
        key = agent.session_key
        changed_before = get_first_call_time(self._context)
        job = partial(self._inventories.take_inventory, key, self._build_scope(), taken_at, changed_before)
        self._inventory_jobs.pop(key, None)
        insert_with_eviction(self._inventory_jobs, key, _InventoryJob(taken_at, self._submit_job(job)), MAX_INVENTORIES)

    def _request_background_check(self, event: AgentEvent, changed_before: float) -> None:
        """Report what a background command has destroyed, before a copy of the new version replaces the old one."""
        if call := describe_background_call(self._context, event, changed_before):
            self._request_backup_check(None)  # first, since the guard may have foreseen the loss
            self._submit_job(lambda: self._report_backup(self._inventories.check_background_call(call)))

    def _delete_inventories(self, session_keys: list[str]) -> None:
        for session_key in session_keys:
            del self._inventory_jobs[session_key]
        self._submit_job(partial(self._inventories.delete_inventories, session_keys))

    def _is_recent(self, timestamp: float) -> bool:
        return self._now() - timestamp < _MAX_EVENT_AGE_SECONDS

    def _list_running_call_ids(self) -> set[str]:
        call_ids: set[str] = set()
        for agent in self._context.state.agents.values():
            call_ids.update(call.id for call in agent.calls.by_id.values() if not call.is_background)
        return call_ids

    def _submit_job[Result](self, job: Callable[[], Result]) -> futures.Future[Result | None]:
        def run_job() -> Result | None:
            try:
                return job()
            except GitError, OSError:  # the scanner reports a repository that cannot be read
                return None
            except Exception:
                logging.exception("Internal error")
                return None

        return self._executor.submit(run_job)

    def _report_unscanned_writes(self, event: CallEnded, written_paths: list[str]) -> None:
        paths = self._context.paths
        inner_paths = [path for path in written_paths if not is_outside(path) and not paths.is_managed(path)]
        if changes := find_unscanned_writes(self._scanner.git, paths, inner_paths, event.call_id, event.timestamp):
            self._on_event(TreeChanged(self._now(), changes))

    def _request_backup_check(self, event: CallEnded | None) -> futures.Future[None]:
        return self._submit_job(partial(self._check_backups, event, self._list_running_call_ids(), self._now()))

    def _check_backups(self, event: CallEnded | None, running_call_ids: set[str], requested_at: float) -> None:
        """A backup that is newer than `requested_at` may belong to a running call that `running_call_ids` lacks."""
        workspace = self._scanner.workspace
        if workspace.is_linked and event and event.outcome != "ok" and workspace.root.exists():
            # The call may have been a failed removal of this worktree, whose backup is in the main one.
            main_backups = BackupStore(workspace.main_worktree, self._now)
            for backup in main_backups.list_backups("pending"):
                if backup.call_id == event.call_id and backup.agent.key == event.agent.key:
                    main_backups.mark_unused(backup.id)
        checked_calls = set()
        for backup in reversed(self._backups.list_backups("pending")):
            if (backup.call_id, backup.call_key) in checked_calls:
                # The hook timed out, so both the daemon and the fallback have backed up the call.
                self._backups.mark_unused(backup.id)
                continue
            checked_calls.add((backup.call_id, backup.call_key))
            outcome = event.outcome if event and event.call_id == backup.call_id else ""
            if outcome == "denied":
                self._backups.mark_unused(backup.id)
            elif outcome or (backup.call_id not in running_call_ids and backup.created_at <= requested_at):
                has_timed_out = self._now() - backup.created_at > _UNKNOWN_CALL_TIMEOUT_SECONDS
                self._check_backup(backup, is_final=has_timed_out or outcome not in ("", "background"))

    def _check_backup(self, backup: Backup, *, is_final: bool) -> None:
        """Unless `is_final`, the call may not have run yet, or not to its end, so the whole backup is retained."""
        lost = find_confirmed_losses(self._backups, backup, str(self._scanner.workspace.root))
        if not is_final and not lost:
            return
        self._inventories.stop_watching({loss.item.key for loss in lost})
        self._complete_backup(backup, lost)
        if lost:
            self._backups.mark_lost(backup, lost, retains_intact=not is_final)
        else:
            self._backups.delete_backup(backup.id)
        self._on_event(build_checked_event(self._now(), backup, lost))

    def _complete_backup(self, backup: Backup, lost: list[Loss]) -> None:
        """Add the preemptive copy of each file in `lost` that a limit has kept out of `backup`."""
        for loss in lost:
            item = loss.item
            copy = self._inventories.copies.find_copy(item.path, backup.created_at)
            if copy and loss.backup_error and item.kind in FILE_KINDS and not item.is_certain:
                self._backups.add_file(backup, loss, copy.file, self._context.config.anti_drift.guards)

    def _report_backup(self, backup: Backup | None) -> None:
        if backup:
            self._on_event(build_checked_event(self._now(), backup, backup.losses))

    def _check_inventory(self, call: CheckedCall) -> None:
        self._report_backup(self._inventories.check_call(call))
        if paths := self._inventories.list_unnamed_changes(call):
            event = call.event
            self._on_event(IgnoredFilesChanged(self._now(), agent=event.agent, call_id=event.call_id, paths=paths))
