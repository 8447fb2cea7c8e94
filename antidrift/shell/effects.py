"""Computes the effects of a line on files."""

from collections.abc import Iterator

from antidrift.shell.model import Effects, ParsedLine, Step, Words
from antidrift.shell.roles import ClassifiedCommand, Role, classify_line
from antidrift.shell.variables import (
    Variables,
    expand_variables,
    resolve_path,
    resolve_step_directory,
    update_variables,
    walk_steps,
)
from antidrift.shell.words import MARKER
from antidrift.shell.writers import Change, list_command_changes


def compute_effects(line: str, cwd: str, home: str) -> Effects:
    """Return the effects of running line in cwd, with `~` and `$HOME` expanded to home."""
    parsed, commands = classify_line(line)
    roles = _collect_roles(parsed, commands) - {Role.READ}
    if not roles:
        return Effects(reads_only=True)

    changes: list[Change] = []
    for step, variables in walk_steps(parsed.steps, cwd, home):
        changes += list_step_changes(step, variables)

    written_paths = []
    removed_paths = []
    restored_paths = []
    move_sources = []
    moves = []
    for change in changes:
        written_paths += [change.source, change.path]
        if change.kind == "remove":
            removed_paths.append(change.path)
        elif change.kind == "restore":
            restored_paths.append(change.path)
        elif change.source:
            move_sources.append(change.source)
            if change.path:
                moves.append((change.source, change.path))

    modifying_roles = roles - {Role.CHECK, Role.WAIT}
    return Effects(
        waits=Role.WAIT in roles,
        writes=_deduplicate_paths(written_paths),
        removes=_deduplicate_paths(removed_paths + move_sources),
        restores=_deduplicate_paths(restored_paths),
        moves=tuple(moves),
        formats=modifying_roles == {Role.FORMAT},
        imports=modifying_roles == {Role.IMPORT},
        checks_only=not modifying_roles,
    )


def list_invocations(line: str, cwd: str, home: str) -> Iterator[tuple[Words, str]]:
    """Yield the expanded words and the working directory of every command. An unknown directory defaults to cwd."""
    parsed, _ = classify_line(line)
    for step, variables in walk_steps(parsed.steps, cwd, home):
        words = expand_variables(step.words, variables)
        directory = resolve_step_directory(step, variables)
        if MARKER in directory:
            directory = cwd
        update_variables(variables, words, expand_variables(step.assignments, variables))
        if words:
            yield words, directory


def list_step_changes(step: Step, variables: Variables) -> Iterator[Change]:
    """Yield the changes of step, then apply step to variables. A path is absolute, or "" if it is unknown."""
    for path in expand_variables(step.output_paths, variables):
        yield Change("write", resolve_path(variables["PWD"], path))
    words = expand_variables(step.words, variables)
    if words:
        cwd = resolve_step_directory(step, variables)
        for change in list_command_changes(words, step.stdin):
            yield Change(change.kind, resolve_path(cwd, change.path), resolve_path(cwd, change.source))
    update_variables(variables, words, expand_variables(step.assignments, variables))


def _collect_roles(parsed: ParsedLine, commands: tuple[ClassifiedCommand, ...]) -> set[Role]:
    """Return the roles of commands, adjusted for redirects and for a `tee` that logs a check's output."""
    roles = set()
    for command in commands:
        step = command.step
        if command.argv[0] == "tee" and step.is_piped and commands[step.index - 1].role is Role.CHECK:
            roles.add(Role.CHECK)
        elif command.role is Role.READ and _has_file_redirect(step):
            roles.add(Role.OTHER)
        else:
            roles.add(command.role)
    if not parsed.script.is_complete or any(step.index < 0 and _has_file_redirect(step) for step in parsed.steps):
        roles.add(Role.OTHER)
    return roles


def _has_file_redirect(step: Step) -> bool:
    return any(not path.startswith("/dev/") for path in step.output_paths)


def _deduplicate_paths(paths: list[str]) -> Words:
    """Return paths without duplicates and without the empty strings that represent unknown paths."""
    return tuple(filter(None, dict.fromkeys(paths)))
