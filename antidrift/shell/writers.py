"""Determines from a command's arguments which files it writes."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

from antidrift.shell.model import Words
from antidrift.shell.options import find_option_values, get_operands, get_option_values, has_short_option, split_options
from antidrift.shell.read_only import has_in_place_option

type ChangeKind = Literal["write", "remove", "restore", "move"]


class Change(NamedTuple):
    kind: ChangeKind
    path: str
    source: str = ""  # the original path of a move


_APPLY_PATCH_HEADER = re.compile(r"\n\*\*\* (Add File|Update File|Delete File|Move to): ([^\n]+)")
_UNIFIED_DIFF_HEADER = re.compile(r"\n--- (?:a/)?([^\t\n]++)[^\n]*+\n\+\+\+ (?:b/)?([^\t\n]+)")
_OPTION_LIKE_MODE = re.compile(r"-[rwxXst]+")
_BACKUP_SUFFIX = re.compile(r"(?:\.\w+)?")
_BUNDLED_SCRIPT_OPTION = re.compile(r"-[nrEpla0]+e")
_SCRIPT_OPTIONS = ("-e", "-f", "--expression", "--file")
_TARGET_DIRECTORY_OPTIONS = ("-t", "--target-directory")
_CMDLET_CHANGE_KINDS: dict[str, ChangeKind] = {
    **dict.fromkeys(("set-content", "add-content", "clear-content", "out-file", "new-item", "copy-item"), "write"),
    "remove-item": "remove",
    "move-item": "move",
}
_CMDLET_PATH_OPTIONS = ("--path", "--literalpath", "--filepath")
_CMDLET_VALUE_OPTIONS = (*_CMDLET_PATH_OPTIONS, "--destination", "--value", "--encoding", "--itemtype", "--erroraction")


def list_command_changes(words: Words, stdin: str | None) -> list[Change]:
    """Return the changes of the command in words, with paths as written."""
    name = words[0]
    args = words[1:]
    if name == "git" and args:
        name = f"git {args[0]}"
        args = args[1:]
        if "--dry-run" in args or "--check" in args or (name in ("git rm", "git mv") and has_short_option(args, "n")):
            return []
    if name in ("apply_patch", "applypatch"):
        return _parse_apply_patch(stdin or "\n".join(args))
    if name in ("patch", "git apply"):
        return _parse_unified_diff(stdin or "")
    if name in _ARGUMENT_PARSERS:
        return _ARGUMENT_PARSERS[name](args)
    if "-" in name and name.lower() in _CMDLET_CHANGE_KINDS:
        return _parse_cmdlet(name.lower(), args)
    return []


def parse_any_patch(patch: str) -> list[Change]:
    """Return the changes in patch, which is a unified diff or has the format of `apply_patch`."""
    return _parse_apply_patch(patch) or _parse_unified_diff(patch)


def _build_changes(kind: ChangeKind, paths: Iterable[str]) -> list[Change]:
    return [Change(kind, path) for path in paths]


def _parse_operands(args: Words, value_options: Words = (), first_index: int = 0) -> list[Change]:
    """Return a write for every operand from first_index on."""
    return _build_changes("write", get_operands(args, value_options)[first_index:])


def _parse_output_option(args: Words, short_option: str, long_option: str) -> list[Change]:
    """Return a write for the value of the option, whose short form may end a bundle as in `curl -sLo file`."""
    bundle_pattern = re.compile(rf"-[a-zA-Z]*{short_option[1]}")
    paths = find_option_values(_replace_bundles(args, bundle_pattern, short_option), short_option, long_option)
    return [Change("write", path) for path in paths if path != "-"]


def _replace_bundles(args: Iterable[str], bundle_pattern: re.Pattern[str], option: str) -> Words:
    return tuple(option if bundle_pattern.fullmatch(word) else word for word in args)


def _parse_rm(args: Words) -> list[Change]:
    if "--cached" in args:
        return []
    return _build_changes("remove", get_operands(args))


def _parse_mv(args: Words, value_options: Words = ()) -> list[Change]:
    options, operands = split_options(args, (*_TARGET_DIRECTORY_OPTIONS, "-S", *value_options))
    directories = get_option_values(options, *_TARGET_DIRECTORY_OPTIONS)
    if directories:
        sources = operands
        target = directories[0]
    elif operands:
        sources = operands[:-1]
        target = operands[-1]
    else:
        return []
    is_directory = bool(directories) or len(sources) > 1 or posixpath.basename(target) in ("", ".", "..")
    moves = []
    for source in sources:
        destination = target
        if is_directory or "*" in source:
            destination = posixpath.join(target, posixpath.basename(source.rstrip("/")))
        moves.append(Change("move", destination, source))
    return moves


def _parse_cp(args: Words, value_options: Words = ()) -> list[Change]:
    """Return a write for every destination. `cp` determines its destinations as `mv` does."""
    return [Change("write", move.path) for move in _parse_mv(args, value_options)]


def _parse_ln(args: Words) -> list[Change]:
    if len(get_operands(args)) == 1:
        return _parse_cp((*args, "."))
    return _parse_cp(args)


def _parse_install(args: Words) -> list[Change]:
    if "-d" in args:
        return []
    return _parse_cp(args, ("-m", "-o", "-g", "--mode", "--owner", "--group"))


def _parse_rsync(args: Words) -> list[Change]:
    operands = get_operands(args, ("-e", "--exclude", "--include", "--filter", "--exclude-from"))
    is_dry_run = "--dry-run" in args or has_short_option(args, "n")
    if is_dry_run or len(operands) < 2 or ":" in operands[-1]:
        return []
    return [Change("write", operands[-1])]


def _parse_in_place_edit(args: Words) -> list[Change]:
    """Return the writes of sed, perl or ruby. The first operand is the script, unless an option supplies one."""
    if not has_in_place_option(args):
        return []
    words = []
    for previous_word, word in pairwise(("", *args)):
        # BSD sed takes the backup suffix as a separate argument.
        if previous_word != "-i" or not _BACKUP_SUFFIX.fullmatch(word):
            words.append(word)
    options, operands = split_options(_replace_bundles(words, _BUNDLED_SCRIPT_OPTION, "-e"), _SCRIPT_OPTIONS)
    if get_option_values(options, *_SCRIPT_OPTIONS):
        return _build_changes("write", operands)
    return _build_changes("write", operands[1:])


def _parse_chmod(args: Words) -> list[Change]:
    # A mode such as `-x` is parsed as an option, so every operand is then a file.
    if any(map(_OPTION_LIKE_MODE.fullmatch, args)):
        return _parse_operands(args)
    return _parse_operands(args, first_index=1)


def _parse_dd(args: Words) -> list[Change]:
    return [Change("write", word.removeprefix("of=")) for word in args if word.startswith("of=")]


def _parse_yq(args: Words) -> list[Change]:
    if not has_in_place_option(args):
        return []
    return _parse_operands(args, first_index=-1)


def _parse_awk(args: Words) -> list[Change]:
    if "inplace" not in args:
        return []
    return _parse_operands(args, ("-i", "-v", "-F"), first_index=1)


def _parse_git_restore(args: Words) -> list[Change]:
    options, paths = split_options(args, ("-s", "--source"))
    if get_option_values(options, "--staged", "-S") and not get_option_values(options, "--worktree", "-W"):
        return []
    return _build_changes("restore", paths)


def _parse_git_checkout(args: Words) -> list[Change]:
    if "--" in args:
        return _build_changes("restore", args[args.index("--") + 1 :])
    options, operands = split_options(args, ("-b", "-B", "--orphan"))
    # The first operand is a revision, unless it is not a valid branch name or an option applies only to paths.
    if operands and (operands[0].startswith(".") or get_option_values(options, "--ours", "--theirs")):
        return _build_changes("restore", operands)
    return _build_changes("restore", operands[1:])


def _parse_cmdlet(name: str, args: Words) -> list[Change]:
    """Return the changes of a PowerShell cmdlet, whose first operands are the path and the destination."""
    options, operands = split_options(tuple(map(_normalize_cmdlet_option, args)), _CMDLET_VALUE_OPTIONS)
    paths = [*get_option_values(options, *_CMDLET_PATH_OPTIONS), *operands]
    if name == "copy-item":
        return _parse_cp((*paths, *get_option_values(options, "--destination")))
    if name == "move-item":
        return _parse_mv((*paths, *get_option_values(options, "--destination")))
    return _build_changes(_CMDLET_CHANGE_KINDS[name], paths[:1])


def _normalize_cmdlet_option(word: str) -> str:
    if word.startswith("-"):
        return f"-{word.lower()}"
    return word


def _parse_apply_patch(patch: str) -> list[Change]:
    changes = []
    current_path = ""
    for action, path in _APPLY_PATCH_HEADER.findall(patch):
        if action == "Move to":
            changes.append(Change("move", path.strip(), current_path))
            continue
        current_path = path.strip()
        if action == "Delete File":
            changes.append(Change("remove", current_path))
        else:
            changes.append(Change("write", current_path))
    return changes


def _parse_unified_diff(patch: str) -> list[Change]:
    changes = []
    for old_path, new_path in _UNIFIED_DIFF_HEADER.findall("\n" + patch):
        if new_path == "/dev/null":
            changes.append(Change("remove", old_path))
        else:
            changes.append(Change("write", new_path))
    return changes


_ARGUMENT_PARSERS: dict[str, Callable[[Words], list[Change]]] = {
    **dict.fromkeys(("rm", "unlink", "rmdir", "trash", "git rm"), _parse_rm),
    **dict.fromkeys(("mv", "git mv"), _parse_mv),
    **dict.fromkeys(("sed", "gsed", "perl", "ruby"), _parse_in_place_edit),
    **dict.fromkeys(("awk", "gawk"), _parse_awk),
    **dict.fromkeys(("tee", "sponge"), _parse_operands),
    **dict.fromkeys(("chown", "chgrp"), partial(_parse_operands, first_index=1)),
    "touch": partial(_parse_operands, value_options=("-d", "-r", "-t", "--date", "--reference")),
    "truncate": partial(_parse_operands, value_options=("-s", "-r", "--size", "--reference")),
    "shred": partial(_parse_operands, value_options=("-n", "-s")),
    "cp": _parse_cp,
    "ln": _parse_ln,
    "install": _parse_install,
    "rsync": _parse_rsync,
    "chmod": _parse_chmod,
    "curl": partial(_parse_output_option, short_option="-o", long_option="--output"),
    "wget": partial(_parse_output_option, short_option="-O", long_option="--output-document"),
    "sort": partial(_parse_output_option, short_option="-o", long_option="--output"),
    "dd": _parse_dd,
    "yq": _parse_yq,
    "git restore": _parse_git_restore,
    "git checkout": _parse_git_checkout,
}
