"""Finds the code that a command passes to a shell or runs as a child process."""

from antidrift.shell.model import Words
from antidrift.shell.options import find_option_values, has_short_option, parse_name_set, skip_leading_options
from antidrift.shell.words import get_basename
from antidrift.shell.wrappers import mark_placeholder_words

SHELLS = parse_name_set("bash sh zsh dash ksh")

_SHELL_VALUE_OPTIONS = parse_name_set("-o -O --rcfile --init-file -eo -euo -uo -euxo -exo")


def find_shell_code(words: Words, stdin: str | None) -> str | None:
    """Return the code that a shell or `eval` runs, or None if words is another command or the code is unknown."""
    program = get_basename(words[0])
    if program == "eval":
        return " ".join(words[1:])
    if program not in SHELLS:
        return None
    operands = skip_leading_options(words[1:], _SHELL_VALUE_OPTIONS)
    shell_options = words[1 : len(words) - len(operands)]
    if has_short_option(shell_options, "n"):
        return None
    if has_short_option(shell_options, "c"):
        return operands[0] if operands else None
    if is_shell_reading_stdin(words):
        return stdin
    return None


def is_shell_reading_stdin(words: Words) -> bool:
    if get_basename(words[0]) not in SHELLS:
        return False
    return "-s" in words or skip_leading_options(words[1:], _SHELL_VALUE_OPTIONS) in ((), ("-",))


def list_child_commands(words: Words) -> list[Words]:
    """Return the commands that a program such as `find` or `watch` runs in addition to its own work."""
    args = words[1:]
    match words[0]:
        case "find":
            return _list_find_commands(words)
        case "git":
            code_words = _find_git_code(args)
        case "watch":
            code_words = skip_leading_options(args, ("-n", "--interval"))
        case "trap":
            code_words = _find_trap_code(args)
        case "su" | "script":
            code_words = find_option_values(args, "-c", "--command")
        case "parallel":
            code_words = _find_parallel_code(args)
        case _:
            return []
    if not code_words:
        return []
    return [("sh", "-c", " ".join(code_words))]


def _find_git_code(args: Words) -> Words:
    if args[:2] in (("submodule", "foreach"), ("bisect", "run")):
        return skip_leading_options(args[2:])
    if args[:1] == ("rebase",):
        return find_option_values(args, "-x", "--exec")[:1]
    return ()


def _find_trap_code(args: Words) -> Words:
    operands = skip_leading_options(args)
    if len(operands) < 2:  # a single operand is a signal
        return ()
    return operands[:1]


def _find_parallel_code(args: Words) -> Words:
    operands = skip_leading_options(args, ("-j", "--jobs", "-n", "-N"))
    if ":::" not in operands:
        return operands
    if operands[0] == ":::":  # without a command template, every input is a command
        return tuple(f"{command};" for command in operands[1:])
    return operands[: operands.index(":::")]


def _list_find_commands(words: Words) -> list[Words]:
    commands = []
    start = None
    for index, word in enumerate((*words, ";")):
        if start is None:
            if word in ("-exec", "-execdir", "-ok", "-okdir"):
                start = index + 1
        elif word in (";", "+"):
            if index > start:
                commands.append(mark_placeholder_words(words[start:index], "{}"))
            start = None
    return commands
