"""The handler of each event that an agent's log or hooks report."""

from msgspec import structs

from antidrift import events
from antidrift.events import Agent, AgentEvent
from antidrift.monitor import (
    activity,
    authorizations,
    calls,
    constraints,
    dedup,
    feedback,
    plans,
    prompt_records,
    prompts,
    signals,
    tasks,
    team,
    timeline,
    turns,
    usage,
)
from antidrift.monitor.blocks import Block, parse_blocks, parse_escalation
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.messages import MAX_MESSAGE_LENGTH, truncate_message
from antidrift.monitor.state import AgentState, Task
from antidrift.monitor.state.agents import Activity
from antidrift.util.masking import format_excerpt

_UNTITLED_TASK = "(work with no prompt in the log)"


def resolve_agent(context: MonitorContext, event: AgentEvent) -> AgentState:
    """Return the state of the event's agent, after adding the agent and its main agent if they are unknown."""
    identity = event.agent
    agent = _add_agent(context, identity)
    if identity.subagent:
        _add_agent(context, Agent(identity.client, identity.session))
    if identity != agent.identity:
        # A hook and a log each have fields that the other lacks.
        agent.identity = structs.replace(
            agent.identity,
            role=agent.identity.role or identity.role,
            launch_directory=identity.launch_directory or agent.identity.launch_directory,
        )
    return agent


def _add_agent(context: MonitorContext, identity: Agent) -> AgentState:
    agent = context.state.agents.get(identity.key)
    if agent is None:
        agent = AgentState(identity=identity, activity=Activity(last_event_at=context.now))
        context.state.agents[identity.key] = agent
    return agent


def admit_event(context: MonitorContext, agent: AgentState, event: AgentEvent) -> AgentEvent | None:
    """Return the event with its call id resolved, or None if it is a duplicate or precedes the session's end."""
    if context.paths.sees_tree:
        if event.timestamp < agent.activity.session_ended_at:
            return None
        new_event = dedup.deduplicate_event(agent.dedup, event)
        if new_event is None:
            return None
        event = new_event
    if isinstance(event, (events.AgentMessage, events.PlanApproved)) and len(event.text) > MAX_MESSAGE_LENGTH:
        event = structs.replace(event, text=truncate_message(event.text))
    if isinstance(event, (events.CallStarted, events.AgentMessage)):
        activity.confirm_turn_continues(agent)
    return event


def resolve_task(context: MonitorContext, agent: AgentState, event: AgentEvent) -> Task | None:
    """Return the agent's task. If it has none, open one if `event` shows that work has started."""
    if task := tasks.find_task(context, agent.identity):
        return task
    if isinstance(event, events.Prompt):
        return tasks.open_task(context, "", agent.identity.session_key)
    if _is_work(agent, event):
        return tasks.open_task(context, agent.last_prompt or _UNTITLED_TASK, agent.identity.session_key)
    return None


def _is_work(agent: AgentState, event: AgentEvent) -> bool:
    if isinstance(event, events.CallEnded):
        call = agent.calls.by_id.get(event.call_id)
        return call is not None and not call.is_background
    if isinstance(event, events.AgentMessage):
        return bool(parse_blocks(event.text) or parse_escalation(event.text))
    return isinstance(event, events.CallStarted)


def handle_usage(context: MonitorContext, event: events.Usage) -> None:
    if task := tasks.find_task(context, context.get_agent(event.agent).identity):
        usage.record_usage(task.usage, event, context.config.anti_drift.budget)
        context.signals.append(signals.UsageRecorded(task))


def handle_hook_fired(context: MonitorContext, agent: AgentState, event: events.HookFired) -> None:
    main_agent = context.get_main_agent(event.agent)
    activity.record_hook(agent, event.timestamp)
    activity.record_hook(main_agent, event.timestamp)
    if event.agent_name and main_agent.identity.role != event.agent_name:
        main_agent.identity = structs.replace(main_agent.identity, role=event.agent_name)
    context.signals.append(event)


def handle_event(context: MonitorContext, task: Task | None, agent: AgentState, event: AgentEvent) -> None:
    if isinstance(event, (events.ContextCleared, events.SessionEnded)):
        _handle_session_ended(context, task, agent, event)
    elif isinstance(event, events.ContextCompacted):
        feedback.request_briefing(agent)
    elif task:
        tasks.assign_agent(context, task, agent)
        _handle_task_event(context, task, agent, event)
    context.signals.append(signals.AgentsChanged())


def _handle_session_ended(context: MonitorContext, task: Task | None, agent: AgentState, event: AgentEvent) -> None:
    is_logged_by_next_session = isinstance(event, events.ContextCleared) and not event.from_hook
    if is_logged_by_next_session:
        task = tasks.find_cleared_task(context, event.agent)
    elif isinstance(event, events.ContextCleared):
        constraints.delete_session(context, event.agent)
    _end_turn(context, agent)
    if not is_logged_by_next_session:
        activity.end_session(agent, event.timestamp)
    if task and not task.is_declared:
        tasks.close_task(context, task)


def _handle_task_event(context: MonitorContext, task: Task, agent: AgentState, event: AgentEvent) -> None:
    match event:
        case events.TurnEnded(is_certain=True):
            _end_turn(context, agent)
            if not agent.identity.subagent:
                context.signals.append(signals.TurnFinished(task))
        case events.TurnEnded():
            activity.record_possible_turn_end(agent)
        case events.AttemptEnded():
            calls.end_attempt(agent)
        case events.PermissionRequested():
            activity.await_permission(agent)
            calls.pause_calls(context, agent)
        case events.CallEnded() if event.call_id not in agent.calls.by_id:
            pass
        case _:
            if not dedup.is_late(agent.dedup, event):
                activity.record_activity(task, agent, event)
            _handle_activity(context, task, agent, event)
            context.signals.append(signals.AgentActive(task, agent))


def _handle_activity(context: MonitorContext, task: Task, agent: AgentState, event: AgentEvent) -> None:
    match event:
        case events.CallStarted():
            calls.start_call(context, task, agent, event)
            prompts.add_todo_items(task.prompts, event.call.todo_items)
        case events.CallEnded():
            prompts.add_call_output(context, task, agent.calls.by_id[event.call_id], event)
            calls.finish_call(context, task, agent, event)
        case events.Prompt():
            _handle_prompt(context, task, agent, event)
        case events.AgentMessage():
            _handle_declarations(context, task, agent, event.text)
            constraints.record_message(context, agent.identity, event.text)
            authorizations.record_agent_message(agent, event.text)
            context.signals.append(signals.MessageReceived(task, agent, event.text))
            if event.text and not agent.identity.subagent:
                prompts.set_last_agent_message(task.prompts, event.text)
        case events.PlanApproved():
            prompts.add_referenced_text(context, task, event.text)
            turns.record_approved_plan(context, agent, event.text)
            _handle_declarations(context, task, agent, event.text)
            plans.approve_plan(task)
            constraints.handle_approved_plan(context, agent.identity, event.text)
            authorizations.record_approved_plan(context, agent, event.text)


def _handle_prompt(context: MonitorContext, task: Task, agent: AgentState, event: events.Prompt) -> None:
    prompt_records.end_prompt(context, task)
    is_mid_turn = agent.calls.has_foreground_call or bool(agent.calls.turn_edits)
    if not dedup.is_late(agent.dedup, event):
        _end_turn(context, agent)
        activity.start_turn(agent, event.timestamp)
    turns.start_turn(context, task, agent, event.text)
    if not task.is_declared and (task.prompts.texts or task.usage.step_count):
        tasks.start_next_unit(context, task)
    constraints.handle_prompt(context, agent.identity, event.text, is_mid_turn=is_mid_turn)
    authorizations.record_prompt(context, agent, event.text)
    prompts.add_prompt(context, task, agent, event.text)
    prompt_records.start_prompt(context, task, agent)
    if context.config.anti_drift.mode == "enforce":  # the only mode that demands a plan
        plans.set_exclusive_plan(context, task, constraints.list_exclusive_patterns(context, agent.identity))
    calls.clear_failure(agent)
    feedback.allow_stop_block(agent)
    context.signals.append(signals.PromptReceived(task, agent))


def _end_turn(context: MonitorContext, agent: AgentState) -> None:
    activity.end_turn(agent)
    calls.end_turn(context, agent)
    feedback.clear_conflict_paths(agent)


def _handle_declarations(context: MonitorContext, task: Task, agent: AgentState, text: str) -> None:
    if reason := parse_escalation(text):
        timeline.record_entry(context, task, "escalation", format_excerpt(reason, 500), agent)
        context.signals.append(signals.EscalationRequested(task, agent, reason))
    for block in parse_blocks(text):
        if block.name == "checkpoint":
            context.signals.append(signals.CheckpointAnswered(task, agent, block))
        else:
            _handle_plan_block(context, task, agent, block)


def _handle_plan_block(context: MonitorContext, task: Task, agent: AgentState, block: Block) -> None:
    tasks.update_coordinator(context, task, agent)
    if not team.can_expand_plan(context, task, agent):
        # A routing decision of another agent only states which part of the shared plan it takes.
        if block.name == "expansion":
            feedback.set_pending_text(agent, f"antidrift: {team.format_expansion_denial(context, task)}")
    elif block.name == "routing":
        plans.declare_plan(context, task, block, agent.identity.launch_directory)
    elif block.plan and block.plan.paths and block.get_field("reason"):
        plans.expand_plan(context, task, block.plan.paths, block.get_field("reason"), is_from_agent=True)
    else:
        feedback.set_pending_text(
            agent, "antidrift: a PLAN EXPANSION counts only with both `Files:` and `Reason:`. `.` names no file."
        )
