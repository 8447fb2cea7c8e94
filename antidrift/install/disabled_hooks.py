"""Finds a project's settings that turn hooks off. Only a match of the pattern imports the slow client registry."""

import os
import re

from antidrift.install.records import read_records
from antidrift.workspace import Workspace

# A test compares these with the registry.
SETTINGS_FILES = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
)
DISABLE_SETTING_PATTERN = re.compile(rb"disableAllHooks|hooksConfig|hooks\W{0,9}false")


def may_disable_hooks(workspace: Workspace) -> bool:
    for path in SETTINGS_FILES:
        file = workspace.root / path
        if os.access(file, os.R_OK) and file.is_file() and DISABLE_SETTING_PATTERN.search(file.read_bytes()):
            return True
    return False


def list_disabled_project_hooks(workspace: Workspace) -> list[str]:
    clients = read_records(workspace)
    if not clients or not may_disable_hooks(workspace):
        return []
    from antidrift.clients import HOOK_ADAPTERS

    messages = []
    for client, adapter in HOOK_ADAPTERS.items():
        if client not in clients or not adapter.disable_setting:
            continue
        for problem in adapter.find_problems(workspace.root, os.environ):
            if adapter.disable_setting in problem.problem:
                messages.append(f"the {client} hooks are off here: {problem.problem}. {problem.fix}")
    return messages
