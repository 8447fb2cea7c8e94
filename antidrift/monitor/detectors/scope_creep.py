"""Compares the changed files with the plan."""

from antidrift.monitor import advice, attribution, change_sets, moves, plans, signals
from antidrift.monitor.alerts import AlertUpdate, Report, Resolve, SetRevertibleFiles
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, StateSlot, Updates
from antidrift.monitor.state import Detection, Task, WorkUnit
from antidrift.monitor.state.base import StoredStruct
from antidrift.util.text import format_count, format_list


class CarriedAlert(StoredStruct):
    """The alert of an earlier work unit, which stays open while its files stay changed."""

    alert_key: str
    baselines: dict[str, str]  # of the files that are still changed and unplanned
    limit: int


class ScopeState(StoredStruct):
    carried_alerts: list[CarriedAlert] = []


_SLOT = StateSlot("scope_creep", ScopeState)
DETECTOR = Detector("scope_creep", slot=_SLOT)


@DETECTOR.subscribe(signals.ScopeChanged)
def check_scope(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    task = signal.task
    limit = plans.get_unplanned_limit(task.unit.plan, context.config)
    yield _check_unplanned_files(task, limit)
    yield _check_formatted_files(task, limit)
    yield _check_uncertain_files(task, limit)
    yield from _check_carried_alerts(context, task)


@DETECTOR.subscribe(signals.UnitEnded)
def carry_alert(context: MonitorContext, signal: signals.UnitEnded) -> Updates:
    unit = signal.unit
    key = _get_key(signal.task, unit)
    state = _SLOT.get_or_create(signal.task)
    yield Resolve(f"{key} sweep")
    yield Resolve(f"{key} uncertain")
    if key in context.state.alerts:
        paths = unit.changes.unplanned_paths
        yield SetRevertibleFiles(key, moves.select_revertible_files(context.state, unit, paths))
        baselines = {path: unit.changes.files[path].baseline for path in paths}
        state.carried_alerts.append(CarriedAlert(key, baselines, plans.get_unplanned_limit(unit.plan, context.config)))


@DETECTOR.subscribe(signals.TaskClosed)
def store_revertible_files(context: MonitorContext, signal: signals.TaskClosed) -> Updates:
    unit = signal.task.unit
    key = _get_key(signal.task, unit)
    yield Resolve(f"{key} uncertain")
    if key in context.state.alerts:
        yield SetRevertibleFiles(key, moves.select_revertible_files(context.state, unit, unit.changes.unplanned_paths))


def _check_unplanned_files(task: Task, limit: int) -> AlertUpdate:
    plan = task.unit.plan
    changes = task.unit.changes
    key = _get_key(task, task.unit)
    if len(changes.unplanned_paths) <= limit:
        return Resolve(key)
    count_text = format_count(len(changes.unplanned_paths), "file")
    location = "under a read-only plan" if plan.is_read_only else "outside the plan"
    evidence = plans.list_plan_lines(plan)
    planned_line = evidence[0]  # the other lines quote the agent's reasons
    file_lines = [
        f"Touched: {format_count(len(changes.paths), 'file')}: {format_list(changes.paths, 20)}",
        f"Excess: {count_text} (limit {limit}): {format_list(changes.unplanned_paths, 20)}",
    ]
    evidence += file_lines
    summary = f"{count_text} changed {location}: {format_list(changes.unplanned_paths, 5)}"
    detection = Detection(
        kind="scope_creep",
        summary=summary,
        evidence=evidence,
        advice=advice.SCOPE_CREEP,
        user_advice=advice.SCOPE_CREEP_FOR_USER,
        files=changes.unplanned_paths,
        call_ids=change_sets.list_call_ids(changes, changes.unplanned_paths),
        public_lines=[summary, planned_line, *file_lines],
    )
    return Report(key, detection, task)


def _check_formatted_files(task: Task, limit: int) -> AlertUpdate:
    key = f"{_get_key(task, task.unit)} sweep"
    paths = task.unit.changes.formatted_paths
    if len(paths) <= limit:
        return Resolve(key)
    detection = Detection(
        kind="scope_creep",
        level="notice",
        summary=f"A formatter rewrote {format_count(len(paths), 'file')} outside the plan",
        evidence=[f"Reformatted: {format_list(paths, 20)}"],
        user_advice="These do not count as unplanned work, but they will make the diff larger.",
        files=paths,
        is_public=True,
    )
    return Report(key, detection, task)


def _check_uncertain_files(task: Task, limit: int) -> AlertUpdate:
    """The files may be the user's, so no agent receives this notice."""
    unit = task.unit
    key = f"{_get_key(task, unit)} uncertain"
    if unit.plan.declared is None or len(unit.changes.uncertain_files) <= limit:
        return Resolve(key)
    paths = sorted(plans.find_unplanned_paths(unit.changes.uncertain_files, plans.list_patterns(unit.plan)))
    if len(paths) <= limit:
        return Resolve(key)
    count_text = format_count(len(paths), "file")
    detection = Detection(
        kind="scope_creep",
        level="notice",
        summary=f"{count_text} outside the plan changed, and the author is uncertain: {format_list(paths, 5)}",
        evidence=["A background command, a long command or another agent was running."],
        user_advice="If you made these changes, nothing needs doing. Otherwise, review them.",
        files=paths,
    )
    return Report(key, detection, task)


def _check_carried_alerts(context: MonitorContext, task: Task) -> Updates:
    state = _SLOT.get(task)
    for carried in list(state.carried_alerts):
        _delete_cleared_baselines(context, task.unit, carried.baselines)
        alert = context.state.alerts.get(carried.alert_key)
        if alert is None or not alert.is_open or len(carried.baselines) <= carried.limit:
            state.carried_alerts.remove(carried)
            yield Resolve(carried.alert_key)
            continue
        files = {}
        for path, changed_file in alert.revertible_files.items():
            if path in carried.baselines or changed_file.rename_partner in carried.baselines:
                files[path] = changed_file
                for source in alert.revertible_files.keys() & changed_file.source_paths:
                    files[source] = alert.revertible_files[source]
        yield SetRevertibleFiles(carried.alert_key, files)


def _delete_cleared_baselines(context: MonitorContext, unit: WorkUnit, baselines: dict[str, str]) -> None:
    patterns = plans.list_patterns(unit.plan)
    for path, baseline in list(baselines.items()):
        if attribution.get_current_version(context.state, path) == baseline or plans.is_planned(path, patterns):
            del baselines[path]


def _get_key(task: Task, unit: WorkUnit) -> str:
    return f"scope {task.id}.{unit.number}"
