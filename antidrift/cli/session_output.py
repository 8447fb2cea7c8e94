"""Formats a replayed session as text or JSON."""

from itertools import groupby
from typing import Any

from antidrift.cli.common import print_text
from antidrift.cli.display import format_local_time, print_alert
from antidrift.monitor.state import Alert
from antidrift.monitor.timeline import TimelineEntry
from antidrift.outputs.documents import build_alert_document
from antidrift.sessions.replay import Session
from antidrift.util.text import format_count, format_line
from antidrift.util.timestamps import format_timestamp

_MAX_LABEL_LENGTH = 100

type _Entry = TimelineEntry | Alert


def build_session_document(session: Session) -> dict[str, Any]:
    return {
        "log": session.log,
        "client": session.client,
        "calls": session.calls,
        "failed_calls": session.failed_calls,
        "unreadable_lines": session.decode_stats.unreadable_count,
        "unknown_lines": session.decode_stats.unknown_count,
        "alerts": list(map(build_alert_document, session.alerts.values())),
    }


def print_session(session: Session, *, show_all_steps: bool) -> None:
    """Print the timeline and alerts of `session` in chronological order.

    Unless `show_all_steps`, omit checkpoints and collapse consecutive successful calls into a count.
    """
    _print_header(session)
    entries: list[_Entry] = list(session.timeline)
    for alert in session.alerts.values():
        if show_all_steps or alert.kind != "checkpoint":
            entries.append(alert)
    entries.sort(key=_get_sort_timestamp)

    for is_successful, group in groupby(entries, key=_is_successful_call):
        if is_successful and not show_all_steps:
            print_text(f"  ... {format_count(len(list(group)), 'call')}")
            continue
        for entry in group:
            _print_entry(entry)
    print_text()


def _print_header(session: Session) -> None:
    counts = [format_count(session.calls, "call"), f"{len(session.failed_calls)} failed"]
    if session.decode_stats.unreadable_count:
        counts.append(format_count(session.decode_stats.unreadable_count, "unreadable line"))
    print_text(f"{session.log} ({session.client}): {', '.join(counts)}")


def _get_sort_timestamp(entry: _Entry) -> str:
    """Return the end time of `entry` to the millisecond. Within one millisecond, an alert follows its cause."""
    if isinstance(entry, Alert):
        return format_timestamp(entry.timestamp)
    return format_timestamp(entry.ended_at)


def _is_successful_call(entry: _Entry) -> bool:
    return isinstance(entry, TimelineEntry) and entry.outcome == "ok"


def _print_entry(entry: _Entry) -> None:
    if isinstance(entry, Alert):
        print_alert(build_alert_document(entry))
        return
    category = entry.kind if entry.outcome in ("", "ok") else entry.outcome
    local_time = format_local_time(format_timestamp(entry.started_at))
    line = f"  {local_time} {category}: {format_line(entry.label, _MAX_LABEL_LENGTH)}"
    if entry.error:
        line += f" -> {format_line(entry.error, _MAX_LABEL_LENGTH)}"
    print_text(line)
