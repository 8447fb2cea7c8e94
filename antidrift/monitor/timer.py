"""Counts active time: the time during which at least one agent of a task is working."""

from antidrift import events
from antidrift.monitor.activity import get_silence_deadline, is_working
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, State, Task

_MAX_DEFERRAL_SECONDS = 30.0
_MID_TURN_EVENTS = (events.CallEnded, events.AgentMessage, events.TurnStarted, events.AttemptEnded)


def advance_timer(context: MonitorContext, task: Task) -> None:
    if task.is_waiting:
        return
    unit = task.unit
    for start, end in _list_active_intervals(context, task):
        start = max(start, unit.started_at, unit.timer.counted_until)
        if end > start:
            unit.timer.seconds += end - start
            unit.timer.counted_until = end


def _list_active_intervals(context: MonitorContext, task: Task) -> list[tuple[float, float]]:
    if task.is_declared and not task.assignment.agent_names:
        return [(task.unit.started_at, context.now)]
    intervals = []
    for agent in context.list_agents(task):
        if is_working(agent):
            intervals.append((agent.activity.working_since, min(context.now, get_silence_deadline(agent))))
    return sorted(intervals)


def can_defer_update(context: MonitorContext, agent: AgentState, event: events.AgentEvent) -> bool:
    """Return whether `event` neither starts nor stops a timer, so that a later event can count the time."""
    if not 0 <= event.timestamp - context.timers_advanced_at < _MAX_DEFERRAL_SECONDS:
        return False
    if not is_working(agent) or event.timestamp - agent.activity.last_event_at >= _MAX_DEFERRAL_SECONDS:
        return False
    if isinstance(event, events.CallStarted):
        return event.call.kind != "ask"
    return isinstance(event, _MID_TURN_EVENTS)


def subtract_wait_time(context: MonitorContext, task: Task, call_started_at: float) -> None:
    """Subtract the time since `call_started_at`, which a denied call spent at a permission prompt."""
    if sum(map(is_working, context.list_agents(task))) != 1:
        return
    timer = task.unit.timer
    wait_seconds = max(timer.counted_until - call_started_at, 0)
    timer.seconds = max(timer.seconds - wait_seconds, 0)
    timer.counted_until = context.now


def skip_sleep(context: MonitorContext, event: events.ClockJumped) -> None:
    """Exclude the machine's sleep from running timers. An idle task stays idle, and may time out."""
    sleep_started_at = event.timestamp - event.seconds
    running_task_ids = set()
    for agent in context.state.agents.values():
        if is_working(agent) and get_silence_deadline(agent) > sleep_started_at:
            agent.activity.last_event_at = min(agent.activity.last_event_at + event.seconds, event.timestamp)
            running_task_ids.add(agent.task_id)
    for task in context.state.tasks.values():
        if task.is_declared or task.id in running_task_ids:
            task.unit.timer.counted_until = event.timestamp


def shift_state(state: State, seconds: float) -> None:
    """Add `seconds` to the stored times. After the clock is set back, new events would otherwise precede the task."""
    shift_timestamps(state, seconds, "last_edit_at")
    for task in state.tasks.values():
        shift_timestamps(task, seconds, "last_active_at")
        shift_timestamps(task.unit, seconds, "started_at")
        shift_timestamps(task.unit.timer, seconds, "counted_until")
        for run in task.test_runs.failing:
            shift_timestamps(run, seconds, "timestamp", "fixed_at")
    for agent in state.agents.values():
        shift_timestamps(agent.activity, seconds, "working_since", "turn_started_at", "last_event_at")
        shift_timestamps(agent.activity, seconds, "last_hook_at", "subagent_returned_at", "session_ended_at")
        shift_timestamps(agent.calls, seconds, "task_file_locked_until")
        shift_timestamps(agent.dedup, seconds, "last_hook_event_at")
        for command, passed_at in agent.prerequisites.commands.items():
            if passed_at:
                agent.prerequisites.commands[command] = passed_at + seconds
    for window in state.write_windows.values():
        shift_timestamps(window, seconds, "started_at", "ended_at", "background_since")
    for entries in state.journal.values():
        for entry in entries:
            shift_timestamps(entry, seconds, "recorded_at")
            shift_timestamps(entry.change, seconds, "timestamp")


def shift_timestamps(record: object, seconds: float, *field_names: str) -> None:
    """Add `seconds` to each named field of `record` that is set."""
    for field_name in field_names:
        if timestamp := getattr(record, field_name):
            setattr(record, field_name, timestamp + seconds)
