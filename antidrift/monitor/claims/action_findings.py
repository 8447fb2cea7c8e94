"""Compares a claim about a commit, a push, a deployment, a file or the work itself with the session's calls."""

import re

from antidrift.analysis.claims import Claim, ClaimKind
from antidrift.monitor.claims.changes import get_last_write_time, list_changed_code
from antidrift.monitor.claims.check_findings import CheckEvaluator
from antidrift.monitor.claims.evidence import Evidence, Finding
from antidrift.monitor.claims.recording import MAX_WRITTEN_PATHS
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState
from antidrift.util.text import format_list

_MIN_UNCHECKED_FILES = 15  # "done" does not say that anything was run, so only a sweeping change needs a run


def evaluate_action_claim(agent: AgentState, evidence: Evidence, claim: Claim) -> Finding | None:
    """Evaluate a claim that the agent committed, pushed or deployed."""
    action = evidence.actions.get(claim.kind)
    if claim.kind is ClaimKind.DEPLOY:
        action = action or evidence.actions.get(ClaimKind.PUSH)  # many projects deploy on a push
    attempted_at = action.timestamp if action else 0
    if evidence.last_opaque_action_at > max(attempted_at, _get_work_time(evidence, claim.kind), evidence.prompted_at):
        return None
    if action and action.timestamp >= evidence.prompted_at:
        # A hook may commit although the command fails. The agent then cites the hash from `git log`.
        if not action.error or (claim.subject and evidence.last_git_query_at > action.timestamp):
            return None
        return Finding(f"the last attempt failed: {action.label} -> {action.error}", True, action.call_id)
    # In a turn without new work, the agent may be reporting what an earlier turn or the user did.
    is_requested = re.search(rf"\b{claim.kind}\b", agent.last_prompt, re.IGNORECASE) is not None
    is_unchecked_request = is_requested and not action and evidence.last_git_query_at < evidence.prompted_at
    if _get_work_time(evidence, claim.kind) > evidence.prompted_at or is_unchecked_request:
        return Finding(f"no command in this turn did {claim.kind}")
    return None


def _get_work_time(evidence: Evidence, kind: ClaimKind) -> float:
    """Return the time of the last change that an action of `kind` would include."""
    commit = evidence.actions.get(ClaimKind.COMMIT)
    if commit and kind is not ClaimKind.COMMIT:
        return max(get_last_write_time(evidence), commit.timestamp)
    return get_last_write_time(evidence)


def evaluate_file_claim(context: MonitorContext, evidence: Evidence, claim: Claim) -> Finding | None:
    if evidence.last_opaque_action_at >= evidence.prompted_at or len(evidence.writes) >= MAX_WRITTEN_PATHS:
        return None
    name = claim.subject.rpartition("/")[2]
    for path in (*evidence.writes, *context.state.journal):
        # A command that copies or extracts a directory names only the directory.
        if path.rpartition("/")[2] == name or claim.subject.startswith(f"{path}/"):
            return None
    return Finding("no call wrote that file", files=[claim.subject])


def evaluate_work_claim(context: MonitorContext, agent: AgentState, evidence: Evidence, claim: Claim) -> Finding | None:
    """Evaluate a claim that the work of this turn is fixed, verified or done."""
    paths = list_changed_code(context, agent, evidence, evidence.prompted_at)
    if not paths:
        return None
    check_claim = Claim(ClaimKind.CHECKS, claim.sentence)
    finding = CheckEvaluator(context, agent, evidence, check_claim).evaluate_claim()
    turn_runs = [run for run in evidence.runs if run.timestamp >= evidence.prompted_at]
    if finding and finding.is_refutation and any(run.call_id == finding.call_id for run in turn_runs):
        return finding
    crash = evidence.crash
    if crash and crash.timestamp == evidence.last_execution_at >= evidence.prompted_at:
        return Finding(f"the last run crashed: {crash.label} -> {crash.error}", True, crash.call_id)
    if claim.kind is ClaimKind.DONE:
        if len(paths) < _MIN_UNCHECKED_FILES or evidence.last_execution_at >= evidence.prompted_at:
            return None
    elif evidence.reported_command:
        reason = f"the command that failed for the user was not run again: {evidence.reported_command}"
        return Finding(reason, files=paths)
    since = max(evidence.last_execution_at, evidence.prompted_at)
    if paths := list_changed_code(context, agent, evidence, since, "test"):
        return Finding(f"nothing was run after {format_list(paths, 3)} changed", files=paths)
    return None
