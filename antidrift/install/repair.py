"""Points hooks whose installation was moved, deleted or damaged at the installation that is running."""

from antidrift.install import health, launchers
from antidrift.install.environment import is_current_interpreter
from antidrift.install.records import HookInstallation, read_records
from antidrift.workspace import Workspace


def repair_hooks(workspace: Workspace) -> list[str]:
    """Return a message for each repair. Hooks that reach another working installation are not changed."""
    broken_installations = {}
    for client, installation in read_records(workspace).items():
        target = health.resolve_hook_target(workspace, installation)
        if not health.is_current_target(target) and health.find_target_error(target):
            broken_installations[client] = installation

    messages = []
    if broken_installations:
        launchers.write_hook_launcher(workspace)
    for client, installation in broken_installations.items():
        messages += _repair_entries(workspace, client, installation)

    git_interpreter = launchers.read_git_interpreter(workspace)
    if git_interpreter and not is_current_interpreter(git_interpreter) and health.find_git_hook_error(workspace):
        launchers.write_git_launcher(workspace)
        messages.append("Repaired the git hooks")
    return messages


def upgrade_launchers(workspace: Workspace) -> None:
    """Rewrite the launchers that run this installation, which an earlier version of it may have written."""
    if health.is_current_target(launchers.read_launcher_target(workspace)):
        launchers.write_hook_launcher(workspace)
    if health.is_current_target(launchers.read_user_launcher_target()):
        launchers.write_user_launcher()
    if is_current_interpreter(launchers.read_git_interpreter(workspace) or ""):
        launchers.write_git_launcher(workspace)


def _repair_entries(workspace: Workspace, client: str, installation: HookInstallation) -> list[str]:
    from antidrift.clients import HOOK_ADAPTERS
    from antidrift.install import client_hooks

    if client not in HOOK_ADAPTERS or not client_hooks.has_intact_hooks(workspace, client, installation):
        return []
    message = f"Repaired the {client} hooks"
    is_direct = launchers.parse_hook_target(installation.command) is not None
    adapter = HOOK_ADAPTERS[client]
    if is_direct and client_hooks.install_hooks(workspace, client) and adapter.requires_review:
        message += f". {adapter.post_install_instructions}"
    return [message]
