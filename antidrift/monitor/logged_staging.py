"""Infers from a log alone which untracked files of the user's a commit includes."""

import re

from antidrift import shell
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.purposes import Purpose, list_purposes
from antidrift.util.globs import is_within

_MAX_PATHS = 100
_UNTRACKED_LINE = re.compile(r"^\?\? (\S+?)/?$", re.MULTILINE)
_STAGE_ALL_ARGUMENTS = frozenset({"-A", "--all", "."})
_CREATING_PURPOSES = frozenset({Purpose.SCRIPT, Purpose.INLINE_CODE, Purpose.BULK_WRITE})


class LoggedStaging(StoredStruct):
    untracked_paths: list[str] = []  # that `git status --short` listed before the session could create a file
    may_have_created_files: bool = False
    has_staged_all: bool = False


def record_call(staging: LoggedStaging, result: CallResult) -> None:
    call = result.call
    if result.event.outcome in ("denied", "cancelled"):
        return
    if call.written_paths or call.kind == "spawn" or _CREATING_PURPOSES.intersection(list_purposes(call.command)):
        staging.may_have_created_files = True
    for path in call.written_paths:
        _remove_written_path(staging, path)
    if "git" not in call.command:
        return
    for command in shell.parse_script(call.command).commands:
        program, *arguments = command.unwrapped_argv
        if program == "git" and arguments:
            _record_git_command(staging, arguments, result.event.output)


def take_swept_paths(staging: LoggedStaging) -> list[str]:
    """Return the user's files that a commit includes now. They are then tracked."""
    if not staging.has_staged_all:
        return []
    paths, staging.untracked_paths = staging.untracked_paths, []
    return paths


def _remove_written_path(staging: LoggedStaging, written_path: str) -> None:
    if written_path.endswith((".gitignore", "info/exclude")):
        staging.untracked_paths = []
    staging.untracked_paths = [path for path in staging.untracked_paths if not is_within(written_path, path)]


def _record_git_command(staging: LoggedStaging, arguments: list[str], output: str) -> None:
    subcommand = arguments[0]
    if subcommand == "status" and not staging.may_have_created_files:
        staging.untracked_paths = _UNTRACKED_LINE.findall(output)[:_MAX_PATHS]
    elif subcommand == "add" and arguments[1:] and _STAGE_ALL_ARGUMENTS.issuperset(arguments[1:]):
        staging.has_staged_all = True
    elif subcommand in ("clean", "stash", "reset", "restore", "rm"):
        staging.untracked_paths = []
