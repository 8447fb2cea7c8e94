"""The hook protocol that Claude Code and Codex share."""

from collections.abc import Iterable

from antidrift.clients import hook_settings
from antidrift.clients.fields import JsonObject, get_string
from antidrift.clients.hooks import CommandBuilder, HookInvocation, HookPhase, HookResponse
from antidrift.events import (
    Agent,
    AgentEvent,
    AgentMessage,
    ContextCleared,
    PermissionRequested,
    SessionEnded,
    TurnEnded,
    TurnStarted,
)

_PHASES: dict[str, HookPhase] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostToolBatch": "after",
    "Stop": "stop",
    "SessionEnd": "end",
}
_SESSION_END_TIMEOUT_SECONDS = 1


def decode_payload(client: str, payload: JsonObject, timestamp: float) -> HookInvocation:
    """Decode everything in `payload` except prompts and calls, which differ between the clients."""
    event = get_string(payload, "hook_event_name")
    phase = _PHASES.get(event, "other")
    agent = Agent(
        client,
        session=get_string(payload, "session_id"),
        subagent=get_string(payload, "agent_id"),
        role=get_string(payload, "agent_type"),
    )
    invocation = HookInvocation(
        event=event,
        phase=phase,
        agent=agent,
        cwd=get_string(payload, "cwd"),
        log_path=get_string(payload, "transcript_path"),
        can_add_context=phase in ("start", "prompt", "before", "after"),
        can_show_message=phase not in ("end", "other"),
        follows_blocked_stop=payload.get("stop_hook_active") is True,
    )
    match event:
        case "PermissionRequest":
            invocation.events = [PermissionRequested(timestamp, agent)]
        case "SubagentStart":
            invocation.events = [TurnStarted(timestamp, agent)]
        case "Stop":
            last_message = AgentMessage(timestamp, agent, get_string(payload, "last_assistant_message"))
            invocation.events = [last_message, TurnEnded(timestamp, agent)]
        case "SubagentStop" if agent.role:  # Compaction sends this event too, with no role.
            invocation.events = [TurnEnded(timestamp, agent)]
        case "Interrupt":
            invocation.events = [TurnEnded(timestamp, agent)]
        case "SessionEnd":
            invocation.events = [decode_session_end(timestamp, agent, payload)]
    return invocation


def decode_session_end(timestamp: float, agent: Agent, payload: JsonObject) -> AgentEvent:
    if payload.get("reason") == "clear":
        return ContextCleared(timestamp, agent)
    return SessionEnded(timestamp, agent)


def encode_response(invocation: HookInvocation, response: HookResponse) -> JsonObject:
    """Encode `response` with known keys only, since Codex discards a reply that has an unknown key.

    The reply never contains "allow", which would skip the user's permission prompt.
    """
    reply: JsonObject = {}
    if response.user_message:
        reply["systemMessage"] = response.user_message

    if invocation.phase == "stop":
        if response.block_reason:
            reply["decision"] = "block"
            reply["reason"] = response.block_reason
        return reply

    event_output = {}
    if response.agent_context:
        event_output["additionalContext"] = response.agent_context
    if response.block_reason:
        event_output["permissionDecision"] = "deny"
        event_output["permissionDecisionReason"] = response.block_reason
    if event_output:
        reply["hookSpecificOutput"] = {"hookEventName": invocation.event, **event_output}
    return reply


def install_hooks(events: Iterable[str], content: bytes | None, build_command: CommandBuilder) -> bytes:
    """Return the settings file `content` with a hook entry for each of `events`."""
    entries = {}
    for event in events:
        if event == "SessionEnd":
            timeout = _SESSION_END_TIMEOUT_SECONDS
        else:
            timeout = hook_settings.get_hook_timeout(_PHASES.get(event, "other"))
        entries[event] = {"hooks": [{"type": "command", "command": build_command(), "timeout": timeout}]}
    return hook_settings.set_managed_entries(content, entries)
