"""Opens and closes tasks, and assigns agents to them."""

from antidrift.events import Agent
from antidrift.monitor import activity, alerts, calls, plans, reverts, signals, team
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, Mistake, Task, WorkUnit

IDLE_TIMEOUT_SECONDS = 1800.0
_MAIN_AGENT_RETENTION_SECONDS = 86_400.0
_CLEAR_HOOK_TOLERANCE_SECONDS = 5.0


def open_task(context: MonitorContext, title: str, session_key: str) -> Task:
    context.state.last_ids.task += 1
    task = Task(
        id=context.state.last_ids.task,
        title=title,
        session_key=session_key,
        opened_at=context.now,
        last_active_at=context.now,
        unit=WorkUnit(started_at=context.now),
    )
    context.state.tasks[task.id] = task
    return task


def open_declared_task(context: MonitorContext, title: str, requested_agent: str, predecessor_id: int | None) -> Task:
    task = open_task(context, title, session_key="")
    task.assignment.requested_agent = requested_agent
    if predecessor_id in context.state.tasks:
        task.assignment.predecessor_id = predecessor_id
    return task


def find_task(context: MonitorContext, identity: Agent) -> Task | None:
    """Return the newest declared task for this agent, else for any agent, else the task of the agent's session."""
    session_key = identity.session_key
    session_task = None
    has_declared_task = False
    for task in context.state.tasks.values():
        if task.is_declared:
            has_declared_task = True
        elif task.session_key == session_key:
            session_task = task
    if has_declared_task:
        return _find_declared_task(context, identity) or session_task
    return session_task


def _find_declared_task(context: MonitorContext, identity: Agent) -> Task | None:
    current_task_id = context.get_agent(identity).task_id
    started_tasks = []
    waiting_tasks = []
    for task in reversed(context.state.tasks.values()):
        if task.is_declared and not task.is_waiting:
            started_tasks.append(task)
        # A waiting task takes its agent too, unless that agent still works on the predecessor.
        elif task.assignment.requested_agent and task.assignment.predecessor_id != current_task_id:
            waiting_tasks.append(task)
    for name in (*context.get_agent_names(identity), ""):
        for task in [*started_tasks, *waiting_tasks]:
            if task.assignment.requested_agent == name:
                return task
    return None


def assign_agent(context: MonitorContext, task: Task, agent: AgentState) -> None:
    agent_names = task.assignment.agent_names
    if agent.name not in agent_names:
        if not agent_names:
            # With a log, the user's edits can now be distinguished from the agent's.
            context.stale_paths.update(task.unit.changes.files)
        agent_names.append(agent.name)
    if agent.task_id == task.id:
        return
    previous_task = context.get_task(agent.task_id)
    agent.task_id = task.id
    update_coordinator(context, task, agent)
    if previous_task and not previous_task.is_declared and not agent.identity.subagent:
        close_task(context, previous_task)


def update_coordinator(context: MonitorContext, task: Task, agent: AgentState) -> None:
    if team.can_expand_plan(context, task, agent):
        task.assignment.coordinator_key = agent.key


def start_next_unit(context: MonitorContext, task: Task) -> None:
    previous_unit = task.unit
    task.unit = WorkUnit(
        number=previous_unit.number + 1, started_at=context.now, plan=plans.inherit_plan(previous_unit)
    )
    context.signals.append(signals.UnitEnded(task, previous_unit))
    context.stale_paths.update(context.state.journal)
    context.stale_task_ids.add(task.id)


def close_task(context: MonitorContext, task: Task) -> None:
    for alert in context.list_open_warnings(task):
        task.mistakes.append(Mistake(alert.detection.title, alert.detection.summary, alert.detection.public_summary))
    alerts.expire_task_alerts(context, task)
    task.mistakes += task.resolved_escalations
    if task.gates.failure_summary:
        task.mistakes.append(Mistake("GATE FAILED", task.gates.failure_summary))
    task.closed_at = context.now
    reverts.record_closed_task(context, task)
    agents = context.list_agents(task)
    for agent in agents:
        # Its calls stay, since one may be waiting at a permission prompt, and end hours later.
        agent.task_id = None
        activity.set_idle(agent)
        calls.unlock_task_file(agent)
        calls.clear_failure(agent)
    del context.state.tasks[task.id]
    context.outbox.closed_tasks.append(task)
    context.signals.append(signals.TaskClosed(task, agents))
    _start_successors(context, task)


def _start_successors(context: MonitorContext, task: Task) -> None:
    for successor in context.state.tasks.values():
        if successor.assignment.predecessor_id == task.id:
            successor.assignment.predecessor_id = None
            successor.unit.started_at = context.now
            context.stale_paths.update(successor.unit.changes.files)
            context.stale_task_ids.add(successor.id)


def has_timed_out(context: MonitorContext, task: Task) -> bool:
    """Return whether `task` follows a session, and that session has been idle for too long."""
    last_active_at = max(task.last_active_at, task.unit.timer.counted_until - activity.SILENCE_TIMEOUT_SECONDS)
    return not task.is_declared and context.now - last_active_at >= IDLE_TIMEOUT_SECONDS


def find_cleared_task(context: MonitorContext, identity: Agent) -> Task | None:
    """Return the task that `/clear` ended: the last active idle one, since the log does not name the old session."""
    for agent in context.state.agents.values():
        seconds_since_end = abs(context.now - agent.activity.session_ended_at)
        if agent.identity.client == identity.client and seconds_since_end < _CLEAR_HOOK_TOLERANCE_SECONDS:
            return None  # a hook has already ended the right session
    idle_tasks = []
    for task in context.state.tasks.values():
        is_same_client = task.session_key.startswith(f"{identity.client}:")
        if is_same_client and not any(map(activity.is_working, context.list_agents(task))):
            idle_tasks.append(task)
    return max(
        idle_tasks, key=lambda task: (task.session_key == identity.session_key, task.last_active_at), default=None
    )


def delete_inactive_agents(context: MonitorContext) -> None:
    """Delete inactive agents, except those whose detector state is needed to resolve an alert."""
    alerted_keys: set[str] = set()
    for alert in context.state.alerts.values():
        if alert.status.expires_at is None:
            alerted_keys.update(alert.detection.audience or ())
    for key, agent in list(context.state.agents.items()):
        retention_seconds = IDLE_TIMEOUT_SECONDS if agent.identity.subagent else _MAIN_AGENT_RETENTION_SECONDS
        if context.now - agent.activity.last_event_at > retention_seconds and key not in alerted_keys:
            del context.state.agents[key]
