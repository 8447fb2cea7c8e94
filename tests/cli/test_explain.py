import json
import sqlite3
from contextlib import closing

from tests.support.hooks import WarmHookClient

RULE = "[[anti_drift.rules]]\nname = 'no-deploy'\ncommand = 'make deploy'\n"


def read_stored_agent_keys(repo):
    with closing(sqlite3.connect(repo.root / ".git/antidrift/antidrift.db")) as connection:
        (value,) = connection.execute("SELECT value FROM memory WHERE section = 'monitor'").fetchone()
    return list(json.loads(value)["agents"])


def test_explain_starts_no_daemon_and_creates_no_state(repo):
    repo.write_config(RULE)
    output = json.loads(repo.run_cli("explain", "make deploy", "--json", exit_code=1).stdout)
    assert list(output) == ["denied", "rule", "reason", "way", "approvable", "needs"]
    assert output["rule"] == "rule no-deploy"
    assert not (repo.root / ".git/antidrift").exists()


def test_explain_uses_stored_task_and_stores_no_agent(repo):
    agent = WarmHookClient(repo, "[anti_drift]\nmode = 'enforce'\n").submit_prompt()
    repo.run_cli("task", "start", "Explain the code", "--read-only")
    assert "outside its plan" in repo.run_cli("explain", "--write", "a.py", "--agent", "reviewer", exit_code=1).stdout
    repo.run_cli("stop")
    assert "outside its plan" in repo.run_cli("explain", "--write", "a.py", exit_code=1).stdout
    assert read_stored_agent_keys(repo) == [f"claude-code:{agent.session}/"]
    assert not repo.get_status()["running"]
