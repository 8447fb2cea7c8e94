"""Locates Copilot CLI's files, and finds the settings that prevent its hooks from running."""

import os
from collections.abc import Mapping
from pathlib import Path

from antidrift.clients import hook_settings
from antidrift.clients.fields import get_array
from antidrift.clients.hooks import HookProblem
from antidrift.clients.mcp_names import list_project_files, read_server_names
from antidrift.clients.paths import resolve_home_directory

LOG_FILE_NAME = "events.jsonl"
DISABLE_SETTING = "disableAllHooks"
PROJECT_SETTINGS_FILES = (".github/copilot/settings.local.json", ".github/copilot/settings.json")
TRUST_INSTRUCTIONS = "Start `copilot` here and trust the folder for good. Until then `copilot -p` skips the hooks."

_BUILT_IN_MCP_SERVER = "github-mcp-server"
_PROJECT_MCP_FILES = (".mcp.json", ".github/mcp.json")
_CLAUDE_SETTINGS_FILES = (".claude/settings.local.json", ".claude/settings.json")


def get_sessions_directory(environment: Mapping[str, str]) -> Path:
    return _get_config_directory(environment) / "session-state"


def get_user_hooks_file(environment: Mapping[str, str]) -> Path:
    return _get_config_directory(environment) / "hooks/antidrift.json"


def is_plugin_enabled(environment: Mapping[str, str]) -> bool:
    return hook_settings.has_enabled_plugin(_get_user_settings_file(environment))


def find_user_level_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    return _find_disabling_setting([*_list_project_settings_files(root), _get_user_settings_file(environment)])


def list_mcp_servers(cwd: str, environment: Mapping[str, str]) -> list[str]:
    files = [_get_config_directory(environment) / "mcp-config.json", *list_project_files(cwd, _PROJECT_MCP_FILES)]
    return [_BUILT_IN_MCP_SERVER, *read_server_names(files, "mcpServers")]


def find_hook_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    # In the user-level settings, DISABLE_SETTING does not affect a repository's hooks.
    if problems := _find_disabling_setting(_list_project_settings_files(root)):
        return problems
    if not _is_trusted(root, environment):
        return [HookProblem("Copilot CLI does not trust this folder", TRUST_INSTRUCTIONS)]
    return []


def _find_disabling_setting(settings_files: list[Path]) -> list[HookProblem]:
    for file in settings_files:
        if hook_settings.read_settings(file).get(DISABLE_SETTING) is True:
            return [hook_settings.build_disabled_problem(f"{DISABLE_SETTING} is set in {file}")]
    return []


def _list_project_settings_files(root: Path) -> list[Path]:
    return [root / path for path in (*PROJECT_SETTINGS_FILES, *_CLAUDE_SETTINGS_FILES)]


def _get_user_settings_file(environment: Mapping[str, str]) -> Path:
    return _get_config_directory(environment) / "settings.json"


def _get_config_directory(environment: Mapping[str, str]) -> Path:
    return resolve_home_directory(environment, "COPILOT_HOME", ".copilot")


def _is_trusted(root: Path, environment: Mapping[str, str]) -> bool:
    if environment.get("COPILOT_ALLOW_ALL") == "true":
        return True
    config = hook_settings.read_settings(_get_config_directory(environment) / "config.json")
    for directory in get_array(config, "trustedFolders"):
        if isinstance(directory, str) and root.is_relative_to(os.path.realpath(directory)):
            return True
    return False
