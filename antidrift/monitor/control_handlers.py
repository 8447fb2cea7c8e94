"""The handler of each event that does not come from an agent. An event that only detectors read has none."""

from antidrift import events
from antidrift.monitor import (
    activity,
    alerts,
    approvals,
    attribution,
    calls,
    change_sets,
    constraints,
    feedback,
    gate_results,
    reverts,
    signals,
    tasks,
    timer,
    transfers,
    turns,
)
from antidrift.monitor import control_events as control
from antidrift.monitor.commands import CommandIssued
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import WriteWindow


def handle_event(context: MonitorContext, event: object) -> None:
    match event:
        case control.LogsDrained():
            attribution.match_open_windows(context)
        case control.CallDecided():
            _handle_call_decided(context, event)
        case control.FeedbackDelivered():
            feedback.record_delivery(context, event)
        case events.TreeChanged():
            for change in event.changes:
                if not context.paths.is_managed(change.path):
                    attribution.record_change(context, change)
        case events.Tick():
            _handle_tick(context, event)
        case events.ClockJumped() if event.seconds < 0:
            timer.shift_state(context.state, event.seconds)
        case events.ClockJumped():
            timer.skip_sleep(context, event)
        case control.StopRequested():
            if task := tasks.find_task(context, context.get_agent(event.agent).identity):
                gate_results.clear_reverted_failure(task)
        case control.GateStarted():
            gate_results.record_gate_start(context, event.request)
        case control.GateFinished():
            gate_results.record_gate_result(context, context.get_agent(event.agent), event.result)
        case control.ConfigChanged():
            _handle_config_changed(context, event)
        case control.PathsChanged():
            context.paths = event.paths
        case control.HooksInstalled():
            context.hooks_installed_at = event.installed_at
        case control.InstructionsLoaded():
            constraints.stage_instructions(context, event)
        case control.ConstraintsRecovered():
            constraints.recover_sessions(context.state.constraints, event.constraints)
        case control.AgentArrived():
            transfers.handle_arrival(context, event)
        case control.AgentLeft():
            agent = context.get_agent(event.agent)
            activity.end_turn(agent)
            calls.end_turn(context, agent)
        case control.UserAbsent():
            _handle_user_absent(context)
        case CommandIssued():
            event.response = event.command.execute(context)


def _handle_call_decided(context: MonitorContext, event: control.CallDecided) -> None:
    agent = context.get_agent(event.agent)
    if event.approval:
        approvals.consume_or_request(context, event.approval)
    if event.soft_denial_key:
        turns.record_soft_denial(context, agent, event.soft_denial_key)
    if event.passed_violations:
        constraints.record_decision(context, event)
    if event.blocking_alert_ids:
        alerts.record_blocked_edit(context, event.blocking_alert_ids, agent.key)
    if not (event.conflict or event.permitted_paths):
        return
    task = tasks.find_task(context, agent.identity)
    if task is None:
        return
    change_sets.permit_paths(task.unit.changes, event.permitted_paths)
    if event.conflict:
        feedback.add_conflict_path(agent, event.conflict.path)
        gate_results.record_conflict_report(task.unit)


def _handle_tick(context: MonitorContext, event: events.Tick) -> None:
    alerts.resolve_expired_alerts(context)
    tasks.delete_inactive_agents(context)
    reverts.delete_expired_tasks(context)
    attribution.delete_expired_records(context, event.scanned_at)
    context.signals.append(signals.AgentsChanged())


def _handle_config_changed(context: MonitorContext, event: control.ConfigChanged) -> None:
    context.config = event.config
    context.stale_task_ids.update(context.state.tasks)
    if not event.config.anti_drift.enabled:
        for task in list(context.state.tasks.values()):
            tasks.close_task(context, task)


def _handle_user_absent(context: MonitorContext) -> None:
    task_id = next(reversed(context.state.tasks), None)
    if task_id is None:
        return
    window = WriteWindow(task_id=task_id, call_id="", started_at=context.now, may_write_any_file=True)
    # `update_window` would match the recorded changes against the new start time, and delete their attributions.
    context.state.write_windows["no user"] = window
