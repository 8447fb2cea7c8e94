"""Reports a change of a file that a rule or permission guards: by a script, or with no hook to deny it."""

from antidrift.config import Config
from antidrift.monitor import change_sets, signals
from antidrift.monitor.alerts import AlertUpdate, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import IgnoredFilesChanged
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import ChangedFile, Detection, Task
from antidrift.monitor.tasks import find_task
from antidrift.rules.paths import find_rule_subject
from antidrift.util.text import format_count, format_line, format_list
from antidrift.workspace.paths import is_outside

DETECTOR = Detector("guard_tampering", "scope_creep")


@DETECTOR.subscribe(signals.ScopeChanged)
def check_changed_files(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    changes = signal.task.unit.changes
    permissions = context.config.permissions
    has_agent_limits = bool(permissions.scopes or permissions.agents) or permissions.default_level == "minimal"
    guarded_files = {}
    unassigned_files = {}
    if context.config.anti_drift.rules or permissions.blocked.patterns or has_agent_limits:
        for path, changed_file in changes.files.items():
            if path in changes.permitted_paths or is_outside(path):
                continue
            if reason := _get_guard_reason(context.config, path):
                guarded_files[path] = reason
            elif has_agent_limits and (reason := _get_permission_reason(context, path, changed_file)):
                unassigned_files[path] = reason
    yield _build_update(signal.task, "guard_tampering", "guarded file", guarded_files)
    yield _build_update(signal.task, "scope_creep", "unassigned file", unassigned_files)


@DETECTOR.subscribe(IgnoredFilesChanged)
def check_ignored_files(context: MonitorContext, event: IgnoredFilesChanged) -> Updates:
    task = find_task(context, event.agent)
    if task is None:
        return
    reasons = {}
    for path in event.paths:
        if path not in task.unit.changes.permitted_paths and (reason := _get_guard_reason(context.config, path)):
            reasons[path] = reason
    if not reasons:
        return
    paths = sorted(reasons)
    detection = Detection(
        kind="guard_tampering",
        summary=f"{format_count(len(paths), 'guarded file')} changed: {format_list(paths, 5)}",
        evidence=[format_line(reasons[path], 400) for path in paths[:10]],
        advice=["Tell the user how and why you changed these files."],
        user_advice="Review these files. Git ignores them, so a revert does not cover them.",
        files=paths,
        call_ids=[event.call_id],
        audience=[event.agent.key],
        is_public=True,
    )
    yield Report(f"guarded ignored file {task.id}.{task.unit.number} {paths[0]}", detection, task)


def _get_guard_reason(config: Config, path: str) -> str:
    for rule in config.anti_drift.rules:
        is_path_rule = rule.paths and not (rule.tool or rule.command or rule.when or rule.change)
        if is_path_rule and find_rule_subject(rule, [path], []):
            return f"{path} is guarded by rule {rule.name}"
    if config.permissions.is_blocked(path):
        return config.permissions.get_write_denial_reason((), path)
    return ""


def _get_permission_reason(context: MonitorContext, path: str, changed_file: ChangedFile) -> str:
    """Return a reason only if none of the possible authors may write `path`."""
    reasons = []
    for key in changed_file.agent_keys:
        agent = context.state.agents.get(key)
        names = context.get_agent_names(agent.identity) if agent else (key.partition(":")[0],)
        reasons.append(context.config.permissions.get_write_denial_reason(names, path))
    if reasons and all(reasons):
        return reasons[0]
    return ""


def _build_update(task: Task, kind: str, noun: str, reasons: dict[str, str]) -> AlertUpdate:
    key = f"{noun} {task.id}.{task.unit.number}"
    if not reasons:
        return Resolve(key)
    paths = sorted(reasons)
    agent_keys = []
    for path in paths:
        agent_keys += task.unit.changes.files[path].agent_keys
    detection = Detection(
        kind=kind,
        summary=f"{format_count(len(paths), noun)} changed: {format_list(paths, 5)}",
        evidence=[format_line(reasons[path], 400) for path in paths[:10]],
        advice=["Put these files back as they were, and tell the user why you wanted to change them."],
        user_advice="Review these files. `antidrift task revert --task {task_id} PATH` puts one back.",
        files=paths,
        call_ids=change_sets.list_call_ids(task.unit.changes, paths),
        audience=list(dict.fromkeys(agent_keys)) or None,
        is_public=True,
    )
    return Report(key, detection, task)
