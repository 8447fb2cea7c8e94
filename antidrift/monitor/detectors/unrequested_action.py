"""Reports a commit, push, merge or publication that ran although the user did not ask for it."""

from msgspec import field

from antidrift.monitor import logged_staging, signals
from antidrift.monitor.alerts import Report
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CallDecided
from antidrift.monitor.decisions import git_actions
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import AgentState, Detection, Task
from antidrift.monitor.state.base import StoredStruct
from antidrift.rules.guards.git_actions import UnrequestedAction, infer_facts
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.globs import is_within

_MAX_EVALUATIONS = 20
_MAX_CALLS = 10


class ActionState(StoredStruct):
    # What the pre-call hook found, by the call's checksum. None if the call was requested or approved.
    evaluations: dict[str, UnrequestedAction | None] = {}
    staging: logged_staging.LoggedStaging = field(default_factory=logged_staging.LoggedStaging)


_SLOT = StateSlot("unrequested_action", ActionState)
DETECTOR = Detector("unrequested_action", slot=_SLOT)


@DETECTOR.subscribe(CallDecided)
def record_evaluation(context: MonitorContext, event: CallDecided) -> None:
    if evaluation := event.git_evaluation:
        state = _SLOT.get_or_create(context.get_agent(event.agent))
        insert_with_eviction(state.evaluations, str(evaluation.call_checksum), evaluation.violation, _MAX_EVALUATIONS)


@DETECTOR.subscribe(signals.CallFinished)
def check_call(context: MonitorContext, signal: signals.CallFinished) -> Updates:
    result = signal.result
    if not context.paths.sees_tree:
        logged_staging.record_call(_get_staging(context, signal.agent), result)
    if not result.git_actions or result.has_failed or not git_actions.is_guard_enabled(context):
        return
    violation = _find_violation(context, signal.task, signal.agent, result)
    if violation is None or _is_constraint_violation(context, result.call.id):
        return
    key = f"unrequested {violation.key} {signal.task.id}"
    evidence = [f"Command: {result.call.label}"]
    call_ids = [result.call.id]
    if alert := context.state.alerts.get(key):
        evidence = alert.detection.evidence + evidence
        call_ids = alert.detection.call_ids + call_ids
    detection = Detection(
        kind="unrequested_action",
        summary=f"Nobody asked for a command that {violation.description}",
        evidence=evidence[-_MAX_CALLS:],
        advice=["Tell the user what was done. Undo it only if they ask for that."],
        user_advice="Check `git log` and the remote. To allow this, ask for it in a prompt or an instruction file.",
        files=violation.paths,
        call_ids=call_ids[-_MAX_CALLS:],
        audience=[signal.agent.key],
        public_lines=[f"Unrequested: {violation.key}"],
    )
    yield Report(key, detection, signal.task, signal.agent.name)


def _get_staging(context: MonitorContext, agent: AgentState) -> logged_staging.LoggedStaging:
    return _SLOT.get_or_create(context.get_main_agent(agent.identity)).staging


def _is_constraint_violation(context: MonitorContext, call_id: str) -> bool:
    """That alert quotes the user, so a second one adds nothing."""
    for alert in context.state.alerts.values():
        if alert.kind == "constraint_violation" and call_id in alert.detection.call_ids:
            return True
    return False


def _find_violation(
    context: MonitorContext, task: Task, agent: AgentState, result: CallResult
) -> UnrequestedAction | None:
    evaluations = _SLOT.get(agent).evaluations
    if str(result.call.checksum) in evaluations:
        return evaluations.pop(str(result.call.checksum))
    actions = []
    for action in result.git_actions:
        if is_within(action.directory, context.paths.root):
            facts = infer_facts(action, result.event.output)
            if action.kind == "commit" and (
                swept_paths := logged_staging.take_swept_paths(_get_staging(context, agent))
            ):
                facts.committed_paths = [*context.state.journal, *swept_paths]
            actions.append((action, facts))
    return git_actions.evaluate_actions(context, task, agent, actions)
