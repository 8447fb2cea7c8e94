"""Feeds the monitor from the work tree, the logs and the clock. Everything runs on the loop unless stated otherwise."""

import heapq
import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

from msgspec import structs

from antidrift.daemon import persistence, stored_state
from antidrift.daemon.agent_transfer import AgentTransfer
from antidrift.daemon.baseline import Baseline, load_scanner
from antidrift.daemon.cheat_analysis import CheatAnalysis
from antidrift.daemon.config_manager import ConfigManager
from antidrift.daemon.destruction_check import build_scope
from antidrift.daemon.idle_memory import IdleMemory
from antidrift.daemon.instructions import InstructionReader
from antidrift.daemon.log_watcher import LogWatcher
from antidrift.daemon.loop import Loop
from antidrift.daemon.loss_watcher import LossWatcher
from antidrift.daemon.masking_upgrade import MaskingUpgrade
from antidrift.daemon.prompt_recorder import PromptRecorder
from antidrift.daemon.recorder import Recorder
from antidrift.daemon.save_scheduler import SaveScheduler
from antidrift.daemon.scan_scheduler import ScanScheduler
from antidrift.daemon.scan_worker import ScanWorker
from antidrift.daemon.scope_inference import ScopeInference
from antidrift.daemon.tamper_watcher import TamperWatcher
from antidrift.daemon.worktree_comparison import WorktreeComparison
from antidrift.events import (
    AgentEvent,
    CallEnded,
    CallStarted,
    ClockJumped,
    Event,
    Prompt,
    SourceStatus,
    Tick,
    TreeChanged,
)
from antidrift.monitor import activity, approvals, constraints
from antidrift.monitor.control_events import ConstraintsRecovered, LogsDrained, PathsChanged
from antidrift.monitor.core import Monitor, MonitorEvent
from antidrift.monitor.detectors import blind
from antidrift.store.documents import HealthDocument
from antidrift.store.writing import Store
from antidrift.tree.scanner import Scan
from antidrift.tree.watcher import Watcher
from antidrift.workspace import CONFIG_PATH, Workspace
from antidrift.workspace.paths import PathResolver

_LOG_BATCH_BYTES = 256 << 10
# An editor may empty the config file before it writes, and a log lags the call that wrote the file.
_CONFIG_DEBOUNCE_SECONDS = 0.4
_TIMER_SAVE_INTERVAL_SECONDS = 5.0
_MIN_CLOCK_JUMP_SECONDS = 5.0
_TREE_SOURCE = "work tree"
_PACKAGE_SOURCE = "installation"


class Daemon:
    def __init__(
        self, workspace: Workspace, now: Callable[[], float] = time.time, baseline: Baseline | None = None
    ) -> None:
        self.workspace = workspace
        self.now = now
        self.loop = Loop()
        self.store = Store(workspace.database)
        self.config_manager = ConfigManager(workspace)
        self._masking_upgrade = MaskingUpgrade(workspace)
        self._masking_upgrade.start(self.config_manager.config.anti_drift.active_tasks_file)
        self.paths = PathResolver(str(workspace.root), str(Path.home()), sees_tree=True)
        state = stored_state.load_state(workspace.database)
        self.monitor = Monitor(self.config_manager.config, structs.replace(self.paths), state)
        self._baseline_scan = baseline.scan if baseline else None
        scanner = baseline.scanner if baseline else load_scanner(workspace)
        self.scans = ScanWorker(scanner, self.paths, self._schedule_scan_result)
        self.prompts = PromptRecorder(
            self.loop, self.store, self.scans.scanner, lambda: self.saves.schedule_routine_save()
        )
        self.recorder = Recorder(workspace, self.store, self.monitor, self.config_manager, self.paths, self.prompts)
        self.saves = SaveScheduler(self.loop, self.recorder, lambda: self.recorder.save(now(), self.get_health()))
        self._watcher = Watcher()
        self.logs = LogWatcher(workspace, self.store, self._watcher, self._schedule_log_read, now())
        self.tamper_watcher = TamperWatcher(workspace, self.config_manager, self.monitor, now())
        self.losses = LossWatcher(
            self.monitor.context,
            self.scans.scanner,
            lambda: build_scope(workspace, self.paths, self.tamper_watcher.policy),
            self._schedule_event,
            now,
        )
        self.transfers = AgentTransfer(workspace, self.monitor.context, self.logs, self.apply)
        self.next_input = threading.Event()  # set, and replaced, when a log or a scan has changed the state
        self.reported_problems: list[str] = []  # those of `list_user_problems` that a hook has shown
        self._scan_scheduler = ScanScheduler(self.scans, self.monitor.context)
        self._scope_inference = ScopeInference(self.scans.scanner, self._schedule_event)
        self.cheats = CheatAnalysis(
            self.loop, self.monitor.context, self.scans.scanner, lambda event: self.apply([event])
        )
        self._instructions = InstructionReader(workspace, lambda: list(self.scans.scanner.dirty.copy()))
        self._worktree_comparison = WorktreeComparison(
            workspace, self.loop, self.monitor.context, lambda event: self.apply([event])
        )
        self._memory = IdleMemory([self.cheats.release_memory, self._scope_inference.release_memory], now())
        self._environment: Mapping[str, str] = {}
        self._queued_scans: deque[Scan] = deque()  # finished, and waiting for the loop
        self._scanned_at = 0.0
        self._config_changed_at = 0.0
        self._clock_offset = now() - time.monotonic()

    def catch_up(
        self, environment: Mapping[str, str], take_hook_events: Callable[[], list[MonitorEvent]] = list
    ) -> None:
        """Apply, in chronological order, what happened while no daemon was running.

        `take_hook_events` returns the events of the hooks that have timed out since this daemon started.
        """
        if blind.has_source_alert(self.monitor.context, _PACKAGE_SOURCE):
            self.apply([SourceStatus(self.now(), _PACKAGE_SOURCE, "")])
        self.add_environment(environment)
        self._watcher.watch(self.workspace.root, self.scans.filter_watchable_directories, self._handle_file_event)
        self._update_task_file_path()
        self.transfers.import_arrived_agents(self.now())
        if offline_state := stored_state.read_offline_state(self.workspace):
            self.apply([ConstraintsRecovered(self.now(), offline_state.constraints)])
        tree_events = []
        for scan in filter(None, [self._baseline_scan, self.scans.scan_now((), full_scan=True)]):
            self._store_scan(scan)
            self._scan_scheduler.full_scan_requested_at = self._scanned_at
            tree_events += _group_changes_by_second(scan)
        self._baseline_scan = None
        self.logs.poll(self.now())
        log_events = self._read_log_events(math.inf)
        self.apply(heapq.merge(tree_events, log_events, take_hook_events(), key=lambda event: event.timestamp))
        self._reload_config()
        self.scans.start()
        self.tick()
        self.save()

    def report_removed_package(self) -> None:
        problem = (
            "antidrift was moved or deleted, so it has stopped. Run `antidrift start` from a working installation."
        )
        self.apply([SourceStatus(self.now(), _PACKAGE_SOURCE, problem)])

    def list_user_problems(self) -> list[str]:
        """Return the problems that hooks show, since a user may never run `status`."""
        return [*self.config_manager.problems, *self.config_manager.notices, *self.recorder.problems]

    def close(self) -> None:
        self._masking_upgrade.stop()
        self.save()
        self.prompts.close()
        self.save()
        self.recorder.close()
        self.losses.close()
        self._memory.release_caches()
        self._watcher.stop()
        self.store.close()

    def save(self) -> None:
        self.saves.save_now()

    def add_environment(self, environment: Mapping[str, str]) -> None:
        """Also watch the log directories, and allow the temporary directory, that `environment` implies."""
        self._environment = environment
        self.logs.add_client_directories(environment)
        client_directories = []
        for log_directory in self.logs.directories:
            # A log directory directly in the home directory does not make the whole home the client's.
            if not Path(self.paths.home).is_relative_to(log_directory.parent):
                client_directories.append(str(log_directory.parent))
        self.paths.client_directories = client_directories
        temporary_directory = environment.get("TMPDIR")
        if temporary_directory and temporary_directory not in self.paths.temporary_directories:
            self.paths.temporary_directories = [*self.paths.temporary_directories, temporary_directory]
        self._publish_paths()

    def apply(self, events: Iterable[MonitorEvent]) -> None:
        self._detect_clock_jump()
        has_input = False
        for event in events:
            if isinstance(event, CallEnded):
                self._scan_scheduler.scan_written_paths(event)
                self.losses.handle_call_end(event)
            self._apply_event(event)
            if isinstance(event, Prompt):
                self.losses.handle_prompt(event)
            elif isinstance(event, CallStarted):
                self.losses.handle_call_start(event)
            has_input |= isinstance(event, AgentEvent | TreeChanged)
            if not isinstance(event, Tick):
                self.saves.schedule_routine_save()
                self._memory.record_activity(self.now())
        self.monitor.apply(LogsDrained(self.monitor.context.now))
        self.saves.schedule_urgent_save_if_needed()
        if has_input:
            self.next_input.set()
            self.next_input = threading.Event()

    def get_pending_paths(self) -> set[str]:
        """Return the paths that may have a change which the monitor has not received yet."""
        paths = self.scans.get_pending_paths()  # first, since a finished scan moves from there to the queue
        for scan in self._queued_scans.copy():
            paths.update(change.path for change in scan.changes)
        return paths

    def wait_for_file_events(self, timeout: float) -> bool:
        """Block a request's thread until each change so far has requested its scan. Return whether that is certain."""
        return not self._watcher.get_error(self.workspace.root) and self._watcher.wait_for_events(timeout)

    def wait_for_changes(self, timeout: float) -> None:
        """Block a request's thread until all that the logs and the work tree now contain is applied or queued."""
        deadline = time.monotonic() + timeout
        if not self.wait_for_file_events(timeout / 2):
            self.scans.request_scan(full_scan=True)
        self.loop.call_and_wait(self._poll_and_read_logs)  # A logged call may request a scan.
        self.scans.wait_for_scans(deadline - time.monotonic())

    def wait_for_scope_inference(self, timeout: float, send_keepalive: Callable[[], object]) -> None:
        """Block a request's thread until the scope of every changed file is inferred, or for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and (thread := self.loop.call_and_wait(self._start_scope_inference)):
            thread.join(min(0.2, deadline - time.monotonic()))
            send_keepalive()

    def read_logs(self) -> None:
        self.logs.search_if_requested(self.now())
        self.apply(self._read_log_events(_LOG_BATCH_BYTES))
        if self.logs.has_unread_data:
            self._schedule_log_read()

    def tick(self) -> None:
        now = self.now()
        self._poll_and_read_logs()
        if self.logs.has_unread_data:  # the monitor's time must not pass events that are still unread
            return
        self.transfers.release_departed_agents(now)
        self._check_tree_source(now)
        self.tamper_watcher.check_files(now, self._environment)
        self.apply([Tick(now, self._scanned_at)])
        has_running_timer = self._has_running_timer()
        has_file_events = not self._watcher.get_error(self.workspace.root)
        self._scan_scheduler.tick(now, is_active=has_running_timer, has_file_events=has_file_events)
        self.losses.tick()
        self._scope_inference.start_if_needed(self.monitor.state, now)
        self.cheats.tick()
        self._worktree_comparison.tick()
        self._memory.tick(now)
        if self.config_manager.is_stale and abs(now - self._config_changed_at) > 2 * _CONFIG_DEBOUNCE_SECONDS:
            self._schedule_config_reload()
        self.recorder.tick(now, self.get_health())
        has_stale_timers = has_running_timer and abs(now - self.recorder.saved_at) > _TIMER_SAVE_INTERVAL_SECONDS
        if has_stale_timers or self.recorder.is_dirty:
            self.saves.schedule_routine_save()

    @property
    def is_busy(self) -> bool:
        """Whether a task is open, and its timer runs or there was recent activity."""
        return bool(self.monitor.state.tasks) and (self._has_running_timer() or not self._memory.is_released)

    @property
    def last_active_at(self) -> float:
        state = self.monitor.state
        if any(task.is_declared and not task.assignment.agent_names for task in state.tasks.values()):
            return self.now()  # no hook would restart the daemon for such a task
        last_active_at = 0.0
        for agent in state.agents.values():
            last_active_at = max(last_active_at, agent.activity.last_event_at, agent.activity.last_hook_at)
        return last_active_at

    def get_health(self) -> HealthDocument:
        state = self.monitor.state
        settings = self.config_manager.config.anti_drift
        tree_state = "ok"
        if self.scans.error_message or self._watcher.get_error(self.workspace.root):
            tree_state = "blind"
        elif self.scans.blocking_operation:
            tree_state = f"paused for a {self.scans.blocking_operation}"
        pending_approvals = approvals.list_pending_approvals(state, self.now())
        return HealthDocument(
            enabled=settings.enabled,
            mode=settings.mode,
            sources=[{"kind": "tree", "path": self.paths.root, "state": tree_state}, *self.logs.describe_sources()],
            problems=[*self.config_manager.problems, *self.recorder.problems],
            notes=constraints.list_notes(state.constraints),
            notifies=self.recorder.notifier.channels,
            hooks_fired=sorted(
                {agent.identity.client for agent in state.agents.values() if agent.activity.last_hook_at}
            ),
            unknown_tools=dict(state.unknown_tools),
            approvals=[
                {"id": approval.id, "call": approval.label, "rule": approval.rule} for approval in pending_approvals
            ],
        )

    def _apply_event(self, event: MonitorEvent) -> None:
        try:
            self._instructions.apply_with_instructions(self.monitor, event, self._environment)
        except Exception as error:  # one malformed event must not discard the rest of the log
            logging.exception("Internal error")
            problem = f"Internal error ({error!r}); see the daemon's log"
            self.monitor.apply(SourceStatus(self.now(), "antidrift", problem))

    def _detect_clock_jump(self) -> None:
        clock_offset = self.now() - time.monotonic()  # the monotonic clock stops while the machine sleeps
        jump_seconds = clock_offset - self._clock_offset
        self._clock_offset = clock_offset
        if abs(jump_seconds) > _MIN_CLOCK_JUMP_SECONDS:
            self.monitor.apply(ClockJumped(self.now(), jump_seconds))

    def _has_running_timer(self) -> bool:
        state = self.monitor.state
        has_declared_task = any(task.is_declared for task in state.tasks.values())
        return has_declared_task or any(map(activity.is_working, state.agents.values()))

    def _start_scope_inference(self) -> threading.Thread | None:
        return self._scope_inference.start_without_pause(self.monitor.state, self.now())

    def _poll_and_read_logs(self) -> None:
        self.logs.poll(self.now())
        self.read_logs()

    def _schedule_event(self, event: MonitorEvent) -> None:
        """Called from any thread."""
        self.loop.call_soon(lambda: self.apply([event]))

    def _schedule_log_read(self) -> None:
        """Called from any thread."""
        self.loop.call_soon_once(self.read_logs)

    def _read_log_events(self, max_bytes: float) -> Iterator[Event]:
        """Yield the new log events. A symlink through which a log names the root is registered first."""
        directory_count = 0
        for event in self.logs.read_events(max_bytes, self.now):
            if directory_count != len(self.logs.launch_directories):
                directory_count = len(self.logs.launch_directories)
                aliases = map(self.workspace.find_root_alias, self.logs.launch_directories)
                self.paths.root_aliases = list(filter(None, aliases))
                self._publish_paths()
            yield event

    def _publish_paths(self) -> None:
        if self.paths != self.monitor.context.paths:
            self.monitor.apply(PathsChanged(self.monitor.context.now, structs.replace(self.paths)))

    def _handle_file_event(self, absolute_path: str | None) -> None:
        """Called from the watcher's thread. `absolute_path` is None if events were lost."""
        path = self.paths.to_relative(absolute_path) if absolute_path else "."
        if path in (CONFIG_PATH, os.path.dirname(CONFIG_PATH)):
            self.loop.call_soon_once(self._schedule_config_reload)
        if path == ".":
            self.scans.request_scan(full_scan=True)
        elif not self.paths.is_managed(path):
            self.scans.request_scan([path])

    def _schedule_scan_result(self, scan: Scan) -> None:
        """Called from the scan thread."""
        self._queued_scans.append(scan)
        self.loop.call_soon(lambda: self._apply_scan(self._queued_scans.popleft()))

    def _apply_scan(self, scan: Scan) -> None:
        # The calls that made the changes are read first.
        self.logs.check_recent_logs(self.now())
        self.read_logs()
        self._store_scan(scan)
        if scan.changes:
            self.apply([TreeChanged(self.now(), scan.changes)])
            self._worktree_comparison.record_changes()

    def _store_scan(self, scan: Scan) -> None:
        persistence.store_scan(self.store, scan)
        self._scanned_at = scan.position.timestamp

    def _check_tree_source(self, now: float) -> None:
        problem = self.scans.error_message
        if not problem and (watch_error := self._watcher.get_error(self.workspace.root)):
            problem = f"No file events ({watch_error}); polling instead, so alerts are late"
        if bool(problem) != blind.has_source_alert(self.monitor.context, _TREE_SOURCE):
            self.apply([SourceStatus(now, _TREE_SOURCE, problem)])

    def _schedule_config_reload(self) -> None:
        changed_at = self.now()
        self._config_changed_at = changed_at

        def reload_unless_changed_again() -> None:
            if self._config_changed_at == changed_at and self.config_manager.is_stale:
                self.read_logs()
                self._reload_config()

        self.loop.call_later(_CONFIG_DEBOUNCE_SECONDS, reload_unless_changed_again)

    def _reload_config(self) -> None:
        self.tamper_watcher.reload_config(self.now())
        self._update_task_file_path()
        self.saves.schedule_routine_save()

    def _update_task_file_path(self) -> None:
        configured_path = self.config_manager.config.anti_drift.active_tasks_file
        self.paths.task_file = self.workspace.get_task_file_path(configured_path)
        self._publish_paths()


def _group_changes_by_second(scan: Scan) -> list[TreeChanged]:
    """Split the changes of `scan`, so that they can be merged chronologically with log events."""
    events = []
    changes = sorted(scan.changes, key=lambda change: change.timestamp)
    for _, group in groupby(changes, lambda change: int(change.timestamp)):
        group_changes = list(group)
        events.append(TreeChanged(group_changes[0].timestamp, group_changes))
    return events
