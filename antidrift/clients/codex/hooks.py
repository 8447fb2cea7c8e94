"""Codex's hooks. They have no exit codes and its log does not lag, so calls are counted from the log alone."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import tomli

from antidrift.clients import common_hooks, hook_settings
from antidrift.clients.codex import tools
from antidrift.clients.codex.log import decode_user_text
from antidrift.clients.fields import JsonObject, get_object, get_string
from antidrift.clients.hooks import HookAdapter, HookCommandContext, HookInvocation, HookProblem, UserHookAdapter
from antidrift.clients.paths import resolve_home_directory

_HOOKS_FILE = ".codex/hooks.json"
_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop", "SessionEnd")
_REVIEW_INSTRUCTIONS = (
    "Start `codex` here, trust the folder, and accept the hooks in its review. Until then Codex skips them."
)
_USER_REVIEW_INSTRUCTIONS = "Start `codex` once, and accept the hooks in its review. Until then Codex skips them."


def get_config_directory(environment: Mapping[str, str]) -> Path:
    return resolve_home_directory(environment, "CODEX_HOME", ".codex")


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation:
    invocation = common_hooks.decode_payload(tools.CLIENT_NAME, payload, timestamp)
    call_id = get_string(payload, "tool_use_id")
    tool = get_string(payload, "tool_name")
    match invocation.event:
        case "UserPromptSubmit":
            invocation.events = [decode_user_text(timestamp, invocation.agent, get_string(payload, "prompt"))]
        case "PreToolUse":
            invocation.call = tools.build_call(call_id, tool, get_object(payload, "tool_input"), invocation.cwd)
        case "PostToolUse" if tool in ("Bash", "apply_patch") and not payload.get("parent_tool_use_id"):
            invocation.awaited_call_id = call_id
    return invocation


def _find_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    if problems := _find_disabling_setting(root, environment):
        return problems
    config = _read_config(get_config_directory(environment))
    if not _is_trusted(root, config):
        return [HookProblem("Codex does not trust this folder", _REVIEW_INSTRUCTIONS)]
    if _has_unreviewed_hooks(root / _HOOKS_FILE, config):
        return [HookProblem("the hooks have not been reviewed in Codex", _REVIEW_INSTRUCTIONS)]
    return []


def _find_user_level_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    if problems := _find_disabling_setting(root, environment):
        return problems
    if _has_unreviewed_hooks(_get_user_hooks_file(environment), _read_config(get_config_directory(environment))):
        return [HookProblem("the hooks have not been reviewed in Codex", _USER_REVIEW_INSTRUCTIONS)]
    return []


def _find_disabling_setting(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    # The first file that has the setting takes precedence. Codex ignores the config of an untrusted project.
    directories = [get_config_directory(environment)]
    if _is_trusted(root, _read_config(directories[0])):
        directories.insert(0, root / ".codex")
    for directory in directories:
        is_enabled = get_object(_read_config(directory), "features").get("hooks")
        if is_enabled is False:
            return [hook_settings.build_disabled_problem(f"features.hooks is false in {directory / 'config.toml'}")]
        if is_enabled:
            break
    return []


def _is_trusted(root: Path, config: dict[str, Any]) -> bool:
    """A linked worktree inherits the trust of its main worktree, so it is assumed to be trusted."""
    project_config = get_object(get_object(config, "projects"), str(root))
    return project_config.get("trust_level") == "trusted" or not (root / ".git").is_dir()


def _get_user_hooks_file(environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "hooks.json"


def _is_plugin_enabled(environment: Mapping[str, str]) -> bool:
    plugins = get_object(_read_config(get_config_directory(environment)), "plugins")
    return get_object(plugins, hook_settings.PLUGIN_ID).get("enabled") is True


def _read_config(directory: Path) -> dict[str, Any]:
    try:
        return tomli.loads((directory / "config.toml").read_text("utf-8-sig"))
    except OSError, ValueError:
        return {}


def _has_unreviewed_hooks(hooks_file: Path, config: dict[str, Any]) -> bool:
    """Return whether `hooks_file` has a managed entry that `config` does not record as trusted and enabled."""
    accepted_keys = set()
    for key, review in config.get("hooks", {}).get("state", {}).items():
        if review.get("trusted_hash") and review.get("enabled", True):
            accepted_keys.add(_normalize_review_key(key))

    for event, groups in hook_settings.read_settings(hooks_file).get("hooks", {}).items():
        for index, group in enumerate(groups):
            key = _normalize_review_key(f"{hooks_file}:{event}:{index}:0")
            if hook_settings.has_hook_marker(group) and key not in accepted_keys:
                return True
    return False


def _normalize_review_key(key: str) -> str:
    """Make `key` independent of whether its event name is in snake case or camel case."""
    return key.replace("_", "").lower()


HOOK_ADAPTER = HookAdapter(
    file=_HOOKS_FILE,
    program="codex",
    decode=_decode_payload,
    encode=common_hooks.encode_response,
    install=partial(common_hooks.install_hooks, _EVENTS),
    remove=hook_settings.remove_managed_entries,
    find_problems=_find_problems,
    user_level=UserHookAdapter(
        get_file=_get_user_hooks_file,
        find_problems=_find_user_level_problems,
        is_plugin_enabled=_is_plugin_enabled,
        post_install_instructions=_USER_REVIEW_INSTRUCTIONS,
    ),
    may_drop_denial_reason=True,
    other_settings_files=(".codex/config.toml", "~/.codex/config.toml"),
    disable_setting="features.hooks",
    post_install_instructions=_REVIEW_INSTRUCTIONS,
    requires_review=True,
)
