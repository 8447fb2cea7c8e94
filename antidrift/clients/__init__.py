"""The client registry. No other package distinguishes one coding agent from another."""

import shlex
from importlib import import_module
from typing import Any

from antidrift.clients import claude_code, hook_settings
from antidrift.clients.base import Client
from antidrift.clients.hooks import HookAdapter, HookCommandContext, HookInvocation

# Each of these modules defines `CLIENT`. Log detection tries the clients in this order.
_CLIENT_MODULES = (
    "claude_code",
    "codex",
    "gemini_cli",
    "opencode",
    "copilot",
    "cursor",
    "custom",
    "atif",
)

_CLIENTS: list[Client] = [import_module(f"{__name__}.{module}").CLIENT for module in _CLIENT_MODULES]

LOG_ADAPTERS = {client.name: client.log_adapter for client in _CLIENTS if client.log_adapter}
HOOK_ADAPTERS = {client.name: client.hook_adapter for client in _CLIENTS if client.hook_adapter}


def format_resume_command(client_name: str, session: str) -> str:
    """Return the shell command that resumes `session`, or "" if the client has none."""
    for client in _CLIENTS:
        if client.name == client_name and session.isprintable() and session[:1].isalnum():
            return client.resume_command.format(session=shlex.quote(session))
    return ""


def decode_hook(
    client: str, payload: dict[str, Any], timestamp: float, context: HookCommandContext
) -> tuple[HookAdapter, HookInvocation] | None:
    """Decode `payload`, which arrived through a hook installed for `client`, with its sender's adapter.

    Return None if the invocation needs no response. Some clients also run Claude Code's hooks. Such an invocation is
    handled unless the sender's own hooks are installed, in which case it would be a duplicate.
    """
    sender_adapter = None
    if client == claude_code.CLIENT.name:
        sender_adapter = _find_claude_hook_sender(payload, context)
    adapter = sender_adapter or HOOK_ADAPTERS.get(client)
    if adapter is None:
        return None
    invocation = adapter.decode(payload, timestamp, context)
    if invocation is None:
        return None
    if sender_adapter and hook_settings.has_installed_hooks(sender_adapter.file, invocation.cwd):
        return None
    return adapter, invocation


def _find_claude_hook_sender(payload: dict[str, Any], context: HookCommandContext) -> HookAdapter | None:
    """Return the adapter of the client that ran Claude Code's hook, or None if it was Claude Code itself."""
    for adapter in HOOK_ADAPTERS.values():
        if adapter.is_claude_hook_sender and adapter.is_claude_hook_sender(payload, context):
            return adapter
    return None
