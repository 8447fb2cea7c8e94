"""Options and output functions that several commands share."""

import json
import os
import sys
from pathlib import Path

import click

from antidrift.util.text import escape_unprintable
from antidrift.workspace import Workspace

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
yes_option = click.option("--yes", "is_confirmed", is_flag=True, help="Do not prompt at a terminal.")
task_option = click.option("--task", "task_id", type=int, metavar="ID", help="The task, if several are open.")


def find_current_workspace() -> Workspace:
    return Workspace.find(Path.cwd())


def print_text(text: str = "", color: str | None = None, err: bool = False) -> None:
    """Print `text` with its control characters escaped, to stderr if `err`. NO_COLOR disables `color`."""
    if os.environ.get("NO_COLOR"):
        color = None
    click.secho(escape_unprintable(text), fg=color, err=err)


def print_json(document: object) -> None:
    indent = 2 if sys.stdout.isatty() else None
    click.echo(json.dumps(document, indent=indent))


def confirm_acceptance(question: str, *, is_confirmed: bool) -> None:
    """At a terminal, exit with code 1 unless the user agrees. A script is not prompted."""
    if is_confirmed or not sys.stdin or not sys.stdin.isatty():
        return
    if not click.confirm(question):
        print_text("Nothing was accepted.")
        sys.exit(1)


def repair_installation(workspace: Workspace) -> bool:
    """Point hooks whose installation was moved, deleted or damaged at this one, and say so on stderr.

    Return whether a daemon was stopped because it may run from the old installation.
    """
    from antidrift.daemon import control
    from antidrift.install.repair import repair_hooks

    messages = repair_hooks(workspace)
    for message in messages:
        print_text(message, err=True)
    return bool(messages) and control.stop_daemon(workspace)
