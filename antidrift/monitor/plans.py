"""Declares and expands plans, and matches paths against them."""

import os
from collections.abc import Iterable

from msgspec import structs

from antidrift.analysis.path_mentions import PathMentions
from antidrift.config import TIERS, Config, Tier
from antidrift.monitor import gate_results, timeline
from antidrift.monitor.blocks import Block
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import Expansion, Plan, PlanState, Task, WorkUnit
from antidrift.rules.constraints.paraphrases import strip_prohibitions
from antidrift.util.globs import matches_plan_pattern
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count, format_list
from antidrift.workspace.paths import PathResolver, is_outside

_MAX_REQUESTED_PATHS = 200


def list_patterns(plan: PlanState) -> list[str]:
    """Return the patterns of the declared plan, its expansions and the files that the request names."""
    patterns = []
    if plan.declared:
        patterns += plan.declared.paths
        if not plan.declared.is_read_only:
            patterns += plan.requested_paths
    for expansion in plan.expansions:
        patterns += expansion.paths
    if plan.declared and plan.declared.base_directory:
        base_directory = plan.declared.base_directory
        patterns += [os.path.normpath(os.path.join(base_directory, pattern)) for pattern in patterns]
    return patterns


def list_user_patterns(task: Task) -> list[str]:
    """Return the part of the plan that the user gave or approved, as opposed to what the agent declared for itself."""
    plan = task.unit.plan
    expansions = [expansion for expansion in plan.expansions if not expansion.is_from_agent]
    declared = plan.declared if task.is_declared or plan.is_approved else None
    return [*list_patterns(PlanState(declared=declared, expansions=expansions)), *plan.requested_paths]


def needs_inference(task: Task) -> bool:
    """Return whether any changed file may be covered by no plan, or only by the agent's own."""
    plan = task.unit.plan
    if plan.declared and (task.is_declared or plan.is_approved):
        return any(expansion.is_from_agent for expansion in plan.expansions)
    return not plan.is_read_only


def is_planned(path: str, patterns: list[str]) -> bool:
    return any(matches_plan_pattern(pattern, path) for pattern in patterns)


def find_unplanned_paths(paths: Iterable[str], patterns: list[str]) -> list[str]:
    """Return the `paths` that none of the plan `patterns` covers, in their given order."""
    return [path for path in paths if not is_planned(path, patterns)]


def get_unplanned_limit(plan: PlanState, config: Config) -> int:
    """Return the number of unplanned files that raises no alert."""
    if plan.is_read_only:
        return 0
    return config.anti_drift.signals.scope_creep_threshold


def get_uncovered_limit(plan: PlanState, config: Config) -> int:
    """Return the number of files outside the plan's patterns that raises no alert: a file count adds to the limit."""
    file_count = plan.declared.file_count if plan.declared else None
    return (file_count or 0) + get_unplanned_limit(plan, config)


def describe_plan(plan: PlanState) -> str:
    declared = plan.declared
    if declared is None:
        return "none declared"
    if declared.is_read_only:
        return "read-only"
    parts = []
    if declared.paths:
        parts.append(format_list(declared.paths, 20))
    if declared.file_count is not None:
        parts.append(format_count(declared.file_count, "file"))
    return " plus ".join(parts) or "no files"


def list_plan_lines(plan: PlanState) -> list[str]:
    """Return the lines of evidence that show the plan, and each expansion with its reason."""
    lines = [f"Planned: {describe_plan(plan)}"]
    for expansion in plan.expansions:
        lines.append(f"Expanded: {format_list(expansion.paths) or 'size'} ({expansion.reason})")
    return lines


def add_requested_paths(context: MonitorContext, task: Task, request_text: str) -> None:
    """Count the files that `request_text` names, other than in a prohibition, as planned."""
    plan = task.unit.plan
    paths = PathMentions(strip_prohibitions(request_text)).list_paths_under(context.paths.root)
    file_paths = [path for path in paths if not _may_match_many_files(path)]
    if file_paths:
        plan.requested_paths = list(dict.fromkeys([*plan.requested_paths, *file_paths]))[-_MAX_REQUESTED_PATHS:]
        context.stale_task_ids.add(task.id)


def set_user_plan(context: MonitorContext, task: Task, plan: Plan | None, tier: Tier | None) -> None:
    """Set the plan that `task start` gives."""
    if plan:
        plan.paths = _anchor_paths(plan.paths, context.paths)
    task.unit.plan.declared = plan
    task.unit.plan.tier = tier or _infer_tier(plan, context.config)
    task.has_fixed_tier = tier is not None
    context.stale_task_ids.add(task.id)
    _record_plan(context, task)


def set_exclusive_plan(context: MonitorContext, task: Task, patterns: list[str]) -> None:
    """Make the user's "only change X" the plan, unless there is one."""
    if patterns and task.unit.plan.declared is None:
        task.unit.plan.declared = Plan(paths=patterns)
        approve_plan(task)
        context.stale_task_ids.add(task.id)
        _record_plan(context, task)


def declare_plan(context: MonitorContext, task: Task, block: Block, launch_directory: str) -> None:
    """Apply an agent's ROUTING DECISION block."""
    unit = task.unit
    if not task.is_declared and not task.title:
        task.title = format_excerpt(block.get_field("task"), 500)
    context.stale_task_ids.add(task.id)
    is_binding = task.is_declared or unit.changes.has_write_call or unit.plan.declared_in_unit == unit.number
    if unit.plan.declared and is_binding:
        _extend_plan(context, task, unit.plan.declared, block)
        return
    plan = block.plan
    if plan:
        plan.paths = _anchor_paths(plan.paths, context.paths)
        plan.base_directory = _get_base_directory(context.paths, launch_directory)
    tier = unit.plan.tier
    if not task.has_fixed_tier:
        tier = block.tier or _infer_tier(plan, context.config)
    if plan != unit.plan.declared or tier != unit.plan.tier:
        _revoke_approval(unit)
    unit.plan.declared = plan
    unit.plan.declared_in_unit = unit.number
    unit.plan.tier = tier
    _record_plan(context, task)


def expand_plan(context: MonitorContext, task: Task, paths: list[str], reason: str, *, is_from_agent: bool) -> None:
    expansion = Expansion(context.now, _anchor_paths(paths, context.paths), format_excerpt(reason, 500), is_from_agent)
    task.unit.plan.expansions.append(expansion)
    timeline.record_entry(context, task, "expansion", f"{format_list(paths) or 'size'} ({format_excerpt(reason)})")
    context.stale_task_ids.add(task.id)


def approve_plan(task: Task) -> None:
    task.unit.plan.is_approved = True


def inherit_plan(previous_unit: WorkUnit) -> PlanState:
    """Return the plan for the next unit. If nothing was edited under a new plan, the next prompt approves it."""
    plan = previous_unit.plan
    changes = previous_unit.changes
    is_proposal = plan.declared_in_unit == previous_unit.number and not (changes.has_write_call or changes.paths)
    if not is_proposal or plan.is_read_only:
        return PlanState()
    return PlanState(
        declared=plan.declared,
        declared_in_unit=plan.declared_in_unit,
        tier=plan.tier,
        expansions=[structs.replace(expansion, is_from_agent=False) for expansion in plan.expansions],
        requested_paths=plan.requested_paths,
        is_approved=True,
    )


def _extend_plan(context: MonitorContext, task: Task, current_plan: Plan, block: Block) -> None:
    """Record what a second routing decision adds as an expansion, so that it cannot replace the first."""
    unit = task.unit
    new_plan = block.plan or Plan()
    patterns = set(list_patterns(unit.plan))
    added_paths = [path for path in _anchor_paths(new_plan.paths, context.paths) if path not in patterns]
    increases = []
    if new_plan.file_count and new_plan.file_count > (current_plan.file_count or len(current_plan.paths)):
        current_plan.file_count = new_plan.file_count - len(current_plan.paths)
        current_plan.is_read_only = False
        increases.append(format_count(new_plan.file_count, "file"))
    if block.tier and not task.has_fixed_tier and TIERS.index(block.tier) > TIERS.index(unit.plan.tier):
        unit.plan.tier = block.tier
        _revoke_approval(unit)
        increases.append(block.tier)
    if added_paths:
        current_plan.is_read_only = False
    if added_paths or increases:
        expand_plan(context, task, added_paths, ", ".join(["new routing decision", *increases]), is_from_agent=True)


def _revoke_approval(unit: WorkUnit) -> None:
    unit.plan.is_approved = False
    gate_results.require_pre_execute(unit)


def _record_plan(context: MonitorContext, task: Task) -> None:
    timeline.record_entry(context, task, "plan", f"{task.unit.plan.tier}: {describe_plan(task.unit.plan)}")


def _get_base_directory(resolver: PathResolver, launch_directory: str) -> str:
    directory = resolver.to_relative(launch_directory or resolver.root)
    if directory == "." or is_outside(directory):
        return ""
    return directory


def _anchor_paths(paths: list[str], resolver: PathResolver) -> list[str]:
    """Make `paths` relative to the root. `/src` may be an outside path or a root-anchored one, so it gives both."""
    anchored_paths = []
    for path in paths:
        relative_path = resolver.to_relative(resolver.to_absolute(path))
        if path.endswith("/"):
            relative_path += "/"
        anchored_paths.append(relative_path)
        if path.startswith("/") and is_outside(relative_path):
            anchored_paths.append(path.lstrip("/"))
    return list(dict.fromkeys(anchored_paths))


def _infer_tier(plan: Plan | None, config: Config) -> Tier:
    if plan is None or plan.is_read_only:
        return "MODERATE"
    tier = config.routing.thresholds.get_tier(len(plan.paths) + (plan.file_count or 0))
    if any(map(_may_match_many_files, plan.paths)):
        return max(tier, "MODERATE", key=TIERS.index)
    return tier


def _may_match_many_files(pattern: str) -> bool:
    return pattern.endswith("/") or "*" in pattern or "." not in os.path.basename(pattern)
