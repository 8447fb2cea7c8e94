"""Decides on a hypothetical call from the stored state. Starts no daemon and stores nothing."""

import os
import time
from pathlib import Path

from antidrift.config import Config, load_config
from antidrift.daemon.call_facts import decide_with_disk_facts, resolve_effects
from antidrift.daemon.client import flush_daemon_state
from antidrift.daemon.config_manager import load_active_config
from antidrift.daemon.destruction_check import DestructionCheck
from antidrift.daemon.git_action_facts import inspect_actions, list_guarded_actions
from antidrift.daemon.instructions import InstructionReader
from antidrift.daemon.stored_state import load_state
from antidrift.events import Agent, Call
from antidrift.install import client_hooks
from antidrift.monitor import tasks, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import ClockAdvanced
from antidrift.monitor.core import Monitor
from antidrift.monitor.decisions.calls import CallRequest, Decision
from antidrift.rules.denial import Denial
from antidrift.rules.guards.destruction import Turn
from antidrift.rules.policy import Policy
from antidrift.tree.scanner import Scanner
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver

_NEUTRAL_PROMPT = "Do the task"  # assumed if no session has started


def load_monitor(workspace: Workspace) -> Monitor:
    """Return a monitor with the current state and config. Its changes are not stored."""
    is_daemon_running = flush_daemon_state(workspace) is not None
    has_pending_config = workspace.pending_config_marker.exists()
    if is_daemon_running or has_pending_config:
        config = load_active_config(workspace)
    else:
        config = load_config(workspace.config_file)  # the next daemon will activate it
    monitor = Monitor(config, _build_path_resolver(workspace, config), load_state(workspace.database))
    monitor.apply(ClockAdvanced(time.time()))
    return monitor


def explain_call(workspace: Workspace, call: Call, agent_name: str | None) -> Denial | None:
    """Return the denial if the most recently active agent with `agent_name` made `call` now. Gates are not run."""
    monitor = load_monitor(workspace)
    config = monitor.context.config
    context = monitor.context
    agent = _select_agent(context, agent_name)
    if agent.session_key not in monitor.state.constraints.sessions:
        monitor.apply(InstructionReader(workspace).build_event(context.now, agent, os.environ))
    policy = Policy(config, client_hooks.get_protected_settings(workspace))
    request = CallRequest(
        timestamp=context.now,
        agent=agent,
        effects=resolve_effects(context, call),
        policy=policy,
        has_pending_config=workspace.pending_config_marker.exists(),
        has_timed_out=True,
        gate_results=[],
        git_actions=inspect_actions(workspace, call, list_guarded_actions(context, call)),
        destruction=DestructionCheck(workspace, context.paths, policy, call).predict_losses(
            _describe_turn(context, agent)
        ),
    )
    decision = decide_with_disk_facts(context, request, lambda: Scanner(workspace, None, {}))
    assert isinstance(decision, Decision), "a request that has timed out and has gate results awaits nothing"
    return decision.rule_denial or decision.denial


def _describe_turn(context: MonitorContext, identity: Agent) -> Turn:
    agent = context.get_agent(identity)
    turn = turns.describe_turn(context, tasks.find_task(context, identity), agent)
    turn.prompts = turn.prompts or [_NEUTRAL_PROMPT]
    turn.initial_items = []
    return turn


def _build_path_resolver(workspace: Workspace, config: Config) -> PathResolver:
    task_file = workspace.get_task_file_path(config.anti_drift.active_tasks_file)
    return PathResolver(str(workspace.root), str(Path.home()), sees_tree=True, task_file=task_file)


def _select_agent(context: MonitorContext, name: str | None) -> Agent:
    candidates = []
    for agent in context.state.agents.values():
        if name is None or name == context.get_agent_names(agent.identity)[0]:
            candidates.append(agent)
    if not candidates:
        return Agent(name or "claude-code", "explain")
    return max(candidates, key=lambda agent: agent.activity.last_event_at).identity
