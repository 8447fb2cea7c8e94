"""The monitor. The daemon, `replay`, the regression gate and the tests all drive it through `Monitor.apply`."""

from antidrift import events
from antidrift.config import Config
from antidrift.monitor import (
    agent_handlers,
    alerts,
    change_sets,
    control_handlers,
    detectors,
    prompt_records,
    reverts,
    signals,
    tasks,
    timer,
)
from antidrift.monitor.commands import CommandIssued, CommandResponse, UserCommand
from antidrift.monitor.context import MonitorContext, Outbox
from antidrift.monitor.control_events import ClockAdvanced, ControlEvent, LogsDrained
from antidrift.monitor.state import State
from antidrift.workspace.paths import PathResolver

type MonitorEvent = events.Event | ControlEvent


class Monitor:
    def __init__(
        self, config: Config, paths: PathResolver, state: State | None = None, *, records_timeline: bool = True
    ) -> None:
        self.state = state or State()
        self.context = MonitorContext(self.state, config, paths, records_timeline=records_timeline)
        detectors.decode_states(self.state)

    def apply(self, event: MonitorEvent) -> None:
        """Update the state for `event`. No other function of this package is called from outside to change state."""
        context = self.context
        context.now = event.timestamp
        if isinstance(event, events.AgentEvent):
            self._apply_agent_event(event)
        else:
            self._apply_other_event(event)
        prompt_records.open_missing_records(context)
        stale_paths = context.stale_paths
        if stale_paths or context.stale_task_ids:
            change_sets.recompute_change_sets(context)
        self._run_detectors()
        if stale_paths:
            reverts.record_post_loss_versions(context, stale_paths)
        if isinstance(event, LogsDrained):
            context.recently_resolved.clear()

    def execute_command(self, command: UserCommand, timestamp: float) -> CommandResponse:
        """Apply `command` and return its response. Raise AntidriftError if it is invalid in the current state."""
        event = CommandIssued(timestamp, command)
        self.apply(event)
        return event.response

    def take_outbox(self) -> Outbox:
        outbox = self.context.outbox
        self.context.outbox = Outbox()
        return outbox

    def _apply_agent_event(self, event: events.AgentEvent) -> None:
        context = self.context
        if not context.config.anti_drift.enabled:
            return
        if isinstance(event, events.Usage):
            agent_handlers.handle_usage(context, event)
            return
        agent = agent_handlers.resolve_agent(context, event)
        if isinstance(event, events.HookFired):
            agent_handlers.handle_hook_fired(context, agent, event)
            return
        new_event = agent_handlers.admit_event(context, agent, event)
        if new_event is None:
            return
        if not timer.can_defer_update(context, agent, new_event):
            self._advance_timers()
        task = agent_handlers.resolve_task(context, agent, new_event)
        agent_handlers.handle_event(context, task, agent, new_event)

    def _apply_other_event(self, event: MonitorEvent) -> None:
        if isinstance(event, events.Tick | ClockAdvanced | CommandIssued):
            self._advance_timers()
        elif isinstance(event, events.ClockJumped) and event.seconds > 0:
            self.context.now = event.timestamp - event.seconds
            self._advance_timers()
        control_handlers.handle_event(self.context, event)
        self.context.signals.append(event)

    def _advance_timers(self) -> None:
        """Count the time before an event, since the event may start or stop a timer."""
        context = self.context
        context.timers_advanced_at = context.now
        for task in list(self.state.tasks.values()):
            timer.advance_timer(context, task)
            context.signals.append(signals.TimerAdvanced(task))
            self._run_detectors()
            if tasks.has_timed_out(context, task):
                tasks.close_task(context, task)

    def _run_detectors(self) -> None:
        context = self.context
        pending_signals = context.signals
        context.signals = []
        for signal in pending_signals:
            for handler in detectors.HANDLERS.get(type(signal), ()):
                for update in handler(context, signal) or ():
                    alerts.apply_update(context, update)
