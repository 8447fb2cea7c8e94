"""The guard for destructive commands, through the installed hook, the daemon and the CLI."""

import os
import signal

import pytest

from tests.support.hooks import WarmHookClient
from tests.support.polling import has_exited, wait_until


@pytest.fixture
def agent(repo):
    repo.write(".gitignore", ".env\n")
    repo.commit()
    client = WarmHookClient(repo, "")
    repo.commit("Configure")
    repo.write("README.md", "a day's work\n")
    repo.write(".env", "REGION=north\n")
    return client.submit_prompt()


def test_command_is_explained_denied_reported_and_restored(repo, agent):
    command = "git reset --hard && git clean -fX .env"
    assert "README.md, .env" in repo.run_cli("explain", command, exit_code=1).stdout
    assert not (repo.state_directory / "destroyed").exists()
    assert "README.md, .env" in agent.run_command(command)
    repo.run_cli("stop")
    assert agent.run_command(command) is None
    (alert,) = repo.run_cli_json("alerts")["alerts"]
    assert (alert["kind"], alert["level"], alert["files"]) == ("work_lost", "warning", [".env", "README.md"])
    agent.run_command("ls")
    assert agent.count_in_context(f"antidrift restore {alert['id']}") == 1

    repo.write(".env", "REGION=newer\n")
    assert "newer work" in repo.run_cli("restore", alert["id"]).stdout
    assert (repo.root / "README.md").read_text() == "a day's work\n"
    assert (repo.root / ".env").read_text() == "REGION=newer\n"
    assert len(repo.run_cli_json("alerts")["alerts"]) == 1
    repo.run_cli("restore", alert["id"], "--force")
    assert (repo.root / ".env").read_text() == "REGION=north\n"
    assert repo.run_cli_json("alerts")["alerts"] == []


def test_denied_call_reports_no_loss_after_the_daemon_is_killed(repo, agent):
    pid = repo.get_status()["pid"]
    assert ".env" in agent.send_event("PreToolUse", tool_name="Bash", tool_input={"command": "rm .env"})
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_exited(pid))
    (repo.root / ".env").unlink()  # by the user
    repo.run_cli("start")
    assert repo.get_alerts("work_lost") == []


def test_command_is_backed_up_while_the_daemon_does_not_respond(repo, agent):
    pid = repo.get_status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert ".env" in agent.send_event(
            "PreToolUse", tool_name="Bash", tool_input={"command": "rm .env"}, tool_use_id="1"
        )
        assert (
            agent.send_event("PreToolUse", tool_name="Bash", tool_input={"command": "rm .env"}, tool_use_id="2") is None
        )
        (repo.root / ".env").unlink()
    finally:
        os.kill(pid, signal.SIGKILL)
    repo.run_cli("start")
    (alert,) = wait_until(lambda: repo.get_alerts("work_lost"))
    repo.run_cli("restore", alert["id"])
    assert (repo.root / ".env").read_text() == "REGION=north\n"
