import os
import shlex
import shutil
import subprocess

import click
import pytest

from antidrift.cli import antidrift
from antidrift.cli.examples import EXAMPLES


def walk_commands(group=antidrift, group_path=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield f"{group_path} {name}".strip(), command
        if isinstance(command, click.Group):
            yield from walk_commands(command, name)


def test_every_command_has_an_example_and_fits_80_columns(repo):
    assert "Examples:\n    antidrift audit\n" in repo.run_cli("--help").stdout
    for name, command in walk_commands():
        help_text = command.get_help(click.Context(command, info_name=f"antidrift {name}", terminal_width=78))
        assert "Examples:" in help_text, f"add `{name}` to antidrift/cli/examples.py"
        assert max(map(len, help_text.splitlines())) <= 80, name


@pytest.mark.parametrize("example", sorted(set().union(*EXAMPLES.values())))
def test_example_parses(home, example):
    (home / "work/shop").mkdir(parents=True)
    for name in ("session.jsonl", "stricter.toml", "cart.py"):
        (home / name).touch()
    command = antidrift
    command_line, _, _redirection = example.partition(" > ")
    arguments = [os.path.expanduser(argument) for argument in shlex.split(command_line)]
    while isinstance(command, click.Group):
        context = command.make_context("antidrift", arguments)
        remaining_arguments = [*context._protected_args, *context.args]
        if command.invoke_without_command and not remaining_arguments:
            break
        _, command, arguments = command.resolve_command(context, remaining_arguments)
    assert command.make_context("antidrift", arguments).args == []


COMPLETION_SCRIPTS = {
    "bash": "source ./script; COMP_WORDS=(antidrift task ex); COMP_CWORD=2; _antidrift_completion antidrift;"
    ' echo "${COMPREPLY[@]}"',
    "fish": "source ./script; complete -C 'antidrift task ex'",
    # zsh completes only inside its line editor, so the script stubs its output function.
    "zsh": "autoload -U compinit; compinit -u; source ./script; words=(antidrift task ex); CURRENT=3;"
    " _describe() { print -l ${(P)3} }; $_comps[antidrift]",
}


@pytest.mark.parametrize("shell", COMPLETION_SCRIPTS)
def test_completion_in_a_real_shell(repo, home, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    (home / "script").write_text(repo.run_cli("completion", shell).stdout)
    result = subprocess.run([shell, "-c", COMPLETION_SCRIPTS[shell]], capture_output=True, text=True)
    assert result.stdout.startswith("expand"), result.stderr
