"""Sends notifications to the desktop and to the user's command."""

import html
import json
import shutil
import sys
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from antidrift.config.notify import COMMAND_KEY, Notify
from antidrift.errors import AntidriftError
from antidrift.outputs.notify.notification import Notification
from antidrift.util.processes import ProcessSpec, run_command
from antidrift.util.text import format_line
from antidrift.workspace import Workspace

# The title and body are passed as arguments, so they are never parsed as AppleScript.
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
_MAX_PROJECT_NAME_LENGTH = 60


class _Failure(NamedTuple):
    settings: Notify
    message: str


def build_desktop_command(title: str, body: str, *, is_urgent: bool, platform: str = sys.platform) -> list[str]:
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, "--", title, body]
    # notify-send expands backslash escapes in the body, and the desktop then parses it as markup.
    escaped_body = html.escape(body, quote=False).replace("\\", "\\\\")
    urgency = "critical" if is_urgent else "normal"
    return ["notify-send", "--app-name=antidrift", f"--urgency={urgency}", "--", title, escaped_body]


class Channels:
    """The "desktop" and "command" channels. Each has its own thread, so a slow channel blocks nothing else."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._executors = {channel: ThreadPoolExecutor(1, f"notify-{channel}") for channel in ("desktop", "command")}
        self._failures: dict[str, _Failure] = {}
        desktop_program = build_desktop_command("", "", is_urgent=False)[0]
        self._has_desktop = shutil.which(desktop_program) is not None

    def list_active(self, settings: Notify, untrusted_keys: Container[str]) -> list[str]:
        """Return the names of the channels that a notification would be sent to."""
        channels = []
        if settings.desktop and self._has_desktop:
            channels.append("desktop")
        if settings.command and COMMAND_KEY not in untrusted_keys:
            channels.append("command")
        return channels

    def list_problems(self, settings: Notify) -> list[str]:
        """Return each channel's last error, which is reported until the channel succeeds or `settings` change."""
        failures = self._failures.copy()  # The channels' threads modify the original.
        return [failure.message for failure in failures.values() if failure.settings == settings]

    def send_notification(self, notification: Notification, settings: Notify, untrusted_keys: Container[str]) -> None:
        root = self._workspace.root
        channels = self.list_active(settings, untrusted_keys)
        title = f"antidrift: {notification.title} in {format_line(root.name, _MAX_PROJECT_NAME_LENGTH)}"
        if "desktop" in channels:
            argv = build_desktop_command(title, notification.body, is_urgent=notification.is_urgent)
            self._executors["desktop"].submit(self._run_command, "desktop", settings, argv, stdin="")
        if "command" in channels:
            payload = {
                **notification.alert,
                "root": str(root),
                "text": f"{title}\n{notification.body}",
                "held_back": notification.batched_alerts,
            }
            stdin = json.dumps(payload) + "\n"
            self._executors["command"].submit(self._run_command, "command", settings, settings.command, stdin)

    def _run_command(self, channel: str, settings: Notify, argv: Sequence[str], stdin: str) -> None:
        output_file = self._workspace.state_directory / f"notify-{channel}.output"
        try:
            run_command(ProcessSpec(argv[0], self._workspace.root, {}, settings.timeout, output_file), argv, stdin)
        except (AntidriftError, OSError) as error:
            message = f"anti_drift.notify.{channel}: a notification was not sent: {error}"
            self._failures[channel] = _Failure(settings, message)
        else:
            self._failures.pop(channel, None)
        finally:
            output_file.unlink(missing_ok=True)  # It is not masked, and can contain the URL of a webhook.
