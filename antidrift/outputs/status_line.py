"""Precomputes the output of `status --line`. It has only fixed words and numbers, so it is safe in a shell prompt."""

import os
from contextlib import suppress

from antidrift import line
from antidrift.outputs.summaries import (
    format_alert_name,
    format_file_progress,
    format_time_progress,
    is_checkpoint,
    is_warning,
)
from antidrift.store.documents import AlertDocument, HealthDocument, TaskDocument
from antidrift.util.files import write_atomically
from antidrift.util.text import format_count, format_list
from antidrift.workspace import Workspace

_MAX_ALERT_NAMES = 2


def format_status_line(tasks: list[TaskDocument], alerts: list[AlertDocument], health: HealthDocument) -> str:
    if not health["enabled"]:
        return "antidrift: off"

    segments = _describe_issues(tasks, alerts, health)
    if not segments:
        segments.append("ok" if tasks else "no task")
    if len(tasks) == 1:
        segments += [format_file_progress(tasks[0]), format_time_progress(tasks[0])]
    elif tasks:
        segments.append(format_count(len(tasks), "task"))
    return f"antidrift: {' | '.join(segments)}"


def _describe_issues(tasks: list[TaskDocument], alerts: list[AlertDocument], health: HealthDocument) -> list[str]:
    """Return one segment for each condition under which the line must not report "ok"."""
    warnings = list(filter(is_warning, alerts))
    notices = [alert for alert in alerts if alert["level"] == "notice" and not is_checkpoint(alert)]
    unique_names = dict.fromkeys(map(format_alert_name, reversed(warnings)))
    warning_names = format_list(list(unique_names), _MAX_ALERT_NAMES)

    segments = []
    if any(alert["level"] == "escalated" for alert in warnings):
        segments.append(f"ESCALATED {warning_names}")
    elif warnings:
        segments.append(f"WARNING {warning_names}")
    elif notices:
        segments.append(format_count(len(notices), "notice"))

    if health["approvals"]:
        segments.append(f"{len(health['approvals'])} to approve")
    if health["problems"]:
        segments.append(format_count(len(health["problems"]), "problem"))
    if "blind" not in warning_names and any(source["state"] != "ok" for source in health["sources"]):
        segments.append("partly blind")
    if any(task["state"] == "open" and not task["agents"] for task in tasks):
        segments.append("no agent seen")
    return segments


class StatusLine:
    """The file that `status --line` reads. Its modification time is the daemon's heartbeat."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.state_directory / line.STATUS_LINE_FILE
        self._written_content = b""
        self._last_heartbeat_at = 0.0

    def write_text(self, text: str) -> None:
        content = f"{os.getpid()} {text}\n".encode()
        if content == self._written_content or not self._file.parent.is_dir():
            return
        # If the write fails, heartbeats stop, so readers treat the old line as stale.
        self._written_content = b""
        with suppress(OSError):
            write_atomically(self._file, content)
            self._written_content = content

    def mark_idle(self) -> None:
        """Keep the last line valid after the daemon exits, since the next hook starts another."""
        if self._written_content:
            with suppress(OSError):
                write_atomically(self._file, line.IDLE_PREFIX + self._written_content.partition(b" ")[2])

    def write_heartbeat(self, now: float) -> None:
        if not self._written_content or 0 <= now - self._last_heartbeat_at < line.HEARTBEAT_SECONDS:
            return
        self._last_heartbeat_at = now
        try:
            os.utime(self._file)
        except OSError:
            self._written_content = b""
