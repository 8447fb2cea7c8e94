"""Client detection, and the handling of malformed and duplicated records."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from antidrift.clients.logs.discovery import find_project_logs
from antidrift.errors import AntidriftError
from antidrift.sessions.replay import replay_logs
from tests.support.logs import ClaudeLog
from tests.support.replay import FAILING_OUTPUT, START_TIME, parse_config_text, replay_alerts, replay_session


def test_unknown_and_malformed_records_are_skipped_and_counted(log):
    log.write_raw('{"type": "novelty"}\nnot json\n\n[1]\n\xff\n')
    call_id = log.run_command("pytest", FAILING_OUTPUT, 1)
    session = replay_session(log)
    assert (session.decode_stats.unknown_count, session.decode_stats.unreadable_count) == (1, 3)
    assert session.failed_calls == [call_id]


def test_run_of_unknown_records_raises_blind_alert_until_a_record_is_decoded(log):
    log.write_raw('{"type": "novelty"}\n' * 30)
    (alert,) = replay_alerts(log)
    assert (alert.kind, alert.state) == ("blind", "open")
    log.read_file("a.py")
    (alert,) = replay_alerts(log)
    assert alert.state == "resolved"


def test_unknown_records_do_not_advance_the_clock_to_the_modification_time(log):
    log.write_raw('{"type": "novelty"}\n' * 30)
    log.read_file("a.py")
    (alert,) = replay_session(log).alerts.values()
    assert START_TIME < alert.timestamp <= log.current_time


def test_text_file_is_rejected(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("hello\n")
    with pytest.raises(AntidriftError, match=r"notes\.txt: not a log"):
        list(replay_logs([file], parse_config_text()))


def test_database_of_another_program_is_rejected_with_a_one_line_error(repo):
    with closing(sqlite3.connect(repo.root / "other.db")) as connection:
        connection.execute("CREATE TABLE notes (text)")
    assert repo.run_cli("replay", "other.db", exit_code=2).stderr.count("\n") == 1


def test_bom_crlf_and_lone_surrogate_are_accepted(log):
    call_id = log.run_command("pytest", FAILING_OUTPUT + "\ud83d", 1)
    log.path.write_bytes(b"\xef\xbb\xbf" + log.path.read_bytes().replace(b"\n", b"\r\n"))
    session = replay_session(log)
    assert (session.decode_stats.unreadable_count, session.failed_calls) == (0, [call_id])


def test_calls_copied_into_a_forked_session_are_counted_once(log, home):
    original_id = log.run_command("pytest", FAILING_OUTPUT, 1)
    forked_log = ClaudeLog(home, log.cwd, log.current_time)
    shutil.copy(log.path, forked_log.path)
    new_id = forked_log.run_command("make", "make: *** Error 1", 2)

    original_session, forked_session = replay_session(log, forked_log)

    assert original_session.failed_calls == [original_id]
    assert forked_session.failed_calls == [new_id]


def test_claude_log_in_a_named_project_directory_is_selected_by_its_cwd(repo, home):
    named_directory = home / ".claude/projects/billing"
    named_directory.mkdir(parents=True)
    for session, cwd in (("own", repo.root), ("other", "/srv/other")):
        log = ClaudeLog(home, cwd, session=session)
        log.submit_prompt("Fix the bug")
        log.path.rename(named_directory / log.path.name)
    assert find_project_logs(repo.root, {"HOME": str(home)}, modified_since=0) == [named_directory / "own.jsonl"]
