"""Normalizes a command's arguments, so that two spellings of one action compare equal."""

import re
from functools import lru_cache

from msgspec import Struct

from antidrift.shell.model import Words
from antidrift.shell.options import parse_name_set


class Arguments(Struct, frozen=True):
    """A command's arguments, with the long name of each known option and the usual name of the subcommand."""

    words: Words  # the arguments in order, without the values of known options
    options: frozenset[str]  # a long option with and without its value; an unknown short option as `-x`


class _Syntax(Struct, frozen=True):
    aliases: dict[str, Words] = {}
    value_options: frozenset[str] = frozenset()


def _define_syntax(aliases: str, value_options: str = "") -> _Syntax:
    """`aliases` has the form `-f=--force -D=--delete,--force`."""
    long_names = {}
    for alias in aliases.split():
        name, _, expansion = alias.partition("=")
        long_names[name] = tuple(expansion.split(","))
    return _Syntax(long_names, parse_name_set(value_options))


_FORCE_AND_DRY_RUN = "-f=--force -n=--dry-run"
_NODE_INSTALL = _define_syntax("-g=--global -D=--save-dev -f=--force")
_SYNTAXES: dict[Words, _Syntax] = {
    ("git", "push"): _define_syntax(f"{_FORCE_AND_DRY_RUN} -d=--delete -u=--set-upstream", "-o --push-option --repo"),
    ("git", "commit"): _define_syntax(
        "-n=--no-verify -a=--all -m=--message -s=--signoff",
        "-m --message -F --file -C -c -t --author --date --fixup --squash --trailer",
    ),
    ("git", "add"): _define_syntax(f"{_FORCE_AND_DRY_RUN} -A=--all -u=--update -p=--patch"),
    ("git", "clean"): _define_syntax(_FORCE_AND_DRY_RUN, "-e --exclude"),
    ("git", "rm"): _define_syntax(_FORCE_AND_DRY_RUN),
    ("git", "mv"): _define_syntax(_FORCE_AND_DRY_RUN),
    ("git", "branch"): _define_syntax(
        "-f=--force -d=--delete -D=--delete,--force -m=--move -M=--move,--force -l=--list -a=--all -r=--remotes"
    ),
    ("git", "tag"): _define_syntax("-f=--force -d=--delete -l=--list -a=--annotate -m=--message", "-m --message -F"),
    ("git", "checkout"): _define_syntax("-f=--force"),
    ("git", "switch"): _define_syntax("-f=--force --discard-changes=--force -c=--create"),
    ("git", "restore"): _define_syntax("-S=--staged -W=--worktree"),
    ("git", "rebase"): _define_syntax("-i=--interactive"),
    ("git", "pull"): _define_syntax("-r=--rebase -f=--force"),
    ("git", "merge"): _define_syntax("-m=--message", "-m --message -s --strategy -X"),
    ("git", "stash"): _define_syntax("-u=--include-untracked -a=--all -m=--message", "-m --message"),
    ("git", "worktree"): _define_syntax(_FORCE_AND_DRY_RUN),
    ("git", "config"): _define_syntax("-l=--list"),
    ("rm",): _define_syntax("-f=--force -r=--recursive -R=--recursive"),
    ("cp",): _define_syntax("-f=--force -r=--recursive -R=--recursive"),
    ("mv",): _define_syntax("-f=--force"),
    ("chmod",): _define_syntax("-R=--recursive"),
    ("chown",): _define_syntax("-R=--recursive"),
    ("sed",): _define_syntax("-i=--in-place", "-e --expression -f --file"),
    ("rsync",): _define_syntax("-n=--dry-run", "-e"),
    ("make",): _define_syntax("-n=--dry-run --just-print=--dry-run", "-C -f -I"),
    ("npm", "install"): _NODE_INSTALL,
    ("pnpm", "install"): _NODE_INSTALL,
    ("pnpm", "add"): _NODE_INSTALL,
    ("pip", "install"): _define_syntax("-U=--upgrade -e=--editable -r=--requirement"),
    ("docker", "compose"): _define_syntax("-v=--volumes"),
    ("docker-compose",): _define_syntax("-v=--volumes"),
    ("docker", "rm"): _define_syntax("-f=--force -v=--volumes"),
    ("docker", "rmi"): _define_syntax("-f=--force"),
}
_UNKNOWN_SYNTAX = _Syntax()
_SUBCOMMAND_ALIASES = {
    ("git", "stage"): "add",
    ("npm", "i"): "install",
    ("npm", "add"): "install",
    ("npm", "rm"): "uninstall",
    ("npm", "remove"): "uninstall",
    ("npm", "un"): "uninstall",
    ("npm", "t"): "test",
    ("npm", "run-script"): "run",
    ("pnpm", "i"): "install",
    ("pnpm", "rm"): "remove",
    ("bun", "i"): "install",
}
_DRY_RUN_OPTION = re.compile(r"--help|--dry-?run(?:=(?:client|server|true))?")
# By subcommand of a migration tool, the options that make it only print.
_PREVIEW_OPTIONS = {"migrate": ("--plan", "--check", "--pretend"), "upgrade": ("--sql",), "downgrade": ("--sql",)}
# The commands that have subcommands of their own, of which those in `_LISTING_SUBCOMMANDS` only print.
_COMMAND_GROUPS = re.compile(
    r"git (?:stash|worktree|remote|notes|submodule|config|sparse-checkout)|gh \w+|terraform (?:state|workspace)"
    r"|docker (?:volume|image|container|network|compose|system)|npm (?:config|dist-tag|owner)"
    r"|kubectl (?:config|rollout)"
)
_LISTING_SUBCOMMANDS = parse_name_set("list ls show view status get get-url inspect diff checks ps logs df history")
_GIT_LISTING_OPTIONS = parse_name_set(
    "--list --show-current --contains --no-contains --merged --no-merged --points-at --get --get-all --get-regexp"
)
_GIT_LISTING_FORMATS = parse_name_set("-v -n --verbose --all --remotes --sort --format --color --no-color")


@lru_cache(maxsize=256)
def normalize_arguments(argv: Words) -> Arguments:
    args = list(argv[1:])
    if args:
        args[0] = _SUBCOMMAND_ALIASES.get((argv[0], args[0]), args[0])
    syntax = _SYNTAXES.get((argv[0], *args[:1])) or _SYNTAXES.get(argv[:1], _UNKNOWN_SYNTAX)
    words: list[str] = []
    options: set[str] = set()
    remaining = iter(args)
    for word in remaining:
        if word == "--" and syntax is not _UNKNOWN_SYNTAX:
            words += remaining
        elif not word.startswith("-") or word == "-":
            words.append(word)
        elif _add_options(options, word, syntax):
            next(remaining, None)
        else:
            words.append(word)
    if argv[:2] == ("git", "push"):
        options.update(_list_refspec_options(words[1:]))
    return Arguments(tuple(words), frozenset(options))


def _add_options(options: set[str], word: str, syntax: _Syntax) -> bool:
    """Add the options in `word` to `options`. Return whether the next word is the value of the last one."""
    if word.startswith("--"):
        name = word.partition("=")[0]
        options.update(syntax.aliases.get(name, (name, word)))
        return word in syntax.value_options
    for index, letter in enumerate(word[1:], start=2):
        name = f"-{letter}"
        options.update(syntax.aliases.get(name, (name,)))
        if name in syntax.value_options:
            return index == len(word)
    return False


def _list_refspec_options(words: list[str]) -> list[str]:
    """Return the options that the refspecs of a push imply: `+main` forces, and `:main` deletes."""
    options = []
    for word in words:
        if word.startswith("+"):
            options.append("--force")
        elif word.startswith(":") and len(word) > 1:
            options.append("--delete")
    return options


def is_dry_run(argv: Words) -> bool:
    """Return whether an option makes the command print what it would do, or its usage, and do nothing."""
    options = normalize_arguments(argv).options
    if argv[0] == "git" and "-h" in options:
        return True
    if argv[0] == "npm" and normalize_arguments(argv).words[:1] == ("run",):
        # npm consumes the options before `--`, and runs the script.
        return "--" in argv and any(map(_DRY_RUN_OPTION.fullmatch, argv[argv.index("--") :]))
    if argv[0] in ("sh", "bash") and argv[1:2] == ("-n",):  # checks the script's syntax
        return True
    for word in argv[1:3]:
        if not options.isdisjoint(_PREVIEW_OPTIONS.get(word, ())):
            return True
    if "--dry-run=none" in options or "--dry-run=false" in options:
        return False
    return any(map(_DRY_RUN_OPTION.fullmatch, options))


def is_listing(argv: Words) -> bool:
    """Return whether the command is the read-only form of a command that can also change something."""
    arguments = normalize_arguments(argv)
    operands = [word for word in arguments.words if not word.startswith("-")]
    if not operands:
        return False
    if argv[0] == "git" and operands[0] in ("branch", "tag", "remote", "config"):
        option_names = {option.partition("=")[0] for option in arguments.options}
        if option_names & _GIT_LISTING_OPTIONS and "--delete" not in option_names:
            return True
        if len(operands) == 1:
            return option_names <= _GIT_LISTING_FORMATS
    is_group = _COMMAND_GROUPS.fullmatch(f"{argv[0]} {operands[0]}") is not None
    return is_group and len(operands) > 1 and operands[1] in _LISTING_SUBCOMMANDS
