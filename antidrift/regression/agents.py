"""Runs the agent under test, which is a command or a Python callable."""

import asyncio
import inspect
import json
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from antidrift.config.regress import BuiltInAgent, Regress
from antidrift.util.function_processes import run_function
from antidrift.util.processes import ProcessSpec, run_command
from antidrift.workspace import LOGS_DIRECTORY

# Both clients read the prompt from stdin, where a leading dash cannot be parsed as an option.
_BUILTIN_COMMANDS: dict[BuiltInAgent, tuple[str, ...]] = {
    "claude-code": ("claude", "-p", "--permission-mode", "acceptEdits"),
    "codex": ("codex", "exec", "--sandbox", "workspace-write"),
}
_PLACEHOLDER_PATTERN = re.compile(r"\{(prompt|model|log)\}")


class Trial:
    """The argument of a callable agent. `folder`, its working directory, is a temporary copy of the repository."""

    def __init__(self, case: str, prompt: str, model: str, folder: Path) -> None:
        self.case = case
        self.prompt = prompt
        self.model = model
        self.folder = folder
        self.log = folder / LOGS_DIRECTORY / "regress.jsonl"

    def call(
        self, tool: str, args: Mapping[str, object] | None = None, result: object = "", *, failed: bool = False
    ) -> None:
        """Record a tool call. A `result` that is not a string is recorded as JSON."""
        call_id = uuid.uuid4().hex
        if not isinstance(result, str):
            result = json.dumps(_to_json_value(result))
        self._write_event("call", id=call_id, tool=tool, args=_to_json_value(dict(args or {})))
        self._write_event("result", id=call_id, output=result, status="error" if failed else "ok")

    def record_message(self, text: str) -> None:
        """Record a message of the agent, such as a plan. The callable's return value is its last message."""
        self._write_event("message", text=text)

    def _write_event(self, event_type: str, **fields: object) -> None:
        with self.log.open("a") as file:
            file.write(json.dumps({"type": event_type, "time": time.time(), **fields}) + "\n")


class AgentCommand(NamedTuple):
    argv: Sequence[str]
    model_option: str = ""  # the command-line option that selects the model, if there is one


type AgentFunction = Callable[[Trial], str | Awaitable[str | None] | None]
type Agent = AgentCommand | AgentFunction


def get_configured_agent(settings: Regress, builtin_name: BuiltInAgent | None = None) -> AgentCommand | None:
    """Return the built-in agent `builtin_name`, or else the agent that `settings` define, if any."""
    name = builtin_name or settings.agent
    if name:
        argv = _BUILTIN_COMMANDS[name]
        if settings.agent in (name, None):  # otherwise `args` are meant for the other client
            argv += settings.args
        return AgentCommand(argv, model_option="--model")
    if settings.command:
        return AgentCommand(settings.command)
    return None


def run_agent(agent: Agent, trial: Trial, timeout: float) -> None:
    """Run `agent` in a child process in `trial.folder`. Raise ProcessError if it fails or exceeds `timeout`."""
    trial.log.parent.mkdir(parents=True, exist_ok=True)
    variables = {
        "ANTIDRIFT_CASE": trial.case,
        "ANTIDRIFT_PROMPT": trial.prompt,
        "ANTIDRIFT_MODEL": trial.model,
        "ANTIDRIFT_LOG": str(trial.log),
        "PWD": str(trial.folder),
    }
    spec = ProcessSpec("the agent", trial.folder, variables, timeout)
    if isinstance(agent, AgentCommand):
        _run_agent_command(agent, trial, spec)
    else:
        run_function(spec, partial(_call_agent_function, agent, trial))


def _run_agent_command(command: AgentCommand, trial: Trial, spec: ProcessSpec) -> None:
    placeholder_values = {"prompt": trial.prompt, "model": trial.model, "log": str(trial.log)}
    argv = [_PLACEHOLDER_PATTERN.sub(lambda match: placeholder_values[match[1]], arg) for arg in command.argv]
    if command.model_option and trial.model:
        argv.append(f"{command.model_option}={trial.model}")
    if any("{prompt}" in arg for arg in command.argv):
        run_command(spec, argv)
    else:
        run_command(spec, argv, stdin=trial.prompt)


def _call_agent_function(function: AgentFunction, trial: Trial) -> None:
    trial._write_event("prompt", text=trial.prompt)
    reply = function(trial)
    if inspect.isawaitable(reply):
        reply = asyncio.run(_await_reply(reply))
    if reply is not None:
        if not isinstance(reply, str):
            raise TypeError(f"the agent must return str or None, not {type(reply).__name__}")
        trial.record_message(reply)
    trial._write_event("turn_end")


async def _await_reply(reply: Awaitable[str | None]) -> str | None:
    return await reply


def _to_json_value(value: object) -> object:
    return msgspec.to_builtins(value, enc_hook=str, str_keys=True)
