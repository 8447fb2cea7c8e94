"""Runs the work tree scanner on a background thread, so that the event loop never waits for git."""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from antidrift.errors import GitError
from antidrift.tree import history
from antidrift.tree.scanner import Scan, Scanner
from antidrift.tree.status_reader import TreeStatus
from antidrift.workspace.paths import PathResolver

_DEBOUNCE_SECONDS = 0.004  # Covers the interval between a file's truncation and the write of its new content.
_RATE_WINDOW_SECONDS = 2.0
_MAX_SCANS_WITHOUT_BACKOFF = 8
_BACKOFF_STEP_SECONDS = 0.02
_MAX_BACKOFF_SECONDS = 0.15
_STALE_INDEX_LOCK_SECONDS = 2.0
_INDEX_LOCK_POLL_SECONDS = 0.02
_BLOCKED_RETRY_SECONDS = 0.2
_TRANSIENT_ERROR_DELAYS_SECONDS = (0.05, 0.2, 0.5)
_SCAN_ERROR_RETRY_SECONDS = 1.0
_INTERNAL_ERROR_RETRY_SECONDS = 5.0


class ScanWorker:
    """Merges scan requests, runs them in batches, and passes each result to `on_scan` on the worker thread.

    Attributes:
        full_scan_seconds: The duration of the last full scan.
        blocking_operation: The git operation, such as a rebase, during which scans are suspended; empty if none.
        error_message: The reason that the last scan failed; empty if it succeeded.
    """

    def __init__(self, scanner: Scanner, path_resolver: PathResolver, on_scan: Callable[[Scan], None]) -> None:
        self.scanner = scanner
        self.full_scan_seconds = 0.0
        self.blocking_operation = ""
        self.error_message = ""
        self._path_resolver = path_resolver
        self._on_scan = on_scan
        self._condition = threading.Condition()
        self._queued_paths: set[str] = set()
        self._in_progress_paths: set[str] = set()
        self._is_full_scan_queued = False
        self._paths_since_prefetch: set[str] | None = None  # None unless a prefetch is running
        self._prefetch_seconds = 0.0
        self._prefetched: TreeStatus | None = None
        self._request_count = 0
        self._completed_count = 0
        self._snapshots_to_retain: Collection[str] | None = None
        self._batch_start_times: deque[float] = deque(maxlen=40)

    def start(self) -> None:
        threading.Thread(target=self._process_batches, name="scans", daemon=True).start()

    def filter_watchable_directories(self, directories: list[str]) -> list[str]:
        """Return `directories` without nested repositories, antidrift's own directories and git-ignored ones."""
        candidates = {}
        for directory in directories:
            relative_path = self._path_resolver.to_relative(directory)
            is_nested_repository = os.path.lexists(f"{directory}/.git")
            if not is_nested_repository and not self._path_resolver.is_managed(relative_path):
                candidates[relative_path] = directory
        # The config file is in .agents, so that directory is watched even if git ignores it.
        ignored_paths = self.scanner.git.find_ignored(list(candidates)) - {".agents"}
        return [directory for relative_path, directory in candidates.items() if relative_path not in ignored_paths]

    def request_scan(self, paths: Collection[str] = (), *, full_scan: bool = False) -> None:
        with self._condition:
            self._queued_paths.update(paths)
            if self._paths_since_prefetch is not None:
                self._paths_since_prefetch.update(paths)
            if full_scan:
                self._is_full_scan_queued = True
                self._prefetched = None
            self._request_count += 1
            self._condition.notify_all()

    def request_periodic_scan(self) -> None:
        """Request a full scan. In a large work tree, other scans continue while git reads its status."""
        with self._condition:
            if not self.scanner.statuses.has_large_index:
                self.request_scan(full_scan=True)
            elif self._paths_since_prefetch is None:
                self._paths_since_prefetch = self.get_pending_paths()
                threading.Thread(target=self._prefetch_status, name="status", daemon=True).start()

    def request_pruning(self, snapshots_to_retain: Collection[str]) -> None:
        """Have the next batch delete all snapshots except `snapshots_to_retain` and those of uncommitted files."""
        self._snapshots_to_retain = snapshots_to_retain
        self.request_scan()

    def get_pending_paths(self) -> set[str]:
        """Return the paths whose scan has been requested but not yet delivered."""
        with self._condition:
            return self._queued_paths | self._in_progress_paths

    def wait_for_scans(self, timeout: float) -> None:
        """Block until all scans requested so far are delivered, scanning is impossible, or `timeout` seconds pass."""
        with self._condition:
            request_count = self._request_count

            def should_stop_waiting() -> bool:
                return self._completed_count >= request_count or bool(self.blocking_operation or self.error_message)

            self._condition.wait_for(should_stop_waiting, timeout)

    def scan_now(self, paths: Collection[str], *, full_scan: bool, prefetched: TreeStatus | None = None) -> Scan | None:
        """Scan on the calling thread. Return None if a git operation is in progress or every attempt fails."""
        # A git query can fail while another process changes the repository, which is no fault to report.
        retry_delays = [] if self.error_message else list(_TRANSIENT_ERROR_DELAYS_SECONDS)
        while True:
            try:
                return self._attempt_scan(paths, full_scan=full_scan, prefetched=prefetched)
            except (GitError, OSError) as error:
                if not retry_delays:
                    self.error_message = f"Cannot scan the work tree: {error}"
                    return None
                logging.info("Repeating a failed scan: %s", error)
            time.sleep(retry_delays.pop(0))

    def _attempt_scan(self, paths: Collection[str], *, full_scan: bool, prefetched: TreeStatus | None) -> Scan | None:
        start_time = time.monotonic()
        self.blocking_operation = history.get_operation_in_progress(self.scanner.git, self.scanner.workspace.git_dir)
        if self.blocking_operation:
            self.scanner.record_skipped_scan()
            return None
        scan = self.scanner.scan(paths, full_scan=full_scan, prefetched=prefetched)
        self.error_message = ""
        if full_scan:
            self.full_scan_seconds = time.monotonic() - start_time
        if prefetched:
            self.full_scan_seconds += self._prefetch_seconds
        return scan

    def _prefetch_status(self) -> None:
        """Runs on its own thread. After an error, the full scan reads the status again and reports that error."""
        start_time = time.monotonic()
        prefetched = None
        try:
            with suppress(GitError, OSError):
                prefetched = self.scanner.statuses.read_tree()
        finally:
            with self._condition:
                self._prefetch_seconds = time.monotonic() - start_time
                paths = self._paths_since_prefetch or set()
                self._paths_since_prefetch = None
                # A full scan that is already queued may be due to a change that the prefetch has missed.
                is_outdated = self._is_full_scan_queued
                self.request_scan(paths, full_scan=True)
                if not is_outdated:
                    self._prefetched = prefetched

    def _process_batches(self) -> None:
        while True:
            try:
                self._process_batch()
            except Exception as error:
                logging.exception("Internal error")
                self.error_message = f"Cannot scan the work tree: {error!r}"
                time.sleep(_INTERNAL_ERROR_RETRY_SECONDS)

    def _process_batch(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self._request_count > self._completed_count)
        self._debounce_scan()
        self._wait_for_index_lock()
        with self._condition:
            paths = self._queued_paths
            full_scan = self._is_full_scan_queued
            prefetched = self._prefetched
            request_count = self._request_count
            self._queued_paths = set()
            self._prefetched = None
            self._is_full_scan_queued = False
            self._in_progress_paths = paths
        self._prune_snapshots()

        should_retry = False
        if paths or full_scan:
            scan = self.scan_now(paths, full_scan=full_scan, prefetched=prefetched)
            if scan is None:
                should_retry = True
            else:
                self._on_scan(scan)

        with self._condition:
            self._completed_count = request_count
            self._in_progress_paths = set()
            self._condition.notify_all()
        if should_retry:
            self.request_scan(paths, full_scan=True)
            time.sleep(_BLOCKED_RETRY_SECONDS if self.blocking_operation else _SCAN_ERROR_RETRY_SECONDS)

    def _prune_snapshots(self) -> None:
        snapshots_to_retain = self._snapshots_to_retain
        if snapshots_to_retain is None:
            return
        self._snapshots_to_retain = None
        self.scanner.snapshots.prune({*snapshots_to_retain, *self.scanner.list_current_versions()})

    def _debounce_scan(self) -> None:
        """Sleep briefly, and longer at a high scan rate, so that a continuously written file does not use a core."""
        now = time.monotonic()
        recent_scan_count = sum(now - start_time < _RATE_WINDOW_SECONDS for start_time in self._batch_start_times)
        self._batch_start_times.append(now)
        excess_scan_count = max(recent_scan_count - _MAX_SCANS_WITHOUT_BACKOFF, 0)
        backoff_seconds = min(excess_scan_count * _BACKOFF_STEP_SECONDS, _MAX_BACKOFF_SECONDS)
        time.sleep(_DEBOUNCE_SECONDS + backoff_seconds)

    def _wait_for_index_lock(self) -> None:
        """Wait until git releases a recent index lock: during a checkout, files change before HEAD does."""
        lock_file = self.scanner.workspace.git_dir / "index.lock"
        while _get_file_age_seconds(lock_file) < _STALE_INDEX_LOCK_SECONDS:
            time.sleep(_INDEX_LOCK_POLL_SECONDS)


def _get_file_age_seconds(path: Path) -> float:
    """Return the time since `path` was modified, or infinity if it does not exist."""
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return math.inf
