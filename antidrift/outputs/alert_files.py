"""Writes `.agents/alerts/<id>-<kind>.md`, one file per open alert, with its public text."""

import os
import re

from antidrift.monitor.detectors import ALERT_KINDS
from antidrift.monitor.state import Alert
from antidrift.outputs.markdown import format_code_block
from antidrift.util.files import PARTIAL_FILE_PREFIX
from antidrift.util.text import format_list
from antidrift.util.timestamps import format_timestamp
from antidrift.workspace import ALERTS_DIRECTORY, Workspace, files

_MAX_LISTED_PATHS = 20
_MANAGED_FILE_NAME = re.compile(rf"\d+-(?:{'|'.join(ALERT_KINDS)})\.md")


def get_alert_file_name(alert: Alert) -> str:
    return f"{alert.id}-{alert.kind}.md"


def write_alert_files(workspace: Workspace, alerts: list[Alert]) -> None:
    """Write a file for each of `alerts`, and delete the files of all other alerts."""
    directory = files.resolve_inside_work_tree(workspace, ALERTS_DIRECTORY)
    written_names = set()
    for alert in alerts:
        file = directory / get_alert_file_name(alert)
        content = _render_alert(alert).encode()
        old_content = files.read_optional(file)
        if content != old_content:
            files.replace_if_unchanged(file, content, old_content)
        written_names.add(file.name)

    if not directory.is_dir():
        return
    for name in os.listdir(directory):
        is_abandoned = name.startswith(PARTIAL_FILE_PREFIX)  # by a daemon that was killed during a write
        if is_abandoned or (name not in written_names and _MANAGED_FILE_NAME.fullmatch(name)):
            (directory / name).unlink(missing_ok=True)


def _render_alert(alert: Alert) -> str:
    detection = alert.detection
    details = [detection.public_summary or detection.title, "", *detection.public_evidence]
    if detection.files:
        details.append(f"Files: {format_list(detection.files, _MAX_LISTED_PATHS)}")
    if alert.agent_name:
        details.append(f"Agent: {alert.agent_name}")

    attributes: list[str] = [alert.level]
    if alert.task_id:
        attributes.append(f"task {alert.task_id}")
    attributes.append(format_timestamp(alert.timestamp))

    paragraphs = [
        detection.title,
        format_code_block(details),
        alert.user_advice,
        f"Alert {alert.id} ({', '.join(attributes)}). `antidrift alerts` shows all of its evidence."
        f" The user dismisses it with `antidrift ack {alert.id}`.",
    ]
    return "\n\n".join(paragraphs) + "\n"
