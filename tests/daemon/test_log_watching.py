"""How a daemon process discovers and reads agent logs."""

import os
import time

from tests.support.logs import ClaudeLog, CodexLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT
from tests.support.repo import Repo


def write_error_cascade(log):
    """Log two failing calls and return their IDs."""
    return [log.run_command("pytest", FAILING_OUTPUT, 1) for _ in range(2)]


def list_log_sources(repo):
    return [source for source in repo.get_status()["sources"] if source["kind"] == "log"]


def test_edit_outside_the_work_tree_is_reported_from_the_log(repo, watched_log, home):
    watched_log.declare_plan("none")
    watched_log.write_file(home / ".claude/plans/plan.md")
    assert repo.get_alerts() == []
    watched_log.write_file("../elsewhere/x")
    assert [alert["files"] for alert in repo.get_alerts()] == [["../elsewhere/x"]]


def test_subagent_cascade_is_detected_while_its_parent_succeeds(repo, watched_log):
    subagent_log = watched_log.create_subagent()
    for _ in range(2):
        subagent_log.run_command("pip install nosuch", "ERROR: No matching distribution found for nosuch", 1)
        watched_log.run_command("make", "ok")
    wait_until(lambda: repo.list_alert_files("error_cascade"))
    assert [alert["agent"] for alert in repo.get_alerts()] == ["claude-code subagent"]


def test_partial_line_is_not_decoded_before_its_newline(repo, watched_log, home):
    unwatched_log = ClaudeLog(home / "elsewhere", repo.root, session=watched_log.session)
    call_ids = write_error_cascade(unwatched_log)
    content = unwatched_log.path.read_bytes()
    watched_log.write_raw(b'{"type": "novelty"}\nnot json\n' + content[:-20])
    (source,) = list_log_sources(repo)
    assert (source["unreadable_lines"], source["unknown_lines"]) == (1, 1)
    assert repo.get_alerts() == []
    watched_log.write_raw(content[-20:])
    assert [alert["calls"] for alert in repo.get_alerts()] == [call_ids]


def test_log_with_only_unknown_records_raises_a_blind_alert(repo, home):
    repo.run_cli("start")
    ClaudeLog(home, repo.root).write_raw('{"kind": "novelty"}\n' * 30)
    assert wait_until(lambda: repo.list_alert_files("blind"))


def test_forked_session_does_not_repeat_an_alert(repo, watched_log, home):
    write_error_cascade(watched_log)
    assert len(repo.get_alerts()) == 1
    forked_log = ClaudeLog(home, repo.root)
    forked_log.write_raw(watched_log.path.read_text().replace(watched_log.session, forked_log.session))
    forked_log.submit_prompt("Go on")
    assert len(repo.get_status()["tasks"]) == 2
    assert len(repo.get_alerts()) == 1


def test_rewritten_log_does_not_repeat_calls(repo, watched_log):
    initial_content = watched_log.path.read_bytes()
    write_error_cascade(watched_log)
    assert len(repo.get_alerts()) == 1
    watched_log.path.write_bytes(initial_content)
    watched_log.run_command("pytest", FAILING_OUTPUT, 1)
    assert [len(alert["calls"]) for alert in repo.get_alerts()] == [3]


def test_only_logs_of_this_work_tree_are_read(repo, home, tmp_path):
    (repo.root / "sub").mkdir()
    repo.run_cli("start", env={**os.environ, "CODEX_HOME": str(home / "other-codex")})
    nested_repo = Repo(repo.root / "nested")
    matching_logs = [ClaudeLog(home, repo.root / "sub"), CodexLog(home, repo.root, config_directory="other-codex")]
    unrelated_logs = [
        ClaudeLog(home, f"{repo.root}-sub"),
        CodexLog(home, tmp_path, config_directory="other-codex"),
        ClaudeLog(home, nested_repo.root),
    ]
    for log in [*matching_logs, *unrelated_logs]:
        log.submit_prompt("Go")
    assert {source["path"] for source in list_log_sources(repo)} == {str(log.path) for log in matching_logs}


def test_log_tracked_by_git_is_ignored(repo):
    repo.write(".agents/logs/cloned.jsonl", "")
    repo.commit()
    repo.run_cli("start")
    repo.write(".agents/logs/cloned.jsonl", '{"type": "prompt", "text": "tracked"}\n')
    repo.write(".agents/logs/bot.jsonl", '{"type": "prompt", "text": "untracked"}\n')
    assert repo.get_task()["intent"] == "untracked"


def test_first_start_skips_finished_turns_and_reads_a_turn_in_progress(repo, home):
    start_time = time.time() - 120
    finished_log = ClaudeLog(home, repo.root, start_time)
    active_log = ClaudeLog(home, repo.root, start_time)
    for log in (finished_log, active_log):
        log.submit_prompt("Old work")
        write_error_cascade(log)
        log.end_turn()
    active_log.submit_prompt("Current work")
    call_ids = write_error_cascade(active_log)
    repo.run_cli("start")
    assert repo.get_task()["intent"] == "Current work"
    assert [alert["calls"] for alert in repo.get_alerts()] == [call_ids]
