"""Records what a session has done since the user's last prompt, and describes it for the guards."""

import math

from antidrift.analysis.prompt_kinds import is_agreement
from antidrift.monitor import attribution
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, JournalEntry, RunningCall, Task
from antidrift.monitor.state.agents import CallInterval, SessionHistory
from antidrift.rules.guards.destruction import Turn
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS
from antidrift.util.masking import mask_secrets
from antidrift.util.versions import get_blob_id

_MAX_CALL_INTERVALS = 200
_MAX_WRITTEN_PATHS = 500
_MAX_SOFT_DENIALS = 50
_MAX_PROPOSAL_LENGTH = 6_000


def start_turn(context: MonitorContext, task: Task, agent: AgentState, prompt: str) -> None:
    """Call this before the task records `prompt`, while it still has the message that the user answers."""
    history = _get_history(context, agent)
    for path in task.unit.changes.files if context.paths.sees_tree else ():
        entries = context.state.journal.get(path)
        if entries and _is_written_by(entries[-1], entries, agent):
            _record_write(history, path, entries[-1].change.timestamp)
    history.prompted_at = context.now
    history.proposal = task.prompts.last_agent_message if is_agreement(prompt) else ""
    history.call_intervals = []
    history.soft_denial_keys = []
    history.removed_paths = []


def record_approved_plan(context: MonitorContext, agent: AgentState, text: str) -> None:
    _get_history(context, agent).proposal = mask_secrets(text[:_MAX_PROPOSAL_LENGTH])


def record_call(context: MonitorContext, agent: AgentState, call: RunningCall) -> None:
    """Record that `call` has run in the foreground until now."""
    if call.is_read_only or call.kind not in ("edit", "run", "other", "poll"):
        return
    history = _get_history(context, agent)
    intervals = history.call_intervals
    intervals.append(CallInterval(call.started_at, context.now, agent.identity.subagent))
    if len(intervals) > _MAX_CALL_INTERVALS:
        oldest = intervals.pop(0)
        if oldest.subagent == intervals[0].subagent:
            intervals[0].started_at = min(oldest.started_at, intervals[0].started_at)
    for path in call.written_paths:
        _record_write(history, path, context.now)
    if call.reverted_paths:
        history.removed_paths = [*history.removed_paths, *call.reverted_paths][-_MAX_WRITTEN_PATHS:]


def record_soft_denial(context: MonitorContext, agent: AgentState, key: str) -> None:
    history = _get_history(context, agent)
    history.soft_denial_keys = [*history.soft_denial_keys[-_MAX_SOFT_DENIALS:], key]


def has_soft_denial(context: MonitorContext, agent: AgentState, key: str) -> bool:
    return key in _get_history(context, agent).soft_denial_keys


def get_prompt_time(context: MonitorContext, agent: AgentState) -> float:
    return _get_history(context, agent).prompted_at


def list_current_prompts(task: Task) -> list[str]:
    """Return the last prompt, and those that it continues, such as the one before "go on"."""
    prompts = []
    for text in reversed(task.prompts.texts):
        prompts.append(text)
        if not is_agreement(text):
            break
    if task.is_declared or not prompts:
        prompts.append(task.title)
    return prompts[::-1]


def get_current_request(task: Task) -> str:
    """Return the request that is being worked on now."""
    return list_current_prompts(task)[0]


def describe_turn(context: MonitorContext, task: Task | None, agent: AgentState) -> Turn:
    """Return a copy of the state that other threads may read."""
    history = _get_history(context, agent)
    turn = Turn(
        proposal=history.proposal, written_at=dict(history.written_at), removed_paths=set(history.removed_paths)
    )
    if task and (task.prompts.texts or task.is_declared):
        turn.prompts = list_current_prompts(task)
    elif agent.last_prompt:
        turn.prompts = [agent.last_prompt]
    for interval in history.call_intervals:
        if agent.identity.subagent in ("", interval.subagent):
            turn.call_intervals.append((interval.started_at, interval.ended_at))
    _add_versions(context, turn, agent, history.prompted_at or (task.unit.started_at if task else math.inf))
    return turn


def _add_versions(context: MonitorContext, turn: Turn, agent: AgentState, started_at: float) -> None:
    moved_ids: set[str] = set()
    for path, path_entries in context.state.journal.items():
        earliest_time = started_at - FILE_CLOCK_LAG_SECONDS
        entries = [entry for entry in path_entries if entry.change.timestamp >= earliest_time]
        if not entries:
            continue
        own_ids: set[str] = set()
        turn.last_base_ids[path] = get_blob_id(entries[0].change.before)
        base_ids = {turn.last_base_ids[path]}
        for entry in entries:
            blob_id = get_blob_id(entry.change.after)
            if blob_id not in base_ids and _is_written_by(entry, entries, agent):
                own_ids.add(blob_id)
            elif blob_id not in own_ids and blob_id not in base_ids:
                base_ids.add(blob_id)
                turn.last_base_ids[path] = blob_id
        turn.own_ids[path] = own_ids - {""}
        turn.base_ids[path] = base_ids - {""}
        if not entries[-1].change.after:
            moved_ids |= turn.base_ids[path]
    # The agent does not become the author of a file by moving it.
    for path, own_ids in turn.own_ids.items():
        turn.base_ids[path] |= own_ids & moved_ids
        own_ids -= moved_ids


def _is_written_by(entry: JournalEntry, path_entries: list[JournalEntry], agent: AgentState) -> bool:
    """A subagent's work is also its main agent's, but not the other way round."""
    authors = attribution.list_authors(entry, path_entries)
    if entry.change.is_imported or not authors:
        return False
    for author in authors:
        is_agent = author.agent_key == agent.key
        is_own_subagent = not agent.identity.subagent and author.agent_key.startswith(agent.key)
        if author.is_import or not (is_agent or is_own_subagent):
            return False
    return True


def _record_write(history: SessionHistory, path: str, timestamp: float) -> None:
    insert_with_eviction(history.written_at, path, timestamp, _MAX_WRITTEN_PATHS)


def _get_history(context: MonitorContext, agent: AgentState) -> SessionHistory:
    return context.get_main_agent(agent.identity).history
