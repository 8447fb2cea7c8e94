"""The keys and values in `gate_memos` must stay compatible with those that earlier releases stored."""

import hashlib

import pytest

from antidrift.store.gate_results import GateStore
from antidrift.workspace import Workspace
from tests.gates.helpers import run_check

COMMAND_CONFIG = "anti_drift.gates.commands.test = 'true'"
FAILED_RUN = {"failed": True, "code": 7, "tail": "stored output", "problems": ["test_a"], "signature": "stored"}


def store_value(repo, key, value):
    GateStore(Workspace.find(repo.root)).store_cached_value(key, value)


def compute_digest(repo, *paths):
    serialized = ""
    for path in paths:
        serialized += f"{path}\0" + f"100644 {repo.run_git('hash-object', path).strip()}\0"
    return hashlib.sha256(serialized.encode()).hexdigest()


def test_stored_command_runs_are_reused(repo):
    repo.write("a.py")
    store_value(repo, ["true", compute_digest(repo, "README.md", "a.py")], FAILED_RUN)
    result = run_check(repo, "post-execute", "test", COMMAND_CONFIG)
    assert result.message == "`true` exited with code 7 (not run again: the files are the same):\nstored output"

    store_value(repo, ["true", compute_digest(repo, "README.md"), "in a copy"], FAILED_RUN)
    result = run_check(repo, "post-execute", "test", COMMAND_CONFIG)
    assert result.message == "`true` fails as it did before this task:\nstored output"


@pytest.mark.parametrize(
    ("method", "matcher_key"),
    [
        ("embeddings", "Embeddings(model='', threshold=0.269)"),
        ("judge", "Judge(model='', base_url=None, threshold=0.5)"),
    ],
)
@pytest.mark.parametrize(("is_certain", "expected"), [(True, "warn"), (False, "skipped")])
def test_stored_intent_match_is_reused(repo, method, matcher_key, is_certain, expected):
    repo.write("a.txt", "cake")
    key = [matcher_key, "Sort the list", [["a.txt", "cake", "", ""]]]
    store_value(repo, key, {"score": 0.123, "description": "Unrelated.", "correction": "Sort.", "sure": is_certain})
    config_text = f"anti_drift.gates.intent.method = '{method}'"
    result = run_check(repo, "post-execute", "intent", config_text, intent="Sort the list")
    assert result.result == expected
    assert result.score == 0.123
