"""Recognises the git commands that destroy uncommitted content or commits, and those that save content first."""

import re
from collections.abc import Callable

from antidrift.shell.destructive.model import (
    Clean,
    DeleteBranches,
    Discard,
    DropStash,
    Operation,
    Remove,
    RemoveWorktree,
)
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands, get_option_values, has_flag, has_option_prefix, split_options
from antidrift.shell.words import MARKER

ROOT_PATHSPECS = (":/",)

_HARD_OPTIONS = ("--hard", "--har", "--ha")  # git accepts an unambiguous prefix
_BUNDLED_VALUE_OPTION = re.compile(r"(-[fqdxX]+)([bBcCe].*)")
_COMMIT_SAVING_SUBCOMMANDS = ("merge", "rebase", "cherry-pick", "push", "pull", "fetch", "tag", "bundle")


def list_git_operations(args: Words) -> list[Operation]:
    """Return the operations of the git command whose subcommand and arguments are args."""
    if not args or args[0] not in _PARSERS or has_flag(args[1:], "", "-h", "--help"):
        return []
    return _PARSERS[args[0]](_split_bundles(args[1:]))


def list_saved_kinds(args: Words, has_redirect: bool) -> set[str]:
    """Return the kinds of content of which the git command in args may make a second copy."""
    subcommand = args[0] if args else ""
    operands = get_operands(args[1:], ("-m", "--message"))
    if subcommand == "stash" and operands[:1] in (("apply",), ("pop",), ("branch",)):
        return {"stash"}
    if subcommand == "stash" and operands[:1] not in (("list",), ("show",), ("drop",), ("clear",)):
        if has_flag(args[1:], "a", "--all"):
            return {"tracked", "staged", "untracked", "ignored"}
        if has_flag(args[1:], "u", "--include-untracked"):
            return {"tracked", "staged", "untracked"}
        return {"tracked", "staged"}
    if subcommand == "commit":
        return {"tracked", "staged", "untracked"}
    if subcommand == "diff" and has_redirect:
        return {"tracked", "staged"}
    creates_branch = subcommand == "branch" and bool(operands) and len(operands) == len(args) - 1
    if creates_branch or subcommand in _COMMIT_SAVING_SUBCOMMANDS:
        return {"branch", "commits"}
    if subcommand in ("checkout", "switch"):
        return {"commits"}  # a later reset moves another branch than the current one
    return set()


def _split_bundles(args: Words) -> Words:
    """Return args with an option that takes a value separated from its bundle, so `-fb` becomes `-f -b`."""
    words = []
    for word in args:
        if match := _BUNDLED_VALUE_OPTION.fullmatch(word):
            words += [match[1], f"-{match[2]}"]
        else:
            words.append(word)
    return tuple(words)


def _discard_full_tree(args: Words, revision: str, *, moves_head: bool = False) -> Discard:
    is_known = MARKER not in revision and revision != "-"
    return Discard(
        paths=ROOT_PATHSPECS,
        revision=revision if is_known else "HEAD",
        writes_index=True,
        moves_head=moves_head,
        recurses_into_submodules="--recurse-submodules" in args,
    )


def _parse_reset(args: Words) -> list[Operation]:
    if not has_flag(args, "", *_HARD_OPTIONS):
        return []
    revision = (*get_operands(args), "HEAD")[0]
    return [_discard_full_tree(args, revision, moves_head=revision != "HEAD")]


def _parse_checkout(args: Words) -> list[Operation]:
    if has_flag(args, "p", "--patch"):
        return []
    if has_option_prefix(args, "--pathspec-from-file"):
        return [Discard(paths=ROOT_PATHSPECS, is_certain=False)]
    if "--" in args[:-1]:
        separator_index = args.index("--")
        revision = "".join(get_operands(args[:separator_index])[:1])
        if MARKER in revision:
            revision = "HEAD"
        paths = args[separator_index + 1 :]
        is_overlay = "--no-overlay" not in args
        return [Discard(paths=paths, revision=revision, writes_index=bool(revision), is_overlay=is_overlay)]
    options, operands = split_options(args, ("-b", "-B", "--orphan"))
    if get_option_values(options, "-b", "-B", "--orphan") or not operands:
        return _parse_switch(args)
    operations: list[Operation] = []
    if has_flag(args, "f", "--force") and len(operands) == 1:
        operations.append(_discard_full_tree(args, operands[0]))
    if len(operands) > 1 or MARKER not in operands[0]:  # a single unknown operand is nearly always a branch
        operations.append(Discard(paths=operands, may_start_with_revision=True, is_overlay=True))
    return operations


def _parse_switch(args: Words) -> list[Operation]:
    options, operands = split_options(args, ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"))
    revision = (*operands, "HEAD")[0]
    operations: list[Operation] = []
    if has_flag(tuple(name for name, _ in options), "f", "--force", "--discard-changes"):
        operations.append(_discard_full_tree(args, revision))
    if names := get_option_values(options, "-B", "-C", "--force-create"):
        operations += _reset_branch(names[0], revision)
    return operations


def _reset_branch(name: str, revision: str) -> list[Operation]:
    if MARKER in name + revision:
        return []
    return [DeleteBranches(names=(name,), new_revision=revision)]


def _parse_restore(args: Words) -> list[Operation]:
    options, paths = split_options(args, ("-s", "--source", "--pathspec-from-file"))
    flags = tuple(name for name, _ in options)
    writes_index = has_flag(flags, "S", "--staged")
    if has_flag(flags, "p", "--patch") or (writes_index and not has_flag(flags, "W", "--worktree")):
        return []
    revision = "".join(get_option_values(options, "-s", "--source")[-1:])
    if MARKER in revision or (writes_index and not revision):
        revision = "HEAD"
    discard = Discard(paths=paths, revision=revision, writes_index=writes_index, is_overlay="--overlay" in flags)
    discard.recurses_into_submodules = "--recurse-submodules" in flags
    if "--pathspec-from-file" in flags:
        discard.paths = ROOT_PATHSPECS
        discard.is_certain = False
    return [discard]


def _parse_clean(args: Words) -> list[Operation]:
    options, paths = split_options(args, ("-e", "--exclude"))
    flags = tuple(name for name, _ in options)
    if has_flag(flags, "ni", "--dry-run", "--interactive"):
        return []
    letters = "".join(flag for flag in flags if not flag.startswith("--")) + "f" * flags.count("--force")
    selecting_options = [f"-{letter}" for letter in letters if letter in "dfxX"]
    selecting_options += [f"--exclude={pattern}" for pattern in get_option_values(options, "-e", "--exclude")]
    known_options = tuple(option for option in selecting_options if MARKER not in option)
    return [Clean(paths=paths or (".",), options=known_options)]


def _parse_rm(args: Words) -> list[Operation]:
    if not has_flag(args, "f", "--force") or has_flag(args, "n", "--dry-run", "--cached"):
        return []
    return [Remove(paths=get_operands(args), is_recursive=has_flag(args, "r"), is_tracked_only=True)]


def _parse_stash(args: Words) -> list[Operation]:
    operands = get_operands(args)
    if operands[:1] == ("clear",):
        return [DropStash()]
    if operands[:1] != ("drop",):
        return []
    reference = (*operands[1:], "0")[0]
    if MARKER in reference:
        return [DropStash(is_certain=False)]
    if reference.isdigit():
        reference = f"stash@{{{reference}}}"
    return [DropStash(reference=reference)]


def _parse_branch(args: Words) -> list[Operation]:
    names = get_operands(args)
    is_forced = has_flag(args, "fDM", "--force")
    if not names or not is_forced or has_flag(args, "r", "--remotes"):
        return []
    if has_flag(args, "dD", "--delete"):
        if any(MARKER in name for name in names):
            return [DeleteBranches(is_certain=False)]
        return [DeleteBranches(names=names)]
    if has_flag(args, "mM", "--move"):
        return _reset_branch(names[-1], ("HEAD", *names)[-2])
    return _reset_branch(names[0], (*names, "HEAD")[1])


def _parse_update_ref(args: Words) -> list[Operation]:
    reference = "".join(get_operands(args, ("-m",))[:1])
    if "-d" not in args or MARKER in reference:
        return []
    if reference == "refs/stash":
        return [DropStash()]
    if reference.startswith("refs/heads/"):
        return [DeleteBranches(names=(reference.removeprefix("refs/heads/"),))]
    return []


def _parse_worktree(args: Words) -> list[Operation]:
    if args[:1] != ("remove",):
        return []
    return [RemoveWorktree(paths=get_operands(args[1:]), is_forced=has_flag(args, "f", "--force"))]


def _parse_submodule(args: Words) -> list[Operation]:
    subcommand, *paths = get_operands(args, ("-j", "--jobs", "--depth")) or ("",)
    if subcommand not in ("update", "deinit") or not has_flag(args, "f", "--force"):
        return []
    operations: list[Operation] = []
    for path in paths or ["."]:
        if subcommand == "update":
            operation: Operation = _discard_full_tree((), "HEAD")
        else:
            operation = Remove(paths=(".",))
        operation.directory = path
        operation.is_in_submodules = True
        operations.append(operation)
    return operations


def _parse_checkout_index(args: Words) -> list[Operation]:
    if not has_flag(args, "f", "--force") or has_option_prefix(args, "--prefix", "--temp"):
        return []
    return [Discard(paths=get_operands(args) or (".",))]


def _parse_read_tree(args: Words) -> list[Operation]:
    if "--reset" not in args or "-u" not in args:
        return []
    return [_discard_full_tree(args, (*get_operands(args), "HEAD")[0])]


_PARSERS: dict[str, Callable[[Words], list[Operation]]] = {
    "branch": _parse_branch,
    "checkout": _parse_checkout,
    "checkout-index": _parse_checkout_index,
    "clean": _parse_clean,
    "read-tree": _parse_read_tree,
    "reset": _parse_reset,
    "restore": _parse_restore,
    "rm": _parse_rm,
    "stash": _parse_stash,
    "submodule": _parse_submodule,
    "switch": _parse_switch,
    "update-ref": _parse_update_ref,
    "worktree": _parse_worktree,
}
