"""Requests the scans that no file event triggers, and the pruning of snapshots."""

from antidrift.daemon.scan_worker import ScanWorker
from antidrift.events import CallEnded
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import ChangedFile, State
from antidrift.workspace.paths import is_outside


class ScanScheduler:
    def __init__(self, scans: ScanWorker, context: MonitorContext) -> None:
        self.full_scan_requested_at = 0.0
        self._scans = scans
        self._context = context

    def scan_written_paths(self, event: CallEnded) -> None:
        """Some mounts send no file events, and ignored directories are not watched, yet may contain tracked files."""
        call = self._context.get_agent(event.agent).calls.by_id.get(event.call_id)
        if call is None:
            return
        paths = [path for path in call.written_paths if not (is_outside(path) or self._context.paths.is_managed(path))]
        if paths:
            self._scans.request_scan(paths)

    def tick(self, now: float, *, is_active: bool, has_file_events: bool) -> None:
        # Each interval grows with the duration of a full scan, which bounds the share of a core that scans take.
        scan_seconds = self._scans.full_scan_seconds
        if not has_file_events:
            interval_seconds = max(1, 10 * scan_seconds)
        elif is_active:
            interval_seconds = max(2, 50 * scan_seconds)
        else:
            interval_seconds = max(60, 4000 * scan_seconds)
        if not 0 <= now - self.full_scan_requested_at < interval_seconds:
            self.full_scan_requested_at = now
            self._scans.request_periodic_scan()
        if self._scans.scanner.snapshots.needs_pruning:
            self._scans.request_pruning(_list_restorable_versions(self._context.state))


def _list_restorable_versions(state: State) -> set[str]:
    """Return the file versions that `task revert` or `restore` may need."""
    versions: set[str] = set()
    changed_files: list[ChangedFile] = []
    for task in state.tasks.values():
        changed_files += [*task.unit.changes.files.values(), *task.unit.changes.uncertain_files.values()]
    for closed_task in state.closed_tasks.values():
        changed_files += closed_task.files.values()
    for alert in state.alerts.values():
        changed_files += alert.revertible_files.values()
        versions.update(alert.detection.lost_versions.values())
    versions.update(changed_file.baseline for changed_file in changed_files)
    return versions
