"""Runs the settings and commands of docs/gates.md, and the gate example of docs/api.md."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from antidrift.config.check_registry import BUILT_IN_CHECKS, SETS
from tests.gates.helpers import Response
from tests.support.markdown import read_code_blocks

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
DOCUMENT_TEXT = (DOCS_DIRECTORY / "gates.md").read_text()


def extract_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", DOCUMENT_TEXT, re.DOTALL)


@pytest.fixture
def project(repo, http_server):
    repo.write_config("".join(extract_code_blocks("toml")).replace("http://localhost:8000", http_server.url))
    repo.write(".gitignore", "__pycache__/\n")
    repo.write("test_cart.py", "import cart\ndef test_total(): assert cart.total([1, 2]) == 3\n")
    repo.commit()
    repo.write("cart.py", "def total(prices): return sum(prices)\n")
    return repo


def test_shell_examples_succeed(project):
    for command_line in "".join(extract_code_blocks("sh")).splitlines():
        process = subprocess.run(command_line, shell=True, cwd=project.root, capture_output=True, text=True)
        assert process.returncode == 0, f"{command_line}\n{process.stdout}{process.stderr}"
    project.write("notes.txt", "TODO\n")
    assert "FAIL on no-todo" in project.run_cli("gate", "post-execute", exit_code=1).stdout


def test_deploy_settings_pass(project, http_server):
    http_server.routes = {"/": Response(200, "<p>Hello"), "/hook": Response(200, "pong")}
    assert "PASS (2 passed)" in project.run_cli("gate", "post-deploy", "--only", "urls", "--only", "webhooks").stdout


def test_python_example_prints_the_output_in_its_comments(project):
    code = read_code_blocks(DOCS_DIRECTORY / "api.md", "python")[1]
    process = subprocess.run([sys.executable, "-c", code], cwd=project.root, capture_output=True, text=True)
    assert process.stdout.splitlines() == re.findall(r"(?m)^print.*  # (.*)$", code), process.stderr


def test_every_check_and_set_is_documented():
    assert [name for name in (*BUILT_IN_CHECKS, *SETS) if f"`{name}`" not in DOCUMENT_TEXT] == []
