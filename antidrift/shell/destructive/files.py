"""Recognises the programs, other than git, that delete or overwrite files."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from antidrift.shell.destructive.model import Operation, Overwrite, Remove, RunScript
from antidrift.shell.model import Words
from antidrift.shell.nested_code import SHELLS
from antidrift.shell.options import (
    find_option_values,
    get_operands,
    get_option_values,
    has_flag,
    has_option_prefix,
    parse_name_set,
    split_options,
)
from antidrift.shell.words import MARKER, get_basename
from antidrift.shell.writers import list_command_changes

_REMOVING_PROGRAMS = parse_name_set("rm unlink shred rimraf")
_EXEC_ACTIONS = parse_name_set("-exec -execdir -ok -okdir")
# `find` is run to list its matches, so it may only be given predicates that are known to have no side effect.
_FIND_FLAGS = parse_name_set("( ) ! -not -a -and -o -or -empty -prune -depth -xdev -mount -true -false")
_FIND_TESTS = parse_name_set("""-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth
    -size -mtime -mmin -ctime -cmin -atime -amin -newer -newermt -perm -user -group""")


def list_file_operations(words: Words, program_path: str, stdin: str | None) -> list[Operation]:
    """Return the operations of the expanded command in words. program_path is its first word as written."""
    program = words[0]
    if "--help" in words or "--version" in words:
        return []
    if program in _PARSERS:
        return _PARSERS[program](words, stdin)
    if program in SHELLS or program in ("source", "."):
        return [RunScript(paths=get_operands(words[1:], ("-o",))[:1])]
    if "/" in program_path:
        return [RunScript(paths=(program_path,))]
    return []


def build_listing(words: Words) -> Words:
    """Return a read-only command that prints the same paths as words, separated by NUL, or () if there is none."""
    if any(MARKER in word for word in words):
        return ()
    if words[:2] == ("git", "ls-files"):
        return ("git", "ls-files", "-z", *words[2:])
    if words[:1] != ("find",):
        return ()
    roots, expression = split_find_arguments(words)
    if "-print" in expression or "-print0" in expression:
        return _build_find_listing(roots, expression, ("-print", "-print0"))
    if expression:
        expression = ("(", *expression, ")")
    return _build_find_listing(roots, (*expression, "-print"), ("-print",))


def split_find_arguments(words: Words) -> tuple[Words, Words]:
    """Return the starting points and the expression of a `find` command."""
    roots = tuple(takewhile(lambda word: not word.startswith(("-", "(", "!")), words[1:]))
    return roots or (".",), words[1 + len(roots) :]


def _build_find_listing(roots: Words, expression: Words, selecting_actions: Words) -> Words:
    listing = ["find", *roots]
    remaining = iter(expression)
    for word in remaining:
        if word in selecting_actions:
            listing.append("-print0")
        elif word in ("-print", "-print0", "-ls"):
            listing.append("-true")
        elif word in _FIND_FLAGS:
            listing.append(word)
        elif word in _FIND_TESTS:
            listing += [word, next(remaining, "")]
        else:
            return ()
    if any(MARKER in word for word in listing):
        return ()
    return tuple(listing)


def _parse_find(words: Words, stdin: str | None) -> list[Operation]:
    roots, expression = split_find_arguments(words)
    simplified = []
    is_recursive = False
    remaining = iter(expression)
    for word in remaining:
        if word in _EXEC_ACTIONS:
            command = _take_exec_command(remaining)
            if command and get_basename(command[0]) in _REMOVING_PROGRAMS and "{}" in command:
                is_recursive |= has_flag(command[1:], "rR", "--recursive")
                word = "-delete"
        simplified.append(word)
    if "-delete" not in simplified:
        return []
    if listing := _build_find_listing(roots, tuple(simplified), ("-delete",)):
        return [Remove(listing=listing, is_recursive=is_recursive)]
    return [Remove(paths=roots, is_certain=False)]


def _take_exec_command(remaining: Iterator[str]) -> Words:
    return tuple(takewhile(lambda word: word not in (";", "+"), remaining))


def _parse_rm(words: Words, stdin: str | None) -> list[Operation]:
    is_recursive = words[0] == "rimraf" or has_flag(words[1:], "rR", "--recursive")
    value_options = ("-n", "-s") if words[0] == "shred" else ()
    return [Remove(paths=get_operands(words[1:], value_options), is_recursive=is_recursive)]


def _parse_copy(words: Words, stdin: str | None) -> list[Operation]:
    args = words[1:]
    if has_flag(args, "nib", "--no-clobber", "--interactive") or has_option_prefix(args, "--backup", "--update=none"):
        return []
    sources, target = split_copy_arguments(args)
    if sources == ("/dev/null",):
        return [Overwrite(paths=(target,), text="")]
    return [Overwrite(paths=(target,), source=source) for source in sources]


def split_copy_arguments(args: Words) -> tuple[Words, str]:
    """Return the sources and the target of `cp`, `mv` or `install`."""
    options, operands = split_options(args, ("-t", "--target-directory", "-S", "-m", "-o", "-g"))
    if directories := get_option_values(options, "-t", "--target-directory"):
        return operands, directories[0]
    if len(operands) < 2:
        return (), ""
    return operands[:-1], operands[-1]


def _parse_ln(words: Words, stdin: str | None) -> list[Operation]:
    operands = get_operands(words[1:])
    if len(operands) != 2 or not has_flag(words[1:], "f", "--force"):
        return []
    return [Remove(paths=operands[1:], is_recursive=False)]


def _parse_truncate(words: Words, stdin: str | None) -> list[Operation]:
    if any(size.startswith(("+", ">", "%")) for size in find_option_values(words[1:], "-s", "--size")):
        return []
    return [Overwrite(paths=_list_written_paths(words), text="")]


def _parse_tee(words: Words, stdin: str | None) -> list[Operation]:
    if has_flag(words[1:], "a", "--append"):
        return []
    return [Overwrite(paths=_list_written_paths(words), text=stdin)]


def _parse_output_writer(words: Words, stdin: str | None) -> list[Operation]:
    text = "" if "if=/dev/null" in words else None
    return [Overwrite(paths=_list_written_paths(words), text=text)]


def _parse_rsync(words: Words, stdin: str | None) -> list[Operation]:
    if not has_option_prefix(words, "--del"):
        return []
    return [Remove(paths=_list_written_paths(words), is_certain=False)]


def _list_written_paths(words: Words) -> Words:
    return tuple(change.path for change in list_command_changes(words, None))


def _parse_package_script(words: Words, stdin: str | None) -> list[Operation]:
    operands = get_operands(words[1:])
    if operands[:1] in (("run",), ("run-script",)):
        operands = operands[1:]
    return [RunScript(paths=("package.json",), target=name) for name in operands[:1]]


def _parse_make(words: Words, stdin: str | None) -> list[Operation]:
    if has_flag(words[1:], "nCf", "--dry-run"):
        return []
    return [RunScript(paths=("Makefile",), target=name) for name in get_operands(words[1:], ("-j",))]


_PARSERS: dict[str, Callable[[Words, str | None], list[Operation]]] = {
    **dict.fromkeys(_REMOVING_PROGRAMS, _parse_rm),
    **dict.fromkeys(("cp", "mv", "install"), _parse_copy),
    **dict.fromkeys(("dd", "curl", "wget"), _parse_output_writer),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _parse_package_script),
    "find": _parse_find,
    "ln": _parse_ln,
    "make": _parse_make,
    "rsync": _parse_rsync,
    "tee": _parse_tee,
    "truncate": _parse_truncate,
}
