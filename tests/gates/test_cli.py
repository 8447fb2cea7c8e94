import json
import sqlite3
from contextlib import closing

import pytest

from tests.gates.helpers import AWS_KEY


def run_gate(repo, *args, exit_code=0, **options):
    """Run `antidrift gate --json`, and return the results by check name."""
    document = json.loads(repo.run_cli("gate", *args, "--json", exit_code=exit_code, **options).stdout)
    assert document["passed"] is (exit_code == 0)
    return {result["name"]: result for result in document["checks"]}


def test_unplanned_files_are_listed_below_the_alert_threshold(repo):
    repo.run_cli("task", "start", "Restyle the cart view", "--files", "views/")
    for path in ("views/cart.html", "backend/a.rb", "backend/b.rb"):
        repo.write(path)
    results = run_gate(repo, "post-execute")
    assert results["unplanned-files"]["result"] == "warn"
    assert results["unplanned-files"]["message"] == "changed but not planned: backend/a.rb, backend/b.rb."
    assert results["planned-files"]["result"] == "pass"
    assert repo.get_alerts("scope_creep") == []


def test_changes_after_the_daemon_stopped_are_checked(repo):
    repo.write("earlier.py", "def f(:")
    repo.run_cli("task", "start", "Restyle the cart view", "--files", "views/")
    repo.run_cli("stop")
    repo.write("late.py", f"key = '{AWS_KEY}'")
    results = run_gate(repo, "post-execute", exit_code=1)
    assert {name for name, result in results.items() if result["result"] == "fail"} == {"secrets"}
    assert results["unplanned-files"]["message"] == "changed but not planned: late.py."
    assert results["planned-files"]["message"] == "planned but unchanged: views/."


def test_configured_command_runs_without_starting_a_daemon(repo):
    repo.write_config("anti_drift.gates.commands.test = 'echo details; false'")
    output = repo.run_cli("gate", "post-execute", exit_code=1).stdout
    assert output.splitlines()[-2:] == [f"{'':25}details", "post-execute: FAIL on test (1 failed, 10 skipped)"]
    assert repo.get_status()["running"] is False


def test_built_in_sets(repo):
    repo.write_config("anti_drift.gates.commands.test = 'false'\nanti_drift.budget.cost = 1")
    repo.write("src/good.py", "x = 1\n")
    repo.write("schema.json", '{"type": "array"}')
    run_gate(repo, "python-code", "good.py", cwd=repo.root / "src")
    assert run_gate(repo, "python-code", "--text", "eval(x)", exit_code=1)["dangerous-calls"]["result"] == "fail"
    assert run_gate(repo, "python-with-tests", exit_code=1)["test"]["result"] == "fail"
    run_gate(repo, "json-output", "-", "--schema", "schema.json", input="[]")
    results = run_gate(repo, "json-output", "--text", "{}", "--schema", "schema.json", exit_code=1)
    assert results["json"]["result"] == "pass"
    assert run_gate(repo, "budget-protected", "--estimated-cost", "0.5")["budget"]["result"] == "pass"
    run_gate(repo, "budget-protected", "--estimated-cost", "2", exit_code=1)


def test_custom_set(repo):
    repo.write_config("""[anti_drift.gates]
    sets.reply = ["format", "confidence", "polite"]
    checks.polite.command = "grep -q please"
    output.format = "list"
    """)
    run_gate(repo, "reply", "--text", "- please", "--confidence", "0.9")
    results = run_gate(repo, "reply", "--text", "no", "--confidence", "0.1", exit_code=1)
    assert [result["result"] for result in results.values()] == ["fail"] * 3


def test_base_includes_committed_changes(repo):
    repo.write(".env")
    repo.write_config(f"[other]\nkey = '{AWS_KEY}'")
    repo.commit()
    run_gate(repo, "pre-commit")
    results = run_gate(repo, "pre-commit", "--base", "HEAD~", exit_code=1)
    assert results["env-files"]["result"] == "fail"
    assert results["secrets"]["result"] == "fail"


def test_stats_report_the_pass_rate_by_day(repo):
    assert repo.run_cli("gate", "stats").stdout == "No gate has run in the last 30 days.\n"
    run_gate(repo, "json", "--text", "no", exit_code=1)
    with closing(sqlite3.connect(repo.state_directory / "antidrift.db")) as connection, connection:
        connection.execute("UPDATE gate_results SET at = strftime('%Y-%m-%dT%H:%M', at, '-3 days')")
    run_gate(repo, "json", "--text", "1")
    run_gate(repo, "json")

    (statistics,) = repo.run_cli_json("gate", "stats")["checks"]
    assert (statistics["runs"], statistics["skipped"], statistics["pass_rate"]) == (2, 1, 0.5)
    assert [day["pass_rate"] for day in statistics["days"]] == [0, 1]
    month_and_day = statistics["days"][-1]["day"][5:]
    assert repo.run_cli("gate", "stats", "--days", "2").stdout.splitlines() == [
        "check  passed  runs  warn  fail  skipped  by day",
        f"json     100%     1     0     0        1  {month_and_day} 100%",
    ]


def test_recorded_review_passes_the_review_check(repo):
    repo.write_config("anti_drift.gates.required = ['review']")
    for path in "abc":
        repo.write(path)
    repo.run_git("add", "-A")
    run_gate(repo, "pre-commit", exit_code=1)
    assert repo.run_cli("gate", "review").stdout == "Recorded a review by dev, for the next commit.\n"
    assert run_gate(repo, "pre-commit")["review"]["message"] == "reviewed by dev"


@pytest.mark.parametrize(
    ("args", "expected_error"),
    [
        (["pre-comit"], "unknown gate 'pre-comit'"),
        (["pre-commit", "--base", "absent"], "is not a commit"),
        (["pre-commit", "--task", "9"], "task 9 is not open"),
        (["pre-commit", "--only", "test"], "has no check 'test'"),
        (["python-code", "README.md", "--text", "a"], "only one of"),
    ],
)
def test_usage_error_is_one_line(repo, args, expected_error):
    (line,) = repo.run_cli("gate", *args, exit_code=2).stderr.splitlines()
    assert expected_error in line
