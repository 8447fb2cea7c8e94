"""The steps that every hook request shares on the way to its response.

In this class and its subclasses, `run` and the `_wait_*` methods run on the request's thread, where they may block. All
other methods run on the loop.
"""

import time
from collections.abc import Sequence
from concurrent import futures

from antidrift.clients.hooks import HookResponse
from antidrift.daemon.core import Daemon
from antidrift.daemon.gate_scheduler import GateRun, GateScheduler, list_results
from antidrift.daemon.hooks.briefings import delete_pending_briefing, read_pending_briefing
from antidrift.daemon.hooks.request import HookRequest
from antidrift.daemon.hooks.response import ResponseBuilder
from antidrift.daemon.server import ClientConnection
from antidrift.monitor.control_events import GateResult
from antidrift.rules.denial import Denial
from antidrift.util.text import format_line

REQUIRED_SCAN_TIMEOUT_SECONDS = 2.0  # for a scan whose result no later hook can deliver in time
LOG_POLL_SECONDS = 0.02  # some systems send no file event while a client keeps its log open
KEEPALIVE_SECONDS = 0.2

_GATE_TIMEOUT_SECONDS = 570.0
_GATE_TIMEOUT_MESSAGE = f"antidrift: a gate took over {_GATE_TIMEOUT_SECONDS:g} s, so the agent continues unchecked."


class Exchange:
    def __init__(
        self, daemon: Daemon, gate_scheduler: GateScheduler, request: HookRequest, connection: ClientConnection
    ) -> None:
        self._daemon = daemon
        self._context = daemon.monitor.context
        self._gate_scheduler = gate_scheduler
        self._request = request
        self._invocation = request.invocation
        self._agent = request.invocation.agent
        self._connection = connection
        self._start_time = time.monotonic()
        self._next_input = daemon.next_input
        self._gate_runs: list[GateRun] = []

    def _apply_hook_fired(self) -> None:
        self._read_session_log()
        self._daemon.apply([self._request.fired_event])

    def _read_session_log(self) -> None:
        if self._invocation.log_path:
            self._daemon.logs.check_file(self._invocation.log_path)
        if self._daemon.logs.has_unread_data:
            self._daemon.read_logs()

    def _poll_logs(self) -> None:
        self._daemon.logs.poll(self._daemon.now())  # the log's directory may be new
        self._read_session_log()

    def _wait_for_input(self, deadline: float) -> None:
        """Block until the state changes, or the monotonic clock reaches `deadline`."""
        while (timeout := deadline - time.monotonic()) > 0:
            self._connection.send_keepalive()
            if self._next_input.wait(min(timeout, LOG_POLL_SECONDS)):
                return
            self._daemon.loop.call_and_wait(self._poll_logs)

    def _wait_for_gates(self) -> list[GateResult] | None:
        """Return None, after a response that says so, if the client has disconnected or the gates have timed out."""
        while futures.wait(self._gate_runs, timeout=KEEPALIVE_SECONDS).not_done:
            if self._connection.is_closed or time.monotonic() > self._start_time + _GATE_TIMEOUT_SECONDS:
                response = HookResponse(user_message=_GATE_TIMEOUT_MESSAGE)
                self._connection.send_response(self._request.encode_response(response))
                return None
            self._connection.send_keepalive()
        return list_results(self._gate_runs)

    def _send_response(self, denial: Denial | None, warnings: Sequence[str]) -> bool:
        """Return whether the hook received a response that blocks the call or the end of the turn."""
        daemon = self._daemon
        problems = daemon.reported_problems
        if self._invocation.phase in ("start", "prompt", "stop"):
            problems = daemon.list_user_problems()
        problem_lines = []
        for problem in problems:
            if problem not in daemon.reported_problems:
                problem_lines.append(f"antidrift: {format_line(problem, 400)}")

        builder = ResponseBuilder(self._context, self._request, read_pending_briefing(daemon.workspace, self._agent))
        builder.build_response(denial, warnings, problem_lines)
        if not self._connection.send_response(self._request.encode_response(builder.response)):
            return False  # Nothing was delivered, so the next hook gets the same content.
        if self._request.can_add_message(builder.response):
            daemon.reported_problems = problems
        if builder.has_briefing:
            delete_pending_briefing(daemon.workspace, self._agent)
        if builder.has_state_change:
            daemon.apply([builder.delivery])
        return bool(builder.response.block_reason)
