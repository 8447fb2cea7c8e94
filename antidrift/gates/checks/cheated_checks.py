"""The `cheats` check: the change may not weaken a test, suppress a check or leave a placeholder."""

from antidrift.analysis.cheats.model import Evidence
from antidrift.analysis.cheats.paths import is_analyzed_path
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.tree.cheat_inputs import analyze_diffs
from antidrift.util.text import format_count, format_list

_SUGGESTION = "Restore the check and fix the cause, or say why the change is right."


@define_check("cheats", hard=False)
def check_cheats(context: Context) -> Finding:
    if _is_reported_by_monitor(context):
        raise SkipCheck("the monitor reports these findings to the agent as alerts")
    diffs = [diff for diff in context.changed if not context.is_ignored(diff.path)]
    file_count = sum(is_analyzed_path(diff.path) for diff in diffs)
    if not file_count:
        raise SkipCheck("no source or configuration file changed")
    git = context.git if context.subject.root else None
    analysis = analyze_diffs(diffs, Evidence((context.intent,)), git, context.subject.base or "HEAD")
    pass_message = f"none in {format_count(file_count - len(analysis.skipped_paths), 'file')}"
    if analysis.skipped_paths:
        pass_message += f"; not read, being too large or complex: {format_list(analysis.skipped_paths, 3)}"
    return build_finding(list(map(str, analysis.cheats)), pass_message, _SUGGESTION)


def _is_reported_by_monitor(context: Context) -> bool:
    """Return whether the gate runs for an agent that receives the same findings as alerts."""
    task = context.subject.task
    if task is None:
        return False
    if context.gate != "pre-commit":
        return context.is_end_of_turn and bool(context.subject.agent)
    can_block = context.is_required("cheats") or context.is_enforce_mode
    return not can_block and any(agent["state"] == "working" for agent in task["workers"])
