import json
import subprocess
import sys
from pathlib import Path

import pytest

from antidrift.errors import AntidriftError
from antidrift.guard import Guard

EXAMPLE_PATH = Path(__file__).parents[1] / "examples/guarded_loop.py"
RULES_PATH = EXAMPLE_PATH.with_suffix(".toml")


def test_example_denies_and_allows_the_expected_calls():
    output = subprocess.run([sys.executable, EXAMPLE_PATH], capture_output=True, text=True, check=True).stdout
    results = [line for line in output.splitlines() if "->" in line]
    assert ["denied" in line for line in results] == [False, True, False, True, False, False]
    assert "2027-01-15T08:00:00" in results[0]


def test_approval_allows_one_identical_call():
    guard = Guard(RULES_PATH)
    refund = {"amount": 900}
    denial = guard.check("a", "issue_refund", refund)
    assert (denial["type"], denial["tool_use_id"], denial["is_error"]) == ("tool_result", "a", True)
    guard.approve("a")
    assert guard.check("b", "issue_refund", {"amount": 901})
    assert guard.check("c", "issue_refund", refund) is None
    assert guard.check("d", "issue_refund", refund)


def test_failed_call_satisfies_no_prerequisite_and_every_call_is_audited(home):
    guard = Guard(RULES_PATH, audit_file=home / "audit.jsonl", normalisers={"aml_*": [str.lower]})
    guard.check("a", "aml_check", {"password": "hunter22"})
    assert guard.record("a", "HIT", is_error=True)["content"] == "HIT"
    assert guard.check("b", "transfer", {})
    guard.check("c", "aml_check", {})
    assert guard.record("c", "CLEAR")["content"] == "clear"
    assert guard.check("d", "transfer", {}) is None
    text = (home / "audit.jsonl").read_text()
    entries = [json.loads(line) for line in text.splitlines()]
    assert [entry.get("verdict") or entry["result"] for entry in entries][:3] == ["passed", "failed", "denied"]
    assert "hunter22" not in text


def test_missing_config_and_unchecked_call_raise():
    with pytest.raises(AntidriftError, match="no such file"):
        Guard("rules.tml")
    with pytest.raises(AntidriftError, match="not allowed by check"):
        Guard(RULES_PATH).record("never-checked", "ok")
