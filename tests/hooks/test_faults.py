"""A failure in antidrift never blocks the agent, and rules are enforced whenever the hook can run."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from antidrift import hook, hook_client
from antidrift.daemon.lifetime import IDLE_TIMEOUT_SECONDS, ExitReason, Lifetime
from antidrift.workspace import Workspace
from tests.support.hooks import HookClient
from tests.support.package import install_package
from tests.support.polling import has_exited, wait_until

RULES = """[anti_drift]
rules = [
    { name = "no-rm", command = "rm" },
    { name = "test-first", command = "git push", requires = { command = "pytest" } },
]"""
# Prints the modules that the script in argv[1] imports.
IMPORT_PROBE = """import sys
initial_modules = set(sys.modules)
exec(open(sys.argv[1]).read(), {})
print(*set(sys.modules) - initial_modules)
"""


@pytest.fixture
def agent(repo):
    return HookClient(repo, RULES).submit_prompt()


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """A copy of the package that commands run from, which a test may delete or modify."""
    site_directory = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site_directory))
    return install_package(site_directory)


def read_process_field(pid, field):
    command = ["ps", "-ww", "-o", f"{field}=", "-p", str(pid)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def test_hook_restarts_a_killed_daemon_and_enforces_rules(repo, agent):
    os.kill(repo.get_status()["pid"], signal.SIGKILL)
    assert "no-rm" in agent.run_command("rm README.md")
    assert repo.get_status()["running"]


def test_rules_fail_closed_and_the_user_is_warned_if_no_daemon_can_start(repo, agent):
    repo.run_cli("stop")
    database = repo.state_directory / "antidrift.db"
    database.unlink()
    database.mkdir()
    assert "no-rm" in agent.run_command("rm README.md")
    assert "daemon is down" in agent.run_command("git push")
    assert agent.write_file("a.py") is None
    assert agent.end_turn() is None
    (message,) = agent.user_messages
    assert "cannot watch" in message

    database.rmdir()
    repo.run_cli("start")
    decisions = repo.run_cli_json("decisions")["decisions"]
    assert [decision["rule"] for decision in decisions] == ["rule no-rm", "rule test-first"]


def test_suspended_daemon_does_not_block_the_agent(repo, agent):
    with repo.suspend_daemon():
        assert "no-rm" in agent.run_command("rm README.md")
        assert agent.write_file("a.py") is None


@pytest.mark.parametrize("content", [None, b"not a database" * 500], ids=["missing", "corrupt"])
def test_turn_ends_with_a_missing_or_corrupt_database(repo, agent, content):
    repo.run_cli("stop")
    database = repo.state_directory / "antidrift.db"
    if content is None:
        database.unlink()
    else:
        database.write_bytes(content)
    assert agent.end_turn() is None


@pytest.mark.parametrize("payload", [b"", b"{", b"[1]", b"\xff\x00", b'{"hook_event_name": 3, "tool_calls": 1}'])
def test_invalid_payload_gets_an_empty_response(agent, payload):
    assert agent.send_payload(payload) == {}


def test_deleting_the_package_allows_calls_and_stops_the_daemon(package_directory, repo, agent):
    pid = repo.get_status()["pid"]
    assert str(package_directory) in agent.command
    shutil.rmtree(package_directory)
    assert agent.run_command("rm README.md") is None
    wait_until(lambda: has_exited(pid))


def test_daemon_restarts_after_a_package_upgrade(package_directory, repo, agent):
    (package_directory / "__init__.py").write_text('__version__ = "99.0"\n')
    wait_until(lambda: repo.read_daemon_log().count("Watching") == 2)
    assert repo.run_cli_json("start")["started"] is False, "`start` replaces a daemon of another version"
    assert repo.get_task()["intent"] == "Fix the bug"


def test_daemon_exits_without_recreating_a_deleted_repository(repo, agent):
    pid = repo.get_status()["pid"]
    wait_until(lambda: subprocess.run(["rm", "-rf", repo.root]).returncode == 0)
    wait_until(lambda: has_exited(pid))
    assert not repo.root.exists()


@pytest.mark.parametrize(("exit_when_idle", "expected_reason"), [(True, ExitReason.IDLE_TIMEOUT), (False, None)])
def test_only_a_daemon_started_by_a_hook_exits_when_idle(repo, agent, exit_when_idle, expected_reason):
    assert "--until-idle" in read_process_field(repo.get_status()["pid"], "args")
    workspace = Workspace.find(repo.root)
    with (workspace.state_directory / "lock").open("rb") as lock_file:
        lifetime = Lifetime(workspace, lock_file, exit_when_idle=exit_when_idle, now=0)
        assert lifetime.check_exit_conditions(now=IDLE_TIMEOUT_SECONDS + 5, last_activity_time=10) is None
        assert lifetime.check_exit_conditions(now=IDLE_TIMEOUT_SECONDS + 11, last_activity_time=10) == expected_reason


def test_20_concurrent_hooks_start_one_daemon(repo):
    command = f"({HookClient(repo, RULES).command}) < payload"
    repo.write("payload", '{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "rm x"}}')
    processes = [subprocess.Popen(command, shell=True, cwd=repo.root, stdout=subprocess.PIPE) for _ in range(20)]
    for process in processes:
        stdout, _ = process.communicate()
        assert b"no-rm" in stdout
    wait_until(lambda: len(repo.run_cli_json("decisions")["decisions"]) == 20)
    assert repo.read_daemon_log().count("Watching") == 1


def test_hook_imports_only_builtin_modules():
    imported_modules = []
    for file in (hook.__file__, hook_client.__file__):
        imported_modules += subprocess.check_output([sys.executable, "-I", "-S", "-c", IMPORT_PROBE, file]).split()
    assert imported_modules == [b"_socket"]
