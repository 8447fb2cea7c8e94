import sqlite3
from contextlib import closing

import pytest

from antidrift.clients.opencode.database import execute_query
from antidrift.sessions.replay import replay_logs
from tests.clients.hook_simulators import OpenCodeSimulator
from tests.clients.log_writers import OpenCodeWriter
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, START_TIME, parse_config_text, replay_session


def modify_database(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(statement)


def test_database_is_read_only_and_its_credential_table_is_unreadable(home):
    log = OpenCodeWriter(home, "/srv/app", START_TIME)
    log.run_command("make")
    original_content = log.path.read_bytes()

    assert replay_session(log).calls == 1

    assert log.path.read_bytes() == original_content
    with pytest.raises(OSError, match="prohibited"):
        execute_query(str(log.path), "SELECT value FROM credential")
    with pytest.raises(OSError, match="readonly"):
        execute_query(str(log.path), "DELETE FROM event")


def test_every_session_is_replayed_including_one_without_events(home):
    first_log = OpenCodeWriter(home, "/srv/app", START_TIME)
    second_log = OpenCodeWriter(home, "/srv/app", START_TIME + 1000)
    database_file = first_log.path
    expected_sessions = []
    for log in (first_log, second_log):
        log.submit_prompt("Fix the bug")
        # These calls produce more event rows than one page of the query contains.
        failed_ids = [log.run_command("pytest", FAILING_OUTPUT, 1) for _ in range(40)]
        expected_sessions.append((f"{database_file}#{log.session}", failed_ids))
    modify_database(database_file, f"DELETE FROM event WHERE aggregate_id = '{second_log.session}'")

    sessions = replay_logs([database_file], parse_config_text())

    assert [(session.log, session.failed_calls) for session in sessions] == expected_sessions


def test_database_without_event_table_raises_blind_alert(repo, home):
    log = OpenCodeWriter(home, repo.root)
    log.submit_prompt("Fix the bug")
    modify_database(log.path, "DROP TABLE event")
    repo.run_cli("start")
    (alert,) = wait_until(repo.get_alerts)
    assert alert["kind"] == "blind"
    assert "no such table" in alert["summary"]


def test_nested_subagent_belongs_to_the_root_sessions_task(repo, home):
    repo.run_cli("start")
    root_log = OpenCodeWriter(home, repo.root)
    root_log.submit_prompt("Fix the bug")
    subagent_log = OpenCodeWriter(home, repo.root, parent=root_log)
    nested_log = OpenCodeWriter(home, repo.root, parent=subagent_log)
    nested_log.submit_prompt("Run the tests")
    for _ in range(2):
        nested_log.run_command("pytest", FAILING_OUTPUT, 1)
    (alert,) = wait_until(repo.get_alerts)
    assert alert["agent"] == "general"
    assert repo.get_task()["intent"] == "Fix the bug"


def test_toast_waits_until_the_view_of_a_new_session_is_open(repo, home):
    repo.run_cli("init", "--agent", "opencode")
    repo.run_cli("start")
    repo.write_config("[anti_drift")
    wait_until(lambda: repo.get_status()["problems"])
    client = OpenCodeSimulator(repo, home)
    prompt = {"parts": [{"id": "prt_1", "type": "text", "text": "Fix the bug"}]}

    assert "toast" not in client.send_event("prompt", prompt)
    client.log.submit_prompt("Fix the bug")
    assert "toast" not in client.send_event("request")

    client.log.end_turn()
    assert "config.toml" in client.send_event("prompt", prompt)["toast"]["message"]
