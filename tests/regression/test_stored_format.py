"""The keys and hashes of `regress.json` and of the JSON output. Format 1 of antidrift wrote the fixture."""

import json
import os
from pathlib import Path

import pytest

from antidrift.regression import Gate

HISTORY_FIXTURE = Path(__file__).parent / "data/regress_format_1.json"
HISTORY_PATH = ".git/antidrift/regress.json"
AGENT_SCRIPT = """#!/bin/sh\necho '{"type": "message", "text": "hello"}' > "$ANTIDRIFT_LOG"\n"""


@pytest.fixture
def gate(repo, write_settings):
    """A gate with the history, and with the cases and instructions, of the repository that wrote the fixture."""
    repo.write("agent.sh", AGENT_SCRIPT).chmod(0o755)
    repo.write("AGENTS.md", "one\n")
    repo.write(".agents/cases/script.toml", 'prompt = "Go"\nscript = "agent.sh"\n[expect]\ntools = []\n')
    repo.write(
        ".agents/cases/call.toml", 'prompt = "Go"\n[[expect.calls]]\ntool = "search"\nargs = { city = "Oslo" }\n'
    )
    write_settings(command=["./agent.sh"])
    repo.write(HISTORY_PATH, HISTORY_FIXTURE.read_text())
    return Gate(repo.root)


def test_stored_go_promotes_stored_version(repo, gate):
    assert gate.promote().changed_paths == ["AGENTS.md", "CLAUDE.md"]
    assert (repo.root / "AGENTS.md").read_text() == "two\n"
    assert os.access(repo.root / "AGENTS.md", os.X_OK)
    assert os.readlink(repo.root / "CLAUDE.md") == "AGENTS.md"


def test_history_is_saved_with_unchanged_keys_and_hashes(repo, gate):
    gate.register("v1")  # raises if the files have another hash than the stored one
    assert json.loads((repo.root / HISTORY_PATH).read_text()) == json.loads(HISTORY_FIXTURE.read_text())


def test_version_document_has_stable_keys(repo, gate):
    assert repo.run_cli_json("regress", "versions")["versions"][0] == {
        "name": "v1",
        "note": "First",
        "at": "2027-01-08T06:17:43.461+00:00",
        "model": "",
        "hash": "9e4b88a12b07ce68716ad3e4df05db8ec0012b0188d90809e9d9b16c3337ff4a",
        "files": ["AGENTS.md"],
    }


def test_comparison_document_has_stable_keys(repo, gate):
    comparison = repo.run_cli_json("regress", "compare", "v1", "v2")
    assert list(comparison) == ["verdict", "broken", "undecided", "fixed", "old", "new"]
    assert list(comparison["old"]) == ["passed", "counts", "version", "model", "at", "cases"]
    assert comparison["old"]["cases"][0] | {"seconds": 0} == {
        "name": "call",
        "result": "fail",
        "seconds": 0,
        "mismatches": [{"key": "calls[0].tool", "expected": "search", "actual": []}],
        "error": "",
        "actual": {"calls": [], "files": [], "alerts": [], "reply": "hello"},
        "logs": [],
    }
