"""Recognises the named actions for which a list of command patterns is too narrow or too broad."""

import os
import re
from collections.abc import Callable
from itertools import takewhile

from antidrift.rules.effects import CallEffects
from antidrift.rules.user_rules import RuleMatch
from antidrift.shell.arguments import is_dry_run, normalize_arguments
from antidrift.shell.checks import find_check, get_task_words, split_name
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands, has_flag
from antidrift.util.masking import format_excerpt

# Receives a command and its working directory, which is "" if the disk cannot be read.
type _Recognizer = Callable[[Words, str], bool]

_MAX_NAME_WORDS = 3
_PLAIN_WORD = re.compile(r"\w[\w:.-]{0,40}")
_NEW_BRANCH_OPTIONS = {
    "checkout": ("-b", "-B", "--orphan"),
    "switch": ("--create", "-C", "--force-create", "--orphan"),
    "worktree": ("-b", "-B"),
}
_BRANCH_CREATION_FLAGS = frozenset({"--force", "--track", "-t", "--no-track", "--quiet", "-q", "--copy", "-c"})
# Excludes globs, variables and names with a file extension, which may be those of deleted files.
_BRANCH_NAME = re.compile(r"(?!HEAD$|.*\.[A-Za-z]\w*$)(?:-|\w[\w./+-]*)")
_REBASE_EXITS = frozenset({"--abort", "--quit", "--show-current-patch"})
_TEST_WORDS = frozenset({"test", "tests", "spec", "e2e"})


def has_recognizer(action_name: str) -> bool:
    return action_name in _RECOGNIZERS


def find_action_match(action_name: str, effects: CallEffects) -> RuleMatch | None:
    """Return the first command of the call that performs the action."""
    for (program, *args), cwd in effects.invocations:
        argv = (os.path.basename(program), *args)
        if _RECOGNIZERS[action_name](argv, cwd if effects.reads_disk else "") and not is_dry_run(argv):
            name = format_excerpt(" ".join(takewhile(_PLAIN_WORD.fullmatch, argv[:_MAX_NAME_WORDS])))
            return RuleMatch(name, f"it runs `{name}`", depends_on_disk=True)
    return None


def _creates_branch(argv: Words, cwd: str) -> bool:
    if argv[0] != "git" or len(argv) < 2:
        return False
    arguments = normalize_arguments(argv)
    option_names = {option.partition("=")[0] for option in arguments.options}
    if argv[1] == "branch":
        return option_names <= _BRANCH_CREATION_FLAGS and any(word[:1] != "-" for word in arguments.words[1:])
    return not option_names.isdisjoint(_NEW_BRANCH_OPTIONS.get(argv[1], ()))


def _switches_branch(argv: Words, cwd: str) -> bool:
    if argv[:2] == ("git", "switch") or argv[:3] == ("gh", "pr", "checkout"):
        return True
    if argv[:2] != ("git", "checkout") or "--" in argv[:-1] or has_flag(argv, "p", "--patch"):
        return False
    if _creates_branch(argv, cwd):
        return True
    operands = get_operands(argv[2:])
    # `git checkout NAME` restores NAME if that is a path.
    is_branch_name = len(operands) == 1 and bool(_BRANCH_NAME.fullmatch(operands[0]))
    return is_branch_name and bool(cwd) and not os.path.lexists(f"{cwd}/{operands[0]}")


def _rebases(argv: Words, cwd: str) -> bool:
    if argv[:2] == ("git", "pull"):
        return "--rebase" in normalize_arguments(argv).options and "--rebase=false" not in argv
    return argv[:2] == ("git", "rebase") and _REBASE_EXITS.isdisjoint(normalize_arguments(argv).options)


def _runs_tests(argv: Words, cwd: str) -> bool:
    check = find_check(argv[0], argv)
    if check is None or check.kind != "test":
        return False
    # A task such as `make check` may run no test.
    task_name = "".join(get_task_words(argv)[:1])
    is_test_runner = check.runner is not None and check.runner.kind == "test"
    return is_test_runner or (bool(task_name) and not _TEST_WORDS.isdisjoint(split_name(check.key)))


_RECOGNIZERS: dict[str, _Recognizer] = {
    "branch": _creates_branch,
    "switch branches": _switches_branch,
    "rebase": _rebases,
    "run tests": _runs_tests,
}
