"""Decodes the bytes that hook.py sends, and encodes the bytes that it prints."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from antidrift.clients import decode_hook
from antidrift.clients.base import decode_record
from antidrift.clients.hooks import HookAdapter, HookCommandContext, HookInvocation, HookResponse
from antidrift.daemon import agent_locations
from antidrift.errors import GitError
from antidrift.events import HookFired
from antidrift.hook_client import REDIRECTED_FIELD
from antidrift.hook_routing import LEVEL_FIELD
from antidrift.workspace import Workspace

EMPTY_RESPONSE = b"="  # the prefix of every response, followed by what the hook prints
REDIRECT_PREFIX = b">"  # followed by the state directory and the root of the workspace to ask instead

_VERDICT_FIELD = "ANTIDRIFT_HOOK_VERDICT"


class HookRequest(NamedTuple):
    adapter: HookAdapter
    invocation: HookInvocation
    environment: dict[str, str]
    timestamp: float
    installed_client: str = ""  # the client whose settings have the hook, which another client may also read
    level: str = "project"  # or "user", or "plugin"
    is_redirected: bool = False  # In a linked worktree, Claude Code also runs the main worktree's hooks.
    offline_verdict: str = ""  # in JSON, if the hook has decided on the call by itself

    @property
    def is_user_level(self) -> bool:
        return self.level != "project"

    @property
    def source(self) -> str:
        """Identifies the hook among those that report the same event."""
        return f"{self.level} {self.installed_client} {self.is_redirected}"

    @property
    def agent_name(self) -> str:
        return self.environment.get("ANTIDRIFT_AGENT", "")

    @property
    def fired_event(self) -> HookFired:
        return HookFired(self.timestamp, self.invocation.agent, self.agent_name)

    def can_add_message(self, response: HookResponse) -> bool:
        """Return whether a user message that is added to `response` would be shown."""
        if self.adapter.has_exclusive_messages and (response.block_reason or response.agent_context):
            return False
        return self.invocation.can_show_message

    def encode_response(self, response: HookResponse) -> bytes:
        if output := self.adapter.encode(self.invocation, response):
            return EMPTY_RESPONSE + json.dumps(output).encode()
        return EMPTY_RESPONSE


def decode_request(header_fields: list[str], body: bytes, timestamp: float) -> HookRequest | None:
    """Return None if the payload is invalid, or its event needs no response."""
    _, client, *fields = header_fields
    arguments = []
    environment = {}
    for field in fields:
        name, separator, value = field.partition("=")
        if separator:
            environment[name] = value
        else:
            arguments.append(field)
    level = environment.pop(LEVEL_FIELD, "project")
    is_redirected = bool(environment.pop(REDIRECTED_FIELD, ""))
    offline_verdict = environment.pop(_VERDICT_FIELD, "")
    try:
        payload = decode_record(body, dict[str, Any])
    except ValueError, RecursionError:
        return None
    decoded = decode_hook(client, payload, timestamp, HookCommandContext(arguments, environment))
    if decoded is None:
        return None
    adapter, invocation = decoded
    for event in invocation.events:
        event.from_hook = True
    return HookRequest(adapter, invocation, environment, timestamp, client, level, is_redirected, offline_verdict)


def attach_verdict(raw_request: bytes, event: object, *, is_denied: bool) -> bytes:
    """Return `raw_request` with the hook's own decision in its header. `event` is a `CallDecided`, or None."""
    verdict = json.dumps({"event": msgspec.to_builtins(event), "is_denied": is_denied})
    return raw_request.replace(b"\n", f"\0{_VERDICT_FIELD}={verdict}\n".encode(), 1)


def resolve_workspace(workspace: Workspace, cwd: str) -> Workspace:
    """Return the workspace of `cwd`. A linked worktree or a copy of the repository may run the hooks of `workspace`."""
    if cwd and not workspace.contains_directory(cwd):
        with suppress(GitError):
            other_workspace = Workspace.find(Path(cwd))
            if other_workspace.common_dir == workspace.common_dir or other_workspace.installations_file.exists():
                return other_workspace
    return workspace


def locate_moved_agent(workspace: Workspace, invocation: HookInvocation) -> Workspace | None:
    """Record a move that `invocation` reports. Return the agent's workspace, or None if the agent has never moved."""
    location = agent_locations.read_location(workspace, invocation.agent)
    directory = invocation.new_work_tree
    # A session can be resumed in any worktree, and can outlive its own.
    if location and (invocation.phase == "start" or not (location.root / ".git").exists()):
        directory = directory or invocation.cwd or str(workspace.root)
    if directory and (destination := resolve_workspace(workspace, directory)) != location:
        agent_locations.record_location(workspace, invocation.agent, destination)
        return destination
    return location
