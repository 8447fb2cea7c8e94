"""Recognises the git commands that trigger a gate."""

from antidrift.shell.arguments import is_dry_run
from antidrift.shell.model import Command


def is_commit(command: Command) -> bool:
    """Return whether command is `git commit`, with any options."""
    return command.unwrapped_argv[:2] == ("git", "commit")


def is_push(command: Command) -> bool:
    """Return whether command is a `git push` that is neither a dry run nor a request for help."""
    argv = command.unwrapped_argv
    return argv[:2] == ("git", "push") and not is_dry_run(argv)
