"""Failures of the database and the logs, concurrent writes to the task file, and the state directory's permissions."""

import os
import resource
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.support.hooks import HookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT


@contextmanager
def lock_database(repo):
    with closing(sqlite3.connect(repo.state_directory / "antidrift.db", isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def simulate_full_disk(repo):
    """Set the daemon's file size limit to 0."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("requires Linux")
    pid = repo.get_status()["pid"]
    original_limits = resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, original_limits)


@pytest.mark.parametrize("block_writes", [lock_database, simulate_full_disk])
def test_alerts_reach_the_agent_while_the_database_is_unwritable(repo, block_writes):
    agent = HookClient(repo)
    repo.run_cli("task", "start", "Explain the parser", "--read-only")
    agent.submit_prompt()
    with block_writes(repo):
        for _ in range(2):
            agent.run_command("pytest", FAILING_OUTPUT, 1)
        repo.write("a.py")
        assert agent.write_file("b.py") is None
        assert agent.count_in_context("Error Cascade") == 1
        assert "cannot write" in repo.run_cli("status").stdout
    wait_until(lambda: repo.list_alert_files("error_cascade") and repo.list_alert_files("scope_creep"))
    assert [alert["kind"] for alert in repo.get_alerts()] == ["error_cascade", "scope_creep"]
    wait_until(lambda: repo.get_status()["problems"] == [])


def test_edits_are_scanned_on_a_full_disk(repo):
    agent = HookClient(repo)
    repo.run_cli("task", "start", "Explain the parser", "--read-only")
    agent.submit_prompt()

    def receive_alert():
        agent.run_command("ls")
        return agent.count_in_context("Scope Creep")

    with simulate_full_disk(repo):
        agent.run_command("echo edited > README.md")
        wait_until(receive_alert)
    wait_until(lambda: repo.get_status()["problems"] == [])
    assert [(alert["kind"], alert["files"]) for alert in repo.get_alerts()] == [("scope_creep", ["README.md"])]


@pytest.mark.parametrize("operation", ["truncate", "replace", "delete"])
def test_truncated_replaced_or_deleted_log_is_resumed_without_duplicates(repo, home, operation):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix it")
    call_ids = [log.run_command("pytest", FAILING_OUTPUT, 1) for _ in range(2)]
    wait_until(lambda: repo.list_alert_files("error_cascade"))
    original_content = log.path.read_bytes()
    if operation == "truncate":
        os.truncate(log.path, 0)
    else:
        log.path.unlink()
    assert repo.get_status()["running"]
    if operation == "replace":
        log.write_raw(b"\n" + original_content)
    call_ids.append(log.run_command("pytest", FAILING_OUTPUT, 1))
    wait_until(lambda: [alert["calls"] for alert in repo.get_alerts()] == [call_ids])


def test_lines_appended_concurrently_to_the_task_file_are_retained(repo, home):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    task_file = repo.write("ACTIVE_TASKS.md", "# Team tasks\n")
    log.submit_prompt("Fix it")
    entries = [f"- entry {number}" for number in range(300)]
    for index, entry in enumerate(entries):
        log.write_message(f"ESCALATE: reason {index}")
        with task_file.open("a") as stream:
            stream.write(f"{entry}\n")
        if index % 3 == 0:
            wait_until((repo.root / f".agents/alerts/{index + 1}-stalled.md").exists)
    repo.run_cli("stop")
    assert [line for line in task_file.read_text().splitlines() if line.startswith("- entry")] == entries


def test_other_users_cannot_connect_to_the_socket(repo):
    repo.run_cli("start")
    assert stat.S_IMODE(repo.state_directory.stat().st_mode) == 0o700
    if os.getuid() == 0:  # Only root can change its user ID.
        code = "import os, socket; s = socket.socket(socket.AF_UNIX); os.setuid(65534); s.connect('antidrift/socket')"
        result = subprocess.run([sys.executable, "-c", code], cwd=repo.root / ".git", capture_output=True, text=True)
        assert "PermissionError" in result.stderr
