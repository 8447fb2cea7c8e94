"""Runs the entry of .pre-commit-hooks.yaml with the arguments and variables that the pre-commit framework passes."""

import json
import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from antidrift.cli.gate import gate
from tests.gates.helpers import AWS_KEY

HOOK = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())[0]


@pytest.fixture
def list_failures(repo, monkeypatch):
    monkeypatch.chdir(repo.root)

    def run_hook(*paths, **environment):
        assert HOOK.get("pass_filenames", True)
        result = CliRunner().invoke(gate, [*shlex.split(HOOK["entry"])[2:], "--json", *paths], env=environment)
        failures = [check["name"] for check in json.loads(result.stdout)["checks"] if check["result"] == "fail"]
        assert result.exit_code == int(bool(failures))
        return failures

    return run_hook


def test_all_files_checks_committed_content(repo, list_failures):
    repo.write(".env")
    repo.write("-keys.py", f"KEY = '{AWS_KEY}'\n")
    repo.commit()
    assert list_failures(".env", "-keys.py", "README.md") == ["env-files", "secrets"]
    assert list_failures("README.md") == []


def test_clean_tree_passes_without_the_checks_of_a_pending_commit(repo, list_failures):
    repo.write_config("anti_drift.gates.required = ['cheats', 'review', 'session-log']")
    repo.write("app.py", "import os  # noqa\n")
    repo.commit()
    assert list_failures("app.py", "README.md") == []


def test_commit_checks_only_added_lines(repo, list_failures):
    repo.write("keys.py", f"KEY = '{AWS_KEY}'\n")
    repo.commit()
    repo.write("keys.py", f"KEY = '{AWS_KEY}'\nLIMIT = 1\n")
    repo.run_git("add", "keys.py")
    assert list_failures("keys.py") == []
    assert list_failures("keys.py", "README.md") == ["secrets"]


def test_range_excludes_earlier_and_later_changes(repo, list_failures):
    repo.write("keys.py", f"KEY = '{AWS_KEY}'\n")
    repo.commit()
    repo.write("keys.py", f"KEY = '{AWS_KEY}'\nLIMIT = 1\n")
    repo.commit()
    repo.write(".env")
    repo.commit()

    def list_range_failures(from_ref, to_ref, *paths):
        return list_failures(*paths, PRE_COMMIT_FROM_REF=from_ref, PRE_COMMIT_TO_REF=to_ref)

    assert list_range_failures("HEAD~2", "HEAD~1", "keys.py") == []
    assert list_range_failures("HEAD~3", "HEAD~1", "keys.py") == ["secrets"]
    assert list_range_failures("HEAD~1", "HEAD", ".env") == ["env-files"]
