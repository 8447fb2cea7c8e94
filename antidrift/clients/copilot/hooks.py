"""Copilot CLI's hooks. They have no call ids, and its log lags behind them by up to a second."""

import os
import re
import time
from contextlib import suppress
from functools import partial

from antidrift.clients import hook_settings
from antidrift.clients.copilot import settings, tools
from antidrift.clients.copilot.tools import TOOL_MAP
from antidrift.clients.fields import JsonObject, get_object, get_string, parse_timestamp
from antidrift.clients.hooks import (
    CommandBuilder,
    HookAdapter,
    HookCommandContext,
    HookInvocation,
    HookPhase,
    HookResponse,
    UserHookAdapter,
)
from antidrift.clients.mcp_names import list_mcp_names
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import compute_fingerprint
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import Agent, AttemptEnded, CallStarted, PermissionRequested, SessionEnded, TurnEnded

_DEFAULT_SETTINGS = {"version": 1}
_LOG_FLUSH_TIMEOUT_SECONDS = 1.1  # Copilot flushes after 0.1 s without events, and at least once a second.
_LOG_POLL_INTERVAL_SECONDS = 0.01
_PHASES: dict[str, HookPhase] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "notification": "other",
    "agentStop": "stop",
    "sessionEnd": "end",
}

# Copilot sends Claude Code's names to Claude Code's hooks. These tables map them back to its native names.
_NATIVE_EVENTS = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}
_NATIVE_KEYS = {"tool_input": "toolArgs", "stop_hook_active": "stop_hook_active"}
_NATIVE_TOOLS = {
    "Bash": "bash",
    "Read": "view",
    "Write": "create",
    "Edit": "edit",
    "Grep": "grep",
    "Glob": "glob",
    "Agent": "task",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "AskUserQuestion": "ask_user",
}


def _is_claude_hook_sender(payload: JsonObject, context: HookCommandContext) -> bool:
    # A Claude Code process that Copilot started inherits the variable, but sends no timestamp.
    return "COPILOT_CLI" in context.environment and "timestamp" in payload


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation | None:
    if context.arguments:  # Native payloads do not name their event, so the installed command passes it.
        event = context.arguments[0]
    else:
        event = _convert_claude_event(get_string(payload, "hook_event_name"))
        payload = _convert_claude_payload(payload)
    phase = _PHASES.get(event)
    if phase is None:
        return None

    agent = _decode_agent(payload)
    log_file = settings.get_sessions_directory(context.environment) / agent.session / settings.LOG_FILE_NAME
    invocation = HookInvocation(
        event=event,
        phase=phase,
        agent=agent,
        cwd=get_string(payload, "cwd"),
        log_path=str(log_file),
        can_add_context=phase in ("start", "prompt", "before", "after"),
        can_show_message=phase not in ("end", "other"),
        follows_blocked_stop=payload.get("stop_hook_active") is True,
    )
    match phase:
        case "prompt":
            prompt = get_string(payload, "prompt")
            invocation.events = [decode_user_message(timestamp, agent, prompt, tools.GENERATED_PREFIXES)]
        case "before" | "after":
            _add_call_events(invocation, payload, timestamp, context)
        case "stop":
            invocation.events = [TurnEnded(timestamp, agent)]
            if agent.subagent:
                invocation.phase = "other"
            else:
                _wait_for_log_flush(invocation.log_path, payload.get("timestamp"))
        case "end":
            invocation.events = [SessionEnded(timestamp, agent)]
        case "other" if payload.get("notification_type") == "permission_prompt":
            invocation.events = [PermissionRequested(timestamp, agent)]

    if agent.subagent and not os.path.isdir(log_file.parent):
        invocation.events = []  # The parent is a subagent too, so only the log identifies the session.
    return invocation


def _convert_claude_event(event: str) -> str:
    return _NATIVE_EVENTS.get(event) or event[:1].lower() + event[1:]


def _convert_claude_payload(payload: JsonObject) -> JsonObject:
    native_payload = {}
    for key, value in payload.items():
        native_key = _NATIVE_KEYS.get(key) or re.sub("_(.)", lambda match: match[1].upper(), key)
        native_payload[native_key] = value
    tool = get_string(native_payload, "toolName")
    native_payload["toolName"] = _NATIVE_TOOLS.get(tool, tool)
    return native_payload


def _decode_agent(payload: JsonObject) -> Agent:
    agent_id = get_string(payload, "agentId")
    if agent_id and payload.get("parentAgentId"):
        session = get_string(payload, "parentAgentId")
        return Agent(tools.CLIENT_NAME, session, subagent=agent_id, role=get_string(payload, "agentType"))
    return Agent(tools.CLIENT_NAME, get_string(payload, "sessionId"))


def _add_call_events(
    invocation: HookInvocation, payload: JsonObject, timestamp: float, context: HookCommandContext
) -> None:
    agent = invocation.agent
    tool = get_string(payload, "toolName")
    args = tools.parse_arguments(payload.get("toolArgs"))
    fingerprint = compute_fingerprint(args)
    if invocation.phase == "before":
        mcp_names: tuple[str, ...] = ()
        if TOOL_MAP.get_kind(tool) == "other":
            servers = settings.list_mcp_servers(invocation.cwd, context.environment)
            mcp_names = list_mcp_names(tool, tools.MCP_SEPARATOR, servers)
        invocation.call = TOOL_MAP.build_call(
            "", tool, args, invocation.cwd, fingerprint=fingerprint, mcp_names=mcp_names
        )
        invocation.events = [CallStarted(timestamp, agent, invocation.call)]
    else:
        # All calls of one model response pass preToolUse before any of them runs, so a result ends the attempt.
        call_ended = _parse_result(tool, payload).to_event(timestamp, agent, fingerprint)
        invocation.events = [call_ended, AttemptEnded(timestamp, agent)]


def _parse_result(tool: str, payload: JsonObject) -> ToolResult:
    if "error" in payload:
        message = get_string(payload, "error")
        return ToolResult(TOOL_MAP.classify_error(tool, message), message)
    text = get_string(get_object(payload, "toolResult"), "textResultForLlm", "text_result_for_llm")
    if TOOL_MAP.get_kind(tool) == "run":
        return tools.parse_shell_result(text)
    return ToolResult("ok", text)


def _wait_for_log_flush(log_path: str, hook_timestamp: object) -> None:
    """Wait until the log is as new as `hook_timestamp`, which is in milliseconds or ISO 8601.

    Only the log has the agent's last message, which may be a reason to block the stop.
    """
    with suppress(ValueError, OSError):
        if isinstance(hook_timestamp, int | float):
            fired_at = hook_timestamp / 1000
        else:
            fired_at = parse_timestamp(str(hook_timestamp))
        deadline = time.monotonic() + _LOG_FLUSH_TIMEOUT_SECONDS
        while os.stat(log_path).st_mtime < fired_at and time.monotonic() < deadline:
            time.sleep(_LOG_POLL_INTERVAL_SECONDS)


def _encode_response(invocation: HookInvocation, response: HookResponse) -> JsonObject:
    """Encode `response` in the native format, which Copilot also accepts from Claude Code's hooks.

    The reply never contains "allow", which would skip the user's permission prompt.
    """
    if response.block_reason and invocation.phase == "stop":
        return {"decision": "block", "reason": response.block_reason}
    if response.block_reason:
        return {"permissionDecision": "deny", "permissionDecisionReason": response.block_reason}
    if response.agent_context:
        return {"additionalContext": response.agent_context}
    if response.user_message:
        return {"type": "progress", "message": response.user_message}
    return {}


def _install_hooks(content: bytes | None, build_command: CommandBuilder) -> bytes:
    entries = {}
    for event, phase in _PHASES.items():
        timeout = hook_settings.get_hook_timeout(phase)
        entries[event] = {"type": "command", "bash": build_command(event), "timeoutSec": timeout}
    return hook_settings.set_managed_entries(content, entries, _DEFAULT_SETTINGS)


HOOK_ADAPTER = HookAdapter(
    file=".github/hooks/antidrift.json",
    program="copilot",
    decode=_decode_payload,
    encode=_encode_response,
    install=_install_hooks,
    remove=partial(hook_settings.remove_managed_entries, defaults=_DEFAULT_SETTINGS),
    find_problems=settings.find_hook_problems,
    user_level=UserHookAdapter(
        settings.get_user_hooks_file, settings.find_user_level_problems, settings.is_plugin_enabled
    ),
    other_hook_globs=(".github/hooks/*.json",),
    other_settings_files=settings.PROJECT_SETTINGS_FILES,
    disable_setting=settings.DISABLE_SETTING,
    post_install_instructions=settings.TRUST_INSTRUCTIONS,
    has_exclusive_messages=True,
    is_claude_hook_sender=_is_claude_hook_sender,
)
