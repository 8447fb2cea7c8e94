"""`antidrift config`."""

import difflib

import click

from antidrift.cli.common import confirm_acceptance, find_current_workspace, print_text, yes_option
from antidrift.daemon import control
from antidrift.daemon.client import ensure_daemon_running, publish_trust
from antidrift.util.files import write_atomically
from antidrift.workspace import CONFIG_PATH
from antidrift.workspace.user_directories import get_held_user_config_file, get_user_config_file


@click.group("config")
def config_group() -> None:
    """Review the config."""


@config_group.command("accept")
@yes_option
def accept_config(is_confirmed: bool) -> None:
    """Show the settings that run a command or send data, and accept the current config."""
    from antidrift.config import parse_config, read_config_bytes, read_user_defaults, trust

    workspace = find_current_workspace()
    content = read_config_bytes(workspace.config_file)
    user_file = get_user_config_file()
    held_file = get_held_user_config_file()
    is_user_change_pending = held_file.exists()
    user_content = read_user_defaults()
    if is_user_change_pending:
        user_content = read_config_bytes(user_file)
        parse_config(user_content, user_file)
        _print_config_diff(read_config_bytes(held_file), user_content, str(user_file))
    config = parse_config(content, workspace.config_file, user_content)
    if workspace.pending_config_marker.exists():
        _print_config_diff(read_config_bytes(workspace.active_config_file), content, CONFIG_PATH)

    trust_requirements = trust.get_trust_requirements(config)
    if trust_requirements:
        print_text("These run a command or send data. Commands run as you, outside the client's sandbox:", "yellow")
        for key, value in trust_requirements.items():
            print_text(f"  {key} = {value}")

    confirm_acceptance(f"Accept {CONFIG_PATH}?", is_confirmed=is_confirmed)
    if is_user_change_pending:  # The daemon deletes the copy if the file still has the content that was shown.
        write_atomically(held_file, user_content, mode=0o600)
    ensure_daemon_running(workspace)
    control.send_request(workspace, accept=content.decode())
    publish_trust(workspace)
    print_text(f"Accepted {CONFIG_PATH}")


def _print_config_diff(active_content: bytes, new_content: bytes, name: str) -> None:
    active_lines = active_content.decode("utf-8-sig").splitlines()
    new_lines = new_content.decode("utf-8-sig").splitlines()
    print_text("\n".join(difflib.unified_diff(active_lines, new_lines, "in force", name, n=2, lineterm="")))
