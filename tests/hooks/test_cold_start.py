"""Nothing that a hook carries is lost while no daemon answers."""

import os
import shutil

import pytest

from tests.support.hooks import HookClient, NonWaitingHookClient
from tests.support.package import install_package
from tests.support.polling import wait_until
from tests.support.repo import Repo

BRIEFING = "ROUTING DECISION"
RULES = '[anti_drift]\nrules = [{ name = "no-rm", command = "rm" }]'


@pytest.fixture
def scan_lock(home, monkeypatch):
    """A file whose existence blocks the scanner's `git status`, and with it the daemon's start."""
    lock_file = home / "scan-lock"
    script = home / "bin/git"
    script.parent.mkdir()
    wait_command = f"while [ -e '{lock_file}' ]; do sleep 0.05; done"
    script.write_text(
        f'#!/bin/sh\ncase " $* " in *" status "*" --branch "*) {wait_command};; esac\nexec {shutil.which("git")} "$@"\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    lock_file.touch()
    yield lock_file
    lock_file.unlink(missing_ok=True)


def test_slow_start_delivers_the_briefing_once_and_keeps_the_prompts_in_order(repo, scan_lock):
    agent = NonWaitingHookClient(repo)
    agent.send_event("SessionStart", source="startup")
    assert agent.count_in_context(BRIEFING) == 1
    agent.submit_prompt("Explain the parser").end_turn()
    agent.submit_prompt("Fix the parser " + "x" * 1_000_000)  # larger than a socket's buffer
    scan_lock.unlink()

    assert repo.get_task()["intent"].startswith("Explain the parser\nFix the parser")
    agent.run_command("ls")
    agent.run_command("ls")
    assert agent.count_in_context(BRIEFING) == 1
    assert len(agent.startup_messages) == 1


def test_agent_that_deletes_the_config_during_a_slow_start_does_not_lift_its_rules(repo, scan_lock):
    agent = NonWaitingHookClient(repo, f"{RULES}\nguards.destructive_commands = false").submit_prompt()
    assert agent.run_command("git clean -fd") is None
    scan_lock.unlink()
    wait_until(lambda: repo.get_alerts("guard_tampering"))
    assert "no-rm" in agent.run_command("rm README.md")


def test_daemon_restarts_after_an_upgrade_during_its_start(repo, scan_lock, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    package_directory = install_package(tmp_path / "site")
    NonWaitingHookClient(repo).submit_prompt()
    (package_directory / "__init__.py").write_text('__version__ = "99.0"\n')
    scan_lock.unlink()
    wait_until(lambda: repo.read_daemon_log().count("Watching") == 2)


def test_compaction_while_the_daemon_hangs_gets_the_open_task_later(repo):
    agent = NonWaitingHookClient(repo).submit_prompt("Fix the parser")
    with repo.suspend_daemon():
        agent.send_event("SessionStart", source="compact")
    repo.get_status()
    agent.create_subagent().run_command("ls")
    agent.run_command("ls")
    agent.run_command("ls")
    assert agent.count_in_context(BRIEFING) == 1
    assert agent.count_in_context("Fix the parser") == 1


def test_alert_is_not_marked_as_delivered_to_a_hook_that_timed_out(repo):
    agent = NonWaitingHookClient(repo).submit_prompt()
    agent.run_command("pytest", output="FAILED test_a.py::test_a\n1 failed", exit_code=1)
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "second"}
    agent.write_file("a.py")
    agent.send_event("PreToolUse", **call)
    with repo.suspend_daemon():
        agent.send_event("PostToolUseFailure", **call, error="Exit code 1\nFAILED test_a.py::test_a\n1 failed")
    (alert,) = wait_until(lambda: repo.get_alerts("error_cascade"))
    agent.run_command("ls")
    assert agent.count_in_context(alert["title"]) == 1


def test_observe_mode_gets_no_briefing_from_a_slow_start(repo, scan_lock):
    agent = NonWaitingHookClient(repo, '[anti_drift]\nmode = "observe"')
    agent.send_event("SessionStart", source="startup")
    scan_lock.unlink()
    repo.get_status()
    assert agent.submit_prompt().agent_contexts == []


def test_failed_start_is_shown_by_status_and_for_every_commit(repo):
    agent = HookClient(repo)
    database = repo.state_directory / "antidrift.db"
    database.mkdir()
    agent.send_event("SubagentStart")  # This event cannot show a message, so it must not use up the interval.
    agent.submit_prompt()
    agent.run_command("git commit -m Work", output="")
    assert len(agent.user_messages) == 2
    assert "no gate runs" in agent.user_messages[1]

    database.rmdir()
    (problem,) = repo.get_status()["problems"]
    assert "could not start the daemon" in problem
    repo.run_cli("start")
    repo.run_cli("stop")
    assert repo.get_status()["problems"] == []


@pytest.mark.parametrize("is_tracked", [True, False])
def test_first_hook_in_a_linked_worktree_reaches_its_daemon(repo, is_tracked):
    repo.write_config(RULES)
    if is_tracked:
        repo.write(".claude/settings.local.json", "{}")
    repo.commit()
    worktree = Repo.open_existing(repo.root.with_name("linked"))
    repo.run_git("worktree", "add", "-q", worktree.root)
    repo.run_cli("init", "--agent", "claude-code")
    agent = NonWaitingHookClient(repo, cwd=worktree.root)
    try:
        agent.send_event("SessionStart", source="startup")
        assert worktree.get_status()["running"]
        assert "no-rm" in agent.run_command("rm README.md")
        assert agent.count_in_context(BRIEFING) == 1
    finally:
        worktree.run_cli("stop")


def test_deleted_config_is_reported_once(repo):
    agent = NonWaitingHookClient(repo, RULES)
    (repo.root / ".agents/config.toml").unlink()
    repo.run_cli("start")
    agent.submit_prompt().submit_prompt()
    (message,) = agent.user_messages
    assert "config.toml was deleted" in message
