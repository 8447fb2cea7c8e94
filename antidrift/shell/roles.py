"""Classifies commands by purpose: reading, waiting, checking, formatting or applying existing commits."""

from enum import Enum
from functools import lru_cache

from msgspec import Struct

from antidrift.shell.checks import Check, find_check
from antidrift.shell.formatters import is_formatter
from antidrift.shell.model import ParsedLine, Step, Words
from antidrift.shell.options import has_short_option, parse_name_set
from antidrift.shell.parser import analyse_line
from antidrift.shell.read_only import BUILTINS, is_read_only
from antidrift.shell.words import strip_markers

_GIT_IMPORT_SUBCOMMANDS = parse_name_set(
    "switch checkout pull merge rebase cherry-pick revert stash reset restore fetch"
)
_PROJECT_SCRIPT_PREFIXES = ("./", "../", "scripts/", "script/", "bin/")


class Role(Enum):
    READ = "read"
    WAIT = "wait"
    CHECK = "check"
    FORMAT = "format"
    IMPORT = "import"
    OTHER = "other"


class ClassifiedCommand(Struct, frozen=True):
    """A command and its role. Redirects do not affect the role."""

    step: Step
    argv: Words
    role: Role
    check: Check | None = None


@lru_cache(maxsize=64)
def classify_line(line: str) -> tuple[ParsedLine, tuple[ClassifiedCommand, ...]]:
    parsed = analyse_line(line)
    commands = []
    for step, command in zip(parsed.command_steps, parsed.script.commands, strict=True):
        commands.append(_classify_command(step, command.unwrapped_argv))
    return parsed, tuple(commands)


def find_main_command(commands: tuple[ClassifiedCommand, ...]) -> ClassifiedCommand | None:
    """Return the command that best represents the purpose of the line."""
    return max(commands, key=_compute_priority, default=None)


def _compute_priority(command: ClassifiedCommand) -> tuple[int, int]:
    """Rank the first test run highest, then the first check, the last action, the first read and the first builtin."""
    index = command.step.index
    if command.check:
        if command.check.kind == "test":
            return 4, -index
        return 3, -index
    if command.role not in (Role.READ, Role.WAIT):
        return 2, index
    if command.argv[0] not in BUILTINS:
        return 1, -index
    return 0, -index


def _classify_command(step: Step, argv: Words) -> ClassifiedCommand:
    if _is_wait(argv):
        return ClassifiedCommand(step, argv, Role.WAIT)
    if is_read_only(argv) and not step.program_path.startswith(_PROJECT_SCRIPT_PREFIXES):
        return ClassifiedCommand(step, argv, Role.READ)
    check = find_check(strip_markers(step.program_path), argv)
    if is_formatter(argv):
        if "fix" in " ".join(argv):  # a linter that fixes files still reports the remaining problems
            return ClassifiedCommand(step, argv, Role.FORMAT, check)
        return ClassifiedCommand(step, argv, Role.FORMAT)
    if check:
        return ClassifiedCommand(step, argv, Role.CHECK, check)
    if _is_import(argv):
        return ClassifiedCommand(step, argv, Role.IMPORT)
    return ClassifiedCommand(step, argv, Role.OTHER)


def _is_wait(argv: Words) -> bool:
    program = argv[0]
    if program in ("tail", "journalctl"):
        return has_short_option(argv[1:], "fF") or "--follow" in argv
    if program in ("gh", "kubectl", "docker"):
        return not {"watch", "wait"}.isdisjoint(argv[1:3]) or "--watch" in argv or "--follow" in argv
    return program in ("sleep", "wait", "watch", "inotifywait", "wait-on")


def _is_import(argv: Words) -> bool:
    if argv[0] == "git":
        return len(argv) > 1 and argv[1] in _GIT_IMPORT_SUBCOMMANDS
    return argv[:3] == ("gh", "pr", "checkout")
