"""Tracks the variables and the working directory of every shell in a line."""

import posixpath
from collections.abc import Iterator
from itertools import islice

from antidrift.shell.model import Indexes, Step, Words
from antidrift.shell.options import get_operands
from antidrift.shell.words import MARKER, expand_word
from antidrift.shell.wrappers import ASSIGNMENT_PATTERN

MAX_UNROLLED_STEP_COUNT = 500
MAX_VALUE_LENGTH = 4096  # a repeated `A=$A$A` would otherwise grow exponentially

type Variables = dict[str, str]


def walk_steps(steps: tuple[Step, ...], cwd: str, home: str) -> Iterator[tuple[Step, Variables]]:
    """Yield every step with the variables of its shell, which the caller updates with `update_variables`.

    A loop body is repeated for every value, or yielded once with an unknown value if the loop is too large to unroll.
    """
    return _unroll_loops(steps, {(): {"PWD": cwd, "HOME": home}}, MAX_UNROLLED_STEP_COUNT)


def _unroll_loops(
    steps: tuple[Step, ...], scopes: dict[Indexes, Variables], max_step_count: int
) -> Iterator[tuple[Step, Variables]]:
    remaining = iter(steps)
    for step in remaining:
        variables = get_scope_variables(scopes, step.scope)
        if not step.loop_body_length:
            yield step, variables
            continue
        body = tuple(islice(remaining, step.loop_body_length))
        assignments = expand_variables(step.assignments, variables)
        if len(assignments) * len(steps) > max_step_count:
            name = assignments[0].partition("=")[0]
            assignments = (f"{name}={MARKER}",)
        for assignment in assignments:
            update_variables(variables, (), (assignment,))
            yield from _unroll_loops(body, {step.scope: variables}, max_step_count // len(assignments))


def get_scope_variables(scopes: dict[Indexes, Variables], scope: Indexes) -> Variables:
    """Return the variables of scope. A subshell starts with a copy of its parent's variables."""
    if scope not in scopes:
        scopes[scope] = dict(get_scope_variables(scopes, scope[:-1]))
    return scopes[scope]


def expand_variables(words: Words, variables: Variables) -> Words:
    if not words:
        return ()
    expanded = []
    for word in words:
        expanded += expand_word(word, variables)
    return tuple(expanded)


def resolve_path(cwd: str, path: str) -> str:
    """Return path as an absolute path, or "" if it is a device or contains an unknown value."""
    joined = posixpath.join(cwd, path)
    if not path or MARKER in joined:
        return ""
    absolute = posixpath.normpath(joined).replace("//", "/")
    if absolute.startswith("/dev/"):
        return ""
    return absolute


def resolve_step_directory(step: Step, variables: Variables) -> str:
    """Return the working directory of the command of step, or MARKER if it is unknown."""
    cwd = variables["PWD"]
    for directory in expand_variables(step.directories, variables):
        cwd = resolve_path(cwd, directory) or MARKER
    return cwd


def update_variables(variables: Variables, words: Words, assignments: Words) -> None:
    """Apply the expanded command in words, or the bare assignments, to variables."""
    program = words[0] if words else ""
    if program in ("cd", "pushd", "popd"):
        _change_directory(variables, words)
    elif program in ("export", "local", "declare", "readonly", "typeset"):
        assignments = tuple(filter(ASSIGNMENT_PATTERN.match, words[1:]))
    elif program in ("read", "unset"):
        assignments = tuple(f"{name}={MARKER}" for name in words[1:])
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if name.endswith("+") or len(value) > MAX_VALUE_LENGTH:
            value = MARKER
        variables[name.removesuffix("+")] = value


def _change_directory(variables: Variables, words: Words) -> None:
    operands = get_operands(words[1:])
    target = operands[0] if operands else variables["HOME"]
    if words[0] == "popd" or target == "-":
        target = variables.get("OLDPWD", MARKER)
    variables["OLDPWD"] = variables["PWD"]
    variables["PWD"] = resolve_path(variables["PWD"], target) or MARKER
