"""Strips the programs that only run another program: wrappers such as `sudo`, and launchers such as `uv run`."""

import re
from itertools import takewhile

from msgspec import Struct

from antidrift.shell.model import Words
from antidrift.shell.options import (
    get_option_values,
    has_short_option,
    parse_name_set,
    skip_leading_options,
    split_options,
)
from antidrift.shell.words import get_basename, mark_expansion, strip_markers

ASSIGNMENT_PATTERN = re.compile(r"[A-Za-z_]\w*+\+?=")
PYTHON_PATTERN = re.compile(r"(?:python|pypy)[\d.]*|py")
MAX_WRAPPER_COUNT = 16

# A command, and the directory changes that its wrappers or launchers make before they run it.
type InnerCommand = tuple[Words, Words]


class _Syntax(Struct, frozen=True):
    """The arguments that a wrapper or launcher accepts before the inner command."""

    value_options: frozenset[str]
    directory_options: Words  # their value is the working directory of the inner command
    operand_count: int
    subcommands: frozenset[str]  # if not empty, one of these precedes the inner command


def _define_syntax(
    value_options: str = "", *, directory_options: str = "", operand_count: int = 0, subcommands: str = ""
) -> _Syntax:
    return _Syntax(
        value_options=parse_name_set(f"{value_options} {directory_options}"),
        directory_options=tuple(directory_options.split()),
        operand_count=operand_count,
        subcommands=parse_name_set(subcommands),
    )


_WRAPPERS = {
    "env": _define_syntax("-u --unset -S --split-string", directory_options="-C --chdir"),
    "sudo": _define_syntax("-u -g -h -p -C -T -U -r -t --user --group", directory_options="-D --chdir"),
    "doas": _define_syntax("-u -C"),
    "time": _define_syntax("-f -o --format --output"),
    "timeout": _define_syntax("-s -k --signal --kill-after", operand_count=1),
    "gtimeout": _define_syntax("-s -k --signal --kill-after", operand_count=1),
    "nice": _define_syntax("-n --adjustment"),
    "ionice": _define_syntax("-c -n"),
    "stdbuf": _define_syntax("-i -o -e"),
    "exec": _define_syntax("-a"),
    "flock": _define_syntax("-w -E --timeout", operand_count=1),
    "taskset": _define_syntax(operand_count=1),
    "strace": _define_syntax("-e -o -s"),
    "rtk": _define_syntax(),
    "arch": _define_syntax("-arch"),
    "xargs": _define_syntax("-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file"),
    **dict.fromkeys(("nohup", "command", "builtin", "setsid", "noglob", "coproc"), _define_syntax()),
    **dict.fromkeys(("caffeinate", "busybox", "chronic", "unbuffer"), _define_syntax()),
    # The grammar yields keywords as words after `time` and during error recovery.
    **dict.fromkeys(("!", "{", "do", "then", "else"), _define_syntax()),
}
_RTK_OWN_SUBCOMMANDS = parse_name_set("gain discover init config session learn env deps json log smart")
_RTK_GENERIC_SUBCOMMANDS = parse_name_set("proxy err test summary")
_RTK_PROGRAMS = {"read": "cat", "lint": "eslint"}
_GIT_SYNTAX = _define_syntax("-c --git-dir --namespace --config-env", directory_options="-C --work-tree")

_UV_OPTIONS = (
    "--with --with-requirements --with-editable --python -p --project --package --extra --group --from --env-file"
)
_NODE_OPTIONS = "-p --package -w --workspace --filter -F"
_NODE_DIRECTORY_OPTIONS = "-C --dir --prefix --cwd"
_LAUNCHERS = {
    "uv": _define_syntax(_UV_OPTIONS, directory_options="--directory", subcommands="run"),
    "uvx": _define_syntax(_UV_OPTIONS, directory_options="--directory"),
    **dict.fromkeys(("npx", "bunx", "pnpx"), _define_syntax(_NODE_OPTIONS, directory_options=_NODE_DIRECTORY_OPTIONS)),
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun"),
        _define_syntax(_NODE_OPTIONS, directory_options=_NODE_DIRECTORY_OPTIONS, subcommands="exec dlx x"),
    ),
    **dict.fromkeys(
        ("poetry", "pipenv", "pdm", "hatch", "rye", "pipx", "pixi"),
        _define_syntax("-e --spec", directory_options="-C", subcommands="run"),
    ),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _define_syntax("-n --name -p --prefix", subcommands="run")),
    **dict.fromkeys(("bundle", "composer", "rbenv", "pyenv", "asdf"), _define_syntax(subcommands="exec")),
    "coverage": _define_syntax("--source --rcfile --include --omit", subcommands="run"),
    "xvfb-run": _define_syntax("-s -n"),
    "cross-env": _define_syntax(),
}
_PYTHON_VALUE_OPTIONS = parse_name_set("-m -c -W -X")
_NO_INNER_COMMAND: InnerCommand = ((), ())


def strip_assignments(words: Words) -> Words:
    """Return words without its leading variable assignments."""
    for index, word in enumerate(words):
        if not ASSIGNMENT_PATTERN.match(word):
            return words[index:]
    return ()


def strip_wrappers(words: Words) -> InnerCommand:
    """Return the command without wrappers and git's global options. Its program keeps its path."""
    directories: Words = ()
    for _ in range(MAX_WRAPPER_COUNT):
        program = get_basename(words[0])
        if program == "git":
            options, git_args = split_options(words[1:], _GIT_SYNTAX.value_options, stop_at_operand=True)
            if git_args:
                words = (words[0], *git_args)
            return words, directories + get_option_values(options, *_GIT_SYNTAX.directory_options)
        if program not in _WRAPPERS:
            return words, directories
        inner_words, inner_directories = _parse_wrapper(program, words[1:])
        if not inner_words:
            return words, directories
        words = inner_words
        directories += inner_directories
    # Beyond the limit, the program counts as dynamic.
    return (mark_expansion(strip_markers(words[0])), *words[1:]), directories


def has_sudo_wrapper(words: Words, program: str) -> bool:
    """Return whether `sudo` precedes `program` in `words`."""
    return "sudo" in map(get_basename, takewhile(lambda word: word != program, words))


def _parse_wrapper(program: str, args: Words) -> InnerCommand:
    if program == "command" and has_short_option(args[:1], "vV"):
        return _NO_INNER_COMMAND
    syntax = _WRAPPERS[program]
    options, words = split_options(args, syntax.value_options, stop_at_operand=True)
    if program == "env":
        if words[:1] == ("-",):
            words = words[1:]
        split_string = " ".join(get_option_values(options, "-S", "--split-string"))
        words = (*split_string.split(), *words)
    elif program == "rtk":
        words = _parse_rtk_command(words)
    words = strip_assignments(words[syntax.operand_count :])
    if words and program == "xargs":
        placeholders = get_option_values(options, "-I", "-J")
        if placeholders and placeholders[0]:
            words = mark_placeholder_words(words, placeholders[0])
        else:
            words = (*words, mark_expansion(""))  # xargs appends unknown arguments
    return words, get_option_values(options, *syntax.directory_options)


def _parse_rtk_command(words: Words) -> Words:
    """Return the command whose output rtk filters. Most of its subcommands are named after that command."""
    if not words or words[0] in _RTK_OWN_SUBCOMMANDS:
        return ()
    if words[0] in _RTK_GENERIC_SUBCOMMANDS:
        return skip_leading_options(words[1:])
    return (_RTK_PROGRAMS.get(words[0], words[0]), *words[1:])


def mark_placeholder_words(words: Words, placeholder: str) -> Words:
    """Mark the words in which xargs or find replaces placeholder as unresolved expansions."""
    marked_words = []
    for word in words:
        if placeholder in word:
            marked_words.append(mark_expansion(strip_markers(word)))
        else:
            marked_words.append(word)
    return tuple(marked_words)


def strip_launchers(words: Words) -> InnerCommand:
    """Return the command that `uv run`, `npx`, `python -m` or a similar launcher runs."""
    directories: Words = ()
    for _ in range(MAX_WRAPPER_COUNT):
        inner_words, launcher_directories = _parse_launcher(get_basename(words[0]), words[1:])
        inner_words = strip_assignments(inner_words)
        if not inner_words:
            break
        words, wrapper_directories = strip_wrappers(inner_words)
        directories += launcher_directories + wrapper_directories
    return words, directories


def _parse_launcher(program: str, args: Words) -> InnerCommand:
    if program in _LAUNCHERS:
        return _parse_launcher_arguments(_LAUNCHERS[program], args)
    if program in ("mise", "direnv", "dotenv") and "--" in args and args[0] != "run":
        return args[args.index("--") + 1 :], ()
    if "-m" in args and PYTHON_PATTERN.fullmatch(program):
        option_index = args.index("-m")
        options, operands = split_options(args[:option_index], _PYTHON_VALUE_OPTIONS)
        if not operands and not get_option_values(options, "-c"):
            return args[option_index + 1 :], ()
    return _NO_INNER_COMMAND


def _parse_launcher_arguments(syntax: _Syntax, args: Words) -> InnerCommand:
    options, words = split_options(args, syntax.value_options, stop_at_operand=True)
    if syntax.subcommands:
        if words[:2] == ("tool", "run"):
            words = words[1:]
        if not words or words[0] not in syntax.subcommands:
            return _NO_INNER_COMMAND
        subcommand_options, words = split_options(words[1:], syntax.value_options, stop_at_operand=True)
        options += subcommand_options
    if words and "@" in words[0][1:]:  # `tool@version`; a leading `@` starts an npm scope
        words = (words[0].rpartition("@")[0], *words[1:])
    return words, get_option_values(options, *syntax.directory_options)
