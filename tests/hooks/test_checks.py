"""Detected checks at the end of a turn, from `checks accept` to `check_failed`."""

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until

# Appends a line to ~/runs, waits while ~/paused exists, and fails if app.py has a bug.
MAKEFILE = "test:\n\t@echo >> ~/runs; while test -e ~/paused; do sleep 0.1; done; ! grep BUG app.py\n"


def start_session(repo, config=""):
    repo.write("app.py", "x = 1\n")
    repo.write("Makefile", MAKEFILE)
    repo.commit()
    agent = WarmHookClient(repo, config)
    repo.run_cli("checks", "accept")
    return agent.submit_prompt("Change x in app.py")


def list_alert_states(repo):
    return [alert["state"] for alert in repo.get_alerts("check_failed")]


def test_checks_wait_until_the_user_accepts_them(repo):
    repo.write("Makefile", MAKEFILE)
    repo.write_config("anti_drift.gates.commands.lint = 'false'")
    assert "1 detected check waiting" in repo.run_cli("init", "--agent", "claude-code").stdout
    assert "antidrift checks accept" in repo.run_cli("status").stdout
    assert "antidrift checks accept" in repo.run_cli("doctor").stdout
    assert "is for the" in WarmHookClient(repo).submit_prompt().run_command("antidrift -C . checks accept")
    checks = repo.run_cli_json("checks")["checks"]
    assert [(check["command"], check["source"], check["accepted"]) for check in checks] == [
        ("false", ".agents/config.toml", False),
        ("make test", "Makefile", False),
    ]

    assert "! grep BUG app.py" in repo.run_cli("checks", "accept").stdout
    assert [check["accepted"] for check in repo.run_cli_json("checks")["checks"]] == [True, True]
    status = repo.get_status()
    assert (status["waiting_checks"], status["problems"]) == (0, [])


def test_new_failure_blocks_once_and_resolves_when_the_check_passes(repo):
    agent = start_session(repo)
    agent.write_file("app.py", "x = 'BUG'\n")
    assert "x = 'BUG'" in agent.end_turn()
    assert agent.end_turn(stop_hook_active=True) is None
    assert list_alert_states(repo) == ["open"]

    agent.submit_prompt("Also add y").write_file("other.py", "y = 1\n")
    assert agent.count_in_context("CHECK FAILED") == 0
    assert "x = 'BUG'" in agent.end_turn()
    agent.write_file("app.py", "x = 2\n")
    assert agent.end_turn(stop_hook_active=True) is None
    assert list_alert_states(repo) == ["resolved"]


def test_run_by_the_agent_counts_until_code_changes(repo, home):
    agent = start_session(repo)
    agent.write_file("app.py", "x = 2\n")
    agent.run_command("make test")
    agent.write_file("README.md", "x is 2\n")
    assert agent.end_turn() is None
    assert (home / "runs").read_text() == "\n"
    assert agent.user_messages == []

    agent.submit_prompt("Change x in app.py again").run_command("make test")
    agent.write_file("app.py", "x = 'BUG'\n")
    assert "x = 'BUG'" in agent.end_turn()
    agent.write_file("app.py", "x = 2\n")
    assert agent.end_turn(stop_hook_active=True) is None
    assert list_alert_states(repo) == ["resolved"]


def test_slow_check_alerts_from_the_background_after_the_session_has_ended(repo, home):
    agent = start_session(repo, "anti_drift.gates.wait = 0")
    (home / "paused").touch()
    agent.write_file("app.py", "x = 'BUG'\n")
    assert agent.end_turn() is None
    agent.send_event("SessionEnd", reason="other")
    assert list_alert_states(repo) == []
    (home / "paused").unlink()
    wait_until(lambda: list_alert_states(repo) == ["open"])
    assert "x = 'BUG'" in repo.get_alerts("check_failed")[0]["evidence"]


def test_replaced_background_run_keeps_the_baseline_of_its_turn(repo, home):
    agent = start_session(repo, "anti_drift.gates.wait = 0")
    (home / "paused").touch()
    agent.write_file("app.py", "x = 'BUG'\n")
    assert agent.end_turn() is None
    agent.submit_prompt("Also add y").write_file("other.py", "y = 1\n")
    assert agent.end_turn() is None
    (home / "paused").unlink()
    wait_until(lambda: list_alert_states(repo) == ["open"])
    agent.submit_prompt("Continue")
    assert agent.count_in_context("x = 'BUG'") == 1
