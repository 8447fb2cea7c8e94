"""`antidrift completion`."""

import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def print_completion_script(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    Save it, and source it from the shell's start-up file.
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "antidrift", "_ANTIDRIFT_COMPLETE", f"{shell}_source")
