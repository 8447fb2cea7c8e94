"""Recognises the commands that modify nothing."""

import re

from antidrift.shell.model import Words
from antidrift.shell.options import get_operands, has_option_prefix, has_short_option, parse_name_set, split_options

MAX_SCANNED_SCRIPT_LENGTH = 8_000
BUILTINS = parse_name_set("""
    cd pushd popd pwd echo printf true false : set export unset local declare readonly exit return break continue read
    shift test [ [[ (( type command hash which whereis""")

_READING_PROGRAMS = BUILTINS | parse_name_set("""
    cat bat head tail less more nl tac rev ls tree eza exa stat file wc du df grep egrep fgrep zgrep zcat rg ag ack cut
    tr column comm join paste fold fmt expand diff cmp jq od xxd hexdump strings basename dirname realpath readlink
    date whoami id groups uname hostname env printenv ps pgrep lsof ss netstat uptime free nproc seq expr bc md5 md5sum
    shasum sha1sum sha256sum cksum base64 man locate mdfind json.tool sw_vers cloc tokei sort uniq find fd sed awk gawk
    yq tee""")
_GIT_READING_SUBCOMMANDS = parse_name_set("""
    status log diff show blame grep ls-files ls-tree ls-remote rev-parse rev-list cat-file describe shortlog merge-base
    name-rev for-each-ref show-ref diff-tree diff-index diff-files check-ignore check-attr count-objects cherry
    range-diff whatchanged help version var show-branch verify-commit""")
_GIT_LISTING_OPTIONS = parse_name_set("""
    -l --list --show-current --contains --merged --no-merged --points-at --get --get-all --get-regexp --get-urlmatch""")
_GIT_CONFIG_READING_OPTIONS = _GIT_LISTING_OPTIONS | {"--global", "--local", "--system", "--show-origin"}
_PROGRAMS_WITH_QUERY_SUBCOMMANDS = parse_name_set(
    "gh glab docker podman kubectl helm npm pnpm yarn pip pip3 brew systemctl gem"
)
_QUERY_SUBCOMMANDS = parse_name_set(
    "list ls view show status diff checks get describe info inspect logs ps images search freeze why"
)
_QUERY_INVOCATIONS = {
    ("go", "list"),
    ("go", "doc"),
    ("go", "version"),
    ("go", "env"),
    ("cargo", "tree"),
    ("cargo", "metadata"),
    ("uv", "tree"),
    ("uv", "pip", "list"),
}
_IN_PLACE_OPTION = re.compile(r"-[nrEszuplaw0-7]*+i|--in-?place")
_SED_SIDE_EFFECT = re.compile(r"(?:^|[\d$/;{}\s])[gpI]*[wW] +\S|(?:^|[;{\d])\s*e\s|/[gp]*e[gp]*$")
_AWK_SIDE_EFFECT = re.compile(r"""system *\(|\| *getline|printf?\b[^;}>|]{0,200}+(?:>|\| *")""")


def is_read_only(argv: Words) -> bool:
    """Return whether the command in argv modifies nothing, ignoring its redirects."""
    program = argv[0]
    args = argv[1:]
    if program in _READING_PROGRAMS:
        return not _has_writing_arguments(program, args)
    if args and (args[-1] in ("--help", "--version") or args in (("-V",), ("version",), ("help",), ("-version",))):
        return program not in ("rm", "mv", "cp", "touch", "mkdir", "make")
    if program == "git":
        return _is_read_only_git(args)
    if program == "gh" and args[:1] == ("api",):
        return not has_option_prefix(args, "-X", "--method", "-f", "-F", "--field", "--raw", "--input")
    if program in _PROGRAMS_WITH_QUERY_SUBCOMMANDS:
        if program in ("gh", "glab") or args[:1] == ("compose",):
            return not _QUERY_SUBCOMMANDS.isdisjoint(args[:2])
        return not _QUERY_SUBCOMMANDS.isdisjoint(args[:1])
    return (argv[:2] in _QUERY_INVOCATIONS or argv[:3] in _QUERY_INVOCATIONS) and "-w" not in args


def has_in_place_option(args: Words) -> bool:
    """Return whether args makes sed, perl or yq edit its input files."""
    return any(map(_IN_PLACE_OPTION.match, args))


def _is_read_only_git(args: Words) -> bool:
    if not args or args[0] in _GIT_READING_SUBCOMMANDS:
        return not has_option_prefix(args, "--output")
    subcommand = args[0]
    options, operands = split_options(args[1:])
    if subcommand in ("branch", "tag", "config"):
        option_names = {name for name, _ in options}
        if subcommand == "config" and (len(operands) == 1 or operands[:1] == ("get",)):
            return option_names <= _GIT_CONFIG_READING_OPTIONS
        if option_names & _GIT_LISTING_OPTIONS:
            return True
        return not operands and not any("upstream" in name for name in option_names)
    if not operands:
        return subcommand in ("remote", "reflog")
    if subcommand in ("stash", "worktree", "remote", "reflog", "submodule", "notes"):
        return operands[0] in ("list", "show", "get-url", "status")
    return False


def _has_writing_arguments(program: str, args: Words) -> bool:
    """Return whether args makes a program from _READING_PROGRAMS write a file or run a command."""
    match program:
        case "sed":
            return has_in_place_option(args) or _has_script_side_effect(_SED_SIDE_EFFECT, args)
        case "awk" | "gawk":
            return "inplace" in args or "-f" in args or _has_script_side_effect(_AWK_SIDE_EFFECT, args)
        case "yq":
            return has_in_place_option(args)
        case "find":
            return has_option_prefix(args, "-delete", "-fprint", "-fls")
        case "fd":
            return has_short_option(args, "xX") or has_option_prefix(args, "--exec")
        case "sort":
            return has_option_prefix(args, "-o", "--output")
        case "tree" | "base64":
            return "-o" in args
        case "uniq":
            return len(get_operands(args, ("-f", "-s", "-w"))) > 1
        case "xxd":
            return len(get_operands(args, ("-l", "-s", "-c", "-g"))) > 1
        case "json.tool":
            return len(get_operands(args, ("--indent",))) > 1
        case "tee":
            return any(not path.startswith("/dev/") for path in get_operands(args))
    return False


def _has_script_side_effect(pattern: re.Pattern[str], args: Words) -> bool:
    """Return whether pattern matches an argument. A script that is too long to scan quickly counts as a match."""
    return sum(map(len, args)) > MAX_SCANNED_SCRIPT_LENGTH or any(map(pattern.search, args))
