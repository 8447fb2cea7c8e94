"""Writes MISTAKES.md, with one entry per task that was escalated or ended with an unresolved warning."""

from datetime import UTC, datetime
from pathlib import Path

from antidrift.monitor import plans
from antidrift.monitor.state import Task
from antidrift.outputs.markdown import detect_newline, format_code_span
from antidrift.util.text import format_count, format_duration, format_list
from antidrift.workspace import files


def render_mistakes_entry(task: Task) -> list[str]:
    """Return the lines of the entry for `task`, which contain no prompt text or command output."""
    unit = task.unit
    closed_at = datetime.fromtimestamp(task.closed_at or 0, UTC)
    statistics = [
        f"{format_count(len(unit.changes.paths), 'file')} touched",
        f"{len(unit.changes.unplanned_paths)} unplanned",
        format_count(unit.failure_count, "failed call"),
        f"{format_duration(unit.timer.seconds)} active ({unit.plan.tier})",
    ]

    lines = [f"## {closed_at:%Y-%m-%d %H:%M:%S} UTC: task {task.id} drifted"]
    lines.append(f"- Plan: {format_code_span(plans.describe_plan(unit.plan))}")
    lines.append(f"- Figures: {', '.join(statistics)}")
    if unit.changes.paths:
        lines.append(f"- Changed: {format_code_span(format_list(unit.changes.paths))}")
    for mistake in task.mistakes:
        if mistake.public_summary:
            lines.append(f"- {mistake.title} - {format_code_span(mistake.public_summary)}")
        else:
            lines.append(f"- {mistake.title}")
    lines.append(f"- Request and evidence: `antidrift report --task {task.id}`")
    return lines


def append_mistakes_entry(file: Path, lines: list[str]) -> None:
    """Append `lines` to `file` after a blank line, unless `file` already contains the heading `lines[0]`."""
    content = files.read_optional(file) or b""
    if lines[0].encode() in content:  # The entry was written just before a crash.
        return

    newline = detect_newline(content)
    if not content:
        separator = b""
    elif content.endswith(b"\n"):
        separator = newline
    else:
        separator = newline * 2

    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(separator + newline.join(map(str.encode, lines)) + newline)
