"""The denials that follow from a task's state rather than from a rule. Each one names a remediation."""

import re

from msgspec import Struct

from antidrift.monitor import change_sets, feedback, plans, team
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import EditConflict
from antidrift.monitor.state import AgentState, Task
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.rules.protection import find_antidrift_command
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count, format_list


class TaskDenial(Struct):
    denial: Denial
    conflict: EditConflict | None = None
    alert_ids: list[int] = []  # the alerts that the denial quotes


class IgnoredPathsNeededError(Exception):
    """The result depends on which of the written paths git ignores, and `ignored_paths` is None."""


def find_task_denial(
    context: MonitorContext,
    task: Task,
    agent: AgentState,
    effects: CallEffects,
    now: float,
    ignored_paths: set[str] | None,
) -> TaskDenial | None:
    mode = context.config.anti_drift.mode
    if mode == "observe":
        return None
    if effects.call.spawns_subagent:
        return _check_agent_limit(context, now) if mode == "enforce" else None
    if denial := _check_task_command(context, task, agent, effects):
        return TaskDenial(denial)
    paths = list_edited_paths(context, task, effects)
    if not paths:
        return None
    task_denial = _check_handoff(task) or _check_conflicts(context, agent, effects, paths, now)
    if task_denial or mode != "enforce":
        return task_denial
    task_denial = _check_scope(context, task, agent, effects, paths, ignored_paths)
    return task_denial or _check_unread_warnings(context, task, agent, paths)


def list_edited_paths(context: MonitorContext, task: Task, effects: CallEffects) -> list[str]:
    """Return the files that the call would change and that `task` would count. Undoing a change does not count."""
    paths = []
    for path in effects.writes:
        changed_file = task.unit.changes.files.get(path)
        deletes_new_file = changed_file is not None and not changed_file.baseline and path in effects.removes
        if deletes_new_file or path.endswith("/") or path in effects.restores:
            continue
        relative_path = context.paths.to_relative(path)
        if change_sets.is_counted_path(context, task, relative_path):
            paths.append(relative_path)
    return list(dict.fromkeys(paths))


def _check_agent_limit(context: MonitorContext, now: float) -> TaskDenial | None:
    working_agents = team.list_working_agents(context, now)
    subagent_count = sum(bool(agent.identity.subagent) for agent in working_agents)
    spawn_count = 0
    for agent in context.state.agents.values():
        spawn_count += sum(call.spawns_subagent for call in agent.calls.by_id.values())
    # A subagent counts from its spawn call, which precedes its first event.
    agent_count = len(working_agents) + max(spawn_count - subagent_count, 0)
    limit = context.config.anti_drift.max_concurrent_agents
    if agent_count < limit:
        return None
    reason = f"{format_count(agent_count, 'agent')} at work already, and max_concurrent_agents is {limit}"
    return TaskDenial(Denial("enforce", reason, "Do this part yourself, or wait until one has finished."))


def _check_task_command(context: MonitorContext, task: Task, agent: AgentState, effects: CallEffects) -> Denial | None:
    if command := find_antidrift_command(effects, ("task start", "task done")):
        ended_task = task
        if command == "task done":
            match = re.search(r"--task[= ]+(\d{1,9})", effects.call.command)
            ended_task = context.get_task(int(match[1]) if match else task.assignment.predecessor_id) or task
        if ended_task is not task and (ended_task.assignment.requested_agent or ended_task.assignment.agent_names):
            reason = f"task {ended_task.id} is another agent's"
            return Denial("protection", reason, "Leave it to that agent, or the user.")
        if context.list_open_warnings(ended_task):
            reason = f"`antidrift {command}` would leave an open warning behind"
            return Denial("protection", reason, "Deal with the warning, or ask the user.")
    if find_antidrift_command(effects, ("task expand",)) and not team.can_expand_plan(context, task, agent):
        return Denial("protection", "this plan is shared", team.format_expansion_denial(context, task))
    return None


def _check_handoff(task: Task) -> TaskDenial | None:
    if not task.is_waiting:
        return None
    reason = f"your task waits until task {task.assignment.predecessor_id} is done"
    return TaskDenial(Denial("handoff", reason, "Read ahead, or end your turn."))


def _check_conflicts(
    context: MonitorContext, agent: AgentState, effects: CallEffects, paths: list[str], now: float
) -> TaskDenial | None:
    """Deny an edit of a file that another working agent has changed, once for each file and turn."""
    if len(context.state.agents) < 2:
        return None
    working_agents = team.list_working_agents(context, now)
    for path in paths:
        is_known_edit = effects.call.kind == "edit" or path in context.state.journal
        if not is_known_edit or path in agent.feedback.conflict_paths:
            continue
        if conflicts := team.list_conflicts(context.state, agent, path, working_agents):
            other_label = team.format_agent_label(context.state, conflicts[0].other_agent_key)
            reason = f"DRIFT DETECTED: Conflict. {other_label} is working on {format_excerpt(path)}"
            remediation = "Leave it to that agent; or read it again, and then repeat your edit."
            return TaskDenial(Denial("conflict", reason, remediation), conflict=conflicts[0])
    return None


def _check_scope(
    context: MonitorContext,
    task: Task,
    agent: AgentState,
    effects: CallEffects,
    paths: list[str],
    ignored_paths: set[str] | None,
) -> TaskDenial | None:
    unit = task.unit
    if not unit.plan.declared:
        return None
    candidates = {*unit.changes.paths, *paths}
    for _, destination in (*effects.call.moves, *effects.command_effects.moves):
        candidates.discard(context.paths.to_relative(destination))
    unplanned_paths = set(plans.find_unplanned_paths(candidates, plans.list_patterns(unit.plan)))
    new_paths = unplanned_paths - set(unit.changes.paths)
    limit = plans.get_uncovered_limit(unit.plan, context.config) + len(unit.changes.formatted_paths)
    if not new_paths or len(unplanned_paths) <= limit:
        return None
    if ignored_paths is None:
        raise IgnoredPathsNeededError
    unplanned_paths -= new_paths & ignored_paths
    new_paths -= ignored_paths
    if not new_paths or len(unplanned_paths) <= limit:
        return None
    description = plans.describe_plan(unit.plan)
    reason = f"{format_list(sorted(new_paths))} would take the work too far outside its plan ({description})"
    remediation = "Write a `PLAN EXPANSION:` block with `Files:` and `Reason:` lines, then try again; or ask the user."
    if not team.can_expand_plan(context, task, agent):
        remediation = team.format_expansion_denial(context, task)
    return TaskDenial(Denial("enforce", reason, remediation))


def _check_unread_warnings(
    context: MonitorContext, task: Task, agent: AgentState, paths: list[str]
) -> TaskDenial | None:
    """Deny one edit for each alert, so that the agent has to read it."""
    alerts = []
    alerted_paths = set(task.unit.changes.unplanned_paths)
    for alert in feedback.list_agent_alerts(context, agent):
        if alert.kind != "scope_creep" and agent.key not in alert.delivery.blocked_agents:
            alerts.append(alert)
            alerted_paths.update(alert.detection.files)
    if not alerts or alerted_paths.issuperset(paths):  # an edit of those files may restore them
        return None
    denial = Denial("enforce", "read this first", f"Then make the edit again.\n{feedback.format_agent_alerts(alerts)}")
    return TaskDenial(denial, alert_ids=[alert.id for alert in alerts])
