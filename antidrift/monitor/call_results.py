"""Evaluates whether a call that has ended failed, and what identifies its failure."""

import re

from msgspec import Struct

from antidrift import shell
from antidrift.events import CallEnded
from antidrift.monitor.state import RunningCall
from antidrift.shell.git_actions import GitAction
from antidrift.util.masking import format_excerpt


class CallResult(Struct, kw_only=True):
    call: RunningCall
    event: CallEnded
    is_new_step: bool = False  # the call edited or ran something, and has not been counted before
    is_final: bool = True  # False if the call is still running, or was denied or cancelled
    has_failed: bool = False
    key: str = ""  # equal for calls that run the same check, command or edit
    passed_keys: tuple[str, ...] = ()
    signature: str = ""  # equal for calls that fail in the same way
    problem_count: int = 0
    error: str = ""
    check_kind: str = ""
    command_result: shell.CommandResult | None = None
    git_actions: list[GitAction] = []

    @property
    def is_invocation_error(self) -> bool:
        return self.command_result is not None and self.command_result.is_invocation_error


def evaluate_call(call: RunningCall, event: CallEnded, unmasked_command: str) -> CallResult:
    if event.outcome in ("denied", "cancelled") or call.kind == "script":
        return CallResult(call=call, event=event, is_final=False)
    is_step = call.kind in ("edit", "run", "other") and not call.is_read_only
    result = CallResult(call=call, event=event, is_new_step=is_step and not call.is_background)
    if call.command:
        _evaluate_command(result, unmasked_command)
    else:
        _evaluate_tool(result)
    return result


def _evaluate_command(result: CallResult, command: str) -> None:
    event = result.event
    command_result = shell.evaluate_command_result(
        command, event.exit_code, event.output, is_error=event.outcome == "error"
    )
    is_running = event.outcome == "background"
    # Partial output is conclusive only for a check: a server may log errors and continue.
    result.has_failed = command_result.failed and (not is_running or bool(command_result.check_kind))
    result.is_final = result.has_failed or not is_running
    result.key = command_result.key
    result.passed_keys = command_result.passed_keys
    result.signature = command_result.signature
    result.problem_count = command_result.problem_count
    result.check_kind = command_result.check_kind
    result.command_result = command_result
    if command_result.failed:
        result.error = format_excerpt(command_result.headline)


def _evaluate_tool(result: CallResult) -> None:
    call = result.call
    event = result.event
    if call.kind == "edit":
        result.key = " ".join(["edit", *call.written_paths])
    else:
        result.key = call.label
    result.is_final = event.outcome != "background"
    if event.outcome == "error":
        result.has_failed = True
        result.error = format_excerpt(event.output.strip().partition("\n")[0])
        result.signature = re.sub(r"\d+", "0", result.error)
    else:
        result.passed_keys = (result.key, *(f"edit {path}" for path in call.written_paths))
