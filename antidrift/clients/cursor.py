"""Cursor's hooks, as its documentation describes them. Its transcripts have no results or times, and are not read."""

import shlex
from functools import partial

from antidrift.clients import hook_settings
from antidrift.clients.base import Client
from antidrift.clients.fields import (
    JsonObject,
    get_array,
    get_duration_seconds,
    get_object,
    get_string,
    join_strings,
    parse_json_object,
)
from antidrift.clients.hooks import (
    CommandBuilder,
    HookAdapter,
    HookCommandContext,
    HookInvocation,
    HookPhase,
    HookResponse,
    UserHookAdapter,
)
from antidrift.clients.paths import resolve_home_directory
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import ToolMap, compute_fingerprint, index_tool_kinds
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import Agent, AgentMessage, AttemptEnded, CallEnded, CallStarted, SessionEnded, TurnEnded
from antidrift.rules.tool_names import UNKNOWN_SERVER, format_mcp_name

_CLIENT_NAME = "cursor"
_DEFAULT_SETTINGS = {"version": 1}
# A single event name that Cursor does not know invalidates the entire hooks file.
_PHASES: dict[str, HookPhase] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "afterAgentResponse": "other",
    "stop": "stop",
    "sessionEnd": "end",
}


def _infer_mcp_names(tool: str) -> tuple[str, ...]:
    if tool.startswith("MCP:"):
        return (format_mcp_name(UNKNOWN_SERVER, tool.removeprefix("MCP:")),)
    return ()


_TOOL_MAP = ToolMap(
    kinds=index_tool_kinds(
        {
            "edit": "Write Edit StrReplace Delete",
            "run": "Shell",
            "read": "Read Grep Glob List ReadLints SemanticSearch WebSearch WebFetch",
            "spawn": "Task",
            "ask": "AskQuestion",
            "note": "TodoWrite",
        }
    ),
    path_keys=("file_path", "path"),
    old_text_keys=("old_string",),
    new_text_keys=("new_string",),
    content_keys=("content", "contents"),
    cwd_keys=("working_directory", "cwd"),
    infer_mcp_names=_infer_mcp_names,
)


def _is_claude_hook_sender(payload: JsonObject, context: HookCommandContext) -> bool:
    return "cursor_version" in payload


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation | None:
    event = _normalize_event_name(get_string(payload, "hook_event_name"))
    phase = _PHASES.get(event)
    if phase is None:
        return None
    agent = Agent(_CLIENT_NAME, get_string(payload, "conversation_id", "session_id"))
    invocation = HookInvocation(
        event=event,
        phase=phase,
        agent=agent,
        cwd=_find_workspace_root(payload),
        can_add_context=phase in ("start", "after"),
        can_show_message=False,
        follows_blocked_stop=bool(payload.get("loop_count")),
    )
    match phase:
        case "prompt":
            invocation.events = [decode_user_message(timestamp, agent, get_string(payload, "prompt"))]
        case "before" | "after":
            _add_call_events(invocation, payload, timestamp)
        case "other":
            invocation.events = [AgentMessage(timestamp, agent, get_string(payload, "text"))]
        case "stop":
            invocation.events = [TurnEnded(timestamp, agent)]
            if payload.get("status") in ("aborted", "error"):  # Blocking this stop would restart the turn.
                invocation.phase = "other"
        case "end":
            invocation.events = [SessionEnded(timestamp, agent)]
    return invocation


def _normalize_event_name(event: str) -> str:
    """Return Cursor's name for `event`, which may be a Claude Code event name."""
    if event == "UserPromptSubmit":
        return "beforeSubmitPrompt"
    return event[:1].lower() + event[1:]


def _find_workspace_root(payload: JsonObject) -> str:
    """Return the workspace root that contains the payload's `cwd`, or else the first root."""
    cwd = get_string(payload, "cwd")
    roots = [str(root) for root in get_array(payload, "workspace_roots")] or [cwd]
    for root in roots:
        if f"{cwd}/".startswith(f"{root}/"):
            return root
    return roots[0]


def _add_call_events(invocation: HookInvocation, payload: JsonObject, timestamp: float) -> None:
    agent = invocation.agent
    call_id = get_string(payload, "tool_use_id")
    tool = get_string(payload, "tool_name")
    args = _get_embedded_object(payload, "tool_input")
    fingerprint = compute_fingerprint(tool, args)
    if invocation.phase == "before":
        cwd = get_string(payload, "cwd") or invocation.cwd
        invocation.call = _TOOL_MAP.build_call(call_id, tool, args, cwd, fingerprint=fingerprint)
        if message := get_string(payload, "agent_message"):
            invocation.events.append(AgentMessage(timestamp, agent, message))
        invocation.events.append(CallStarted(timestamp, agent, invocation.call))
        return

    if payload.get("is_interrupt"):
        call_ended = CallEnded(timestamp, agent, call_id or fingerprint, "cancelled")
    else:
        call_ended = _parse_result(tool, payload).to_event(timestamp, agent, call_id or fingerprint)
        call_ended.duration = get_duration_seconds(payload, "duration")
    # No event marks the end of a model response, so calls that overlap count as one attempt.
    invocation.events = [call_ended, AttemptEnded(timestamp, agent)]


def _parse_result(tool: str, payload: JsonObject) -> ToolResult:
    """Accept a failed command in either post-call event, since the documentation does not specify which is sent."""
    if "failure_type" in payload or "error_message" in payload:
        message = get_string(payload, "error_message")
        if payload.get("failure_type") == "permission_denied":
            return ToolResult("denied", message)
        return ToolResult(_TOOL_MAP.classify_error(tool, message), message)
    output_fields = _get_embedded_object(payload, "tool_output")
    exit_code = output_fields.get("exitCode")
    if _TOOL_MAP.get_kind(tool) == "run" and isinstance(exit_code, int):
        return ToolResult.from_exit_code(exit_code, join_strings(output_fields, "output", "stdout", "stderr"))
    return ToolResult("ok", get_string(payload, "tool_output"))


def _get_embedded_object(payload: JsonObject, key: str) -> JsonObject:
    """Return the object at `key`, which may be serialized as a JSON string."""
    return get_object(payload, key) or parse_json_object(get_string(payload, key))


def _encode_response(invocation: HookInvocation, response: HookResponse) -> JsonObject:
    if response.block_reason and invocation.phase == "stop":
        return {"followup_message": response.block_reason}
    if response.block_reason:
        return {"permission": "deny", "agent_message": response.block_reason, "user_message": response.block_reason}
    if response.agent_context:
        return {"additional_context": response.agent_context}
    return {}


def _install_hooks(content: bytes | None, build_command: CommandBuilder) -> bytes:
    # A single `sh -c` command works whichever shell Cursor uses, and however it redirects stdin.
    command = f"sh -c {shlex.quote(build_command())}"
    entries = {}
    for event, phase in _PHASES.items():
        entries[event] = {"command": command, "timeout": hook_settings.get_hook_timeout(phase)}
    return hook_settings.set_managed_entries(content, entries, _DEFAULT_SETTINGS)


CLIENT = Client(
    _CLIENT_NAME,
    hook_adapter=HookAdapter(
        file=".cursor/hooks.json",
        program="cursor",
        decode=_decode_payload,
        encode=_encode_response,
        install=_install_hooks,
        remove=partial(hook_settings.remove_managed_entries, defaults=_DEFAULT_SETTINGS),
        find_problems=lambda root, environment: [],  # Cursor does not document where it stores workspace trust.
        user_level=UserHookAdapter(
            get_file=lambda environment: resolve_home_directory(environment, "HOME", "") / ".cursor/hooks.json",
            find_problems=lambda root, environment: [],
        ),
        may_drop_denial_reason=True,
        post_install_instructions="Trust this workspace in Cursor. Until then it skips the hooks.",
        is_claude_hook_sender=_is_claude_hook_sender,
    ),
)
