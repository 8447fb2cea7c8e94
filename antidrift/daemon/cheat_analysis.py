"""Runs the analysis of cheated checks on a background thread."""

import logging
import threading
import time
from collections.abc import Callable

from antidrift.analysis.cheats.model import Analysis
from antidrift.daemon.idle_memory import MAX_IN_PROCESS_FILE_COUNT
from antidrift.daemon.loop import Loop
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CheatsAnalyzed
from antidrift.monitor.detectors.cheats.reviews import AnalysisRequest, list_requests
from antidrift.tree.cheat_inputs import analyze_versions
from antidrift.tree.scanner import Scanner
from antidrift.util.run_cache import RunCache
from antidrift.util.worker_process import WorkerProcess

_PAUSE_FACTOR = 5  # times the duration of the last run, so that the analysis does not delay hooks


class CheatAnalysis:
    """The methods run on the loop unless stated otherwise."""

    def __init__(
        self, loop: Loop, context: MonitorContext, scanner: Scanner, on_result: Callable[[CheatsAnalyzed], None]
    ) -> None:
        self._loop = loop
        self._context = context
        self._scanner = scanner
        self._on_result = on_result
        self._analyzed_requests: list[AnalysisRequest] = []
        self._completion: threading.Event | None = None  # of the run in progress
        self._next_run_time = 0.0
        self._worker = WorkerProcess(RunCache)

    def release_memory(self) -> None:
        self._worker.stop()

    def is_outdated(self) -> bool:
        return bool(self._list_new_requests())

    def tick(self) -> None:
        if time.monotonic() >= self._next_run_time:
            self.start_if_needed()

    def wait_for_results(self, timeout: float, send_keepalive: Callable[[], object]) -> None:
        """Block a request's thread until the monitor has the current results, or for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and (completion := self._loop.call_and_wait(self.start_if_needed)):
            completion.wait(min(0.2, deadline - time.monotonic()))
            send_keepalive()

    def _list_new_requests(self) -> list[AnalysisRequest]:
        requests = list_requests(self._context)
        self._analyzed_requests = [request for request in self._analyzed_requests if request in requests]
        return [request for request in requests if request not in self._analyzed_requests]

    def start_if_needed(self) -> threading.Event | None:
        """Return the event that the end of the current run sets, or None if every result is up to date."""
        if self._completion is None and (requests := self._list_new_requests()):
            self._completion = threading.Event()
            threading.Thread(target=self._analyze_request, args=(requests[0],), name="cheats", daemon=True).start()
        return self._completion

    def _analyze_request(self, request: AnalysisRequest) -> None:
        """Runs on the background thread."""
        start_time = time.monotonic()
        analysis = None
        arguments = (request.versions, request.evidence, self._scanner.snapshots, self._scanner.git)
        try:
            if len(request.versions) > MAX_IN_PROCESS_FILE_COUNT:
                analysis = self._worker.call(analyze_versions, *arguments)
            else:
                analysis = analyze_versions(*arguments)
        except Exception:
            logging.exception("Internal error")
        self._next_run_time = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - start_time)
        self._loop.call_soon(lambda: self._finish_run(request, analysis))

    def _finish_run(self, request: AnalysisRequest, analysis: Analysis | None) -> None:
        assert self._completion is not None
        self._completion.set()
        self._completion = None
        self._analyzed_requests.append(request)
        if analysis is not None:
            self._on_result(CheatsAnalyzed(self._context.now, request.task_id, request.unit_number, analysis))
