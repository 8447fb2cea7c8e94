"""`antidrift checks`."""

from typing import TYPE_CHECKING

import click

from antidrift.cli.common import (
    confirm_acceptance,
    find_current_workspace,
    json_option,
    print_json,
    print_text,
    yes_option,
)
from antidrift.daemon.client import publish_trust, try_flush_daemon_state
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count, format_line

if TYPE_CHECKING:
    from antidrift.daemon.check_listing import ListedCheck

_JSON_FIELDS = ("name", "kind", "command", "source", "directory", "accepted")
_MAX_RECIPE_LINES = 10
_NO_CHECK_MESSAGE = "Found no check. Set the commands in [anti_drift.gates.commands]."


@click.group("checks", invoke_without_command=True)
@json_option
@click.pass_context
def show_checks(context: click.Context, as_json: bool) -> None:
    """List the project's build, lint, type and test commands."""
    from antidrift.daemon.check_listing import list_checks, load_effective_config

    if context.invoked_subcommand:
        return
    workspace = find_current_workspace()
    checks = list_checks(workspace, load_effective_config(workspace), _print_skipped_path)
    if as_json:
        print_json({"checks": [{name: getattr(check, name) for name in _JSON_FIELDS} for check in checks]})
        return
    for check in checks:
        _print_check(check)
    if not checks:
        print_text(_NO_CHECK_MESSAGE)
    elif not all(check.accepted for check in checks):
        print_text("A waiting check does not run until you run `antidrift checks accept`.", "yellow")


@show_checks.command("accept")
@yes_option
def accept_checks(is_confirmed: bool) -> None:
    """Show the checks, and let them run when a turn that changed code ends."""
    from antidrift.config import check_trust, trust
    from antidrift.daemon.check_listing import list_checks, load_effective_config

    workspace = find_current_workspace()
    try_flush_daemon_state(workspace)  # so that the daemon has detected an agent's change to the config
    config = load_effective_config(workspace)
    checks = list_checks(workspace, config, _print_skipped_path)
    if not checks:
        print_text(_NO_CHECK_MESSAGE)
        return
    print_text("These commands run as you, outside the client's sandbox:", "yellow")
    for check in checks:
        _print_check(check)
    confirm_acceptance("Accept them for every worktree of this repository?", is_confirmed=is_confirmed)
    check_trust.accept_checks(workspace, {check.fingerprint: check.name for check in checks if check.fingerprint})
    trust.accept_gate_commands(workspace, config)
    publish_trust(workspace)
    print_text(f"Accepted {format_count(len(checks), 'check')}")


def _print_skipped_path(path: str, reason: str) -> None:
    print_text(f"antidrift: skipped {format_line(path)}: {format_excerpt(reason, 200)}", "yellow", err=True)


def _print_check(check: ListedCheck) -> None:
    state = "accepted" if check.accepted else "waiting"
    print_text(f"{check.name}: {check.command}  ({check.source}, {state})")
    for line in check.recipe_lines[:_MAX_RECIPE_LINES]:
        print_text(f"    {format_line(line, 400)}")
    if len(check.recipe_lines) > _MAX_RECIPE_LINES:
        print_text(f"    and {format_count(len(check.recipe_lines) - _MAX_RECIPE_LINES, 'more line')}")
