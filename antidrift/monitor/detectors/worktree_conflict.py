"""Reports the lines that agents have changed both here and in another worktree, before the branches are merged."""

from antidrift.monitor.alerts import Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import WorktreeOverlap, WorktreesCompared
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import Detection
from antidrift.util.text import format_line, format_list

_KEY_PREFIX = "worktree "
_MAX_EVIDENCE_LINES = 10

DETECTOR = Detector("conflict")


@DETECTOR.subscribe(WorktreesCompared)
def report_overlaps(context: MonitorContext, event: WorktreesCompared) -> Updates:
    overlaps_by_key: dict[str, list[WorktreeOverlap]] = {}
    if context.config.anti_drift.enabled:
        for overlap in event.overlaps:
            overlaps_by_key.setdefault(_KEY_PREFIX + overlap.worktree_name, []).append(overlap)
    for key in list(context.state.alerts):
        if key.startswith(_KEY_PREFIX) and key not in overlaps_by_key:
            yield Resolve(key)
    for key, overlaps in overlaps_by_key.items():
        yield _build_report(key, overlaps)


def _build_report(key: str, overlaps: list[WorktreeOverlap]) -> Report:
    """`overlaps` are those with one other worktree. The alert has no task, since it lasts until the merge."""
    worktree_name = overlaps[0].worktree_name
    paths = [overlap.path for overlap in overlaps]
    agent_keys: set[str] = set()
    agent_names: set[str] = set()
    for overlap in overlaps:
        agent_keys.update(overlap.agent_keys)
        agent_names.update(overlap.agent_names)
    detection = Detection(
        kind="conflict",
        level="notice",
        title="Merge conflict ahead",
        summary=f"An agent in the worktree {worktree_name} has changed the same lines of {format_list(paths, 5)}",
        evidence=list(map(_format_evidence, overlaps[:_MAX_EVIDENCE_LINES])),
        advice=["Continue your task, leave the other worktree alone, and mention the overlap to the user."],
        user_advice="Give these lines to one agent, or merge one branch and rebase the other now.",
        files=paths,
        audience=sorted(agent_keys),
        is_public=True,
    )
    return Report(key, detection, agent_name=", ".join(sorted(agent_names)) or None)


def _format_evidence(overlap: WorktreeOverlap) -> str:
    line_numbers = format_list(list(map(str, overlap.line_numbers)), 5)
    agents = format_list(overlap.agent_names) or "an agent"
    other_agents = format_list(overlap.other_agent_names) or "an agent"
    return (
        f"{format_line(overlap.path)}, at line {line_numbers}:"
        f" changed here by {agents}, and in {overlap.worktree_name} by {other_agents}"
    )
