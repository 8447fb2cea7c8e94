"""Locates Gemini CLI's files, and finds the settings that prevent its hooks from running."""

import os
from collections.abc import Mapping
from pathlib import Path

from antidrift.clients import hook_settings
from antidrift.clients.fields import get_array, get_object
from antidrift.clients.hooks import HookProblem
from antidrift.clients.paths import resolve_home_directory

PROJECT_SETTINGS_FILE = ".gemini/settings.json"
HOOKS_CONFIG_KEY = "hooksConfig"
HOOK_NAME = "antidrift"

_TRUST_INSTRUCTIONS = (
    "Start `gemini` here and trust the folder. Until then it skips the hooks, also under --skip-trust."
)
_USER_TRUST_INSTRUCTIONS = "If you use `gemini` here, trust the folder. Until then its TUI skips the hooks."


def get_config_directory(environment: Mapping[str, str]) -> Path:
    return resolve_home_directory(environment, "GEMINI_CLI_HOME", "") / ".gemini"


def get_user_settings_file(environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "settings.json"


def find_user_level_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    return find_hook_problems(root, environment, _USER_TRUST_INSTRUCTIONS)


def find_hook_problems(
    root: Path, environment: Mapping[str, str], trust_instructions: str = _TRUST_INSTRUCTIONS
) -> list[HookProblem]:
    hooks_configs = {}
    for file in (root / PROJECT_SETTINGS_FILE, get_user_settings_file(environment)):
        hooks_configs[file] = get_object(hook_settings.read_settings(file), HOOKS_CONFIG_KEY)

    # The first file that sets `enabled` takes precedence.
    for file, hooks_config in hooks_configs.items():
        is_enabled = hooks_config.get("enabled")
        if is_enabled is False:
            return [hook_settings.build_disabled_problem(f"{HOOKS_CONFIG_KEY}.enabled is false in {file}")]
        if is_enabled:
            break
    for file, hooks_config in hooks_configs.items():
        if HOOK_NAME in get_array(hooks_config, "disabled"):
            return [HookProblem(f"{HOOKS_CONFIG_KEY}.disabled names {HOOK_NAME} in {file}", "Take it off that list.")]
    if not _is_trusted(root, environment):
        return [HookProblem("Gemini CLI does not trust this folder", trust_instructions, is_untrusted_directory=True)]
    return []


def _is_trusted(root: Path, environment: Mapping[str, str]) -> bool:
    if environment.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    config_directory = get_config_directory(environment)
    security_settings = get_object(hook_settings.read_settings(config_directory / "settings.json"), "security")
    if get_object(security_settings, "folderTrust").get("enabled") is False:
        return True

    # The rule with the longest path that covers `root` decides.
    trust_levels = hook_settings.read_settings(config_directory / "trustedFolders.json")
    for path in sorted(trust_levels, key=len, reverse=True):
        trust_level = trust_levels[path]
        directory = os.path.dirname(path) if trust_level == "TRUST_PARENT" else path
        if root.is_relative_to(os.path.realpath(directory)):
            return trust_level in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
