"""Identifies a run of a check, so that two spellings of the same command compare equal."""

from collections.abc import Set

from antidrift.shell.model import Step, Words
from antidrift.shell.options import parse_name_set
from antidrift.shell.output import compute_digest
from antidrift.shell.parser import analyse_line
from antidrift.shell.read_only import BUILTINS
from antidrift.shell.variables import expand_variables, resolve_step_directory, update_variables, walk_steps

_PRESENTATION_OPTIONS = parse_name_set(
    "-v -vv -q -qq --verbose --quiet --silent --no-color --no-header --tb=short --tb=line --tb=no"
)
_PRESENTATION_VARIABLES = ("CI=", "NO_COLOR=", "FORCE_COLOR=")
_PACKAGE_MANAGERS = parse_name_set("npm pnpm yarn")


def normalize_check_words(argv: Words) -> Words:
    """Return `argv` without the words that do not change what it checks."""
    words = tuple(word for word in argv if word not in _PRESENTATION_OPTIONS)
    if words[1:2] == ("run",) and words[0] in _PACKAGE_MANAGERS:
        return (words[0], *words[2:])
    return words


def list_check_keys(line: str, cwd: str) -> dict[int, str]:
    """Return a key for every command of `line` that is no shell builtin, by its index in `Script.commands`."""
    keys = {}
    for step, variables in walk_steps(analyse_line(line).steps, cwd, "~"):
        argv = expand_variables(step.words, variables)
        if argv and argv[0] not in BUILTINS:
            identity = [resolve_step_directory(step, variables), normalize_check_words(argv), _list_selectors(step)]
            keys[step.index] = compute_digest([repr(identity)])
        update_variables(variables, argv, expand_variables(step.assignments, variables))
    return keys


def is_covered_by_runs(line: str, cwd: str, passing_keys: Set[str]) -> bool:
    """Return whether `line` would succeed, given the keys of commands that have succeeded."""
    if not passing_keys:
        return False
    keys = list_check_keys(line, cwd)
    requires_every_command = keys.keys() <= set(analyse_line(line).status.success_indexes)
    return bool(keys) and requires_every_command and set(keys.values()) <= passing_keys


def _list_selectors(step: Step) -> list[str]:
    """Return the variables and the launcher's options, such as `--filter`, which can select what is checked."""
    selectors = set(step.environment)
    for word in step.original_words[: -len(step.words)]:
        if (word.startswith("-") and word != "-m") or "=" in word:
            selectors.add(word)
    return sorted(word for word in selectors if not word.startswith(_PRESENTATION_VARIABLES))
