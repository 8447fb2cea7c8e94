"""Divides a task's work among its prompts, and summarizes the share of the current one."""

from msgspec import Struct

from antidrift.monitor import activity, alerts, change_sets, constraints, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors import inferred_scope
from antidrift.monitor.state import AgentState, Task
from antidrift.monitor.state.prompt_records import PromptRecord, Totals
from antidrift.util.text import format_line

_MAX_TEXT_LENGTH = 2000
_MAX_FILES = 500
_MAX_CONSTRAINTS = 10


class FileSummary(Struct, frozen=True, kw_only=True):
    before: str  # a file version, like `after`
    after: str
    old_path: str = ""  # set for a rename
    unplanned_reason: str = ""


class PromptSummary(Struct, kw_only=True):
    record: PromptRecord
    task_id: int
    state: str  # "working", "waiting" or "done"
    last_active_at: float
    totals: Totals
    is_priced: bool
    files: dict[str, FileSummary]  # by path; at most `_MAX_FILES`, among them the unplanned ones
    file_count: int
    scope_note: str  # the reason that no scope was inferred


def open_missing_records(context: MonitorContext) -> None:
    """Give a record to each task that has had no prompt, or that format 1 stored."""
    if not context.paths.sees_tree:
        return
    for task in context.state.tasks.values():
        if task.prompt_record is None:
            _open_initial_record(context, task)


def end_prompt(context: MonitorContext, task: Task) -> None:
    """Call this for a new prompt, before the task's work unit is replaced."""
    open_missing_records(context)
    if task.prompt_record and not _is_unused(task, task.prompt_record):
        summary = summarize_prompt(context, task, task.prompt_record)
        summary.state = "done"
        context.outbox.ended_prompts.append(summary)
        task.prompt_record = _create_record(context, task.prompt_record.number + 1)


def start_prompt(context: MonitorContext, task: Task, agent: AgentState) -> None:
    """Call this after `end_prompt`, once the task has the new prompt and its constraints."""
    record = task.prompt_record
    if record is None:
        return
    record.text = task.prompts.texts[-1][:_MAX_TEXT_LENGTH]
    record.agent = agent.identity
    record.initial_totals = _get_totals(task)
    for path, changed_file in task.unit.changes.files.items():
        record.initial_versions[path] = (changed_file.baseline, changed_file.content)
    session = constraints.get_session(context, agent.identity)
    for constraint in constraints.list_enforced_constraints(context, session)[:_MAX_CONSTRAINTS]:
        record.constraints.append(format_line(constraint.text))


def summarize_prompt(context: MonitorContext, task: Task, record: PromptRecord) -> PromptSummary:
    files = _summarize_files(task, record)
    retained_paths = sorted(files, key=lambda path: (not files[path].unplanned_reason, path))[:_MAX_FILES]
    totals = _get_totals(task)
    initial_totals = record.initial_totals
    return PromptSummary(
        record=record,
        task_id=task.id,
        state=_get_state(context, task),
        last_active_at=max(record.started_at, task.last_active_at, task.unit.timer.counted_until),
        totals=Totals(
            active_seconds=totals.active_seconds - initial_totals.active_seconds,
            step_count=totals.step_count - initial_totals.step_count,
            token_count=totals.token_count - initial_totals.token_count,
            cost=totals.cost - initial_totals.cost,
        ),
        is_priced=not task.usage.unpriced_model,
        files={path: files[path] for path in retained_paths},
        file_count=len(files),
        scope_note=inferred_scope.get_inference(task)[1],
    )


def _open_initial_record(context: MonitorContext, task: Task) -> None:
    record = _create_record(context, task.unit.number)
    record.text = turns.get_current_request(task)[:_MAX_TEXT_LENGTH]
    record.started_at = task.unit.started_at
    for alert in context.state.alerts.values():
        if alert.task_id == task.id:
            record.first_alert_id = min(record.first_alert_id, alert.id)
    task.prompt_record = record


def _create_record(context: MonitorContext, number: int) -> PromptRecord:
    context.state.last_ids.prompt += 1
    return PromptRecord(
        id=context.state.last_ids.prompt,
        number=number,
        text="",
        started_at=context.now,
        first_alert_id=alerts.get_next_alert_id(context),
    )


def _is_unused(task: Task, record: PromptRecord) -> bool:
    return record.agent is None and not (task.prompts.texts or task.usage.step_count or task.unit.changes.files)


def _get_totals(task: Task) -> Totals:
    usage = task.usage
    return Totals(
        active_seconds=task.unit.timer.seconds,
        step_count=usage.step_count,
        token_count=usage.token_count,
        cost=usage.cost,
    )


def _get_state(context: MonitorContext, task: Task) -> str:
    if task.closed_at is not None:
        return "done"
    agents = context.list_agents(task)
    if task.is_waiting:
        return "waiting"
    if any(map(activity.is_working, agents)) or not task.assignment.agent_names:
        return "working"
    if any(agent.activity.state == "working" for agent in agents):
        return "waiting"
    return "done"


def _summarize_files(task: Task, record: PromptRecord) -> dict[str, FileSummary]:
    changes = task.unit.changes
    reasons = inferred_scope.get_inference(task)[0] | dict.fromkeys(changes.unplanned_paths, "outside the plan")
    versions = {path: (content, baseline) for path, (baseline, content) in record.initial_versions.items()}
    for path, changed_file in changes.files.items():
        before = versions[path][0] if path in versions else changed_file.baseline
        versions[path] = (before, changed_file.content)
    files = {}
    for path, (before, after) in versions.items():
        if before != after:
            files[path] = FileSummary(before=before, after=after, unplanned_reason=reasons.get(path, ""))
    for path, old_path in change_sets.find_renames(changes).items():
        if path in files and old_path in files and not (files[path].before or files[old_path].after):
            before = files.pop(old_path).before
            after = files[path].after
            files[path] = FileSummary(
                before=before, after=after, old_path=old_path, unplanned_reason=reasons.get(path, "")
            )
    return files
