"""Reports changed files that the user's request does not explain, whether or not the agent's own plan covers them."""

from antidrift.analysis.prompt_kinds import is_continuation
from antidrift.events import ScopeInferred
from antidrift.monitor import attribution, change_sets, plans, signals
from antidrift.monitor.alerts import AlertUpdate, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection, Task, WorkUnit
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count, format_list

_MIN_WARNING_FILE_COUNT = 8  # inference errs on a few files now and then, but rarely on this many
_MAX_LISTED_FILES = 20
_MAX_EARLIER_PATHS = 200


class InferenceState(StoredStruct):
    reasons: dict[str, str] = {}  # for each file that the request does not explain
    skip_reason: str = ""  # set if inference evaluated no file
    # The alerts of earlier work units, by key: the baseline of each file that is still changed and not requested.
    carried_baselines: dict[str, dict[str, str]] = {}
    earlier_paths: list[str] = []  # the files of earlier work units that were in scope, oldest first


_SLOT = StateSlot("inferred_scope", InferenceState)
DETECTOR = Detector("scope_creep", slot=_SLOT)


def get_inference(task: Task) -> tuple[dict[str, str], str]:
    """Return the reason for each file that is inferred to be unplanned, and the reason if inference was skipped."""
    state = _SLOT.get(task)
    return state.reasons, state.skip_reason


def get_earlier_paths(task: Task) -> list[str]:
    return _SLOT.get(task).earlier_paths


@DETECTOR.subscribe(ScopeInferred)
def record_inference(context: MonitorContext, event: ScopeInferred) -> Updates:
    task = context.get_task(event.task_id)
    if task is None or task.unit.number != event.unit_number:
        return
    state = _SLOT.get_or_create(task)
    state.reasons = event.unplanned
    state.skip_reason = event.skip_reason
    yield _check_files(context, task, state)


@DETECTOR.subscribe(signals.ScopeChanged)
def check_scope(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    state = _SLOT.get(signal.task)
    if state.reasons:
        yield _check_files(context, signal.task, state)
    for key, baselines in list(state.carried_baselines.items()):
        for path, baseline in list(baselines.items()):
            is_restored = attribution.get_current_version(context.state, path) == baseline
            if is_restored or path in signal.task.unit.plan.requested_paths:
                del baselines[path]
        if key not in context.state.alerts or len(baselines) <= _get_limit(context):
            del state.carried_baselines[key]
            yield Resolve(key)


@DETECTOR.subscribe(signals.UnitEnded)
def carry_alert(context: MonitorContext, signal: signals.UnitEnded) -> None:
    state = _SLOT.get_or_create(signal.task)
    _record_earlier_paths(state, signal.unit)
    key = _get_key(signal.task, signal.unit)
    if alert := context.state.alerts.get(key):
        files = signal.unit.changes.files
        state.carried_baselines[key] = {path: files[path].baseline for path in alert.detection.files if path in files}
    state.reasons = {}
    state.skip_reason = ""


def _record_earlier_paths(state: InferenceState, unit: WorkUnit) -> None:
    """An unexplained file is omitted, or changing it once would explain changing it again."""
    changes = unit.changes
    excluded_paths = {*state.reasons, *changes.unplanned_paths}
    paths = [path for path in changes.paths if path not in excluded_paths]
    older_paths = [path for path in state.earlier_paths if path not in changes.files]
    state.earlier_paths = [*older_paths, *paths][-_MAX_EARLIER_PATHS:]


def _check_files(context: MonitorContext, task: Task, state: InferenceState) -> AlertUpdate:
    unit = task.unit
    # Since inference ran, a file may have been restored, planned, or identified as only reformatted.
    candidates = set(unit.changes.paths) - set(unit.changes.unplanned_paths)
    paths = []
    for path in plans.find_unplanned_paths(sorted(state.reasons), plans.list_user_patterns(task)):
        if path in candidates and not unit.changes.files[path].is_formatting_only:
            paths.append(path)
    state.reasons = {path: state.reasons[path] for path in paths}
    if len(paths) <= _get_limit(context):
        return Resolve(_get_key(task, unit))
    return Report(_get_key(task, unit), _build_detection(task, state.reasons), task)


def _build_detection(task: Task, reasons: dict[str, str]) -> Detection:
    """Inference may be wrong, so no advice suggests `task revert`."""
    unit = task.unit
    paths = list(reasons)
    count_text = format_count(len(paths), "changed file")
    summary = f"{count_text} may not belong to the request: {format_list(paths, 5)}"
    # "Keep going" often covers many files of a plan that inference has not seen.
    is_request_explicit = not any(map(is_continuation, task.prompts.texts[-1:]))
    is_warning = len(paths) >= _MIN_WARNING_FILE_COUNT and is_request_explicit
    audience: list[str] | None = None
    evidence = ["No plan was declared, so this is inferred."]
    if unit.plan.declared or unit.plan.expansions:
        summary = f"The agent's plan covers {count_text} that the request does not explain: {format_list(paths, 5)}"
        is_warning = True
        audience = []  # the agent has already given its reasons
        evidence = plans.list_plan_lines(unit.plan)
    for path in paths[:_MAX_LISTED_FILES]:
        evidence.append(format_excerpt(f"{path}: {reasons[path]}"))
    return Detection(
        kind="scope_creep",
        level="warning" if is_warning else "notice",
        summary=summary,
        evidence=evidence,
        advice=["Undo the changes that the user did not ask for, or tell the user why they are needed."],
        user_advice="Read the diff of these files. If they belong to the request, nothing needs doing.",
        files=paths,
        call_ids=change_sets.list_call_ids(unit.changes, paths),
        audience=audience,
        is_inferred=True,
    )


def _get_limit(context: MonitorContext) -> int:
    return context.config.anti_drift.signals.scope_creep_threshold


def _get_key(task: Task, unit: WorkUnit) -> str:
    return f"scope {task.id}.{unit.number} guess"
