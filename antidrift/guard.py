"""Applies rules and permissions in a custom agent loop, without a daemon or a repository."""

import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypedDict

from antidrift import shell
from antidrift.config import load_config
from antidrift.errors import AntidriftError, ConfigError
from antidrift.events import Call
from antidrift.outputs.decision_documents import build_decision_document
from antidrift.rules.descriptions import describe_call
from antidrift.rules.effects import CallEffects, compute_approval_key
from antidrift.rules.history import CallHistory
from antidrift.rules.policy import Policy
from antidrift.rules.protection import ProtectedSettings
from antidrift.rules.unknown_tools import inspect_arguments
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.timestamps import format_timestamp
from antidrift.workspace import CONFIG_PATH

__all__ = ["Guard", "Normaliser", "ToolResult"]

type Normaliser = Callable[[Any], Any]

_MAX_AUDIT_ENTRIES = 10_000
_MAX_RUNNING_CALLS = 1024
_APPROVAL_REMEDIATION = "It needs a person's approval. Ask for that, then make exactly this call again."


class ToolResult(TypedDict):
    type: Literal["tool_result"]
    tool_use_id: str
    content: str
    is_error: bool


class Guard:
    """Evaluates the tool calls of one conversation. Only calls recorded on this instance satisfy a prerequisite."""

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        root: str | os.PathLike[str] = ".",
        agent: str = "custom",
        normalisers: Mapping[str, Iterable[Normaliser]] | None = None,
        audit_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """Load the file config, by default `.agents/config.toml` in root. Raises ConfigError.

        The keys of normalisers are globs for tool names. Every decision and result is appended to audit_file.
        """
        self._root = os.path.realpath(root)
        self._agent = agent
        config_path = Path(self._root, CONFIG_PATH) if config is None else Path(config).resolve()
        if not config_path.is_file():  # a mistyped path must not disable the rules
            raise ConfigError(f"{config_path}: no such file")
        protected = ProtectedSettings(paths=[str(config_path).removeprefix(f"{self._root}/")])
        self._policy = Policy(load_config(config_path), protected)
        self._normalisers = {pattern: list(functions) for pattern, functions in (normalisers or {}).items()}
        self._audit_file = audit_file
        self._history = CallHistory()
        self._logical_clock = count(1)
        self._last_edit_time = 0
        self._running_calls: dict[str, CallEffects] = {}
        self._pending_calls: dict[str, Call] = {}
        self._approval_keys: set[str] = set()
        self.audit: deque[Mapping[str, Any]] = deque(maxlen=_MAX_AUDIT_ENTRIES)

    def check(self, tool_use_id: str, tool: str, arguments: Mapping[str, Any]) -> ToolResult | None:
        """Return None if the call may run, or else the error result to send to the model in its place."""
        call = self._build_call(tool_use_id, tool, arguments)
        effects = CallEffects(call, self._root, str(Path.home()))
        denial = self._policy.evaluate_call(effects, (self._agent,), self._history, self._last_edit_time)
        is_approved = denial is not None and denial.is_approvable and compute_approval_key(call) in self._approval_keys
        self._append_audit_entry(
            build_decision_document(time.time(), self._agent, call, denial, is_approved=is_approved)
        )
        if is_approved:
            self._approval_keys.remove(compute_approval_key(call))
        elif denial:
            if denial.is_approvable:
                insert_with_eviction(self._pending_calls, tool_use_id, call)
                denial.remediation = _APPROVAL_REMEDIATION
            return ToolResult(type="tool_result", tool_use_id=tool_use_id, content=denial.text, is_error=True)
        insert_with_eviction(self._running_calls, tool_use_id, effects, _MAX_RUNNING_CALLS)
        return None

    def record(self, tool_use_id: str, result: Any, *, is_error: bool = False) -> ToolResult:
        """Record the result of a call that `check` allowed, and return it for the model, normalised unless is_error."""
        effects = self._running_calls.pop(tool_use_id, None)
        if effects is None:
            raise AntidriftError(f"tool_use_id {tool_use_id!r} was not allowed by check(), or is already recorded")
        call = effects.call
        if not is_error:
            result = self._normalise_result(call.tool, result)
        content = result if isinstance(result, str) else json.dumps(result, default=str, ensure_ascii=False)

        logical_time = next(self._logical_clock)
        if effects.writes:
            self._last_edit_time = logical_time
        has_failed = is_error
        if call.command:
            command_result = shell.evaluate_command_result(call.command, exit_code=int(is_error), output=content)
            self._history.record_command_line(call.command, command_result, logical_time)
            has_failed = is_error or command_result.failed
        self._history.record_tool(call.tool, passed=not has_failed)

        outcome = "failed" if has_failed else "succeeded"
        self._append_audit_entry(
            {"at": format_timestamp(time.time()), "call": call.id, "tool": call.tool, "result": outcome}
        )
        return ToolResult(type="tool_result", tool_use_id=tool_use_id, content=content, is_error=is_error)

    @property
    def waiting(self) -> dict[str, str]:
        """The description of every call that awaits approval, by tool_use_id."""
        return {tool_use_id: describe_call(call) for tool_use_id, call in self._pending_calls.items()}

    def approve(self, tool_use_id: str) -> None:
        """Allow the next call that has the same tool and arguments as the waiting call tool_use_id, once."""
        call = self._pending_calls.pop(tool_use_id, None)
        if call is None:
            raise AntidriftError(f"tool_use_id {tool_use_id!r} is not waiting for approval")
        self._approval_keys.add(compute_approval_key(call))

    def _build_call(self, tool_use_id: str, tool: str, arguments: Mapping[str, Any]) -> Call:
        command = arguments.get("command")
        if isinstance(command, str) and command:
            return Call(tool_use_id, tool, "run", dict(arguments), self._root, command)
        return inspect_arguments(Call(tool_use_id, tool, "other", dict(arguments), self._root))

    def _normalise_result(self, tool: str, result: Any) -> Any:
        for pattern, normalisers in self._normalisers.items():
            if fnmatchcase(tool, pattern):
                for normaliser in normalisers:
                    result = normaliser(result)
        return result

    def _append_audit_entry(self, entry: Mapping[str, Any]) -> None:
        self.audit.append(entry)
        if self._audit_file:
            with open(self._audit_file, "a") as file:
                print(json.dumps(entry), file=file)
