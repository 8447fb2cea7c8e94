"""`antidrift init` and `antidrift uninstall`."""

import sys

import click

from antidrift.cli.common import find_current_workspace, print_text, repair_installation
from antidrift.daemon.client import ensure_daemon_running
from antidrift.errors import AntidriftError
from antidrift.workspace import CONFIG_PATH, Workspace
from antidrift.workspace.user_directories import get_user_config_file


class _ClientOption(click.Option):
    """Lists the registered clients in its help. The registry is a slow import, which only `init --help` should pay."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from antidrift.clients import HOOK_ADAPTERS

        self.help = f"A client to hook: {', '.join(HOOK_ADAPTERS)}. By default, those on PATH."
        return super().get_help_record(ctx)


@click.command("init")
@click.option("--agent", "clients", cls=_ClientOption, metavar="NAME", multiple=True, help="A client to hook.")
@click.option("--git-hook", is_flag=True, help="Also run the pre-commit gate from git's own hooks.")
@click.option("--global", "is_global", is_flag=True, help="Install user-level hooks, which cover every repository.")
def initialize_workspace(clients: tuple[str, ...], git_hook: bool, is_global: bool) -> None:
    """Write a commented config, and install hooks."""
    from antidrift.clients import HOOK_ADAPTERS
    from antidrift.daemon.check_listing import count_waiting_checks, format_waiting_checks
    from antidrift.install.client_hooks import find_clients_on_path
    from antidrift.install.config_file import initialize_config
    from antidrift.install.git_hook import install_git_hook

    for client in clients:
        if client not in HOOK_ADAPTERS:
            raise click.UsageError(f"unknown agent {client}; choose from {', '.join(HOOK_ADAPTERS)}")

    if is_global:
        if git_hook:
            raise click.UsageError("--git-hook applies to one repository, so it cannot be combined with --global")
        _install_user_level_hooks(list(dict.fromkeys(clients)) or find_clients_on_path())
        return

    workspace = find_current_workspace()
    workspace.opt_out_marker.unlink(missing_ok=True)
    if initialize_config(workspace):
        print_text(f"Wrote {CONFIG_PATH}")
    else:
        print_text(f"Kept {CONFIG_PATH}")
    for worktree in workspace.list_worktrees():
        worktree.uninstalled_marker.unlink(missing_ok=True)
    if repair_installation(workspace):
        ensure_daemon_running(workspace)
    if git_hook:
        hook_files = install_git_hook(workspace)
        print_text(f"Installed the git hooks in {hook_files[0].parent}")

    selected_clients = list(dict.fromkeys(clients)) or find_clients_on_path()
    if not selected_clients:
        print_text("Found no client on PATH. Name yours with --agent, or watch without hooks: antidrift start")
    has_errors = False
    for client in selected_clients:
        if not clients and _is_covered_at_user_level(workspace, client):
            print_text(f"The user-level {client} hooks cover this repository")
            continue
        try:
            _install_client_hooks(workspace, client)
        except AntidriftError as error:
            print_text(f"antidrift: {error}", err=True)
            has_errors = True
    if waiting_count := count_waiting_checks(workspace):
        print_text(format_waiting_checks(waiting_count), "yellow")
    if has_errors:
        sys.exit(2)


@click.command("uninstall")
@click.option("--global", "is_global", is_flag=True, help="Remove the user-level hooks instead.")
def remove_installation(is_global: bool) -> None:
    """Remove antidrift's hooks and files, and stop its daemons. The config and the history stay.

    This covers every worktree of the repository. In a linked worktree that has hooks of its own, it covers only that.
    """
    from antidrift.daemon.removal import uninstall_repository, uninstall_user_level

    if is_global:
        error_messages = uninstall_user_level(print_text)
    else:
        error_messages = uninstall_repository(find_current_workspace(), print_text)
    if error_messages:
        raise AntidriftError("; ".join(error_messages))


def _install_user_level_hooks(clients: list[str]) -> None:
    from antidrift.clients import HOOK_ADAPTERS
    from antidrift.config import read_user_defaults
    from antidrift.install import user_hooks

    if not clients:
        raise AntidriftError("found no client on PATH; name yours with --agent")
    read_user_defaults()
    has_errors = False
    for client in clients:
        try:
            has_changed = user_hooks.install_hooks(client)
        except (AntidriftError, OSError) as error:
            print_text(f"antidrift: {error}", err=True)
            has_errors = True
            continue
        action = "Installed" if has_changed else "Kept"
        print_text(f"{action} the {client} hooks in {user_hooks.get_settings_file(client)}")
        instructions = HOOK_ADAPTERS[client].user_level.post_install_instructions
        if has_changed and instructions:
            print_text(f"  Left for you: {instructions}", "yellow")
    if has_errors:
        sys.exit(2)
    print_text(f"New sessions are watched in every repository. Optional defaults go in {get_user_config_file()}")


def _is_covered_at_user_level(workspace: Workspace, client: str) -> bool:
    """A second hook would only slow each call. One that is already installed is still maintained."""
    from antidrift.install import client_hooks, user_hooks

    has_project_hooks = client in client_hooks.read_installations(workspace)
    return not has_project_hooks and user_hooks.has_entries(user_hooks.get_settings_file(client))


def _install_client_hooks(workspace: Workspace, client: str) -> None:
    from antidrift.clients import HOOK_ADAPTERS
    from antidrift.install.client_hooks import install_hooks

    adapter = HOOK_ADAPTERS[client]
    if not install_hooks(workspace, client):
        print_text(f"Kept the {client} hooks in {adapter.file}")
        return
    print_text(f"Installed the {client} hooks in {adapter.file}")
    if adapter.post_install_instructions:
        print_text(f"  Left for you: {adapter.post_install_instructions}", "yellow")
