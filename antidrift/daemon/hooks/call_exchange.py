"""Responds to the hook that precedes a call."""

import time
from collections.abc import Callable
from concurrent import futures
from functools import partial

from antidrift.clients import LOG_ADAPTERS
from antidrift.daemon.call_facts import decide_with_disk_facts, resolve_effects
from antidrift.daemon.destruction_check import DestructionCheck
from antidrift.daemon.git_action_facts import inspect_actions, list_guarded_actions
from antidrift.daemon.hooks.decided_calls import list_abandoned_events, list_decided_events
from antidrift.daemon.hooks.exchange import KEEPALIVE_SECONDS, LOG_POLL_SECONDS, REQUIRED_SCAN_TIMEOUT_SECONDS, Exchange
from antidrift.events import Call
from antidrift.monitor import tasks, turns
from antidrift.monitor.control_events import GateResult
from antidrift.monitor.decisions.calls import CallRequest, Decision, DestructionFacts, Pending
from antidrift.monitor.decisions.git_actions import InspectedAction
from antidrift.outputs.decision_documents import build_decision_document
from antidrift.rules.effects import CallEffects
from antidrift.rules.guards.destruction import Turn
from antidrift.shell.git_actions import GitAction
from antidrift.store.tables import DECISIONS

_DECISION_TIMEOUT_SECONDS = 0.6  # for the log or a scan to show what would change a decision
_INVENTORY_TIMEOUT_SECONDS = 2.0


class CallExchange(Exchange):
    def run(self, call: Call) -> None:
        effects = resolve_effects(self._context, call)
        if call.kind in ("run", "other") and not effects.command_effects.reads_only:
            # A program may destroy the files that are still being copied after the prompt.
            self._daemon.losses.wait_for_inventory(self._agent, _INVENTORY_TIMEOUT_SECONDS)
        may_be_ignored = partial(self._daemon.losses.may_be_ignored, self._agent)
        policy = self._daemon.tamper_watcher.policy
        check = DestructionCheck(self._daemon.workspace, self._context.paths, policy, call, may_be_ignored)
        self._release_backup = check.release_backup
        self._destruction = None if check.is_needed else DestructionFacts()
        git_actions = list_guarded_actions(self._context, call)
        self._git_actions: list[InspectedAction] | None = None if git_actions else []
        deadline = self._start_time + _DECISION_TIMEOUT_SECONDS
        gate_results = None
        pending = self._daemon.loop.call_and_wait(partial(self._begin_decision, effects))
        while pending:
            if pending.awaits == "gate":
                gate_results = self._wait_for_gates()
                if gate_results is None:
                    return
            elif pending.awaits == "backup":
                self._destruction = self._wait_for_result(
                    partial(check.back_up_losses, self._agent, self._wait_for_turn)
                )
            elif pending.awaits == "git":
                self._git_actions = self._wait_for_result(partial(self._inspect_git_actions, call, git_actions))
            elif pending.awaits == "scan":
                self._daemon.scans.wait_for_scans(deadline - time.monotonic())
                self._wait_for_input(min(deadline, time.monotonic() + LOG_POLL_SECONDS))
            else:
                self._wait_for_input(deadline)
            pending = self._daemon.loop.call_and_wait(partial(self._try_decision, effects, gate_results))

    def _wait_for_result[Result](self, function: Callable[[], Result]) -> Result:
        """Run `function` on another thread, so that this one can keep the hook from timing out."""
        with futures.ThreadPoolExecutor(1, "inspection") as executor:
            future = executor.submit(function)
            while futures.wait([future], timeout=KEEPALIVE_SECONDS).not_done:
                self._connection.send_keepalive()
        return future.result()

    def _inspect_git_actions(self, call: Call, actions: list[GitAction]) -> list[InspectedAction]:
        self._daemon.scans.wait_for_scans(REQUIRED_SCAN_TIMEOUT_SECONDS)  # They show which files the agent wrote.
        return inspect_actions(self._daemon.workspace, call, actions)

    def _wait_for_turn(self) -> Turn:
        """Runs on the backup's thread. The scans show which versions the agent wrote."""
        self._daemon.scans.wait_for_scans(REQUIRED_SCAN_TIMEOUT_SECONDS)
        turn = self._daemon.loop.call_and_wait(self._describe_turn)
        turn.initial_items = self._daemon.losses.get_initial_items(self._agent)
        return turn

    def _describe_turn(self) -> Turn:
        agent = self._context.get_agent(self._agent)
        return turns.describe_turn(self._context, tasks.find_task(self._context, agent.identity), agent)

    def _begin_decision(self, effects: CallEffects) -> Pending | None:
        self._apply_hook_fired()
        is_unreported = self._request.offline_verdict or self._agent.client not in LOG_ADAPTERS
        if is_unreported and self._connection.is_closed:  # No log will report this decision or this call.
            self._daemon.apply(list_abandoned_events(self._request))
        return self._try_decision(effects, None)

    def _try_decision(self, effects: CallEffects, gate_results: list[GateResult] | None) -> Pending | None:
        """Return None once the exchange is complete."""
        if self._connection.is_closed:  # the hook has timed out, and has evaluated the call itself
            return None
        daemon = self._daemon
        request = CallRequest(
            timestamp=self._request.timestamp,
            agent=self._agent,
            effects=effects,
            policy=daemon.tamper_watcher.policy,
            has_pending_config=daemon.config_manager.has_pending_change,
            has_pending_scan=bool(daemon.get_pending_paths()),
            has_timed_out=time.monotonic() >= self._start_time + _DECISION_TIMEOUT_SECONDS,
            gate_results=gate_results,
            destruction=self._destruction,
            git_actions=self._git_actions,
        )
        result = decide_with_disk_facts(self._context, request, lambda: daemon.scans.scanner)
        if isinstance(result, Decision):
            self._gate_scheduler.record_results(result.gate_results, self._agent)
            self._complete_decision(effects.call, result)
            return None
        if result.awaits == "gate":
            start_gate = partial(self._gate_scheduler.start_gate, agent=self._agent, call=effects.call)
            self._gate_runs = list(map(start_gate, result.gate_requests))
        self._next_input = daemon.next_input
        return result

    def _complete_decision(self, call: Call, decision: Decision) -> None:
        for gate_request in decision.background_gates:
            run = self._gate_scheduler.start_gate(gate_request, self._agent, call)
            self._gate_scheduler.record_when_finished(run, self._agent)
        if decision.event.backup:
            self._daemon.losses.expect_loss(call.id or call.fingerprint)
        if decision.denial:
            self._release_backup()
        if decision.denial or decision.is_approved:
            self._record_decision(call, decision)
            if decision.event.approval:
                self._daemon.save()  # an approval must not be reusable, nor its id lost, after a crash
            self._send_response(decision.denial, decision.warnings)
        else:
            # This response does not depend on the call's own events, so the agent need not wait for them.
            self._send_response(None, decision.warnings)
            self._record_decision(call, decision)

    def _record_decision(self, call: Call, decision: Decision) -> None:
        timestamp = self._request.timestamp
        agent = self._context.get_agent(self._agent)
        self._daemon.apply(list_decided_events(self._request, decision.event, is_denied=bool(decision.denial)))
        denial = decision.denial or decision.rule_denial
        document = build_decision_document(timestamp, agent.name, call, denial, is_approved=decision.is_approved)
        task = tasks.find_task(self._context, agent.identity)
        self._daemon.store.append_document(DECISIONS, {**document, "task": task.id if task else None})
