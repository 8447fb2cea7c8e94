"""Prints all that is recorded of each prompt of a review."""

import textwrap
from itertools import groupby

from antidrift.cli.columns import get_terminal_width
from antidrift.cli.common import print_text
from antidrift.cli.display import format_local_time
from antidrift.cli.review_page import Line, list_finding_lines, list_worktree_lines
from antidrift.outputs.summaries import format_alert_name
from antidrift.review import texts
from antidrift.review.commands import format_resume_command, format_shell_path
from antidrift.review.model import Review, ReviewedPrompt, qualify_id
from antidrift.store.documents import PromptDocument
from antidrift.util.text import format_line

_DIFF_COLORS = {"+": "green", "-": "red", "@": "cyan"}
_MAX_PATH_COLUMN_WIDTH = 40


def print_details(review: Review, diff_paths: list[str] | None) -> None:
    """With `diff_paths`, add the diffs of the files under them or, if the list is empty, of all files."""
    _print_lines(list_worktree_lines(review.other_findings, get_terminal_width(), None))
    for index, prompt in enumerate(texts.sort_by_priority(review.prompts)):
        if index or review.other_findings:
            print_text()
        _print_prompt(prompt)
        if diff_paths is not None:
            _print_diffs(prompt, diff_paths)


def _print_prompt(prompt: ReviewedPrompt) -> None:
    document = prompt.document
    heading = [f"Prompt {prompt.id}", format_local_time(document["at"]), format_line(document["agent"] or "")]
    if prompt.worktree.name:
        heading.append(format_shell_path(prompt.worktree.root))
    print_text(" · ".join(filter(None, heading)), "blue")
    print_text(textwrap.indent(texts.format_request(prompt), "  > ", lambda line: True))
    _print_lines(list_finding_lines(prompt.findings, get_terminal_width(), None))
    print_text(f"  {', '.join(texts.list_totals(document))}")
    _print_files(document)
    for check in document["checks"]:
        message = f": {check['message']}" if check["message"] else ""
        print_text(f"  Check `{check['command']}`, by {check['runner']}: {texts.format_check_result(check)}{message}")
    for commit in document["commits"]:
        print_text(f"  Commit {commit['id'][:10]} {commit['subject']}")
    for constraint in document["constraints"]:
        print_text(f"  Constraint: {constraint}")
    finding_ids = {finding.alert for finding in prompt.findings}
    for alert in prompt.alerts:
        alert_id = qualify_id(prompt.worktree, alert["id"])
        state = "expired" if alert.get("expired") else alert["state"]
        heading_line = f"  Alert #{alert_id}, {format_alert_name(alert)}, {state}"
        if alert_id in finding_ids:
            print_text("\n".join([heading_line, *(f"    {format_line(line, 400)}" for line in alert["evidence"])]))
        else:
            print_text(f"{heading_line}: {format_line(alert['summary'])}")
    if resume_command := format_resume_command(prompt):
        print_text(f"  Resume: {resume_command}")


def _print_lines(lines: list[Line]) -> None:
    for text, color in lines:
        print_text(text, color)


def _print_files(document: PromptDocument) -> None:
    stats = document["diffstat"]
    path_width = min(max(map(len, stats), default=0), _MAX_PATH_COLUMN_WIDTH)
    for path, stat in stats.items():
        notes = [texts.format_line_counts(stat), format_line(texts.format_change_kind(stat))]
        if "reason" in stat:
            notes.append(f"unplanned: {format_line(stat['reason'])}")
        line = f"    {format_line(path, 1000):{path_width}}  {'  '.join(filter(None, notes))}"
        print_text(line.rstrip(), "yellow" if "reason" in stat else None)
    if omitted_count := (document["file_count"] or 0) - len(stats):
        print_text(f"    and {omitted_count} more")
    if document["scope_note"]:
        print_text(f"    Scope is not judged: {document['scope_note']}")


def _print_diffs(prompt: ReviewedPrompt, paths: list[str]) -> None:
    from antidrift.review.diffs import read_diffs

    for diff in read_diffs(prompt, paths):
        print_text()
        for marker, lines in groupby(diff.unified_lines, key=lambda line: line[0]):
            print_text("\n".join(lines), _DIFF_COLORS.get(marker))
