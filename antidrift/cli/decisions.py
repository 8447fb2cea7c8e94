"""`antidrift approve`, `antidrift decisions` and `antidrift explain`."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.display import format_local_time
from antidrift.cli.worktrees import QualifiedId, find_workspace, parse_id
from antidrift.daemon.client import flush_daemon_state, send_user_command
from antidrift.store import reading

if TYPE_CHECKING:
    from antidrift.events import Call
    from antidrift.rules.denial import Denial


@click.command("approve")
@click.argument("approval_id", metavar="ID", type=parse_id)
@json_option
def approve_call(approval_id: QualifiedId, as_json: bool) -> None:
    """Allow one blocked call, once."""
    reply = send_user_command(find_workspace(approval_id.worktree_name), "approve", id=approval_id.number)
    if as_json:
        print_json({"approved": reply["approved"], "call": reply["call"], "rule": reply["rule"]})
    else:
        print_text(f"Approved once ({reply['rule']}): {reply['call']}\nTell the agent to make the call again.")


@click.command("decisions")
@click.option("--all", "include_passed", is_flag=True, help="Include the calls that passed.")
@click.option("--last", "limit", default=50, show_default=True, type=click.IntRange(min=1), help="The number to list.")
@json_option
def list_decisions(include_passed: bool, limit: int, as_json: bool) -> None:
    """List the calls that were denied or approved."""
    workspace = find_current_workspace()
    flush_daemon_state(workspace)
    decisions = reading.list_decisions(workspace.database, include_passed, limit)
    if as_json:
        print_json({"decisions": decisions})
        return

    for decision in decisions:
        color = "yellow" if decision["verdict"] == "denied" else None
        local_time = format_local_time(decision["at"])
        print_text(f"{local_time} {decision['verdict']} {decision['agent']}: {decision['what']}", color)
        if decision["rule"]:
            print_text(f"    {decision['rule']}: {decision['reason']}")
    if not decisions:
        print_text("No call has been checked." if include_passed else "No call has been denied.")


@click.command("explain")
@click.argument("command", required=False)
@click.option("--write", "write_path", metavar="PATH", help="An edit of this file.")
@click.option("--read", "read_path", metavar="PATH", help="A read of this file.")
@click.option("--tool", metavar="NAME", help="A call of this tool.")
@click.option("--args", "arguments_json", metavar="JSON", default="{}", help="The tool's arguments.")
@click.option("--agent", metavar="NAME", help="The calling agent; by default, the most recently active one.")
@json_option
def explain_call(
    command: str | None,
    write_path: str | None,
    read_path: str | None,
    tool: str | None,
    arguments_json: str,
    agent: str | None,
    as_json: bool,
) -> None:
    """Show whether a call would be denied now, and why. Exits 1 if so."""
    import msgspec

    from antidrift.daemon import explain

    call = _build_call(command, write_path, read_path, tool, _parse_arguments(arguments_json))
    denial = explain.explain_call(find_current_workspace(), call, agent)
    if denial is None:
        if as_json:
            print_json({"denied": False})
        else:
            print_text("No objection.")
        return
    if as_json:
        print_json({"denied": True, **msgspec.to_builtins(denial)})
    else:
        _print_denial(denial)
    sys.exit(1)


def _build_call(
    command: str | None, write_path: str | None, read_path: str | None, tool: str | None, args: dict[str, Any]
) -> Call:
    from antidrift.events import Call
    from antidrift.rules.unknown_tools import inspect_arguments

    target_count = sum(map(bool, (command, write_path, read_path)))
    if target_count > 1 or (target_count == 0 and not tool):
        raise click.UsageError("specify one of COMMAND, --write, --read or --tool")
    cwd = os.getcwd()
    if command:
        return Call("", tool or "Bash", "run", args, cwd, command)
    if write_path:
        return Call("", tool or "Write", "edit", args, cwd, paths=(os.path.abspath(write_path),))
    if read_path:
        return Call("", tool or "Read", "read", args, cwd, paths=(os.path.abspath(read_path),))
    return inspect_arguments(Call("", tool or "", "other", args, cwd))


def _parse_arguments(arguments_json: str) -> dict[str, Any]:
    try:
        return dict(json.loads(arguments_json))
    except ValueError, TypeError:
        raise click.BadParameter("must be a JSON object", param_hint="--args") from None


def _print_denial(denial: Denial) -> None:
    verdict = "Held for `antidrift approve`" if denial.is_approvable else "Denied"
    print_text(f"{verdict} by {denial.rule}: {denial.reason}")
    if denial.prerequisite:
        print_text(denial.remediation)
