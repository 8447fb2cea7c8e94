"""Claude Code's hooks. Its log lags behind them, so the hooks also report prompts and calls to the monitor."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from antidrift.clients import common_hooks, hook_settings
from antidrift.clients.claude_code import prompts, tools
from antidrift.clients.fields import JsonObject, get_duration_seconds, get_object, get_objects, get_string, join_strings
from antidrift.clients.hooks import HookAdapter, HookCommandContext, HookInvocation, HookProblem, UserHookAdapter
from antidrift.clients.paths import resolve_home_directory
from antidrift.events import Agent, AgentEvent, AttemptEnded, Call, CallEnded, CallStarted, PlanApproved

_LOCAL_SETTINGS_FILE = ".claude/settings.local.json"
_PROJECT_SETTINGS_FILE = ".claude/settings.json"
_DISABLE_SETTING = "disableAllHooks"
_SHELL_TOOLS = ("Bash", "PowerShell")
_WORKTREE_TOOLS = {"EnterWorktree": "worktreePath", "ExitWorktree": "restoredCwd"}  # the key of the new directory
_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "SessionEnd",
)


def get_config_directory(environment: Mapping[str, str]) -> Path:
    return resolve_home_directory(environment, "CLAUDE_CONFIG_DIR", ".claude")


def _get_user_settings_file(environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "settings.json"


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation:
    invocation = common_hooks.decode_payload(tools.CLIENT_NAME, payload, timestamp)
    agent = invocation.agent
    match invocation.event:
        case "UserPromptSubmit":
            invocation.events = prompts.decode_user_text(timestamp, agent, get_string(payload, "prompt"))
        case "PreToolUse":
            invocation.call = _decode_call(payload, invocation.cwd)
            invocation.events = [CallStarted(timestamp, agent, invocation.call)]
            invocation.may_change_work_tree = invocation.call.tool in _WORKTREE_TOOLS
        case "PostToolUse" | "PostToolUseFailure":
            invocation.events = _decode_post_tool_use(timestamp, agent, payload)
            invocation.new_work_tree = _decode_new_work_tree(payload)
        case "PostToolBatch":
            invocation.events = _decode_rejected_calls(timestamp, agent, payload, invocation.cwd)
            invocation.events.append(AttemptEnded(timestamp, agent))
    return invocation


def _decode_call(payload: JsonObject, cwd: str) -> Call:
    call_id = get_string(payload, "tool_use_id")
    tool = get_string(payload, "tool_name")
    return tools.build_call(call_id, tool, get_object(payload, "tool_input"), cwd)


def _decode_post_tool_use(timestamp: float, agent: Agent, payload: JsonObject) -> list[AgentEvent]:
    call_ended = _decode_result(timestamp, agent, payload)
    call_ended.duration = get_duration_seconds(payload, "duration_ms")
    if payload.get("tool_name") == "ExitPlanMode" and call_ended.outcome == "ok":
        plan = get_string(get_object(payload, "tool_response"), "plan")
        return [call_ended, PlanApproved(timestamp, agent, plan)]
    return [call_ended]


def _decode_new_work_tree(payload: JsonObject) -> str:
    result_key = _WORKTREE_TOOLS.get(get_string(payload, "tool_name"))
    if result_key is None or "error" in payload:
        return ""
    return get_string(get_object(payload, "tool_response"), result_key) or get_string(payload, "cwd")


def _decode_result(timestamp: float, agent: Agent, payload: JsonObject) -> CallEnded:
    call_id = get_string(payload, "tool_use_id")
    tool = get_string(payload, "tool_name")
    response = payload.get("tool_response")
    response_fields = get_object(payload, "tool_response")
    if payload.get("is_interrupt") or response_fields.get("interrupted"):
        return CallEnded(timestamp, agent, call_id, "cancelled")
    if "error" in payload:
        return tools.build_result(timestamp, agent, call_id, tool, get_string(payload, "error"), is_error=True)
    if tool == "Monitor" or (tool in _SHELL_TOOLS and response_fields.get("backgroundTaskId")):
        return CallEnded(timestamp, agent, call_id, "background")

    if tool in _SHELL_TOOLS:
        text = join_strings(response_fields, "stdout", "stderr")
    elif isinstance(response, str):
        text = response
    else:
        text = json.dumps(response)
    return tools.build_result(timestamp, agent, call_id, tool, text, is_error=response_fields.get("isError") is True)


def _decode_rejected_calls(timestamp: float, agent: Agent, payload: JsonObject, cwd: str) -> list[AgentEvent]:
    """Decode the calls that failed the client's validation, such as an edit whose old text is missing.

    No other hook reports these calls.
    """
    events: list[AgentEvent] = []
    for call_payload in get_objects(payload, "tool_calls"):
        text = get_string(call_payload, "tool_response")
        if text.startswith("<tool_use_error>"):
            call = _decode_call(call_payload, cwd)
            events.append(CallStarted(timestamp, agent, call))
            events.append(tools.build_result(timestamp, agent, call.id, call.tool, text, is_error=True))
    return events


def _find_problems(root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    user_settings_file = _get_user_settings_file(environment)
    # The first file that has the setting takes precedence.
    for file in (root / _LOCAL_SETTINGS_FILE, root / _PROJECT_SETTINGS_FILE, user_settings_file):
        is_disabled = hook_settings.read_settings(file).get(_DISABLE_SETTING)
        if is_disabled:
            return [hook_settings.build_disabled_problem(f"{_DISABLE_SETTING} is set in {file}")]
        if is_disabled is not None:
            break
    return []


HOOK_ADAPTER = HookAdapter(
    file=_LOCAL_SETTINGS_FILE,
    program="claude",
    inheriting_directory="/",
    decode=_decode_payload,
    encode=common_hooks.encode_response,
    install=partial(common_hooks.install_hooks, _EVENTS),
    remove=hook_settings.remove_managed_entries,
    find_problems=_find_problems,
    user_level=UserHookAdapter(
        get_file=_get_user_settings_file,
        find_problems=_find_problems,
        is_plugin_enabled=lambda environment: hook_settings.has_enabled_plugin(_get_user_settings_file(environment)),
    ),
    other_hook_globs=(_PROJECT_SETTINGS_FILE,),
    other_settings_files=(_PROJECT_SETTINGS_FILE, "~/.claude/settings.json"),
    disable_setting=_DISABLE_SETTING,
)
