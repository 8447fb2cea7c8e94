import json
import os
import stat
import time

import pytest
from click.testing import CliRunner

from antidrift.cli import antidrift
from antidrift.sessions import replay
from tests.clients.log_writers import LOG_WRITERS, OpenCodeWriter
from tests.clients.test_atif import build_v1_step, write_v1
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.replay import FAILING_OUTPUT

DAY_SECONDS = 86_400


def run_audit(*args, exit_code=0, columns=80):
    result = CliRunner().invoke(antidrift, ["audit", *map(str, args)], env={"COLUMNS": str(columns)})
    assert result.exit_code == exit_code, (result.output, result.exception)
    return result


def list_sessions(*args):
    return json.loads(run_audit("--json", *args).stdout)["sessions"]


def count_alerts(*args):
    alerts = []
    for session in list_sessions(*args):
        alerts += [alert for alert in session["alerts"] if alert["level"] != "notice"]
    return len(alerts)


def write_cascade(home, cwd="/srv/app", age_days=1, writer=ClaudeLog, command="pytest"):
    log = writer(home, cwd, time.time() - age_days * DAY_SECONDS)
    log.submit_prompt("Fix the bug")
    for _ in range(3):
        log.run_command(command, FAILING_OUTPUT, 1)
    return log


@pytest.fixture
def replayed_logs(monkeypatch):
    """The names of the logs that were replayed, and not taken from the cache."""
    log_names = []
    original_function = replay._replay_log

    def record_replay(log, *args, **options):
        log_names.append(log.name)
        return original_function(log, *args, **options)

    monkeypatch.setattr(replay, "_replay_log", record_replay)
    return log_names


def test_user_without_logs_learns_where_it_looked_and_nothing_is_written(home):
    output = run_audit().stdout
    assert "~/.claude/projects" in output
    assert "antidrift demo" in output
    assert list_sessions() == []
    assert [file.name for file in home.iterdir()] == [".gitconfig"]


def test_logs_of_every_client_are_found(home):
    for writer in LOG_WRITERS.values():
        write_cascade(home, writer=writer)
    archived_log = write_cascade(home, writer=CodexLog)
    (home / ".codex/archived_sessions").mkdir()
    archived_log.path.rename(home / ".codex/archived_sessions/old.jsonl")

    assert sorted(session["client"] for session in list_sessions()) == sorted([*LOG_WRITERS, "codex"])
    assert count_alerts() == len(LOG_WRITERS) + 1


def test_json_is_that_of_replay_also_from_the_cache(home):
    log = write_cascade(home, command="pytest \ud83d")
    expected_output = CliRunner().invoke(antidrift, ["replay", str(log.path), "--json"]).stdout
    assert [run_audit("--json").stdout for _ in range(2)] == [expected_output] * 2


@pytest.mark.parametrize("columns", [80, 120])
def test_summary_fits_one_screen_and_starts_with_the_worst(home, columns):
    for number in range(12):
        write_cascade(home, f"/srv/[bold]{'long' * 20}{number}", 1 + 7 * number, command=f"pytest {'x' * 200}")
    log = ClaudeLog(home, "/srv/shop", time.time() - 400 * DAY_SECONDS)
    log.submit_prompt("Fix the total. Do not touch lib/.")
    log.edit_file("lib/a.py")
    (log.path.parent / "damaged.jsonl").write_text("not JSON\n")

    lines = run_audit(columns=columns).stdout.splitlines()

    assert len(lines) <= 23
    assert max(map(len, lines)) <= columns
    assert "13 warnings in 13 logs" in lines[1]
    assert lines[3].startswith("[constraint_violation] shop, ")
    assert "[bold]long" in lines[5]
    assert "1 log could not be read; `--all` says why." in lines
    details = run_audit("--all").stdout
    assert details.count("  Log: ~/.claude/projects/") == 13
    assert "damaged.jsonl: many of its records" in details


def test_subdirectories_and_worktrees_count_as_their_repository(home, repo):
    for cwd in (repo.root, repo.root / "src", repo.add_worktree("feature").root):
        write_cascade(home, cwd)
    assert "3 logs: 1 project" in run_audit().stdout
    assert not repo.state_directory.exists()


def test_since_omits_older_logs_and_alerts(home):
    old_log = write_cascade(home, age_days=40)
    write_cascade(home, age_days=40)
    old_log.advance_clock(39 * DAY_SECONDS)
    old_log.submit_prompt("Now explain it")
    assert [(session["log"], session["alerts"]) for session in list_sessions("--since", "30d")] == [
        (str(old_log.path), [])
    ]
    assert count_alerts("--since", "6w") == 2
    assert "No sessions in that period" in run_audit("--since", "1h").stdout
    assert "such as 12h" in run_audit("--since", "soon", exit_code=2).stderr


@pytest.mark.parametrize("writer", [ClaudeLog, OpenCodeWriter])
def test_only_a_changed_log_is_replayed_again(home, replayed_logs, writer):
    write_cascade(home, writer=writer)
    growing_log = write_cascade(home, writer=writer)
    run_audit()
    run_audit()
    assert len(replayed_logs) == 2
    growing_log.run_command("ls")
    assert sorted(session["calls"] for session in list_sessions()) == [3, 4]
    assert len(replayed_logs) == 3


def test_new_config_version_or_damaged_entry_invalidates_the_cache(home, replayed_logs, monkeypatch):
    write_cascade(home)
    assert count_alerts() == 1
    monkeypatch.setattr("antidrift.__version__", "99")
    assert count_alerts() == 1
    (entry,) = (home / ".cache/antidrift/audit").iterdir()
    entry.write_text('{"key": ')
    assert count_alerts() == 1
    assert len(replayed_logs) == 3
    (home / "calm.toml").write_text("[anti_drift.signals]\nerror_cascade_limit = 9")
    assert count_alerts("--config", "calm.toml") == 0


def test_fork_counts_once_and_in_full_when_its_original_is_deleted(home, replayed_logs):
    log = write_cascade(home)
    log.path.with_name("fork.jsonl").write_bytes(log.path.read_bytes())
    os.utime(log.path, (1, 1))
    assert [count_alerts(), count_alerts(), len(replayed_logs)] == [1, 1, 3]
    log.path.unlink()
    assert count_alerts() == 1


def test_cache_is_private_masked_and_does_not_outlive_a_log(home):
    secret = "hunter2" + "Zq81xV"
    log = write_cascade(home, command=f"DB_PASSWORD={secret} pytest")
    assert secret not in run_audit("--all").stdout
    (entry,) = (home / ".cache/antidrift/audit").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry, entry.parent)] == [0o600, 0o700]
    assert "pytest" in entry.read_text()
    assert secret not in entry.read_text()
    log.path.unlink()
    run_audit()
    assert not entry.exists()


def test_unwritable_cache_does_not_prevent_the_audit(home):
    write_cascade(home)
    (home / ".cache").touch()
    result = run_audit()
    assert "1 warning" in result.stdout
    assert "cannot cache" in result.stderr


def test_disabled_monitor_still_audits(home):
    write_cascade(home)
    (home / ".config/antidrift").mkdir(parents=True)
    (home / ".config/antidrift/config.toml").write_text("[anti_drift]\nenabled = false")
    assert count_alerts() == 1


def test_directory_argument_is_searched_for_atif_files(home):
    (home / "runs").mkdir()
    write_v1(home / "runs", [build_v1_step("bash", {"command": "pytest"}, FAILING_OUTPUT)] * 3)
    (home / "runs/result.json").write_text("{}")
    assert "1 warning in 1 log" in run_audit("runs").stdout
    assert "not a log of a known client" in run_audit("runs/result.json", exit_code=2).stdout
