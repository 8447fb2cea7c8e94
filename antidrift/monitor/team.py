"""Queries about several agents in one work tree: who is working, who changed a file, and who owns a shared plan."""

from antidrift.monitor import activity, attribution
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import EditConflict
from antidrift.monitor.state import AgentState, State, Task
from antidrift.monitor.state.agents import FileEdit
from antidrift.monitor.state.journal import Strength

_COORDINATOR_TIMEOUT_SECONDS = 1800.0


def list_working_agents(context: MonitorContext, now: float) -> list[AgentState]:
    """Return the agents that are in a turn at the time `now`, and are not waiting for a subagent."""
    working_agents = []
    for agent in context.state.agents.values():
        is_in_turn = agent.activity.state == "working" and now < activity.get_silence_deadline(agent)
        if is_in_turn and not _is_awaiting_subagent(agent) and not _has_returned(context, agent):
            working_agents.append(agent)
    return working_agents


def _is_awaiting_subagent(agent: AgentState) -> bool:
    return any(call.kind == "spawn" and not call.is_background for call in agent.calls.by_id.values())


def _has_returned(context: MonitorContext, agent: AgentState) -> bool:
    if not agent.identity.subagent or agent.calls.by_id:
        return False
    return context.get_main_agent(agent.identity).activity.subagent_returned_at >= agent.activity.last_event_at


def find_turn_edit(state: State, agent: AgentState, path: str) -> FileEdit | None:
    """Return the agent's last change of `path` in its current turn, if the attribution is certain."""
    if path in agent.calls.turn_edits:
        return agent.calls.turn_edits[path]
    entries = state.journal.get(path, [])
    for entry in reversed(entries):
        change = entry.change
        authors = attribution.list_authors(entry, entries)
        if change.timestamp < agent.activity.turn_started_at or {author.agent_key for author in authors} != {agent.key}:
            continue
        author = authors[0]
        is_incidental = change.is_imported or author.is_import or author.is_formatter or author.is_passive
        # While the command runs, another agent's late log may still show that the change was its own.
        if not is_incidental and author.strength > Strength.BACKGROUND and author.call_id not in agent.calls.by_id:
            return FileEdit(change.timestamp, author.call_id)
    return None


def list_conflicts(state: State, agent: AgentState, path: str, working_agents: list[AgentState]) -> list[EditConflict]:
    """Return a conflict for each of the other `working_agents` that has changed `path`."""
    conflicts = []
    for other_agent in working_agents:
        if other_agent is agent:
            continue
        edit = find_turn_edit(state, other_agent, path)
        if edit is None:
            continue
        is_delegated = other_agent.key == agent.identity.parent_key and edit.timestamp <= agent.activity.turn_started_at
        if not is_delegated:
            conflicts.append(EditConflict(path, other_agent.key, edit.call_id))
    return conflicts


def format_agent_label(state: State, agent_key: str) -> str:
    """Return the agent's name, followed by the end of its id if another agent has the same name."""
    agent = state.agents.get(agent_key)
    if agent is None:
        return agent_key.partition(":")[0]
    for other_agent in state.agents.values():
        if other_agent is not agent and other_agent.name == agent.name:
            return f"{agent.name} {(agent.identity.subagent or agent.identity.session)[-6:]}"
    return agent.name


def can_expand_plan(context: MonitorContext, task: Task, agent: AgentState) -> bool:
    """Return whether `agent` is or may become the coordinator: the first main agent to join, until it leaves."""
    if task.assignment.coordinator_key == agent.key:
        return True
    if agent.identity.subagent and context.get_main_agent(agent.identity).task_id == task.id:
        return False
    coordinator = context.state.agents.get(task.assignment.coordinator_key)
    if coordinator is None or coordinator.task_id != task.id:
        return True
    last_event_at = coordinator.activity.last_event_at
    has_ended = coordinator.activity.session_ended_at >= last_event_at
    return has_ended or context.now - last_event_at > _COORDINATOR_TIMEOUT_SECONDS


def format_expansion_denial(context: MonitorContext, task: Task) -> str:
    name = format_agent_label(context.state, task.assignment.coordinator_key) or "the main agent"
    return f"Only {name}, which coordinates this task, or the user can expand its plan. Report which files you need."
