"""The `planned-files` and `unplanned-files` checks, which compare the changed files with the plan."""

from antidrift.gates.check import define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.monitor.plans import find_unplanned_paths
from antidrift.util.globs import matches_plan_pattern
from antidrift.util.text import format_count, format_list

_MAX_LISTED_PATHS = 50
_UNCHANGED_SUGGESTION = "Finish the plan, or say why they needed no change."
_UNPLANNED_SUGGESTION = "Undo them with `antidrift task revert`, or declare a PLAN EXPANSION with the reason."


@define_check("planned-files", hard=False)
def check_planned_files(context: Context) -> Finding:
    changed_paths = [*context.task["touched"], *context.task["formatted"]]
    if not context.planned_patterns:
        raise SkipCheck("the plan names no files")

    # An agent that was launched in a subdirectory plans paths relative to that directory.
    path_suffixes = _collect_path_suffixes(changed_paths)
    unmatched_patterns = []
    for pattern in context.planned_patterns:
        if not any(matches_plan_pattern(pattern, path) for path in path_suffixes):
            unmatched_patterns.append(pattern)
    if unmatched_patterns:
        message = f"planned but unchanged: {format_list(unmatched_patterns)}."
        return Finding("fail", message, suggestion=_UNCHANGED_SUGGESTION)
    return Finding("pass", "every planned file was changed")


def _collect_path_suffixes(paths: list[str]) -> set[str]:
    """For "a/b/c", return "a/b/c", "b/c" and "c"."""
    suffixes = set()
    for path in paths:
        components = path.split("/")
        for index in range(len(components)):
            suffixes.add("/".join(components[index:]))
    return suffixes


@define_check("unplanned-files", hard=False)
def check_unplanned_files(context: Context) -> Finding:
    task = context.task
    plan = task["plan"]
    if not plan:
        raise SkipCheck("no plan was declared")

    if plan["count"] is not None and not plan["read_only"]:
        paths = find_unplanned_paths(task["touched"], context.planned_patterns)
        if len(paths) > plan["count"]:
            counts = f"{format_count(len(paths), 'file')} changed, {plan['count']} planned"
            message = f"{counts}: {format_list(paths, _MAX_LISTED_PATHS)}."
            return Finding("fail", message, suggestion=_UNPLANNED_SUGGESTION)
    elif task["unplanned"]:
        message = f"changed but not planned: {format_list(task['unplanned'], _MAX_LISTED_PATHS)}."
        return Finding("fail", message, suggestion=_UNPLANNED_SUGGESTION)
    return Finding("pass", "no file outside the plan was changed")
