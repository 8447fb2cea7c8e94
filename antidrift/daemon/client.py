"""Requests that commands send to the daemon of a workspace."""

from typing import Any

from antidrift.daemon import control
from antidrift.errors import AntidriftError
from antidrift.install.user_records import has_user_level_hooks
from antidrift.workspace import Workspace, registry

_FLUSH_TIMEOUT_SECONDS = 10


def validate_config(workspace: Workspace) -> None:
    """Raise ConfigError if the config file of `workspace` is invalid."""
    from antidrift.config import load_config

    load_config(workspace.config_file)


def ensure_daemon_running(workspace: Workspace, *, is_persistent: bool = False) -> dict[str, Any]:
    """Return the daemon's reply to an empty request. If no daemon is running, validate the config and start one.

    Unless `is_persistent`, it exits when idle if user-level hooks would start it again.
    """
    until_idle = not is_persistent and has_user_level_hooks(workspace)
    return control.ensure_running(workspace, lambda: validate_config(workspace), until_idle=until_idle)


def send_user_command(workspace: Workspace, tag: str, *, full_scan: bool = False, **fields: object) -> dict[str, Any]:
    """Send the user command `tag`, starting the daemon if necessary. Return the reply once the change is stored."""
    ensure_daemon_running(workspace)
    return control.send_request(workspace, order={"order": tag, **fields}, full_scan=full_scan)


def flush_daemon_state(workspace: Workspace, *, prompt_details: bool = False) -> dict[str, Any] | None:
    """Make a running daemon store its state, so that the database is current.

    Return the daemon's reply, or None if no daemon is running. Never start one.
    With `prompt_details`, the daemon first completes the analyses and diffstats that `review` shows.
    """
    try:
        return control.send_request(workspace, _FLUSH_TIMEOUT_SECONDS, prompt_details=prompt_details)
    except control.DaemonNotRunningError:
        return None


def try_flush_daemon_state(workspace: Workspace, *, prompt_details: bool = False) -> bool:
    """Call `flush_daemon_state`, and return whether a daemon replied without an error."""
    try:
        return flush_daemon_state(workspace, prompt_details=prompt_details) is not None
    except AntidriftError:
        return False


def publish_trust(workspace: Workspace) -> None:
    """Make the running daemons of the repository read the accepted config and checks again."""
    try_flush_daemon_state(workspace)
    for sibling in registry.list_existing_siblings(workspace):
        if sibling.workspace:
            try_flush_daemon_state(sibling.workspace)
