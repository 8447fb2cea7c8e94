"""Gemini CLI's hooks. They have no call ids, and a call's result reaches the log only after its hook has run."""

import os
from pathlib import Path

from antidrift.clients import common_hooks, hook_settings
from antidrift.clients.fields import JsonObject, get_object, get_string
from antidrift.clients.gemini_cli import settings, tools
from antidrift.clients.gemini_cli.log import has_running_call
from antidrift.clients.hooks import (
    CommandBuilder,
    HookAdapter,
    HookCommandContext,
    HookInvocation,
    HookPhase,
    HookResponse,
    UserHookAdapter,
)
from antidrift.clients.sources import LogSource
from antidrift.events import Agent, AttemptEnded, CallStarted, PermissionRequested, TurnEnded
from antidrift.rules.tool_names import format_mcp_name

_PHASES: dict[str, HookPhase] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "Notification": "other",
    "AfterAgent": "stop",
    "SessionEnd": "end",
}
_FATAL_ERROR_TYPES = ("no_space_left", "stop_execution")
_MAX_SEARCHED_SUBAGENT_LOGS = 16


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation:
    event = get_string(payload, "hook_event_name")
    phase = _PHASES.get(event, "other")
    agent = Agent(tools.CLIENT_NAME, get_string(payload, "session_id"))
    invocation = HookInvocation(
        event=event,
        phase=phase,
        agent=agent,
        cwd=get_string(payload, "cwd"),
        log_path=get_string(payload, "transcript_path"),
        can_add_context=phase in ("start", "prompt", "after"),
        can_show_message=phase not in ("end", "other"),
        follows_blocked_stop=payload.get("stop_hook_active") is True,
    )
    match phase:
        case "prompt":
            invocation.events = tools.decode_user_text(timestamp, agent, get_string(payload, "prompt"))
        case "before" | "after":
            _add_call_events(invocation, payload, timestamp)
        case "stop":  # `prompt_response` is not used: it repeats the full turn, which the log has reported.
            invocation.events = [TurnEnded(timestamp, agent)]
        case "end":
            invocation.events = [common_hooks.decode_session_end(timestamp, agent, payload)]
        case "other" if payload.get("notification_type") == "ToolPermission":
            invocation.events = [PermissionRequested(timestamp, agent)]
    return invocation


def _add_call_events(invocation: HookInvocation, payload: JsonObject, timestamp: float) -> None:
    tool = get_string(payload, "tool_name")
    args = get_object(payload, "tool_input")
    fingerprint = tools.compute_call_fingerprint(tool, args)
    if subagent_log := _find_subagent_log(invocation, fingerprint):
        invocation.agent = Agent(tools.CLIENT_NAME, invocation.agent.session, subagent=subagent_log.stem)
        invocation.log_path = str(subagent_log)
    agent = invocation.agent

    if invocation.phase == "before":
        invocation.call = tools.TOOL_MAP.build_call(
            "", tool, args, invocation.cwd, fingerprint=fingerprint, mcp_names=_decode_mcp_names(payload)
        )
        invocation.events = [CallStarted(timestamp, agent, invocation.call)]
        return

    tool_response = get_object(payload, "tool_response")
    error = get_object(tool_response, "error")
    if error:
        text = get_string(error, "message") or "The call failed."
        invocation.response_data = text
        invocation.can_add_context = error.get("type") not in _FATAL_ERROR_TYPES
    else:
        text = get_string(tool_response, "llmContent")
    invocation.events = tools.decode_result(timestamp, agent, fingerprint, tool, text, is_error=bool(error))
    invocation.events.append(AttemptEnded(timestamp, agent))


def _decode_mcp_names(payload: JsonObject) -> tuple[str, ...]:
    mcp_context = get_object(payload, "mcp_context")
    if server := get_string(mcp_context, "server_name"):
        return (format_mcp_name(server, get_string(mcp_context, "tool_name")),)
    return ()


def _find_subagent_log(invocation: HookInvocation, fingerprint: str) -> Path | None:
    """Return the log of the subagent that made the call with `fingerprint`, or None if the main agent made it.

    A subagent's payloads are indistinguishable from its parent's, but its own log already contains the call.
    """
    if not invocation.log_path or not invocation.agent.session:
        return None
    directory = os.path.join(os.path.dirname(invocation.log_path), invocation.agent.session)
    if not os.path.isdir(directory):
        return None
    log_paths = sorted(map(str, Path(directory).glob("*.jsonl")), key=LogSource().get_modified_time, reverse=True)
    for log_file in map(Path, log_paths[:_MAX_SEARCHED_SUBAGENT_LOGS]):
        if has_running_call(log_file, fingerprint):
            return log_file
    return None


def _encode_response(invocation: HookInvocation, response: HookResponse) -> JsonObject:
    reply: JsonObject = {}
    if response.user_message:
        reply["systemMessage"] = response.user_message

    tool_error = invocation.response_data
    if response.block_reason:
        reply["decision"] = "deny"
        reply["reason"] = response.block_reason
    elif response.agent_context and tool_error:
        # The client drops context after a tool's error, but a denial replaces the error's text.
        reply["decision"] = "deny"
        reply["reason"] = f"{tool_error}\n\n{response.agent_context}"
    elif response.agent_context:
        reply["hookSpecificOutput"] = {"hookEventName": invocation.event, "additionalContext": response.agent_context}
    return reply


def _install_hooks(content: bytes | None, build_command: CommandBuilder) -> bytes:
    entries = {}
    for event, phase in _PHASES.items():
        timeout_ms = 1000 * hook_settings.get_hook_timeout(phase)
        hook = {"name": settings.HOOK_NAME, "type": "command", "command": build_command(), "timeout": timeout_ms}
        entries[event] = {"hooks": [hook]}
    return hook_settings.set_managed_entries(content, entries)


HOOK_ADAPTER = HookAdapter(
    file=settings.PROJECT_SETTINGS_FILE,
    program="gemini",
    inheriting_directory=".gemini/worktrees",
    decode=_decode_payload,
    encode=_encode_response,
    install=_install_hooks,
    remove=hook_settings.remove_managed_entries,
    find_problems=settings.find_hook_problems,
    user_level=UserHookAdapter(settings.get_user_settings_file, settings.find_user_level_problems),
    other_settings_files=("~/.gemini/settings.json",),
    disable_setting=settings.HOOKS_CONFIG_KEY,
    post_install_instructions=(
        "Start `gemini` at the work tree's root, and trust the folder. Otherwise it skips the hooks."
    ),
)
