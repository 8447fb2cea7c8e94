"""Runs the monitor in the hook's own process, on the stored state, when no daemon responds."""

import os
from collections.abc import Iterable
from pathlib import Path

from antidrift.daemon import stored_state
from antidrift.daemon.call_facts import decide_with_disk_facts, resolve_effects
from antidrift.daemon.destruction_check import DestructionCheck, build_scope, is_guard_enabled
from antidrift.daemon.git_action_facts import inspect_actions, list_guarded_actions
from antidrift.daemon.hooks.decided_calls import list_decided_events
from antidrift.daemon.hooks.request import HookRequest
from antidrift.daemon.instructions import InstructionReader
from antidrift.errors import GitTimeoutError
from antidrift.events import Call
from antidrift.monitor import tasks, turns
from antidrift.monitor.control_events import CallDecided, ClockAdvanced
from antidrift.monitor.core import Monitor, MonitorEvent
from antidrift.monitor.decisions.calls import CallRequest, Decision, DestructionFacts, Pending, decide_call
from antidrift.monitor.state import State
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.rules.guards.destruction import Turn
from antidrift.rules.policy import Policy
from antidrift.tree.at_risk.collector import FileCollector
from antidrift.tree.git import limit_git_duration
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver

GIT_TIMEOUT_SECONDS = 10.0

_NO_APPROVAL_REMEDIATION = (
    "It needs approval, which is impossible while the monitor's daemon is down. Ask the user to run `antidrift doctor`."
)


def record_events(workspace: Workspace, policy: Policy, request: HookRequest) -> None:
    """Apply the events of a hook that precedes no call, such as a prompt, for the decisions of later hooks."""
    with stored_state.lock_offline_state(workspace) as state, limit_git_duration(GIT_TIMEOUT_SECONDS):
        _OfflineMonitor(workspace, policy, request, state).commit_events(request.invocation.events)


def decide_offline(
    workspace: Workspace, policy: Policy, request: HookRequest, call: Call, *, can_defer: bool
) -> Decision | None:
    """Decide on a call that the rules allow.

    With `can_defer`, return None if the call needs a daemon: for a gate, an approval, file copies or the log.
    Otherwise skip the gates and the task's limits, and deny what needs an approval.
    """
    with stored_state.lock_offline_state(workspace) as state, limit_git_duration(GIT_TIMEOUT_SECONDS):
        monitor = _OfflineMonitor(workspace, policy, request, state)
        check = DestructionCheck(workspace, monitor.paths, policy, call)
        decision = monitor.decide_call(call, check, can_defer=can_defer)
        if decision is None or decision.denial:
            check.release_backup()
        if decision:
            monitor.commit_events(list_decided_events(request, decision.event, is_denied=bool(decision.denial)))
        return decision


class _OfflineMonitor:
    def __init__(self, workspace: Workspace, policy: Policy, request: HookRequest, state: State) -> None:
        self._workspace = workspace
        self._policy = policy
        self._request = request
        self._agent = request.invocation.agent
        self._instructions = InstructionReader(workspace)
        task_file = workspace.get_task_file_path(policy.config.anti_drift.active_tasks_file)
        paths = PathResolver(str(workspace.root), str(Path.home()), sees_tree=True, task_file=task_file)
        if temporary_directory := os.environ.get("TMPDIR"):
            paths.temporary_directories = [*paths.temporary_directories, temporary_directory]
        self._monitor = Monitor(policy.config, paths, state, records_timeline=False)
        self._context = self._monitor.context
        self.paths = paths
        self._apply_events([ClockAdvanced(request.timestamp), request.fired_event])

    def commit_events(self, events: Iterable[MonitorEvent]) -> None:
        self._apply_events(events)
        stored_state.write_offline_state(self._workspace, self._monitor.state)

    def decide_call(self, call: Call, check: DestructionCheck, *, can_defer: bool) -> Decision | None:
        try:
            decision = self._resolve_decision(call, check, can_defer=can_defer)
        except GitTimeoutError as error:
            event = CallDecided(self._request.timestamp, agent=self._agent, call_id=call.id)
            reason = f"what this would change is unknown, because {error}"
            denial = Denial("git timeout", reason, "Try again, or ask the user to run `antidrift doctor`.")
            return Decision(event=event, denial=denial)
        if decision is None or (can_defer and _needs_daemon(decision)):
            return None
        if decision.event.approval and decision.rule_denial:  # Only a daemon can use up an approval.
            decision.denial = decision.rule_denial
            decision.denial.remediation = _NO_APPROVAL_REMEDIATION
            decision.event = CallDecided(self._request.timestamp, agent=self._agent, call_id=call.id)
        return decision

    def _apply_events(self, events: Iterable[MonitorEvent]) -> None:
        for event in events:
            self._instructions.apply_with_instructions(self._monitor, event, os.environ)

    def _resolve_decision(self, call: Call, check: DestructionCheck, *, can_defer: bool) -> Decision | None:
        """Obtain what `decide_call` awaits until it decides. Return None if the call must await a daemon."""
        context = self._context
        request = CallRequest(
            timestamp=self._request.timestamp,
            agent=self._agent,
            effects=resolve_effects(context, call),
            policy=self._policy,
            has_timed_out=True,
            checks_task=can_defer,
            gate_results=None if can_defer else [],
            destruction=None if check.is_needed else DestructionFacts(),
            git_actions=None,
        )
        result = decide_call(context, request)
        while isinstance(result, Pending):
            if result.awaits == "gate":
                return None
            if result.awaits == "git":
                request.git_actions = inspect_actions(self._workspace, call, list_guarded_actions(context, call))
            elif result.awaits == "backup":
                request.destruction = check.back_up_losses(self._agent, self._describe_turn)
            result = decide_with_disk_facts(context, request, lambda: Scanner(self._workspace, None, {}))
        if can_defer and not result.denial and self._may_destroy_uncopied_files(request.effects):
            return None
        return result

    def _may_destroy_uncopied_files(self, effects: CallEffects) -> bool:
        """A program may destroy ignored files, which have no snapshot, and which only a daemon copies in advance."""
        if effects.call.kind not in ("run", "other") or not is_guard_enabled(self._policy.config):
            return False
        if effects.command_effects.reads_only or effects.command_effects.checks_only:
            return False
        scope = build_scope(self._workspace, self._context.paths, self._policy)
        collector = FileCollector(scope, max_walked_files=1)
        collector.add_repository_paths(scope.root, [scope.root])
        return any(item.kind in ("ignored", "directory") for item in collector.items)

    def _describe_turn(self) -> Turn | None:
        """Return None if no prompt is known, so that all uncommitted content counts."""
        agent = self._context.get_agent(self._agent)
        turn = turns.describe_turn(self._context, tasks.find_task(self._context, agent.identity), agent)
        return turn if turn.prompts else None


def _needs_daemon(decision: Decision) -> bool:
    """A denial that a repetition does not lift may rest on the task, of which the log may have a newer plan."""
    if decision.event.approval or decision.background_gates:
        return True
    return bool(decision.denial and not decision.event.soft_denial_key)
