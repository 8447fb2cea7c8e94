"""Runs the examples in docs/clients.md and the event log of docs/api.md unmodified."""

import os
import subprocess
from pathlib import Path

import pytest

from antidrift.clients import HOOK_ADAPTERS
from antidrift.monitor.blocks import parse_blocks
from tests.clients.helpers import select_fields
from tests.support.markdown import read_code_blocks
from tests.support.polling import wait_until

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
DOCUMENT = (DOCS_DIRECTORY / "clients.md").read_text()
# Commits each edit, as Aider does, so that `git status` never shows one.
AGENT_SCRIPT = """#!/bin/sh
mkdir -p src/login
for file in src/login/form.py a.py b.py c.py d.py; do
    echo "$file" > "$file"; git add "$file"; git commit -q --no-verify -m "Edit $file"
done
"""


def extract_example(language, page="clients.md"):
    (code_block,) = read_code_blocks(DOCS_DIRECTORY / page, language)
    return code_block


@pytest.mark.parametrize("client", HOOK_ADAPTERS)
def test_client_and_its_hook_file_are_documented(client):
    assert f"`{client}`" in DOCUMENT
    assert f"`{HOOK_ADAPTERS[client].file}`" in DOCUMENT


def test_agents_md_example_contains_parsable_blocks():
    names = [block.name for block in parse_blocks(extract_example("markdown"))]
    assert names == ["routing", "expansion", "checkpoint"]


def test_commits_of_an_agent_without_a_log_are_attributed_to_it(repo, home):
    repo.write(home / "bin/aider", AGENT_SCRIPT).chmod(0o755)
    environment = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}"}
    command = ["sh", "-ec", extract_example("sh")]

    result = subprocess.run(command, cwd=repo.root, env=environment, capture_output=True, text=True)

    assert result.returncode == 0
    assert repo.run_git("status", "--porcelain") == ""
    assert "5 files touched, 1 alert" in result.stderr
    assert select_fields(repo.get_alerts(), "kind", "files") == [("scope_creep", ["a.py", "b.py", "c.py", "d.py"])]


def test_example_log_raises_error_cascade_unless_git_tracks_it(repo):
    repo.write(".agents/logs/cloned.jsonl", "")
    repo.commit()
    repo.run_cli("start")

    repo.write(".agents/logs/cloned.jsonl", extract_example("jsonl", "api.md"))
    log_file = repo.write(".agents/logs/run-1.jsonl", extract_example("jsonl", "api.md"))

    alerts = wait_until(repo.get_alerts)
    assert select_fields(alerts, "kind", "agent", "calls") == [("error_cascade", "fixer", ["1", "3"])]
    assert repo.get_task()["tier"] == "SIMPLE"
    sessions = repo.run_cli_json("replay", log_file)["sessions"]
    assert select_fields(sessions, "unreadable_lines", "unknown_lines", "failed_calls") == [(0, 0, ["1", "3"])]
