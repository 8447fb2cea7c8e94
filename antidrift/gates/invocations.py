"""Expands a command line into the commands that it would run, with their directories and file changes."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from antidrift.shell.effects import list_step_changes
from antidrift.shell.model import Indexes, Step, Words
from antidrift.shell.options import split_options
from antidrift.shell.parser import analyse_line, get_printed_text
from antidrift.shell.variables import expand_variables, get_scope_variables, resolve_path, update_variables
from antidrift.shell.words import MARKER
from antidrift.shell.writers import Change
from antidrift.workspace import Workspace

_COMMAND_SUBSTITUTION = re.compile(f"{MARKER}((?:\\$\\(|`)[^{MARKER}]*){MARKER}")


class Invocation(NamedTuple):
    argv: Words  # expanded as far as the command line allows
    cwd: str  # empty if it is known only at run time
    step: Step
    file_changes: list[Change]

    @property
    def program(self) -> str:
        return self.argv[0] if self.argv else ""


def iter_invocations(command_line: str, cwd: str) -> Iterator[Invocation]:
    """Yield the commands of `command_line` in order. A loop body is yielded once, with its variable unknown."""
    variables_by_scope: dict[Indexes, dict[str, str]] = {(): {"PWD": cwd, "HOME": str(Path.home())}}
    for step in analyse_line(command_line).steps:
        variables = get_scope_variables(variables_by_scope, step.scope)
        if step.loop_body_length:
            if step.assignments:
                loop_variable = step.assignments[0].partition("=")[0]
                update_variables(variables, (), (f"{loop_variable}={MARKER}",))
            continue

        directory = variables["PWD"]
        for directory_option in expand_variables(step.directories, variables):
            directory = resolve_path(directory, directory_option) or MARKER
        real_directory = "" if MARKER in directory else os.path.realpath(directory)
        words = tuple(_COMMAND_SUBSTITUTION.sub(_evaluate_substitution, word) for word in step.words)
        argv = expand_variables(words, variables)
        yield Invocation(argv, real_directory, step, list(list_step_changes(step, variables)))


def _evaluate_substitution(match: re.Match[str]) -> str:
    """Return the output of `$(cat <<EOF ...)` or `$(echo ...)`, with which agents write a long commit message."""
    steps = [step for step in analyse_line(match[1]).steps if step.is_captured and step.index >= 0]
    if len(steps) != 1:
        return match[0]
    output = get_printed_text(steps[0])
    if output is None:
        return match[0]
    return output.rstrip("\n")


def exclude_other_repositories(invocations: Iterable[Invocation], workspace: Workspace) -> Iterator[Invocation]:
    """Omit the git commands that run in another repository than `workspace`.

    An unknown directory is assumed to be the root of `workspace`, unless an earlier command creates a repository.
    """
    root = str(workspace.root)
    has_new_repository = False
    initialized_directories = set()
    for invocation in invocations:
        if invocation.program != "git":
            yield invocation
            continue
        if _is_repository_creation(invocation.argv):
            has_new_repository = True
        if _is_init_of_cwd(invocation.argv):
            initialized_directories.add(invocation.cwd)

        if not invocation.cwd:
            if not has_new_repository:
                yield invocation._replace(cwd=root)
        elif workspace.contains_directory(invocation.cwd):
            is_new_directory = invocation.cwd in initialized_directories or not os.path.isdir(invocation.cwd)
            is_nested_repository = has_new_repository and is_new_directory and invocation.cwd != root
            if not is_nested_repository:
                yield invocation


def _is_repository_creation(git_argv: Words) -> bool:
    return git_argv[1:2] in (("init",), ("clone",)) or git_argv[1:3] == ("worktree", "add")


def _is_init_of_cwd(git_argv: Words) -> bool:
    if git_argv[1:2] != ("init",):
        return False
    _, operands = split_options(git_argv[2:], ("-b",))
    return not operands
