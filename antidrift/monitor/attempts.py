"""Decides which failed calls are attempts.

An attempt is a change and the runs that observe it. So a failure that only shows more of an earlier one belongs to the
same attempt, and one that the agent or the user expects belongs to none.
"""

import re

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.analysis.run_requests import requests_failure
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state import RunningCall
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.purposes import Purpose, is_under_stash, list_purposes
from antidrift.shell.roles import ClassifiedCommand, Role, classify_line
from antidrift.workspace.paths import is_outside

_MAX_RUNS_PER_ATTEMPT = 5
_MAX_BASELINE_SIGNATURES = 20
_INVALID_ARGUMENT = re.compile(r"(?i)bogus|non-?existent|does[-_]?not[-_]?exist|no[-_]such[-_]|not[-_]a[-_]real")
_FILE_WRITE = re.compile(r"(?i)write|\.dump\(|\.save\(|unlink|rename|shutil")
_NON_CHANGING_PURPOSES = (Purpose.STASH, Purpose.UNSTASH, Purpose.PROBE)


class FailedRun(StoredStruct, array_like=True):
    checksum: int  # of the command line
    key: str
    check_kind: str
    signature: str
    attempt: int


class AttemptTracker(StoredStruct):
    """The state of one agent's turn."""

    failed_runs: list[FailedRun] = []  # since the last change
    is_stashed: bool = False
    baseline_signatures: list[str] = []  # of the failures under a stash
    has_edited_source: bool = False


def record_changes(tracker: AttemptTracker, result: CallResult) -> bool:
    """Return whether the call may have changed later results. Such a change precedes any failure of the call."""
    call = result.call
    if call.kind == "edit" and not result.has_failed:
        tracker.is_stashed = False  # the agent continues without the stashed work
    if not _may_change_results(result):
        return False
    tracker.failed_runs = []
    if any(classify_path(path) is not FileKind.TEST for path in _list_tree_writes(call)):
        tracker.has_edited_source = True
    return True


def record_baseline_run(tracker: AttemptTracker, result: CallResult) -> bool:
    """Return whether the call ran a command while the agent's changes were stashed."""
    if not result.call.command:
        return False
    purposes = list_purposes(result.call.command)
    tracker.is_stashed = is_under_stash(purposes, was_stashed=tracker.is_stashed)
    is_baseline = tracker.is_stashed or Purpose.UNSTASH in purposes
    failed_command = _get_failed_command(result)
    if not is_baseline or (failed_command and failed_command.argv[0] == "git"):
        return False
    if result.has_failed:
        tracker.baseline_signatures = [*tracker.baseline_signatures[-_MAX_BASELINE_SIGNATURES:], result.signature]
    return True


def is_expected_failure(tracker: AttemptTracker, result: CallResult, prompt: str) -> bool:
    """Return whether the failure predates the agent's changes, tests error handling, or was requested by `prompt`."""
    if not result.call.command:
        return False
    if result.signature in tracker.baseline_signatures:
        return True
    command = _get_failed_command(result)
    if command and not command.check and any(map(_is_invalid_on_purpose, command.argv[1:])):
        return True
    return not result.is_invocation_error and not tracker.has_edited_source and requests_failure(prompt)


def assign_attempt(tracker: AttemptTracker, result: CallResult) -> int:
    """Return the attempt to which the failed call belongs."""
    call = result.call
    if not call.command:
        return call.attempt
    attempt = call.attempt
    if _is_diagnostic_run(tracker.failed_runs, result):
        attempt = tracker.failed_runs[-1].attempt
    else:
        tracker.failed_runs = []
    tracker.failed_runs.append(FailedRun(call.checksum, result.key, result.check_kind, result.signature, attempt))
    return attempt


def is_minor_failure(result: CallResult) -> bool:
    """Return whether the call itself was malformed or blocked, so that its failure says nothing about the approach."""
    command_result = result.command_result
    if command_result is None or result.call.is_read_only:
        return True
    if command_result.is_invocation_error or command_result.is_sandbox_error:
        return True
    command = _get_failed_command(result)
    if command is None or command.role is Role.READ:
        return True
    return list_purposes(result.call.command)[command.step.index] is Purpose.INLINE_CODE


def _is_diagnostic_run(failed_runs: list[FailedRun], result: CallResult) -> bool:
    """An identical command line shows nothing new, and neither does a command that cannot start."""
    if not 0 < len(failed_runs) < _MAX_RUNS_PER_ATTEMPT or result.is_invocation_error:
        return False
    if any(run.checksum == result.call.checksum for run in failed_runs):
        return False
    return any(_shows_same_failure(run, result) for run in failed_runs)


def _shows_same_failure(run: FailedRun, result: CallResult) -> bool:
    """A check also explains the failure of a command that is no check, such as a commit whose hook failed."""
    if run.key == result.key:
        return True
    return bool(result.check_kind) and (run.check_kind in (result.check_kind, "") or run.signature == result.signature)


def _is_invalid_on_purpose(argument: str) -> bool:
    return " " not in argument and _INVALID_ARGUMENT.search(argument) is not None


def _may_change_results(result: CallResult) -> bool:
    """A formatter or auto-fixer does not count: it is a routine step before the remaining problems are read."""
    call = result.call
    if not call.command:
        return call.kind in ("edit", "other", "spawn") and not result.has_failed
    if call.is_read_only:
        return False
    _, commands = classify_line(call.command)
    if _list_tree_writes(call) and not any(command.role is Role.FORMAT for command in commands):
        return True
    failed_command = _get_failed_command(result)
    for command, purpose in zip(commands, list_purposes(call.command), strict=False):
        if command == failed_command or command.role not in (Role.OTHER, Role.IMPORT) or command.argv[0] == "tee":
            continue
        if purpose is Purpose.INLINE_CODE:
            if _FILE_WRITE.search(call.command):
                return True
        elif purpose not in _NON_CHANGING_PURPOSES:
            return True
    return False


def _list_tree_writes(call: RunningCall) -> list[str]:
    return [path for path in call.written_paths if not is_outside(path) and not path.endswith((".log", ".out"))]


def _get_failed_command(result: CallResult) -> ClassifiedCommand | None:
    if not result.has_failed or result.command_result is None or result.command_result.failed_index is None:
        return None
    # The index is that of the unmasked line, which can have more commands.
    _, commands = classify_line(result.call.command)
    return next(iter(commands[result.command_result.failed_index :]), None)
