import json

import pytest


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_replay_needs_no_repository(repo, log, home, options):
    for _ in range(2):
        log.run_command("make", "make: *** Error 1", 2)
    assert "error_cascade" in repo.run_cli("replay", log.path, *options, cwd=home).stdout


def test_replay_prints_the_timeline_and_the_effect_of_a_config(repo, log):
    log.read_file("a.py")
    log.read_file("b.py")
    log.run_command("make", "Error 1", 2)
    log.run_command("make", "Error 1", 2)
    output = repo.run_cli("replay", log.path).stdout
    offsets = [output.index(text) for text in ("prompt: Fix the bug", "... 2 calls", "failed: make", "[error_cascade")]
    assert offsets == sorted(offsets)
    config = repo.write("lenient.toml", "[anti_drift.signals]\nerror_cascade_limit = 3")
    assert "error_cascade: 1 -> 0" in repo.run_cli("replay", log.path, "--config", config).stdout


def test_replay_reports_unreadable_logs_and_continues(repo, log):
    log.read_file("a.py")
    unreadable_paths = [repo.write("notes.txt", "not a log\n"), repo.root / "missing.jsonl", repo.root]
    result = repo.run_cli("replay", unreadable_paths[0], log.path, *unreadable_paths[1:], "--json")
    document = json.loads(result.stdout)
    assert [session["calls"] for session in document["sessions"]] == [1]
    assert [entry["log"] for entry in document["unreadable_logs"]] == list(map(str, unreadable_paths))
    assert "notes.txt: not a log of a known client" in result.stderr
    assert "missing.jsonl: No such file" in result.stderr


def test_replay_fails_if_no_log_is_readable(repo):
    result = repo.run_cli("replay", repo.write("notes.txt", "not a log\n"), exit_code=2)
    assert result.stdout == ""
