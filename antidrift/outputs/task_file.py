"""Renders the managed block of ACTIVE_TASKS.md and splices it in. Every byte outside the block is preserved."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import webencodings

from antidrift.errors import AntidriftError
from antidrift.monitor import plans
from antidrift.monitor.state import Alert, Task
from antidrift.outputs.alert_files import get_alert_file_name
from antidrift.outputs.markdown import detect_newline, format_code_span
from antidrift.util.text import format_list
from antidrift.workspace import ALERTS_DIRECTORY

BEGIN_MARKER = "<!-- antidrift:begin -->"
END_MARKER = "<!-- antidrift:end -->"

# A marker is alone on its line. On the first line, it may follow a UTF-8 byte-order mark.
_MARKER_LINE = re.compile(
    rb"(?:^|(?<=\A\xef\xbb\xbf))[ \t]*<!-- ?antidrift:(?P<kind>begin|end) ?-->[ \t]*(?:\r?\n|\Z)", re.MULTILINE
)
# The summaries of these alerts contain a running total, which would cause constant rewrites.
_KINDS_WITH_CHANGING_SUMMARY = ("time_overrun", "budget")
_DETAILS_HINT = "`antidrift status` shows each task's request, and `antidrift alerts` each alert's evidence."
_MAX_LISTED_PATHS = 20
_MAX_LIST_LENGTH = 1000


class SpliceResult(NamedTuple):
    content: bytes
    marker_error: str  # Empty unless the file has an unpaired or duplicate marker.


def render_block(
    tasks: list[Task], alerts: list[Alert], get_agent_label: Callable[[str], str], *, is_tracked: bool
) -> list[str]:
    """Return the lines of the block, including its markers.

    Packaging tools ship the file, so the block contains no prompt text or command output.
    If `is_tracked`, there is no block while nothing is open.
    """
    if not tasks and not alerts:
        if is_tracked:
            return []
        return [BEGIN_MARKER, "antidrift: no open tasks or alerts.", END_MARKER]

    lines = [BEGIN_MARKER, "## Open tasks (antidrift rewrites this block)", _DETAILS_HINT]
    for task in tasks:
        lines += ["", *_render_task(task, get_agent_label)]

    alert_lines = []
    checkpoint_lines = []
    for alert in alerts:
        if alert.kind == "checkpoint":
            checkpoint_lines += ["", *_render_checkpoint(alert)]
        else:
            alert_lines += _render_alert(alert)
    if alert_lines:
        lines += ["", "### Open alerts", *alert_lines]
    return [*lines, *checkpoint_lines, END_MARKER]


def splice_block(content: bytes, block_lines: list[str], file_name: str) -> SpliceResult:
    """Replace the last complete block in `content` with `block_lines`, or append them if there is none.

    Text next to an unpaired marker is preserved. `file_name` is used in error messages.
    """
    # The decoded text is only inspected: splicing bytes preserves the byte-order mark and invalid UTF-8.
    text, encoding = webencodings.decode(content, "utf-8")
    if encoding.name != "utf-8":
        raise AntidriftError(f"{file_name} is UTF-16, so it is not written; save it as UTF-8")

    newline = detect_newline(content)
    block = b"".join(line.encode() + newline for line in block_lines)
    markers = list(_MARKER_LINE.finditer(content))
    old_block = _find_last_block(markers)
    if old_block:
        new_content = content[: old_block.start] + block + content[old_block.stop :]
    elif block and text and not text.endswith("\n"):
        new_content = content + newline + block
    else:
        new_content = content + block

    expected_marker_count = 2 if old_block else 0
    if len(markers) == expected_marker_count:
        return SpliceResult(new_content, "")
    marker_error = f"{file_name} has a stray antidrift marker; delete it, and any old block beside it"
    return SpliceResult(new_content, marker_error)


def _find_last_block(markers: list[re.Match[bytes]]) -> range | None:
    """Return the byte range from the last begin marker that an end marker follows, through that end marker."""
    for end, begin in pairwise(reversed(markers)):
        if begin["kind"] == b"begin" and end["kind"] == b"end":
            return range(begin.start(), end.end())
    return None


def _render_task(task: Task, get_agent_label: Callable[[str], str]) -> list[str]:
    unit = task.unit
    lines = [f"### Task {task.id} ({unit.plan.tier})"]
    if agent_names := ", ".join(task.assignment.agent_names) or task.assignment.requested_agent:
        lines.append(f"- Agents: {format_code_span(agent_names)}")
    lines.append(f"- Plan: {format_code_span(plans.describe_plan(unit.plan), _MAX_LIST_LENGTH)}")
    for expansion in unit.plan.expansions:
        lines.append(f"- Expanded: {format_code_span(format_list(expansion.paths) or 'size')}")
    if task.is_waiting:
        lines.append(f"- Waits for task {task.assignment.predecessor_id}")
    for authors, paths in _group_paths_by_authors(task, get_agent_label).items():
        lines.append(f"- Held by {format_code_span(authors)}: {_format_paths(paths)}")
    if unit.changes.unplanned_paths:
        lines.append(f"- Unplanned: {_format_paths(unit.changes.unplanned_paths)}")
    return lines


def _group_paths_by_authors(task: Task, get_agent_label: Callable[[str], str]) -> dict[str, list[str]]:
    """Return the changed paths of `task` by a description of their authors. Paths with no author are omitted."""
    paths_by_authors = defaultdict(list)
    for path in task.unit.changes.paths:
        changed_file = task.unit.changes.files[path]
        conjunction = " or " if changed_file.has_ambiguous_author else " and "
        authors = conjunction.join(map(get_agent_label, changed_file.agent_keys))
        if authors:
            paths_by_authors[authors].append(path)
    return paths_by_authors


def _format_paths(paths: list[str]) -> str:
    return format_code_span(format_list(paths, _MAX_LISTED_PATHS), _MAX_LIST_LENGTH)


def _render_alert(alert: Alert) -> list[str]:
    """An agent without hooks gets its advice from this file."""
    line = f"- **{alert.detection.title}** ({alert.level})"
    if alert.detection.public_summary and alert.kind not in _KINDS_WITH_CHANGING_SUMMARY:
        line += f" {format_code_span(alert.detection.public_summary)}"
    lines = [f"{line} See {ALERTS_DIRECTORY}/{get_alert_file_name(alert)}"]
    if alert.is_warning and alert.detection.audience != []:
        lines += [f"  - {advice}" for advice in alert.detection.advice]
    return lines


def _render_checkpoint(alert: Alert) -> list[str]:
    lines = [f"### {alert.detection.title} (task {alert.task_id})"]
    for evidence in alert.detection.public_evidence:
        lines.append(f"- {format_code_span(evidence)}")
    return [*lines, "", *alert.detection.advice]
