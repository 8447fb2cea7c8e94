"""Checks the documentation's links and short examples. Pages with longer examples have their own tests."""

import re
import shlex
import subprocess
import sys

import click
import pytest

from antidrift.cli import antidrift
from antidrift.config import Config
from tests.support.markdown import read_code_blocks
from tests.support.package import PROJECT_ROOT
from tests.support.replay import parse_config_text

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
PAGES = [PROJECT_ROOT / "README.md", PROJECT_ROOT / "CHANGELOG.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def list_anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def list_example_arguments(page):
    """Return the arguments of each `antidrift` command in the shell blocks of `page`."""
    lines = "".join(read_code_blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("antidrift ")]


def test_documented_defaults_equal_the_default_config():
    template = (PROJECT_ROOT / "antidrift/config/template.toml").read_text()
    documented_defaults = read_code_blocks(DOCS_DIRECTORY / "configuration.md", "toml")[0]
    assert (PROJECT_ROOT / ".agents/config.toml").read_text() == template
    assert parse_config_text(template) == Config()
    assert parse_config_text(documented_defaults) == Config()


def test_other_config_examples_change_the_config():
    examples = read_code_blocks(DOCS_DIRECTORY / "configuration.md", "toml")[1:]
    examples += read_code_blocks(DOCS_DIRECTORY / "rules.md", "toml")
    for example in examples:
        assert parse_config_text(example) != Config()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for relative_path, anchor in RELATIVE_LINK_PATTERN.findall(page.read_text()):
        target = page.parent / (relative_path or page.name)
        assert target.exists(), relative_path
        if anchor:
            assert anchor in list_anchors(target)


@pytest.mark.parametrize("page", ["README.md", "docs/recovery.md", "docs/configuration.md", "docs/watching.md"])
def test_documented_commands_and_options_exist(page):
    for arguments in list_example_arguments(PROJECT_ROOT / page):
        command = antidrift
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        valid_options = {"--"}
        for parameter in command.params:
            valid_options.update(parameter.opts)
        assert {argument for argument in arguments if argument.startswith("--")} <= valid_options


@pytest.mark.parametrize(("page", "exit_codes"), [("tasks.md", [0] * 8), ("rules.md", [0, 1, 1, 1])])
def test_shell_examples_exit_with_the_expected_codes(repo, page, exit_codes):
    repo.write_config("".join(read_code_blocks(DOCS_DIRECTORY / "rules.md", "toml")))
    for arguments, exit_code in zip(list_example_arguments(DOCS_DIRECTORY / page), exit_codes, strict=True):
        repo.run_cli(*arguments, exit_code=exit_code)


def test_guard_example_runs(repo):
    repo.write_config("".join(read_code_blocks(DOCS_DIRECTORY / "rules.md", "toml")))
    code = read_code_blocks(DOCS_DIRECTORY / "api.md", "python")[0]
    subprocess.run([sys.executable, "-c", code], cwd=repo.root, check=True)
