"""Tracks each call from its start to its end."""

import os

from antidrift import shell
from antidrift.events import Agent, CallEnded, CallStarted, FileChange
from antidrift.monitor import (
    activity,
    attribution,
    authorizations,
    change_sets,
    constraints,
    gate_results,
    passing_runs,
    prompt_results,
    signals,
    test_runs,
    timer,
    turns,
    usage,
)
from antidrift.monitor.call_descriptions import describe_call
from antidrift.monitor.call_results import CallResult, evaluate_call
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, RunningCall, Task, WriteWindow
from antidrift.monitor.state.agents import FileEdit, RunningCalls
from antidrift.monitor.timeline import TimelineEntry
from antidrift.shell.git_actions import list_git_actions
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.masking import format_excerpt
from antidrift.workspace.paths import is_outside

_UNKNOWN_VERSION = "?"
_HOOK_BATCH_ID = "hooked"  # a hook does not identify the model response that made a call
# A client rejects an edit of a file that has changed since the agent read it.
_TASK_FILE_LOCK_AFTER_READ_SECONDS = 120.0
_TASK_FILE_LOCK_AFTER_EDIT_SECONDS = 3.0
_HOOK_DELAY_SECONDS = 0.5
_MAX_UNKNOWN_TOOLS = 100
_MAX_TOOL_NAME_LENGTH = 120


def start_call(context: MonitorContext, task: Task, agent: AgentState, event: CallStarted) -> None:
    _update_attempt(agent.calls, event)
    call, window = describe_call(event, context.paths, task.id, agent.calls.attempt)
    insert_with_eviction(agent.calls.by_id, call.id, call)
    key = _get_call_key(agent, call)
    if call.command and call.command != event.call.command:
        insert_with_eviction(context.unmasked_commands, key, event.call.command)
    if call.written_paths and not context.paths.sees_tree:
        insert_with_eviction(context.writing_calls, key, event.call)
    if window.may_write_any_file or window.paths:
        attribution.open_window(context, key, window)
    if call.kind == "other":
        tool = format_excerpt(event.call.qualified_tool, _MAX_TOOL_NAME_LENGTH)
        insert_with_eviction(context.state.unknown_tools, tool, agent.identity.client, _MAX_UNKNOWN_TOOLS)
    if call.kind != "script":
        task.last_call_label = call.label
    context.signals.append(signals.CallBegun(task, agent, event.call))
    task_file = context.paths.task_file
    if os.path.basename(task_file) in event.call.command or task_file in map(
        context.paths.to_relative, event.call.paths
    ):
        agent.calls.task_file_locked_until = event.timestamp + _TASK_FILE_LOCK_AFTER_READ_SECONDS


def _update_attempt(calls: RunningCalls, event: CallStarted) -> None:
    is_same_batch = event.from_hook or calls.batch_id in (event.call.batch_id, _HOOK_BATCH_ID)
    if calls.batch_id is None or not is_same_batch:
        calls.attempt += 1
    if event.from_hook:
        calls.batch_id = calls.batch_id or _HOOK_BATCH_ID
    else:
        calls.batch_id = event.call.batch_id


def find_write_window(context: MonitorContext, agent: Agent, call_id: str) -> WriteWindow | None:
    """Return None if the call cannot write."""
    return context.state.write_windows.get(f"{agent.key} {call_id}")


def end_attempt(agent: AgentState) -> None:
    agent.calls.batch_id = None


def clear_failure(agent: AgentState) -> None:
    agent.calls.has_failed_since_edit = False


def unlock_task_file(agent: AgentState) -> None:
    agent.calls.task_file_locked_until = 0


def end_turn(context: MonitorContext, agent: AgentState) -> None:
    """End the agent's foreground calls, whose results will never be reported."""
    end_attempt(agent)
    unlock_task_file(agent)
    agent.calls.turn_edits = {}
    for call in list(agent.calls.by_id.values()):
        if not call.is_background:
            _remove_call(context, agent, call, min(context.now, activity.get_silence_deadline(agent)), has_run=True)


def pause_calls(context: MonitorContext, agent: AgentState) -> None:
    """Pause the write windows of the foreground calls: a change during a permission prompt is the user's."""
    for call in agent.calls.by_id.values():
        key = _get_call_key(agent, call)
        window = context.state.write_windows.get(key)
        if window and not call.is_background:
            window.is_paused = True
            attribution.update_window(context, key, window)


def finish_call(context: MonitorContext, task: Task, agent: AgentState, event: CallEnded) -> None:
    call = agent.calls.by_id[event.call_id]
    command = context.unmasked_commands.get(_get_call_key(agent, call), call.command)
    result = evaluate_call(call, event, command)
    _resume_window(context, agent, call, event)
    if context.paths.sees_tree and event.outcome != "denied" and not call.is_background:
        turns.record_call(context, agent, call)
    if context.paths.sees_tree and result.is_final:
        _record_prerequisites(context, agent, result, command)
        passing_runs.record_run(context, task, result, command)
        prompt_results.record_call(task, result, command)
    if result.is_final:
        constraints.record_command_result(context, agent.identity, result, command)
        if command:
            result.git_actions = list_git_actions(
                command, context.paths.to_absolute(call.directory), context.paths.home
            )
        authorizations.record_result(context, agent, result)
    if event.outcome == "background" and not result.has_failed:
        _move_to_background(context, agent, call)
    else:
        _complete_call(context, task, agent, result, command)
    _count_result(context, task, agent, result)
    test_runs.record_result(task.test_runs, result)
    context.signals.append(signals.CallFinished(task, agent, result))


def _resume_window(context: MonitorContext, agent: AgentState, call: RunningCall, event: CallEnded) -> None:
    window = context.state.write_windows.get(_get_call_key(agent, call))
    if window and window.is_paused:
        window.is_paused = False
        if event.duration is not None:
            window.started_at = max(window.started_at, event.timestamp - event.duration - _HOOK_DELAY_SECONDS)


def _record_prerequisites(context: MonitorContext, agent: AgentState, result: CallResult, command: str) -> None:
    history = context.get_main_agent(agent.identity).prerequisites
    for name in (result.call.tool, *result.call.mcp_names):
        history.record_tool(name, passed=result.event.outcome == "ok" and not result.has_failed)
    is_unproven = result.call.kind == "other" and not result.has_failed  # such a tool reports no exit code
    if result.command_result and not result.call.is_read_only and not is_unproven:
        history.record_command_line(command, result.command_result, context.now)


def _move_to_background(context: MonitorContext, agent: AgentState, call: RunningCall) -> None:
    call.is_background = True
    key = _get_call_key(agent, call)
    window = context.state.write_windows.get(key)
    if window and window.background_since is None:
        window.background_since = context.now
        attribution.update_window(context, key, window)


def _complete_call(context: MonitorContext, task: Task, agent: AgentState, result: CallResult, command: str) -> None:
    call = result.call
    outcome = result.event.outcome
    has_run = outcome != "denied" and (call.kind != "edit" or outcome == "ok")
    _remove_call(context, agent, call, context.now, has_run=has_run)
    if call.kind == "spawn" and has_run:
        activity.record_subagent_return(agent, context.now)
    if result.command_result and "push" in command:
        commands = shell.parse_script(command).commands
        if any(shell.is_push(commands[index]) for index in result.command_result.passed_indexes):
            gate_results.record_push(context, task)
    if outcome == "ok" and call.written_paths:
        _record_writes(context, task, agent, call)
    if outcome == "denied" and not agent.activity.last_hook_at:
        timer.subtract_wait_time(context, task, call.started_at)


def _remove_call(
    context: MonitorContext, agent: AgentState, call: RunningCall, ended_at: float, *, has_run: bool
) -> None:
    del agent.calls.by_id[call.id]
    key = _get_call_key(agent, call)
    context.unmasked_commands.pop(key, None)
    window = context.state.write_windows.get(key)
    if window is None:
        return
    if has_run:
        window.ended_at = max(ended_at, window.started_at)
        attribution.update_window(context, key, window)
    else:
        attribution.delete_window(context, key)


def _record_writes(context: MonitorContext, task: Task, agent: AgentState, call: RunningCall) -> None:
    change_sets.record_moves(task.unit.changes, call.moves)
    if context.paths.task_file in call.written_paths:
        agent.calls.task_file_locked_until = context.now + _TASK_FILE_LOCK_AFTER_EDIT_SECONDS
    for path in call.written_paths:
        if not change_sets.is_counted_path(context, task, path):
            continue
        change_sets.record_write_call(task.unit.changes)
        if call.kind == "edit" and not is_outside(path):
            attribution.record_edit_time(context.state, context.now)
            insert_with_eviction(agent.calls.turn_edits, path, FileEdit(context.now, call.id))
        if is_outside(path) or not context.paths.sees_tree:
            _record_unscanned_write(context, call, path)


def _record_unscanned_write(context: MonitorContext, call: RunningCall, path: str) -> None:
    """No scan will report `path`, so the call's id serves as the file's new version."""
    before = _UNKNOWN_VERSION
    after = call.id
    if entries := context.state.journal.get(path):
        before = entries[-1].change.after
        if path in call.reverted_paths:
            after = entries[0].change.before
    change = FileChange(path, context.now, before, after)
    attribution.record_change(context, change)


def _count_result(context: MonitorContext, task: Task, agent: AgentState, result: CallResult) -> None:
    call = result.call
    if result.is_new_step:
        usage.count_step(task.usage)
    if result.has_failed:
        task.unit.failure_count += 1
        agent.calls.has_failed_since_edit = True
        context.outbox.failed_call_ids.append(call.id)
        outcome = "failed"
    elif result.event.outcome == "denied":
        outcome = "denied"
    elif result.is_final:
        if call.kind == "edit":
            clear_failure(agent)
        outcome = "ok"
    else:
        return
    if context.records_timeline:
        context.outbox.timeline.append(
            TimelineEntry(
                task.id, agent.name, call.kind, call.label, call.started_at, context.now, outcome, result.error, call.id
            )
        )


def _get_call_key(agent: AgentState, call: RunningCall) -> str:
    return f"{agent.key} {call.id}"
