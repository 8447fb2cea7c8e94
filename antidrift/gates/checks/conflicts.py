"""The `conflicts` check: no other open task may plan, or have uncommitted changes in, a planned file."""

from itertools import product

from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.task_documents import list_planned_patterns
from antidrift.store.documents import TaskDocument
from antidrift.tree.history import read_status
from antidrift.util.globs import matches_plan_pattern
from antidrift.util.text import format_list

_SUGGESTION = "Work on other files, or ask the user to end that task with `antidrift task done --task ID`."


def require_target_patterns(context: Context) -> list[str]:
    """Return the planned patterns and the files about to be written. Skip the check if there are none."""
    patterns = [*context.planned_patterns, *context.subject.files]
    if not patterns:
        raise SkipCheck("no files are planned")
    return patterns


@define_check("conflicts", hard=True)
def check_conflicts(context: Context) -> Finding:
    target_patterns = require_target_patterns(context)
    task_id = context.subject.task["id"] if context.subject.task else None
    other_tasks = [task for task in context.subject.others if task["id"] != task_id]

    # `git status` delays the agent's first edit, so it only runs if an overlap depends on what is uncommitted.
    candidates = []
    for task in other_tasks:
        if _find_overlap(target_patterns, _list_reserved_patterns(task, set(task["touched"]))):
            candidates.append(task)
    dirty_paths: set[str] = set()
    if any(task["touched"] for task in candidates):
        dirty_paths.update(read_status(context.git, []).dirty)

    problems = []
    for task in candidates:
        if overlap := _find_overlap(target_patterns, _list_reserved_patterns(task, dirty_paths)):
            problems.append(f"task {task['id']} is working on {format_list(overlap)}")
    return build_finding(problems, "no other task is on these files", _SUGGESTION)


def _list_reserved_patterns(task: TaskDocument, dirty_paths: set[str]) -> list[str]:
    uncommitted_paths = [path for path in task["touched"] if path in dirty_paths]
    # A task stays open for a while after all its work is committed, and then reserves nothing.
    if task["touched"] and not uncommitted_paths:
        return []
    return [*list_planned_patterns(task), *uncommitted_paths]


def _find_overlap(patterns: list[str], other_patterns: list[str]) -> list[str]:
    """Return the narrower pattern of every pair in which one pattern covers the other."""
    overlap = []
    for pattern, other_pattern in product(patterns, other_patterns):
        if matches_plan_pattern(pattern, other_pattern):
            overlap.append(other_pattern)
        if matches_plan_pattern(other_pattern, pattern):
            overlap.append(pattern)
    return list(dict.fromkeys(overlap))
