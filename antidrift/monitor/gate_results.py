"""Records which gates have run for a task, and their results."""

from antidrift.monitor import prompt_results, timeline
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import GateRequest, GateResult
from antidrift.monitor.state import AgentState, Task, WorkUnit
from antidrift.util.checksums import compute_checksum

_MAX_DELIVERED_WARNINGS = 50
# A prompt is often vague, so outside a declared task the warnings of these checks are stored but not delivered.
_PROMPT_CHECKS = ("task", "intent")


def list_new_warnings(context: MonitorContext, result: GateResult) -> list[str]:
    """Return the text of the warnings in `result` that should be delivered."""
    task = context.get_task(result.request.task_id)
    texts = []
    for warning in result.warnings:
        if warning.check_name in _PROMPT_CHECKS and not (task and task.is_declared):
            continue
        if task is None or compute_checksum(warning.text) not in task.gates.delivered_warnings:
            texts.append(warning.text)
    return texts


def record_gate_start(context: MonitorContext, request: GateRequest) -> None:
    task = context.get_task(request.task_id)
    if task and request.phase == "post-deploy":
        task.gates.has_unchecked_push = False


def record_gate_result(context: MonitorContext, agent: AgentState, result: GateResult) -> None:
    task = context.get_task(result.request.task_id)
    if task is None:
        return
    checksums = [*task.gates.delivered_warnings, *map(compute_checksum, list_new_warnings(context, result))]
    task.gates.delivered_warnings = checksums[-_MAX_DELIVERED_WARNINGS:]
    prompt_results.record_gate_outcomes(task, result.outcomes, context.now)
    match result.request.phase:
        case "pre-execute":
            task.unit.gates.has_passed_pre_execute = not result.failures or context.config.anti_drift.mode == "observe"
            if "conflicts" in result.failures:
                record_conflict_report(task.unit)
        case "post-execute":
            _update_failure_summary(task, result)
            _record_checked_files(task, result)
        case "post-deploy":
            _update_failure_summary(task, result)
    if result.failures:
        timeline.record_entry(context, task, "gate", result.summary, agent)


def _update_failure_summary(task: Task, result: GateResult) -> None:
    if result.failures:
        task.gates.failure_summary = result.summary
    elif result.is_complete and task.gates.failure_summary.startswith(result.request.phase):
        task.gates.failure_summary = ""


def _record_checked_files(task: Task, result: GateResult) -> None:
    # Also after a failure, since the same content would give the same result.
    task.unit.gates.post_execute_checksum = result.request.input_checksum
    if result.is_complete and not result.failures:
        task.gates.failed_baselines = {}
        return
    for path, changed_file in task.unit.changes.files.items():
        task.gates.failed_baselines.setdefault(path, changed_file.baseline)


def clear_reverted_failure(task: Task) -> None:
    """Clear the gate failure if all the changes that the post-execute gate checked have been reverted."""
    unit = task.unit
    if unit.changes.has_write_call and unit.gates.post_execute_checksum and not unit.changes.files:
        task.gates.failure_summary = ""


def record_push(context: MonitorContext, task: Task) -> None:
    gates = context.config.anti_drift.gates
    if gates.is_enabled("post-deploy") and (gates.deploy.urls or gates.deploy.webhooks):
        task.gates.has_unchecked_push = True


def record_conflict_report(unit: WorkUnit) -> None:
    unit.gates.has_reported_conflict = True


def require_pre_execute(unit: WorkUnit) -> None:
    unit.gates.has_passed_pre_execute = False
