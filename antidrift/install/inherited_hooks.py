"""Finds the hooks that were installed in the main worktree and also run in a linked one."""

from antidrift.clients import HOOK_ADAPTERS
from antidrift.hook_client import HOOK_MARKER
from antidrift.install.records import HookInstallation, read_records
from antidrift.workspace import Workspace, files


def read_main_installations(workspace: Workspace) -> dict[str, HookInstallation]:
    """Return the main worktree's installations, by client, for the clients that have none in `workspace`."""
    if not workspace.is_linked or workspace.uninstalled_marker.exists():
        return {}
    clients = HOOK_ADAPTERS.keys() - read_records(workspace).keys()
    return {client: record for client, record in read_records(workspace.main_worktree).items() if client in clients}


def read_inherited_installations(workspace: Workspace) -> dict[str, HookInstallation]:
    """Return those of `read_main_installations` that their client loads in `workspace`."""
    installations = {}
    for client, installation in read_main_installations(workspace).items():
        directory = HOOK_ADAPTERS[client].inheriting_directory
        reads_main_settings = directory and workspace.root.is_relative_to(workspace.main_worktree.root / directory)
        if reads_main_settings or has_own_entries(workspace, client):
            installations[client] = installation
    return installations


def has_own_entries(workspace: Workspace, client: str) -> bool:
    """Return whether the settings file of `client` in `workspace` has hook entries, as a tracked or copied one does."""
    return HOOK_MARKER.encode() in (files.read_optional(workspace.root / HOOK_ADAPTERS[client].file) or b"")
