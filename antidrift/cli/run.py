"""`antidrift run`."""

import signal
import subprocess
import sys
from datetime import UTC, datetime

import click

from antidrift.cli.common import find_current_workspace, print_text, repair_installation
from antidrift.cli.display import print_alert
from antidrift.daemon import control
from antidrift.daemon.client import ensure_daemon_running
from antidrift.errors import AntidriftError
from antidrift.outputs.summaries import is_checkpoint
from antidrift.store import reading
from antidrift.util.text import format_count, format_line
from antidrift.workspace import Workspace

# Exit codes follow the conventions of POSIX shells.
_EXIT_NOT_EXECUTABLE = 126
_EXIT_NOT_FOUND = 127
_EXIT_SIGNAL_BASE = 128


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
def run_agent(command: tuple[str, ...]) -> None:
    """Run an agent under the daemon, and print a summary."""
    workspace = find_current_workspace()
    repair_installation(workspace)
    ensure_daemon_running(workspace, is_persistent=True)  # The agent may have no hooks.
    started_at = datetime.now(UTC).isoformat(timespec="milliseconds")
    try:
        process = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        print_text(f"antidrift: cannot run {command[0]}: {error.strerror}", err=True)
        sys.exit(_EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else _EXIT_NOT_EXECUTABLE)

    exit_code = _wait_for_exit(process)
    try:
        _print_summary(workspace, started_at)
    except (AntidriftError, OSError) as error:
        print_text(f"antidrift: no summary: {format_line(str(error))}", err=True)
    sys.exit(exit_code)


def _wait_for_exit(process: subprocess.Popen[bytes]) -> int:
    """Forward termination signals to `process` until it exits, and return its exit code."""
    for signal_number in (signal.SIGINT, signal.SIGQUIT):  # The terminal sends these to the child too.
        signal.signal(signal_number, signal.SIG_IGN)
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda received_signal, _frame: process.send_signal(received_signal))
    return_code = process.wait()
    if return_code < 0:
        return _EXIT_SIGNAL_BASE - return_code
    return return_code


def _print_summary(workspace: Workspace, started_at: str) -> None:
    control.send_request(workspace, full_scan=True)
    tasks = reading.list_tasks_open_since(workspace.database, started_at)
    alerts = [alert for alert in reading.list_alerts_since(workspace.database, started_at) if not is_checkpoint(alert)]
    if tasks:
        changed_paths = set()
        for task in tasks:
            changed_paths.update(task["touched"])
        counts = [
            format_count(len(tasks), "task"),
            f"{format_count(len(changed_paths), 'file')} touched",
            format_count(len(alerts), "alert"),
        ]
        print_text(f"antidrift: {', '.join(counts)}", err=True)
    else:
        print_text("antidrift: saw no log and no task, so it cannot tell how the agent did", err=True)
    for alert in alerts:
        print_alert(alert, err=True)
