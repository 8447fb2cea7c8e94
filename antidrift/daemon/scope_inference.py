"""Runs scope inference on a background thread for the tasks whose plan is absent or the agent's own."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from antidrift import scope
from antidrift.daemon.idle_memory import MAX_IN_PROCESS_FILE_COUNT
from antidrift.events import ScopeInferred
from antidrift.monitor import plans
from antidrift.monitor.state import State, Task
from antidrift.sessions.scope_inference import build_request
from antidrift.tree.diffs import VersionPairs
from antidrift.tree.scanner import Scanner
from antidrift.util.run_cache import RunCache
from antidrift.util.worker_process import WorkerProcess
from antidrift.workspace.paths import is_outside

_PAUSE_FACTOR = 5  # times the duration of the last run, so that inference does not delay hooks


class _Input(NamedTuple):
    request: scope.Request
    versions: VersionPairs


class ScopeInference:
    def __init__(self, scanner: Scanner, on_result: Callable[[ScopeInferred], None]) -> None:
        self._scanner = scanner
        self._on_result = on_result
        self._last_inputs: dict[int, _Input] = {}  # by task id
        self._next_run_time = 0.0
        self._thread: threading.Thread | None = None
        self._worker = WorkerProcess(RunCache)

    def release_memory(self) -> None:
        self._worker.stop()
        scope.clear_caches()

    def start_if_needed(self, state: State, now: float) -> None:
        """Start a run for the first task whose prompts or files have changed since its last run."""
        for task_id in self._last_inputs.keys() - state.tasks.keys():
            del self._last_inputs[task_id]
        if time.monotonic() < self._next_run_time:
            return
        for task in state.tasks.values():
            if not task.unit.changes.files or not plans.needs_inference(task):
                continue
            inference_input = _build_input(task)
            if inference_input != self._last_inputs.get(task.id):
                self._last_inputs[task.id] = inference_input
                self._next_run_time = math.inf
                event = ScopeInferred(now, task.id, task.unit.number, {})
                self._thread = threading.Thread(
                    target=self._infer_scope, args=(event, inference_input), name="scope", daemon=True
                )
                self._thread.start()
                return

    def start_without_pause(self, state: State, now: float) -> threading.Thread | None:
        """Like `start_if_needed`. Return the thread of the current run, or None if every result is up to date."""
        if self._next_run_time != math.inf:
            self._next_run_time = 0.0
            self._thread = None
            self.start_if_needed(state, now)
        return self._thread

    def _infer_scope(self, event: ScopeInferred, inference_input: _Input) -> None:
        start_time = time.monotonic()
        try:
            if len(inference_input.versions) > scope.MAX_FILE_COUNT:
                event.skip_reason = f"more than {scope.MAX_FILE_COUNT} files changed"
            else:
                result = self._find_unplanned_files(*inference_input)
                event.unplanned = result.unplanned
                event.skip_reason = result.skip_reason
        except Exception as error:
            logging.exception("Internal error")
            event.skip_reason = f"inference failed ({error!r})"
        self._on_result(event)
        self._next_run_time = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - start_time)

    def _find_unplanned_files(self, request: scope.Request, versions: VersionPairs) -> scope.ScopeResult:
        arguments = (self._scanner.git, request, versions, self._scanner.snapshots)
        if len(versions) > MAX_IN_PROCESS_FILE_COUNT or self._scanner.statuses.has_large_index:
            return self._worker.call(scope.find_unplanned_versions, *arguments)
        return scope.find_unplanned_versions(*arguments)


def _build_input(task: Task) -> _Input:
    versions = {}
    for path, changed_file in task.unit.changes.files.items():
        if not is_outside(path):
            versions[path] = (changed_file.baseline, changed_file.content)
    return _Input(build_request(task), versions)
