"""Prints the result of `audit`. The summary fits a terminal of 24 lines and 80 columns."""

import os
from collections import Counter
from datetime import date
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from antidrift.cli.common import print_text
from antidrift.clients.logs import get_user_log_directories
from antidrift.sessions.audit.findings import (
    Finding,
    compute_totals,
    get_project_names,
    list_findings,
    select_worst_findings,
)
from antidrift.sessions.replay import Session, UnreadableLog
from antidrift.util.text import format_count, format_line

_WORST_FINDING_COUNT = 4
_MAX_TOTAL_ROWS = 6
_MAX_LINE_LENGTH = 400
_MAX_PROJECT_NAME_LENGTH = 26
_LEVEL_COLORS = {"warning": "yellow", "escalated": "red"}


def print_search_locations(paths: list[Path]) -> None:
    """Tell a user who has no logs in `paths`, or in the home directory, where `audit` looked and what to do next."""
    if paths:
        print_text(f"No agent logs in {', '.join(map(str, paths))}.")
        return
    print_text("No agent logs found, so there is nothing to audit yet. Looked in:")
    for directory in get_user_log_directories(os.environ):
        print_text(f"  {directory.client:<12} {_abbreviate_home(str(directory.path))}")
    print_text()
    print_text("  antidrift demo            See it catch a scripted agent")
    print_text("  antidrift init --global   Watch your sessions from now on")
    print_text("  antidrift audit PATH      Audit logs or ATIF files that are kept elsewhere")


def print_audit(
    sessions: list[Session], unreadable_logs: list[UnreadableLog], *, show_all: bool, has_period: bool
) -> None:
    errors = [log.error for log in unreadable_logs]
    for session in sessions:
        stats = session.decode_stats
        has_only_failures = not stats.event_count and (stats.unreadable_count or stats.unknown_count)
        if has_only_failures or any(alert.kind == "blind" for alert in session.alerts.values()):
            errors.append(f"{session.log}: many of its records are not in a known format")
    sessions = [session for session in sessions if session.ended_at]
    findings = list_findings(sessions)

    console = Console(highlight=False)
    if sessions:
        _print_overview(console, sessions, findings)
    elif not errors:
        print_text("No sessions in that period." if has_period else "The logs contain no sessions yet.")
    if show_all:
        for finding in findings:
            _print_details(finding)
    elif findings:
        _print_summary(console, findings)

    if show_all or not sessions:
        for error in errors:
            print_text(f"Not read: {error}", "yellow")
    elif errors:
        print_text(f"{format_count(len(errors), 'log')} could not be read; `--all` says why.", "yellow")
    if sessions and not show_all:
        _print_next_steps(has_findings=bool(findings))


def _print_overview(console: Console, sessions: list[Session], findings: list[Finding]) -> None:
    project_count = len({name for cwd, name in get_project_names(sessions).items() if cwd})
    call_count = sum(session.calls for session in sessions)
    client_counts = Counter(session.client for session in sessions)
    clients = ", ".join(client for client, _ in client_counts.most_common())
    counts = [format_count(project_count, "project"), format_count(call_count, "tool call")]
    _print_line(console, Text(f"Replayed {format_count(len(sessions), 'log')}: {', '.join(counts)} ({clients})."))
    if not findings:
        print_text("antidrift would have raised no warning.", "green")
        return
    warning_count = format_count(len(findings), "warning")
    log_count = format_count(len({finding.session.log for finding in findings}), "log")
    _print_line(console, Text(f"antidrift would have raised {warning_count} in {log_count}. Worst first:", "bold"))


def _print_summary(console: Console, findings: list[Finding]) -> None:
    console.print()
    for finding in select_worst_findings(findings, _WORST_FINDING_COUNT):
        _print_line(console, Text(_format_heading(finding), _LEVEL_COLORS[finding.alert.level]))
        _print_line(console, Text(f"  {format_line(finding.alert.detection.summary, _MAX_LINE_LENGTH)}"))
    console.print()

    table = Table.grid(padding=(0, 4))
    headings = ("By kind", "By project", "By week of")
    table.add_row(*map(_build_totals_table, headings, compute_totals(findings), strict=True))
    console.print(table)
    console.print()


def _build_totals_table(heading: str, counts: list[tuple[str, int]]) -> Table:
    if len(counts) > _MAX_TOTAL_ROWS:
        omitted_counts = [count for _, count in counts[_MAX_TOTAL_ROWS - 1 :]]
        counts = [*counts[: _MAX_TOTAL_ROWS - 1], (f"{len(omitted_counts)} more", sum(omitted_counts))]
    table = Table(
        Column(heading, no_wrap=True), Column(justify="right"), box=None, padding=(0, 1, 0, 0), pad_edge=False
    )
    for name, count in counts:
        table.add_row(Text(format_line(name, _MAX_PROJECT_NAME_LENGTH)), str(count))
    return table


def _print_details(finding: Finding) -> None:
    detection = finding.alert.detection
    print_text()
    print_text(_format_heading(finding), _LEVEL_COLORS[detection.level])
    print_text(f"  {format_line(detection.summary, _MAX_LINE_LENGTH)}")
    for line in detection.evidence:
        print_text(f"    {format_line(line, _MAX_LINE_LENGTH)}")
    print_text(f"  Log: {_abbreviate_home(finding.session.log)}")


def _print_next_steps(*, has_findings: bool) -> None:
    if has_findings:
        print_text("antidrift audit --all     Every warning, with its evidence and its log")
    print_text("antidrift init --global   Watch from now on; it sees more than logs show")


def _format_heading(finding: Finding) -> str:
    alert = finding.alert
    kind = alert.kind if alert.level == "warning" else f"{alert.kind}, {alert.level}"
    return f"[{kind}] {format_line(finding.project)}, {date.fromtimestamp(alert.timestamp)}, {finding.session.client}"


def _print_line(console: Console, text: Text) -> None:
    console.print(text, no_wrap=True, overflow="ellipsis")


def _abbreviate_home(path: str) -> str:
    home = Path.home().resolve()
    if Path(path).is_relative_to(home):
        return f"~/{Path(path).relative_to(home)}"
    return path
