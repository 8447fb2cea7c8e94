"""Decides whether a call may run."""

import copy
from typing import Literal

from msgspec import Struct, field, structs

from antidrift.events import Agent
from antidrift.monitor import approvals, tasks
from antidrift.monitor.call_descriptions import compute_call_checksum
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import (
    ApprovalRequest,
    CallDecided,
    GateRequest,
    GateResult,
    GitEvaluation,
    PassedBackup,
)
from antidrift.monitor.decisions import constraints, gates, git_actions
from antidrift.monitor.decisions.git_actions import InspectedAction
from antidrift.monitor.decisions.soft_denials import decide_soft_denial
from antidrift.monitor.decisions.task_denials import IgnoredPathsNeededError, TaskDenial, find_task_denial
from antidrift.monitor.state import AgentState, Task
from antidrift.rules.constraints.matching import Violation
from antidrift.rules.denial import Denial, SoftDenial
from antidrift.rules.descriptions import describe_call
from antidrift.rules.effects import CallEffects, compute_approval_key
from antidrift.rules.policy import Policy
from antidrift.workspace import CONFIG_PATH


class DiskFacts(Struct):
    """Facts that cost a file read or a git process, and that few decisions need."""

    restores_baselines: bool  # the call's edits return every file to its content before the task
    ignored_paths: set[str]  # those of the written paths that git ignores


class DestructionFacts(Struct):
    """The result of inspecting a command, and of backing up what it would destroy."""

    objection: SoftDenial | None = None
    backup_id: str = ""
    blob_ids: list[str] = []


class CallRequest(Struct, kw_only=True):
    timestamp: float
    agent: Agent
    effects: CallEffects  # resolved against the disk by the caller
    policy: Policy
    has_pending_config: bool = False  # an agent changed the config, and may restore it
    has_pending_scan: bool = False
    has_timed_out: bool = False  # the caller will not wait for the log or a scan any longer
    checks_task: bool = True  # False if no log is read, so that the agent could not clear a denial with a new plan
    disk_facts: DiskFacts | None = None
    gate_results: list[GateResult] | None = None  # None until the gates have run
    destruction: DestructionFacts | None = field(default_factory=DestructionFacts)  # None if it needs inspection
    git_actions: list[InspectedAction] | None = []  # None if they need inspection


class Pending(Struct):
    """The caller must obtain `awaits`, and then call `decide_call` again."""

    awaits: Literal["log", "scan", "gate", "disk", "git", "backup"]
    gate_requests: list[GateRequest] = []


class Decision(Struct, kw_only=True):
    event: CallDecided
    denial: Denial | None = None
    rule_denial: Denial | None = None  # also set if an approval overrides it
    is_approved: bool = False
    gate_results: list[GateResult] = []  # those on which the decision rests
    warnings: list[str] = []
    background_gates: list[GateRequest] = []  # to run without waiting, in observe mode


def decide_call(context: MonitorContext, request: CallRequest) -> Decision | Pending:
    """Check the call against the rules, then the task, then the gates and the user's approvals, and last the guards."""
    effects = request.effects
    if request.has_pending_scan and not request.has_timed_out and request.policy.depends_on_edit_time(effects):
        return Pending("scan")
    agent = context.get_agent(request.agent)
    task = tasks.find_task(context, agent.identity)
    can_await_log = not request.has_timed_out and effects.call.id not in agent.dedup.calls

    rule_denial = _evaluate_rules(context, request, task, agent, effects)
    if rule_denial and _may_restore_baselines(context, task, effects):
        if request.disk_facts is None:
            return Pending("disk")
        if request.disk_facts.restores_baselines:
            effects = copy.copy(effects)
            effects.restores = effects.writes
            rule_denial = _evaluate_rules(context, request, task, agent, effects)
    event = CallDecided(request.timestamp, agent=agent.identity, call_id=effects.call.id)
    decision = Decision(event=event, rule_denial=rule_denial)
    if rule_denial and not rule_denial.is_approvable:
        if rule_denial.prerequisite and can_await_log:
            return Pending("log")  # it may be about to show that the prerequisite passed
        decision.denial = rule_denial
        return decision

    if task and request.checks_task:
        ignored_paths = request.disk_facts.ignored_paths if request.disk_facts else None
        try:
            task_denial = find_task_denial(context, task, agent, effects, request.timestamp, ignored_paths)
        except IgnoredPathsNeededError:
            return Pending("disk")
        if task_denial and can_await_log:
            return Pending("log")  # it may be about to show a plan expansion
        if task_denial:
            return _deny_for_task(decision, task_denial)

    violations = _list_violations(context, request, task, effects)
    if isinstance(violations, Pending):
        return violations
    _apply_objection(
        context, decision, agent, effects, constraints.build_objection(context, agent.identity, violations)
    )
    if decision.denial:
        return Pending("log") if can_await_log else decision  # it may be about to show a prompt or a prerequisite

    if request.gate_results is None or gates.has_outdated_result(context, request.gate_results):
        gate_requests = gates.list_call_gates(context, task, effects)
        if gate_requests and context.config.anti_drift.mode != "observe":
            return Pending("gate", gate_requests)
        decision.background_gates = gate_requests
    elif can_await_log and gates.has_failed_pre_execute(request.gate_results):
        return Pending("log")  # it may be about to show a plan
    else:
        decision.gate_results = request.gate_results
        decision.denial = gates.build_gate_denial(request.gate_results)
        decision.warnings = gates.list_warnings(context, request.gate_results)

    if rule_denial and not decision.denial:
        _apply_approval(context, decision, rule_denial, effects)
    if decision.denial:
        return decision
    return _apply_guards(
        context, structs.replace(request, effects=effects), decision, violations, can_await_log=can_await_log
    )


def _apply_guards(
    context: MonitorContext,
    request: CallRequest,
    decision: Decision,
    violations: list[Violation],
    *,
    can_await_log: bool,
) -> Decision | Pending:
    """Evaluate what the call would do to the repository, and complete the event if the call may run."""
    effects = request.effects
    event = decision.event
    agent = context.get_agent(request.agent)
    if request.git_actions is None:
        return Pending("git")
    git_violation = git_actions.evaluate_actions(
        context, tasks.find_task(context, agent.identity), agent, request.git_actions
    )
    if git_violation and violations and not git_violation.is_irreversible:
        git_violation = None  # the constraint has already stopped this call once, and reports it
    _apply_objection(context, decision, agent, effects, git_actions.build_objection(git_violation))
    if decision.denial:
        return Pending("log") if can_await_log else decision  # it may be about to show a prompt
    if request.destruction is None:
        return Pending("backup")
    _apply_objection(context, decision, agent, effects, request.destruction.objection)
    if not decision.denial:
        event.permitted_paths = _list_permitted_paths(context, decision, effects)
        event.passed_violations = violations
        event.is_approved = decision.is_approved
        if request.git_actions:
            checksum = compute_call_checksum(effects.call)
            event.git_evaluation = GitEvaluation(checksum, None if decision.is_approved else git_violation)
        if request.destruction.backup_id:
            facts = request.destruction
            event.backup = PassedBackup(facts.backup_id, facts.blob_ids, decision.is_approved)
    return decision


def _list_violations(
    context: MonitorContext, request: CallRequest, task: Task | None, effects: CallEffects
) -> list[Violation] | Pending:
    """The disk facts can only excuse a write, so they are read only if there is a violation."""
    violations = constraints.list_violations(context, request.agent, effects)
    if not any(violation.is_file for violation in violations):
        return violations
    if request.disk_facts is None:
        return Pending("disk")
    if request.disk_facts.restores_baselines and _may_restore_baselines(context, task, effects):
        return []
    return constraints.list_violations(context, request.agent, effects, request.disk_facts.ignored_paths)


def _apply_objection(
    context: MonitorContext, decision: Decision, agent: AgentState, effects: CallEffects, objection: SoftDenial | None
) -> None:
    if objection is None or decision.is_approved:
        return
    verdict = decide_soft_denial(context, agent, effects.call, objection)
    decision.event.soft_denial_key = verdict.key
    if verdict.denial and verdict.denial.is_approvable:
        decision.rule_denial = verdict.denial
        _apply_approval(context, decision, verdict.denial, effects)
    else:
        decision.denial = verdict.denial


def _evaluate_rules(
    context: MonitorContext, request: CallRequest, task: Task | None, agent: AgentState, effects: CallEffects
) -> Denial | None:
    restorable_paths: set[str] = set()
    if task and (effects.restores or effects.removes):
        restorable_paths.update(task.unit.changes.files)
    if request.has_pending_config:
        restorable_paths.add(CONFIG_PATH)
    names = context.get_agent_names(agent.identity)
    history = context.get_main_agent(agent.identity).prerequisites
    return request.policy.evaluate_call(effects, names, history, context.state.last_edit_at, restorable_paths)


def _may_restore_baselines(context: MonitorContext, task: Task | None, effects: CallEffects) -> bool:
    changed_files = task.unit.changes.files if task else {}
    paths = [context.paths.to_relative(edit.path) for edit in effects.call.edits]
    return bool(paths) and all(path == CONFIG_PATH or path in changed_files for path in paths)


def _deny_for_task(decision: Decision, task_denial: TaskDenial) -> Decision:
    decision.denial = task_denial.denial
    decision.event.conflict = task_denial.conflict
    decision.event.blocking_alert_ids = task_denial.alert_ids
    return decision


def _apply_approval(context: MonitorContext, decision: Decision, rule_denial: Denial, effects: CallEffects) -> None:
    key = compute_approval_key(effects.call)
    decision.event.approval = ApprovalRequest(key, describe_call(effects.call), rule_denial.rule)
    approval = approvals.find_approval(context.state, key, decision.event.timestamp)
    if approval and approval.is_granted:
        decision.is_approved = True
        return
    approval_id = approval.id if approval else approvals.get_next_approval_id(context.state)
    instruction = f"ask the user to run `antidrift approve {approval_id}`, then make exactly this call again."
    if rule_denial.prerequisite:
        remediation = f"{rule_denial.remediation} Or {instruction}"
    else:
        remediation = f"It needs approval: {instruction}"
    decision.denial = structs.replace(rule_denial, remediation=remediation)


def _list_permitted_paths(context: MonitorContext, decision: Decision, effects: CallEffects) -> list[str]:
    """Return the written paths that a path rule may guard, so that their change is not reported as a violation."""
    has_conditional_path_rule = any(rule.requires and rule.paths for rule in context.config.anti_drift.rules)
    if not (decision.is_approved or has_conditional_path_rule):
        return []
    return [path for path in effects.writes if path not in effects.restores and not path.startswith("/")]
