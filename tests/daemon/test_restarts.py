"""The daemon's state across kills and restarts, and its handling of an unusable database."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

from antidrift.daemon.control import get_running_pid
from antidrift.workspace import Workspace
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT


def kill_daemon(repo):
    workspace = Workspace.find(repo.root)
    os.kill(get_running_pid(workspace), signal.SIGKILL)
    wait_until(lambda: get_running_pid(workspace) is None)


def test_restart_after_a_kill_neither_loses_nor_repeats_events(repo, home):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix it")
    log.declare_plan("src/")
    call_ids = []
    for number in range(3):
        log.write_file(f"before{number}.py")
        call_ids.append(log.run_command("pytest", FAILING_OUTPUT, 1))
        kill_daemon(repo)
        assert repo.get_status()["running"] is False
        log.write_file(f"while{number}.py")
        call_ids.append(log.run_command("pytest", FAILING_OUTPUT, 1))
        repo.run_cli("start")
    alerts = repo.get_alerts()
    alerts_by_kind = {alert["kind"]: alert for alert in alerts}
    assert len(alerts) == 2
    assert alerts_by_kind["error_cascade"]["calls"] == call_ids
    assert len(alerts_by_kind["scope_creep"]["files"]) == 6
    checkpoint_titles = [alert["title"] for alert in repo.get_alerts("checkpoint")]
    assert checkpoint_titles == ["CHECKPOINT [step 5]", "CHECKPOINT [step 10]"]


def test_acknowledgement_survives_a_kill(repo):
    repo.run_cli("task", "start", "Look only", "--read-only")
    repo.write("a.py")
    repo.run_cli("ack", repo.get_alerts()[0]["id"], "--false-alarm")
    kill_daemon(repo)
    repo.run_cli("start")
    assert [(alert["state"], alert["false_alarm"]) for alert in repo.get_alerts()] == [("acknowledged", True)]
    assert repo.list_alert_files("scope_creep") == []


def test_daemon_exits_when_the_repository_is_deleted(repo):
    repo.run_cli("start")
    with (repo.state_directory / "daemon.log").open() as log_file:
        with repo.suspend_daemon():
            shutil.rmtree(repo.root)
        wait_until(lambda: "Stopped" in log_file.read())
    assert not repo.root.exists()


def test_corrupt_database_is_renamed_at_startup(repo):
    corrupt_content = b"rubbish" * 1000
    repo.write(repo.state_directory / "antidrift.db", corrupt_content)
    assert "not a database" in repo.run_cli("alerts", exit_code=2).stderr
    repo.run_cli("start")
    (renamed_database,) = repo.state_directory.glob("*.corrupt-*[0-9]")
    assert renamed_database.read_bytes() == corrupt_content


def test_database_from_a_newer_version_is_rejected(repo):
    repo.run_cli("start")
    repo.run_cli("stop")
    with closing(sqlite3.connect(repo.state_directory / "antidrift.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    for command in ("start", "status"):
        assert "newer antidrift" in repo.run_cli(command, exit_code=2).stderr
