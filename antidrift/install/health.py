"""Finds installed hooks that cannot run. `status` calls this, so it does not import the client registry."""

from antidrift import hook
from antidrift.hook_client import HOOK_MARKER
from antidrift.install import launchers
from antidrift.install.environment import find_interpreter_error, is_current_interpreter
from antidrift.install.launchers import HookTarget
from antidrift.install.records import HookInstallation, read_records
from antidrift.install.user_records import UserInstallation, read_user_records
from antidrift.workspace import Workspace, files

_USER_LEVEL_FIX = "Run `antidrift init --global` from a complete installation."


def list_installation_problems(workspace: Workspace) -> list[str]:
    problems = []
    for client, installation in read_records(workspace).items():
        if error := find_hook_error(workspace, installation):
            problems.append(f"the {client} hooks cannot run, so no rule is checked: {error}. {format_fix(client)}")
    if error := find_git_hook_error(workspace):
        problems.append(f"the git hooks cannot run, so commits are not checked: {error}. {format_fix()}")
    return problems


def list_user_installation_problems() -> list[str]:
    """Return the faults of the user-level hooks that apply in every worktree. `user_health` also finds local ones."""
    problems = []
    for installation in read_user_records().installations:
        if HOOK_MARKER.encode() in (files.read_optional(installation.file) or b""):
            error = find_user_target_error(installation)
        else:
            error = f"they were removed from {installation.file}"
        if error:
            problems.append(f"the user-level {installation.client} hooks cannot run: {error}. {_USER_LEVEL_FIX}")
    return problems


def find_user_target_error(installation: UserInstallation) -> str:
    target = launchers.parse_hook_target(installation.hooks.command)
    if target and not target.exists:
        target = launchers.read_user_launcher_target() or target
    return find_target_error(target)


def format_fix(client: str = "") -> str:
    """Return the remediation for the hooks of `client` or, by default, for the git hooks."""
    option = f"--agent {client}" if client else "--git-hook"
    return f"Run `antidrift init {option}` from a complete installation."


def find_hook_error(workspace: Workspace, installation: HookInstallation) -> str:
    """Return why the hooks of `installation` cannot run, or ""."""
    if installation.settings_path:
        content = files.read_optional(workspace.root / installation.settings_path) or b""
        if HOOK_MARKER.encode() not in content:
            return f"they were removed from {installation.settings_path}"
    return find_target_error(resolve_hook_target(workspace, installation))


def resolve_hook_target(workspace: Workspace, installation: HookInstallation) -> HookTarget | None:
    """Return the target that the commands of `installation` reach, or None if they need a missing launcher."""
    target = launchers.parse_hook_target(installation.command)
    if target is None:
        return launchers.read_launcher_target(workspace)
    if installation.fallback_commands and not target.exists:
        return launchers.read_launcher_target(workspace) or target
    return target


def find_target_error(target: HookTarget | None) -> str:
    if target is None:
        return "their launcher is missing"
    error = find_interpreter_error(target.interpreter)
    if not error and not target.exists:
        return f"{target.script} does not exist"
    return error


def is_current_target(target: HookTarget | None) -> bool:
    return target is not None and is_current_interpreter(target.interpreter) and target.script == hook.__file__


def find_git_hook_error(workspace: Workspace) -> str:
    interpreter = launchers.read_git_interpreter(workspace)
    if interpreter is None:
        return ""
    return find_interpreter_error(interpreter)
