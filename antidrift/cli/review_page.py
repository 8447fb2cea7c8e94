"""Prints a review on one screen: a line for each prompt, and below it each finding and its command."""

import shutil
import sys
import textwrap
from itertools import groupby

from antidrift.cli.columns import fit_text, format_short_time, get_terminal_width
from antidrift.cli.common import print_text
from antidrift.review import texts
from antidrift.review.model import Finding, Review, ReviewedPrompt, WorktreeFinding
from antidrift.util.text import format_count, format_line

type Line = tuple[str, str | None]  # the text and its colour

_DETAILS_HINT = ". Details: review ID"
_INDENT = "    "
_MIN_REQUEST_WIDTH = 28
_MIN_LISTED_PROMPTS = 3  # of those without findings
_MAX_FINDINGS_PER_PROMPT = 4
_TOTAL_COLUMNS_BY_PRIORITY = (2, 4, 3, 5, 6, 7, 8)  # of `_list_cells`: the outcome outlasts the line counts
_LEVEL_COLORS = {"escalated": "red", "warning": "yellow", "notice": None}
_STATE_MARKS = {"done": "✓", "unknown": "?"}


def print_page(review: Review) -> None:
    width = get_terminal_width()
    max_line_count = shutil.get_terminal_size().lines - 1 if sys.stdout.isatty() else sys.maxsize
    prompts = texts.sort_by_priority(review.prompts)
    rows = list(zip(prompts, _format_rows(prompts, width), strict=True))
    routine_lines: list[Line] = [(row, None) for prompt, row in rows if not prompt.findings]
    # A summary gets a second line only if the screen has room for that.
    for max_summary_lines in (2, 1):
        lines = _list_attention_lines(review, rows, width, max_summary_lines)
        if len(lines) + len(routine_lines) <= max_line_count:
            break
    free_line_count = max(max_line_count - len(lines), _MIN_LISTED_PROMPTS + 1)
    if len(routine_lines) > free_line_count:
        omitted_count = len(routine_lines) - free_line_count + 1
        lines.append((f"  {omitted_count} earlier prompts have no findings; `| less` lists them.", None))
        del routine_lines[:omitted_count]
    for color, group in groupby([*lines, *routine_lines], key=lambda line: line[1]):
        print_text("\n".join(text for text, _ in group), color)


def list_finding_lines(findings: list[Finding], width: int, max_summary_lines: int | None) -> list[Line]:
    """Findings that have the same command share its line. A command is never truncated."""
    lines: list[Line] = []
    for command in dict.fromkeys(finding.command for finding in findings):
        for finding in findings:
            if finding.command == command:
                text = format_line(f"{texts.format_finding_name(finding)}: {finding.summary}", 1000)
                for part in _wrap_text(text, width - len(_INDENT), max_summary_lines):
                    lines.append((_INDENT + part, _LEVEL_COLORS[finding.level]))
        lines.append((f"{_INDENT}$ {command}", "cyan"))
    return lines


def list_worktree_lines(items: list[WorktreeFinding], width: int, max_summary_lines: int | None) -> list[Line]:
    lines: list[Line] = []
    for worktree, group in groupby(items, key=lambda item: item.worktree):
        lines.append((f"! {worktree.name or 'This worktree'}", None))
        lines += list_finding_lines([item.finding for item in group], width, max_summary_lines)
    return lines


def _wrap_text(text: str, width: int, max_line_count: int | None) -> list[str]:
    parts = textwrap.wrap(text, width, break_on_hyphens=False)
    if max_line_count and len(parts) > max_line_count:
        parts[max_line_count - 1 :] = [fit_text(" ".join(parts[max_line_count - 1 :]), width)]
    return parts


def _list_attention_lines(
    review: Review, rows: list[tuple[ReviewedPrompt, str]], width: int, max_summary_lines: int
) -> list[Line]:
    lines: list[Line] = [(_format_heading(review, width), None)]
    notices = [item for item in review.other_findings if item.finding.level == "notice"]
    warnings = [item for item in review.other_findings if item.finding.level != "notice"]
    lines += list_worktree_lines(warnings, width, max_summary_lines)
    for prompt, row in rows:
        if not prompt.findings:
            break
        lines.append((row, None))
        lines += list_finding_lines(prompt.findings[:_MAX_FINDINGS_PER_PROMPT], width, max_summary_lines)
        if omitted_findings := prompt.findings[_MAX_FINDINGS_PER_PROMPT:]:
            lines.append((f"{_INDENT}and {len(omitted_findings)} more: antidrift review {prompt.id}", None))
    return lines + list_worktree_lines(notices, width, max_summary_lines)


def _format_heading(review: Review, width: int) -> str:
    if not review.prompts:
        return f"No prompt was recorded since {format_short_time(review.since)}."
    heading = format_count(len(review.prompts), "prompt")
    worktree_count = len({prompt.worktree.name for prompt in review.prompts})
    if worktree_count > 1:
        heading += f" in {worktree_count} worktrees"
    heading += f" since {format_short_time(review.prompts[0].document['at'])}"
    if attention_count := sum(bool(prompt.findings) for prompt in review.prompts):
        heading += f", {attention_count} with findings"
    elif not review.other_findings:
        heading += ", no findings"
    if len(heading) + len(_DETAILS_HINT) <= width:
        return heading + _DETAILS_HINT
    return heading


def _format_rows(prompts: list[ReviewedPrompt], width: int) -> list[str]:
    """Return a line for each prompt. The columns after the request are omitted by priority until it fits."""
    rows = list(map(_list_cells, prompts))
    if not rows:
        return []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    total_indexes = [index for index in _TOTAL_COLUMNS_BY_PRIORITY if widths[index]]
    request_width = width - widths[0] - widths[1] - 2 - sum(widths[index] + 2 for index in total_indexes)
    while total_indexes and request_width < _MIN_REQUEST_WIDTH:
        request_width += widths[total_indexes.pop()] + 2
    max_request_length = max(len(texts.format_request(prompt)) for prompt in prompts)
    request_width = max(min(request_width, max(max_request_length, _MIN_REQUEST_WIDTH)), 10)
    lines = []
    for prompt, row in zip(prompts, rows, strict=True):
        request = fit_text(texts.format_request(prompt), request_width)
        totals = [row[index].ljust(widths[index]) for index in sorted(total_indexes)]
        lines.append("  ".join([f"{row[0]:{widths[0]}} {row[1]:>{widths[1]}} {request}", *totals]).rstrip())
    return lines


def _list_cells(prompt: ReviewedPrompt) -> list[str]:
    document = prompt.document
    mark = "!" if prompt.findings else _STATE_MARKS.get(document["state"], "…")
    files = texts.format_file_count(document)
    if unplanned_paths := prompt.unplanned_paths:
        files += f" ({len(unplanned_paths)}?)"
    return [
        f"{mark} {prompt.id}",
        format_short_time(document["at"]),
        files,
        texts.format_line_totals(document),
        texts.format_outcome(document),
        texts.format_commit_count(document),
        texts.format_active_time(document),
        texts.format_cost(document),
        format_line(document["agent"] or "", 20),
    ]
