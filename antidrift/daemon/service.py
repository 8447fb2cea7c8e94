"""Connects the daemon to its socket server, tick scheduler and signal handlers."""

import gc
import logging
import os
import signal
import time
from contextlib import suppress
from datetime import UTC
from typing import BinaryIO

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from antidrift import hook_client
from antidrift.daemon import requests
from antidrift.daemon.baseline import Baseline
from antidrift.daemon.control import PERSISTENT_COMMAND_REQUEST
from antidrift.daemon.core import Daemon
from antidrift.daemon.hooks.handler import HookHandler
from antidrift.daemon.hooks.startup import StartupQueue
from antidrift.daemon.idleness import get_idle_timeout
from antidrift.daemon.lifetime import ExitReason, Lifetime
from antidrift.daemon.server import ClientConnection
from antidrift.daemon.startup_gate import StartupGate
from antidrift.install.repair import upgrade_launchers
from antidrift.workspace import Workspace

_ACTIVE_TICK_SECONDS = 1
_IDLE_TICK_SECONDS = 2  # Ticks are nearly all of an idle daemon's CPU time.
_SCHEDULER_CHECK_SECONDS = 5.0
_MAX_TICK_GAP_SECONDS = 4.0
_GC_THRESHOLD = 700


class Service:
    def __init__(
        self,
        workspace: Workspace,
        lock_file: BinaryIO,
        gate: StartupGate,
        baseline: Baseline | None,
        *,
        exit_when_idle: bool,
    ) -> None:
        self._daemon = Daemon(workspace, baseline=baseline)
        self._gate = gate
        self._startup_queue = StartupQueue(gate.mark_queued)
        self._hook_handler = HookHandler(self._daemon, self._startup_queue)
        self._lifetime = Lifetime(workspace, lock_file, exit_when_idle=exit_when_idle, now=self._daemon.now())
        # DebugExecutor runs a job on the scheduler's own thread, which suffices for one that only queues a callback.
        self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": DebugExecutor()})
        self._tick_seconds = 0
        self._last_tick_time = time.monotonic()
        self._exit_reason: ExitReason | None = None

    def run(self) -> ExitReason | None:
        """Serve requests until the daemon stops. Return None if a signal or a request stopped it."""
        daemon = self._daemon
        for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(signal_number, lambda *_: daemon.loop.stop())
        self._gate.release_requests(self._handle_request)
        daemon.catch_up(os.environ, self._startup_queue.take_abandoned_events)
        with suppress(OSError):
            daemon.workspace.failed_start_marker.unlink(missing_ok=True)
            upgrade_launchers(daemon.workspace)
        self._run_tick()
        # A long garbage collection would delay a hook. Exclude the imported modules from collection, and replace
        # the high threshold that the CLI sets.
        gc.freeze()
        gc.set_threshold(_GC_THRESHOLD)
        self._scheduler.start()
        daemon.loop.call_later(_SCHEDULER_CHECK_SECONDS, self._check_scheduler)
        daemon.apply(self._startup_queue.take_abandoned_events())
        self._startup_queue.release_requests()
        logging.info("Watching %s (pid %d)", daemon.workspace.root, os.getpid())
        daemon.loop.run()
        self._shut_down()
        return self._exit_reason

    def _shut_down(self) -> None:
        self._scheduler.shutdown(wait=False)
        if self._exit_reason is not ExitReason.REPOSITORY_DELETED and self._lifetime.has_lock:
            if self._exit_reason is ExitReason.PACKAGE_REMOVED:
                self._daemon.report_removed_package()
            self._daemon.workspace.failed_start_marker.unlink(missing_ok=True)
            self._daemon.close()
            self._daemon.workspace.offline_state_file.unlink(missing_ok=True)
            if self._exit_reason is ExitReason.IDLE_TIMEOUT and not self._daemon.monitor.state.tasks:
                self._daemon.recorder.status_line.mark_idle()
        elif self._daemon.workspace.is_linked:  # The database outlives the worktree.
            self._daemon.recorder.save_history()
        if self._exit_reason:
            logging.info("Stopped: %s", self._exit_reason)
        else:
            logging.info("Stopped")

    def _handle_request(self, header_fields: list[str], body: bytes, connection: ClientConnection) -> None:
        request_type = header_fields[0]
        if request_type == "hook":
            self._hook_handler.handle_request(header_fields, body, connection)
            return
        self._startup_queue.wait_until_released(connection)
        if request_type == PERSISTENT_COMMAND_REQUEST:
            self._lifetime.exit_when_idle = False
        connection.send_response(requests.handle_request(self._daemon, body))

    def _schedule_ticks(self) -> None:
        self._scheduler.add_job(
            self._daemon.loop.call_soon_once,
            trigger="interval",
            args=[self._run_tick],
            seconds=self._tick_seconds,
            id="tick",
            replace_existing=True,
            misfire_grace_time=None,
            coalesce=True,
        )

    def _check_scheduler(self) -> None:
        """Reschedule overdue ticks. APScheduler uses the wall clock, so it stalls when that clock is set back."""
        if time.monotonic() - self._last_tick_time > _MAX_TICK_GAP_SECONDS:
            self._schedule_ticks()
        self._daemon.loop.call_later(_SCHEDULER_CHECK_SECONDS, self._check_scheduler)

    def _run_tick(self) -> None:
        daemon = self._daemon
        self._last_tick_time = time.monotonic()
        last_activity_time = max(daemon.last_active_at, self._hook_handler.last_request_at)
        idle_timeout = get_idle_timeout(daemon)
        self._exit_reason = self._lifetime.check_exit_conditions(daemon.now(), last_activity_time, idle_timeout)
        if self._exit_reason:
            daemon.loop.stop()
            return
        daemon.tick()
        tick_seconds = _ACTIVE_TICK_SECONDS if daemon.is_busy else _IDLE_TICK_SECONDS
        if tick_seconds != self._tick_seconds:
            self._tick_seconds = tick_seconds
            self._schedule_ticks()
        (daemon.workspace.state_directory / hook_client.UNRESPONSIVE_MARKER).unlink(missing_ok=True)
        daemon.workspace.offline_state_file.unlink(missing_ok=True)
