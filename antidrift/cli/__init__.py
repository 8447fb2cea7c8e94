"""The command line. A command's module is imported only when it is needed, to keep start-up fast."""

import os
import sys
from importlib import import_module
from pathlib import Path

import click

from antidrift import __version__
from antidrift.cli.examples import add_examples
from antidrift.errors import AntidriftError
from antidrift.util.text import format_line

# The module of this package that defines each command, in the order of `--help`.
COMMAND_MODULES = {
    "audit": "audit",
    "init": "install",
    "uninstall": "install",
    "start": "lifecycle",
    "watch": "lifecycle",
    "stop": "lifecycle",
    "run": "run",
    "status": "status",
    "top": "top",
    "alerts": "alerts",
    "ack": "alerts",
    "tune": "tune",
    "review": "review",
    "report": "report",
    "task": "task",
    "restore": "revert",
    "approve": "decisions",
    "decisions": "decisions",
    "explain": "decisions",
    "checks": "checks",
    "constraints": "constraints",
    "config": "config",
    "doctor": "doctor",
    "scope": "scope",
    "gate": "gate",
    "replay": "replay",
    "regress": "regress",
    "demo": "demo",
    "completion": "completion",
}
_MAX_ERROR_LENGTH = 1000


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        module = import_module(f"antidrift.cli.{COMMAND_MODULES[cmd_name]}")
        for member in vars(module).values():
            if isinstance(member, click.Command) and member.name == cmd_name:
                add_examples(member, cmd_name)
                return member
        raise LookupError(f"{module.__name__} defines no command named {cmd_name!r}")


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIRECTORY.",
)
@click.version_option(__version__, message="antidrift %(version)s")
def antidrift(directory: Path | None) -> None:
    """Catch a coding agent that ignores instructions, destroys work, weakens tests or falsely reports success."""
    if directory:
        os.chdir(directory)


def main() -> None:
    add_examples(antidrift, "")
    try:
        antidrift(prog_name="antidrift")
    except (AntidriftError, OSError) as error:
        click.echo(f"antidrift: {format_line(str(error), _MAX_ERROR_LENGTH)}", err=True)
        sys.exit(2)
