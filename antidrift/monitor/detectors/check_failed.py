"""Reports a check of the project that the task has made fail, and one that could give no result."""

from antidrift.events import CheckOutcome
from antidrift.monitor import passing_runs, signals, tasks
from antidrift.monitor.alerts import RETENTION_SECONDS, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import GateFinished, StopRequested
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.check_keys import is_covered_by_runs

_KIND = "check_failed"
_MAX_EVIDENCE_LINES = 6  # as many as the agent is shown


class FailingChecks(StoredStruct, kw_only=True):
    commands: dict[str, str] = {}  # by check name


_SLOT = StateSlot(_KIND, FailingChecks)
DETECTOR = Detector(_KIND, slot=_SLOT)


@DETECTOR.subscribe(GateFinished)
def report_outcomes(context: MonitorContext, event: GateFinished) -> Updates:
    result = event.result
    if result.request.phase != "post-execute":
        return
    task = context.get_task(result.request.task_id)
    for outcome in result.outcomes:
        if outcome.status == "passed":
            yield from _resolve_in_all_tasks(context, outcome.name)
        elif outcome.status != "preexisting":
            yield _build_report(context, event, outcome)
        if task and outcome.status == "failed":
            _SLOT.get_or_create(task).commands[outcome.name] = outcome.command
    if task and result.is_complete:
        # The gate repeats a failing check until it passes, so one that it omits has had its changes reverted.
        open_names = {outcome.name for outcome in result.outcomes if outcome.status not in ("passed", "preexisting")}
        for name in _SLOT.get(task).commands.keys() - open_names:
            yield _resolve_failure(task, name)


@DETECTOR.subscribe(signals.CallFinished)
def resolve_on_passing_run(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    for name, command in list(_SLOT.get(signal.task).commands.items()):
        if is_covered_by_runs(command, context.paths.root, passing_runs.list_current_keys(context, signal.task)):
            yield _resolve_failure(signal.task, name)


@DETECTOR.subscribe(StopRequested)
def resolve_on_revert(context: MonitorContext, event: StopRequested) -> Updates:
    task = tasks.find_task(context, context.get_agent(event.agent).identity)
    if task and not task.gates.failure_summary:
        for name in list(_SLOT.get(task).commands):
            yield _resolve_failure(task, name)


def _build_report(context: MonitorContext, event: GateFinished, outcome: CheckOutcome) -> Report:
    if outcome.status == "failed":
        detection = Detection(
            kind=_KIND,
            title="CHECK FAILED",
            summary=f"A new failure since the task began: {outcome.headline}",
            evidence=outcome.failing_lines[:_MAX_EVIDENCE_LINES],
            advice=["Fix the cause and run the check again, or tell the user why it cannot pass."],
            user_advice="Do not accept the work until this check passes; tell the agent to fix it.",
        )
    else:
        detection = Detection(
            kind=_KIND,
            level="notice",
            title="CHECK GAVE NO RESULT",
            summary=outcome.headline,
            user_advice="Run the check yourself. `antidrift checks` shows its command.",
        )
    task_id = event.result.request.task_id
    report = Report(_get_key(task_id, detection.level, outcome.name), detection, context.get_task(task_id))
    if report.task is None:  # the session ended while the check ran in the background
        report.agent_name = context.get_agent(event.agent).name or None
        report.expires_at = context.now + RETENTION_SECONDS
    return report


def _resolve_in_all_tasks(context: MonitorContext, name: str) -> Updates:
    for key, alert in list(context.state.alerts.items()):
        if alert.kind == _KIND and key.split(" ", 3)[3] == name:
            yield Resolve(key)


def _resolve_failure(task: Task, name: str) -> Resolve:
    del _SLOT.get(task).commands[name]
    return Resolve(_get_key(task.id, "warning", name))


def _get_key(task_id: int | None, level: str, name: str) -> str:
    return f"check {task_id} {level} {name}"
