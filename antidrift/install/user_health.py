"""Finds the reasons why user-level hooks, or a plugin's, do not run in a work tree."""

import os
from pathlib import Path
from typing import NamedTuple

from antidrift.clients import HOOK_ADAPTERS
from antidrift.clients.hooks import HookProblem
from antidrift.install import health, user_hooks
from antidrift.install.user_records import UserInstallation
from antidrift.workspace import Workspace

_REPAIR_FIX = "Run `antidrift init --global --agent {client}` from a complete installation."


class UserHookStatus(NamedTuple):
    client: str
    location: str
    problems: list[HookProblem]


def list_hook_statuses(workspace: Workspace) -> list[UserHookStatus]:
    """Return the status of each client that has user-level hooks or the plugin, in this process's environment."""
    if workspace.root == Path.home().resolve():
        return []
    installations = {installation.file: installation for installation in user_hooks.read_installations()}
    statuses = []
    for client, adapter in HOOK_ADAPTERS.items():
        installation = installations.get(user_hooks.get_settings_file(client))
        if installation:
            location = str(installation.file)
            if error := _find_hook_error(installation):
                statuses.append(
                    UserHookStatus(client, location, [HookProblem(error, _REPAIR_FIX.format(client=client))])
                )
                continue
        elif adapter.user_level.is_plugin_enabled(os.environ):
            location = "the plugin"
        else:
            continue
        statuses.append(UserHookStatus(client, location, adapter.user_level.find_problems(workspace.root, os.environ)))
    return statuses


def list_hook_problems(workspace: Workspace, *, include_untrusted: bool) -> list[str]:
    messages = []
    for status in list_hook_statuses(workspace):
        for problem in status.problems:
            if include_untrusted or not problem.is_untrusted_directory:
                messages.append(f"the user-level {status.client} hooks are off here: {problem.problem}. {problem.fix}")
    return messages


def _find_hook_error(installation: UserInstallation) -> str:
    if not user_hooks.has_intact_hooks(installation):
        return f"they are missing or changed in {installation.file}"
    return health.find_user_target_error(installation)
