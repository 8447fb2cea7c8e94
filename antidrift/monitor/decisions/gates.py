"""Decides which gates a hook must run, and what their results mean for its response."""

from antidrift import shell
from antidrift.monitor import gate_results, team
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import GateRequest, GateResult
from antidrift.monitor.decisions.task_denials import list_edited_paths
from antidrift.monitor.state import AgentState, Task
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.util.checksums import compute_checksum


def list_call_gates(context: MonitorContext, task: Task | None, effects: CallEffects) -> list[GateRequest]:
    requests = []
    needs_pre_execute = task is not None and not task.unit.gates.has_passed_pre_execute
    if task and needs_pre_execute and _is_enabled(context, "pre-execute"):
        paths = list_edited_paths(context, task, effects)
        if paths:
            requests.append(GateRequest("pre-execute", task.id, _compute_plan_checksum(task), tuple(paths)))
    if any(map(shell.is_commit, effects.script.commands)) and _is_enabled(context, "pre-commit"):
        requests.append(GateRequest("pre-commit", task.id if task else None))
    return requests


def find_stop_gate(context: MonitorContext, task: Task | None) -> GateRequest | None:
    """Return the post-execute gate if the changed files differ from those that it last checked."""
    if task is None or not task.unit.changes.files or not _is_enabled(context, "post-execute"):
        return None
    checksum = _compute_changes_checksum(task)
    if checksum == task.unit.gates.post_execute_checksum:
        return None
    return GateRequest("post-execute", task.id, checksum)


def find_deploy_gate(context: MonitorContext, task: Task | None) -> GateRequest | None:
    if task and task.gates.has_unchecked_push and _is_enabled(context, "post-deploy"):
        return GateRequest("post-deploy", task.id)
    return None


def list_competing_tasks(context: MonitorContext, task: Task, agent: AgentState) -> list[Task]:
    """Return the tasks on which other sessions are working. Outside enforce mode, a conflict is reported only once."""
    if task.unit.gates.has_reported_conflict and context.config.anti_drift.mode != "enforce":
        return []
    task_ids = set()
    for other_agent in team.list_working_agents(context, context.now):
        if other_agent.identity.session_key != agent.identity.session_key and other_agent.task_id != task.id:
            task_ids.add(other_agent.task_id)
    return [other for other in context.state.tasks.values() if other.id in task_ids and not other.is_waiting]


def has_outdated_result(context: MonitorContext, results: list[GateResult]) -> bool:
    """Return whether the plan has changed since the pre-execute gate evaluated it."""
    for result in results:
        task = context.get_task(result.request.task_id)
        if task and result.request.phase == "pre-execute":
            return result.request.input_checksum != _compute_plan_checksum(task)
    return False


def has_failed_pre_execute(results: list[GateResult]) -> bool:
    return any(result.request.phase == "pre-execute" and result.failures for result in results)


def build_gate_denial(results: list[GateResult]) -> Denial | None:
    for result in results:
        if result.failures:
            lines = ["Fix this, or tell the user why you cannot:", *result.failures.values()]
            return Denial(f"{result.request.phase} gate", result.summary, "\n".join(lines))
    return None


def list_warnings(context: MonitorContext, results: list[GateResult]) -> list[str]:
    warnings = []
    for result in results:
        warnings += gate_results.list_new_warnings(context, result)
    return warnings


def _is_enabled(context: MonitorContext, phase: str) -> bool:
    settings = context.config.anti_drift
    return settings.enabled and settings.gates.is_enabled(phase)


def _compute_plan_checksum(task: Task) -> int:
    plan = task.unit.plan
    return compute_checksum(repr([task.title, plan.declared, plan.expansions, plan.is_approved]))


def _compute_changes_checksum(task: Task) -> int:
    # This checksum is stored, so its input must not change.
    contents = sorted((path, changed_file.content) for path, changed_file in task.unit.changes.files.items())
    return compute_checksum(repr(contents))
