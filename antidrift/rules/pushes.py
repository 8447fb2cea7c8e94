"""Spells out the destinations of a push, so that the rule `git push origin main` matches every way to update main."""

from msgspec import structs

from antidrift.rules.changes import read_branch
from antidrift.rules.effects import CallEffects
from antidrift.shell import Command
from antidrift.shell.arguments import normalize_arguments
from antidrift.shell.git_actions import ALL_BRANCHES_OPTIONS, list_refspecs

_DEFAULT_REMOTE = "origin"
_REF_SELECTION_OPTIONS = ALL_BRANCHES_OPTIONS | {"--tags"}


def list_explicit_pushes(effects: CallEffects, command_index: int) -> list[Command]:
    """Return `git push REMOTE BRANCH ...` for each branch that the command at `command_index` is known to push."""
    command = effects.script.commands[command_index]
    if command.unwrapped_argv[:2] != ("git", "push"):
        return []
    arguments = normalize_arguments(command.unwrapped_argv)
    operands = [word for word in arguments.words[1:] if not word.startswith("-")]
    remote, *refspecs = operands or [_DEFAULT_REMOTE]
    if not refspecs and _REF_SELECTION_OPTIONS.isdisjoint(arguments.options):
        refspecs = ["HEAD"]
    pushes = []
    for _, destination in list_refspecs(refspecs, arguments.options, read_branch(effects, command_index)):
        if destination:
            # A pattern compares only the leading operands, so the original arguments just supply the options.
            argv = ("git", "push", remote, destination, *command.unwrapped_argv[2:])
            pushes.append(structs.replace(command, argv=argv, unwrapped_argv=argv))
    return pushes
