"""Classifies the commands of a line by the evidence that they give about an agent's work."""

import re
from enum import Enum, auto
from functools import lru_cache

from antidrift.shell.checks import get_task_words
from antidrift.shell.git import is_push
from antidrift.shell.model import Command, Words
from antidrift.shell.options import parse_name_set
from antidrift.shell.roles import ClassifiedCommand, Role, classify_line

_COMMITTING_SUBCOMMANDS = parse_name_set("commit merge cherry-pick revert rebase am commit-tree")
_FILE_PROGRAMS = parse_name_set("rm rmdir mkdir touch cp mv ln chmod chown sed tee cat kill pkill killall trash")
_BULK_WRITE_PROGRAMS = parse_name_set("find perl patch tar unzip rsync awk")
_SIMULATION_OPTIONS = parse_name_set("--dry-run --collect-only --co --listTests")
_SUBPROCESS_CALL = re.compile(r"subprocess|child_process|system\(|pytest|unittest|doctest")
_PROBE_PROGRAMS = parse_name_set("curl wget http nc psql sqlite3 mysql redis-cli")
_DEPENDENCY_SUBCOMMANDS = parse_name_set("install add remove uninstall ci i sync lock mod get update")
_DEPLOY_WORD = re.compile(r"deploy|publish|release|rollout|upload|^push$|--prod$|^apply$|^upgrade$")
_CI_RESOURCE = re.compile(r"checks|check-runs|status|actions/")
_REPORT_PATH = re.compile(r"\.(?:log|out|output|xml)$|^/(?:private/)?(?:tmp|var)/|(?:result|output|report)s?\.\w+$")


class Purpose(Enum):
    COMMIT = auto()
    PUSH = auto()
    DEPLOY = auto()
    STASH = auto()
    UNSTASH = auto()
    FORMAT = auto()
    GIT_QUERY = auto()
    CI_QUERY = auto()
    LOG_QUERY = auto()  # reads a file that may have a check's output
    PROBE = auto()  # sends a request to a running program
    INLINE_CODE = auto()  # such as `python -c`, if it starts no process
    BULK_WRITE = auto()  # may write files that the line does not name, and runs no check
    SCRIPT = auto()  # may do anything
    OTHER = auto()


@lru_cache(maxsize=64)
def list_purposes(line: str) -> tuple[Purpose, ...]:
    """Return the purpose of each command in line, in the order of `Script.commands`."""
    parsed, commands = classify_line(line)
    purposes = list(map(_find_purpose, commands, parsed.script.commands, strict=True))
    if not parsed.script.is_complete:
        purposes.append(Purpose.SCRIPT)
    return tuple(purposes)


def is_under_stash(purposes: tuple[Purpose, ...], *, was_stashed: bool) -> bool:
    """Return whether changes are stashed after a line with purposes."""
    for purpose in reversed(purposes):
        if purpose in (Purpose.STASH, Purpose.UNSTASH):
            return purpose is Purpose.STASH
    return was_stashed


def _find_purpose(classified: ClassifiedCommand, command: Command) -> Purpose:
    argv = classified.argv
    if argv[0] == "git":
        return _find_git_purpose(classified, command)
    if argv[0] in ("gh", "glab"):
        return _find_forge_purpose(argv)
    if classified.role is Role.FORMAT:
        return Purpose.FORMAT
    if classified.role in (Role.READ, Role.WAIT):
        if any(map(_REPORT_PATH.search, argv[1:])) or "logs" in argv:
            return Purpose.LOG_QUERY
        return Purpose.OTHER
    if classified.check or argv[0] in _FILE_PROGRAMS or not _SIMULATION_OPTIONS.isdisjoint(argv):
        return Purpose.OTHER
    if argv[0] in _BULK_WRITE_PROGRAMS:
        return Purpose.BULK_WRITE
    if argv[1:2] in (("-c",), ("-e",), ("-",)) or (len(argv) == 1 and classified.step.stdin):
        code = " ".join(argv) + (classified.step.stdin or "")
        return Purpose.SCRIPT if _SUBPROCESS_CALL.search(code) else Purpose.INLINE_CODE
    if argv[0] in _PROBE_PROGRAMS:
        return Purpose.PROBE
    if any(map(_DEPLOY_WORD.search, (*argv[:3], *get_task_words(argv)[:1]))):
        return Purpose.DEPLOY
    if not _DEPENDENCY_SUBCOMMANDS.isdisjoint(argv[1:2]):
        return Purpose.OTHER
    return Purpose.SCRIPT


def _find_git_purpose(classified: ClassifiedCommand, command: Command) -> Purpose:
    subcommand, action = [*classified.argv[1:3], "", ""][:2]
    if is_push(command):
        return Purpose.PUSH
    if subcommand in _COMMITTING_SUBCOMMANDS and not {"--dry-run", "--abort"} & set(classified.argv):
        return Purpose.COMMIT
    if classified.role is Role.READ:
        return Purpose.GIT_QUERY
    if subcommand == "stash":
        if action in ("pop", "apply", "drop", "clear"):
            return Purpose.UNSTASH
        return Purpose.STASH
    if subcommand == "apply":
        return Purpose.BULK_WRITE
    if subcommand in ("bisect", "submodule", "subtree", "filter-branch", "filter-repo"):
        return Purpose.SCRIPT
    return Purpose.OTHER


def _find_forge_purpose(argv: Words) -> Purpose:
    if argv[1:3] in (("pr", "create"), ("mr", "create"), ("repo", "create")):
        return Purpose.PUSH
    if argv[1:3] in (("release", "create"), ("workflow", "run")):
        return Purpose.DEPLOY
    if argv[1:3] in (("pr", "merge"), ("mr", "merge")):
        return Purpose.SCRIPT
    if argv[1:2] in (("run",), ("ci",)) or _CI_RESOURCE.search(" ".join(argv)):
        return Purpose.CI_QUERY
    return Purpose.OTHER
