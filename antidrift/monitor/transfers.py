"""Continues a session that has moved here from another worktree. What describes that worktree's files stays there."""

from msgspec import structs

from antidrift.monitor import constraints, tasks
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import AgentArrived, SessionSnapshot
from antidrift.monitor.state import AgentState, Task, WorkUnit
from antidrift.monitor.state.agents import Activity, RunningCalls
from antidrift.rules.history import CallHistory


def build_snapshot(context: MonitorContext, agent: AgentState) -> SessionSnapshot:
    """Return the state of the session whose main agent is `agent`."""
    portable_agent = structs.replace(
        agent,
        calls=RunningCalls(),
        detector_states={},
        prerequisites=CallHistory(tools=agent.prerequisites.tools),
        history=structs.replace(agent.history, removed_paths=[], written_at={}, soft_denial_keys=[]),
    )
    task = tasks.find_task(context, agent.identity)
    if task:
        unit = task.unit
        portable_unit = WorkUnit(number=unit.number, started_at=unit.started_at, plan=unit.plan, timer=unit.timer)
        task = structs.replace(task, unit=portable_unit, detector_states={})
    return SessionSnapshot(portable_agent, task, constraints.export_session(context, agent.identity))


def handle_arrival(context: MonitorContext, event: AgentArrived) -> None:
    snapshot = event.snapshot
    agent = snapshot.agent
    previous_state = context.get_agent(agent.identity)
    agent.identity = structs.replace(agent.identity, launch_directory=context.paths.root)
    agent.task_id = previous_state.task_id
    agent.calls = previous_state.calls
    agent.detector_states = previous_state.detector_states
    agent.history.written_at = previous_state.history.written_at
    if event.agent.subagent:  # The main agent continues in its own worktree.
        agent.activity = Activity(last_event_at=context.now, last_hook_at=context.now)
    context.state.agents[agent.key] = agent
    constraints.import_session(context, agent.identity, snapshot.constraints)
    if snapshot.task:
        tasks.assign_agent(context, _continue_task(context, agent, snapshot.task), agent)


def _continue_task(context: MonitorContext, agent: AgentState, source_task: Task) -> Task:
    """Return the agent's task, updated from `source_task`. After a return, it still has its changed files."""
    task = tasks.find_task(context, agent.identity)
    if task is None:
        task = tasks.open_task(context, source_task.title, agent.identity.session_key)
    elif task.is_declared:
        return task  # The user's plan for this worktree takes precedence.
    elif task.unit.number != source_task.unit.number:
        tasks.start_next_unit(context, task)
    task.prompts = source_task.prompts
    task.usage = source_task.usage
    task.has_fixed_tier = source_task.has_fixed_tier
    task.last_active_at = context.now
    task.unit.number = source_task.unit.number
    task.unit.plan = source_task.unit.plan
    task.unit.timer = source_task.unit.timer
    context.stale_task_ids.add(task.id)
    return task
