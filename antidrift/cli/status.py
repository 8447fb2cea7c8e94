"""`antidrift status`."""

import shlex
import sys
from collections import Counter

import click

from antidrift import line
from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.display import format_pending_approval, format_task_summary, print_alert, print_task
from antidrift.cli.worktrees import (
    NO_WORKTREE_MESSAGE,
    STATE_COLORS,
    format_worktree_heading,
    global_option,
    read_histories,
)
from antidrift.daemon.status import StatusDocument, build_status_document, filter_sources, list_user_hook_problems
from antidrift.install.records import read_records
from antidrift.install.user_records import has_user_level_hooks
from antidrift.outputs.summaries import is_checkpoint
from antidrift.store import history
from antidrift.util.text import format_count
from antidrift.workspace import Workspace, registry


@click.command("status")
@click.option("--all", "include_closed_tasks", is_flag=True, help="Include the closed tasks of the repository.")
@global_option
@click.option("--line", "as_line", is_flag=True, help="Print one cached line, for a prompt or a status line.")
@click.option("--line-command", "as_line_command", is_flag=True, help="Print the fastest command for that line.")
@json_option
def show_status(
    include_closed_tasks: bool, is_global: bool, as_line: bool, as_line_command: bool, as_json: bool
) -> None:
    """Show the daemon's state, tasks and open alerts."""
    option_count = sum((include_closed_tasks, is_global, as_line, as_line_command, as_json))
    if (as_line or as_line_command) and option_count > 1:
        raise click.UsageError("--line and --line-command take no other option")
    if as_line:
        click.echo(line.read_status_line("."), nl=False)
        return
    if as_line_command:
        click.echo(shlex.join([sys.executable, "-I", "-S", line.__file__]))
        return
    if is_global:
        _show_global_status(include_closed=include_closed_tasks, as_json=as_json)
        return

    from antidrift.daemon.check_listing import count_waiting_checks, format_waiting_checks

    workspace = find_current_workspace()
    status = build_status_document(workspace, include_closed_tasks=include_closed_tasks)
    status["waiting_checks"] = count_waiting_checks(workspace)
    if include_closed_tasks:
        other_tasks = read_histories(registry.list_repository_worktrees(workspace), history.list_tasks)
        status["tasks"] += [task for task in other_tasks if task["state"] == "closed"]
        status["tasks"].sort(key=lambda task: task["opened"])
    user_hook_problems = list_user_hook_problems(workspace, include_untrusted=True)
    status["problems"] = list(dict.fromkeys(status["problems"] + user_hook_problems))
    if as_json:
        print_json(status)
    else:
        _print_status(workspace, status)
        if status["waiting_checks"]:
            print_text(format_waiting_checks(status["waiting_checks"]), "yellow")


def _show_global_status(*, include_closed: bool, as_json: bool) -> None:
    from antidrift.daemon.global_status import list_worktree_statuses

    statuses = list_worktree_statuses(include_closed=include_closed)
    if as_json:
        print_json({"worktrees": statuses})
        return
    for status in statuses:
        print_text(format_worktree_heading(status), STATE_COLORS.get(status["state"]))
        for problem in status["problems"]:
            print_text(f"  Problem: {problem}", "red")
        for approval in status["approvals"]:
            print_text(f"  {format_pending_approval(approval)}", "yellow")
        for alert in status["alerts"]:
            if not is_checkpoint(alert):
                print_alert(alert, indent="  ")
        for task in status["tasks"]:
            print_text(f"  {format_task_summary(task)}")
    if not statuses:
        print_text(NO_WORKTREE_MESSAGE)


def _print_status(workspace: Workspace, status: StatusDocument) -> None:
    if not status["running"]:
        _print_stopped_state(workspace)
    elif not status.get("enabled", True):
        print_text("Running, but turned off: anti_drift.enabled is false.", "yellow")
    else:
        print_text(f"Watching {workspace.root} (pid {status['pid']}, mode {status.get('mode', 'unknown')})")
        _print_sources(status)
        if status.get("notifies") == []:
            print_text("Warnings send no notification: see [anti_drift.notify]")

    for problem in status["problems"]:
        print_text(f"Problem: {problem}", "red")
    for note in status.get("notes", ()):
        print_text(f"Constraints: {note}", "yellow")
    for approval in status.get("approvals", ()):
        print_text(format_pending_approval(approval), "yellow")
    for task in status["tasks"]:
        print_task(task)
    if not status["tasks"]:
        print_text("No open task.")
    for alert in status["alerts"]:
        print_alert(alert)


def _print_stopped_state(workspace: Workspace) -> None:
    if has_user_level_hooks(workspace) or workspace.opt_out_marker.exists():
        from antidrift.daemon.opt_out import find_opt_out_reason

        if reason := find_opt_out_reason(workspace):
            print_text(f"Not running, and user-level hooks skip this repository: {reason}.", "yellow")
            return
    if has_user_level_hooks(workspace) or read_records(workspace) or _has_inherited_hooks(workspace):
        print_text("Not running. The next hook starts the daemon.")
    else:
        print_text("Not running: nothing is being watched. Start with `antidrift start`.", "yellow")


def _has_inherited_hooks(workspace: Workspace) -> bool:
    if not workspace.is_linked:
        return False
    from antidrift.install.inherited_hooks import read_inherited_installations  # a slow import

    return bool(read_inherited_installations(workspace))


def _print_sources(status: StatusDocument) -> None:
    print_text(_describe_logs(status))
    for source in status["sources"]:
        if source["state"] != "ok":
            print_text(f"{source['kind'].title()} {source['path']}: {source['state']}", "yellow")


def _describe_logs(status: StatusDocument) -> str:
    log_counts: Counter[str] = Counter()
    unreadable_line_count = 0
    for log in filter_sources(status, "log"):
        log_counts[log["client"]] += 1
        unreadable_line_count += log["unreadable_lines"]
    if not log_counts:
        if hooked_clients := status.get("hooks_fired"):
            return f"Receiving the hooks of {', '.join(hooked_clients)}; no agent log seen yet"
        return "No agent log seen yet, so failures cannot be seen"

    description = "Reading " + ", ".join(format_count(count, f"{client} log") for client, count in log_counts.items())
    if unreadable_line_count:
        description += f" ({format_count(unreadable_line_count, 'unreadable line')} skipped)"
    return description
