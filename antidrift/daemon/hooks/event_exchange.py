"""Responds to every hook that does not precede a call."""

import time
from concurrent import futures
from functools import partial

from antidrift.daemon.gate_scheduler import StopGate, list_results
from antidrift.daemon.hooks.exchange import KEEPALIVE_SECONDS, REQUIRED_SCAN_TIMEOUT_SECONDS, Exchange
from antidrift.events import TurnEnded
from antidrift.monitor import constraints, tasks
from antidrift.monitor.control_events import GateResult, StopRequested
from antidrift.monitor.decisions import gates
from antidrift.monitor.decisions.scans import should_await_scan
from antidrift.monitor.detectors.cheats.reviews import has_test_edit_after_failure

_CALL_RESULT_TIMEOUT_SECONDS = 0.1
_SCAN_TIMEOUT_SECONDS = 0.25
_ANALYSIS_TIMEOUT_SECONDS = 2.0
_STOP_INFERENCE_TIMEOUT_SECONDS = 3.0
_STOP_ANALYSIS_TIMEOUT_SECONDS = 10.0
_VERIFICATION_TIMEOUT_SECONDS = 0.5


class EventExchange(Exchange):
    _stop_gate: StopGate | None = None

    def run(self) -> None:
        loop = self._daemon.loop
        is_prompt = self._invocation.phase == "prompt"
        if self._invocation.phase == "after":
            self._daemon.wait_for_file_events(_SCAN_TIMEOUT_SECONDS)
        if loop.call_and_wait(self._respond_to_prompt if is_prompt else self._respond_unless_waiting):
            return
        deadline = time.monotonic() + _CALL_RESULT_TIMEOUT_SECONDS
        while time.monotonic() < deadline and loop.call_and_wait(self._is_call_result_missing):
            self._wait_for_input(deadline)
        self._daemon.losses.wait_for_verification(_VERIFICATION_TIMEOUT_SECONDS)
        self._connection.send_keepalive()
        if self._is_stop:
            self._wait_for_turn_analysis()
        else:
            self._daemon.scans.wait_for_scans(_SCAN_TIMEOUT_SECONDS)
            if loop.call_and_wait(self._should_await_analysis):
                self._daemon.cheats.wait_for_results(_ANALYSIS_TIMEOUT_SECONDS, self._connection.send_keepalive)
        if loop.call_and_wait(self._respond_unless_gated):
            return
        if self._stop_gate:
            self._wait_for_stop_gate(self._stop_gate)
        gate_results = self._wait_for_gates()
        if gate_results is None:
            loop.call_and_wait(self._finish_without_results)
        else:
            loop.call_and_wait(partial(self._respond_with_results, gate_results))

    def _wait_for_turn_analysis(self) -> None:
        daemon = self._daemon
        daemon.wait_for_changes(REQUIRED_SCAN_TIMEOUT_SECONDS)
        daemon.loop.call_soon(daemon.cheats.start_if_needed)  # It runs beside the scope inference and the gate.
        # The session's end or the next prompt may follow at once, and either discards a later result.
        daemon.wait_for_scope_inference(_STOP_INFERENCE_TIMEOUT_SECONDS, self._connection.send_keepalive)
        daemon.loop.call_and_wait(self._start_stop_gate)
        daemon.cheats.wait_for_results(_STOP_ANALYSIS_TIMEOUT_SECONDS, self._connection.send_keepalive)

    def _start_stop_gate(self) -> None:
        task = tasks.find_task(self._context, self._context.get_agent(self._agent).identity)
        if gate_request := gates.find_stop_gate(self._context, task):
            self._stop_gate = self._gate_scheduler.start_stop_gate(gate_request, self._agent)

    def _wait_for_stop_gate(self, gate: StopGate) -> None:
        """Replace the gate's run with its partial result if it does not finish within the `wait` setting."""
        deadline = time.monotonic() + self._context.config.anti_drift.gates.wait
        while futures.wait([gate.run], timeout=KEEPALIVE_SECONDS).not_done:
            if gate.progress.is_slow or self._connection.is_closed or time.monotonic() > deadline:
                move_gate = partial(self._gate_scheduler.move_to_background, gate, self._agent)
                self._gate_runs[self._gate_runs.index(gate.run)] = self._daemon.loop.call_and_wait(move_gate)
                return
            self._connection.send_keepalive()

    @property
    def _is_stop(self) -> bool:
        return self._invocation.phase == "stop"

    def _respond_to_prompt(self) -> bool:
        with self._daemon.losses.defer_jobs():  # A prompt requests an inventory, which runs git several times.
            return self._respond_unless_waiting()

    def _respond_unless_waiting(self) -> bool:
        """Apply the hook's events. Respond and return True unless a log record or a scan may change the response."""
        self._apply_hook_fired()
        if self._connection.is_closed:
            self._daemon.apply(self._invocation.events)
            return True
        if self._is_stop:
            # The turn ends only if the response does not block it.
            self._daemon.apply([event for event in self._invocation.events if not isinstance(event, TurnEnded)])
            return False
        self._apply_events_durably()
        if self._is_call_result_missing() or self._daemon.losses.is_verifying:
            return False
        task = self._context.get_task(self._context.get_agent(self._agent).task_id)
        if task and self._invocation.phase == "after":
            unscanned_paths = self._daemon.get_pending_paths()
            if unscanned_paths and should_await_scan(self._context, task, unscanned_paths):
                return False
        return not self._should_await_analysis() and self._respond_unless_gated()

    def _apply_events_durably(self) -> None:
        """Save at once what a prompt allows or forbids. If the daemon is killed, hooks decide on the stored state."""
        if self._invocation.phase != "prompt":
            self._daemon.apply(self._invocation.events)
            return
        previous_directives = self._copy_directives()
        self._daemon.apply(self._invocation.events)
        if self._copy_directives() != previous_directives:
            self._daemon.save()

    def _copy_directives(self) -> object:
        session = constraints.get_session(self._context, self._agent)
        permissions = self._context.get_main_agent(self._agent).git_permissions
        return [*session.stated], {**session.overrides}, [*session.file_keys], [*permissions.current]

    def _should_await_analysis(self) -> bool:
        """Return whether the call may have weakened a failing test, which the agent should learn at once."""
        task = self._context.get_task(self._context.get_agent(self._agent).task_id)
        if task is None or self._invocation.phase != "after" or not has_test_edit_after_failure(task):
            return False
        return self._daemon.cheats.is_outdated()

    def _is_call_result_missing(self) -> bool:
        """Return whether the hook follows a call whose result only the log reports, and the log has not yet."""
        call_id = self._invocation.awaited_call_id
        if not call_id:
            return False
        self._next_input = self._daemon.next_input
        record = self._context.get_agent(self._agent).dedup.calls.get(call_id)
        return record is None or not record.has_ended

    def _respond_unless_gated(self) -> bool:
        """Start the gates that are due. Respond and return True unless the response must wait for one."""
        self._gate_runs = self._gate_scheduler.take_deploy_runs(self._agent, include_running=self._is_stop)
        if self._is_stop:
            self._daemon.apply([StopRequested(self._context.now, self._agent)])
            if self._stop_gate is None:  # A slow scan may have shown the first change only now.
                self._start_stop_gate()
        if self._stop_gate:
            self._gate_runs.append(self._stop_gate.run)
        if self._context.config.anti_drift.mode == "observe":
            self._detach_gates()
        if not all(run.done() for run in self._gate_runs):
            return False
        self._respond_with_results(list_results(self._gate_runs))
        return True

    def _respond_with_results(self, gate_results: list[GateResult]) -> None:
        warnings = gates.list_warnings(self._context, gate_results)
        self._gate_scheduler.record_results(gate_results, self._agent)
        is_blocked = self._send_response(gates.build_gate_denial(gate_results), warnings)
        if not is_blocked:
            self._end_turn()

    def _finish_without_results(self) -> None:
        self._detach_gates()
        self._end_turn()

    def _detach_gates(self) -> None:
        """Let the gates finish in the background, where a failure becomes an alert."""
        for run in self._gate_runs:
            self._gate_scheduler.record_when_finished(run, self._agent)
        self._gate_runs = []

    def _end_turn(self) -> None:
        if self._is_stop:
            self._daemon.apply([event for event in self._invocation.events if isinstance(event, TurnEnded)])
