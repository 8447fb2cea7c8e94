import json
import subprocess
import sys

from tests.support.polling import wait_until
from tests.support.repo import Repo


def get_error_line(repo, *args, **options):
    """Run a command that must exit with code 2, and return its single line of stderr."""
    (line,) = repo.run_cli(*args, exit_code=2, **options).stderr.splitlines()
    return line


def test_read_only_commands_need_no_daemon_and_create_no_state(repo):
    status = repo.run_cli_json("status")
    assert (status["running"], status["pid"], status["tasks"], status["sources"]) == (False, None, [], [])
    assert repo.run_cli_json("alerts") == {"alerts": []}
    assert "Not running" in repo.run_cli("status").stdout
    assert not (repo.root / ".git/antidrift").exists()


def test_start_fails_outside_a_repository(repo, home):
    assert "not inside a git work tree" in get_error_line(repo, "start", cwd=home)


def test_start_fails_on_an_invalid_config(repo):
    repo.write_config("[anti_drift]\nmode = 3")
    assert "config.toml: anti_drift.mode" in get_error_line(repo, "start")


def test_only_one_daemon_runs_per_work_tree(repo, home):
    pid = repo.run_cli_json("start")["pid"]
    assert repo.run_cli_json("start") == {"running": True, "pid": pid, "started": False}
    assert f"already watching {repo.root} (pid {pid})" in get_error_line(repo, "watch")
    assert (repo.root / ".git/antidrift").stat().st_mode & 0o777 == 0o700
    assert repo.run_cli("-C", repo.root, "stop", cwd=home).stdout == "Stopped\n"
    assert repo.run_cli_json("status")["running"] is False


def test_long_path_with_special_characters_and_no_commit(tmp_path):
    repo = Repo(tmp_path.resolve() / ("a subdir, 100% odd? " * 10))
    try:
        repo.run_cli("task", "start", "First work", "--read-only")
        repo.write("a.py")
        assert [alert["files"] for alert in repo.get_alerts()] == [["a.py"]]
    finally:
        repo.stop_daemon()


def test_task_lifecycle_from_start_to_done(repo):
    repo.run_cli("task", "start", "Fix login", "--files", "a.py", "--files", "b.py")
    assert repo.get_task()["tier"] == "SIMPLE"
    for name in "cdef":
        repo.write(f"lib/{name}.py")
    assert [alert["state"] for alert in repo.get_alerts()] == ["open"]
    repo.run_cli("task", "expand", "lib/*.py", "--reason", "The callers must follow")
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved"]
    repo.run_cli("task", "done")
    assert repo.run_cli_json("status")["tasks"] == []
    assert not (repo.root / "MISTAKES.md").exists()
    assert "no task is open" in get_error_line(repo, "task", "done")


def test_task_closed_with_a_warning_is_recorded_once(repo):
    repo.write("MISTAKES.md", "# Notes")
    repo.run_cli("task", "start", "Explain it", "--read-only")
    repo.write("a.py")
    repo.run_cli("task", "done")
    repo.run_cli("stop")
    repo.run_cli("start")
    text = (repo.root / "MISTAKES.md").read_text()
    assert text.startswith("# Notes\n\n## 2")
    assert text.count("1 file touched, 1 unplanned") == 1
    assert [alert["state"] for alert in repo.get_alerts()] == ["open"]


def test_task_option_is_required_with_several_open_tasks(repo):
    for agent in ("codex", "claude-code"):
        repo.run_cli("task", "start", "Work", "--agent", agent)
    assert "--task ID" in get_error_line(repo, "task", "done")
    repo.run_cli("task", "done", "--task", 1)
    assert repo.get_task()["id"] == 2


def test_run_preserves_stdout_and_exit_code(repo):
    repo.run_cli("task", "start", "Explain it", "--read-only")
    result = repo.run_cli(
        "run", "--", "sh", "-c", "echo x > a.py; git add a.py; git commit -qm x; echo hi; exit 7", exit_code=7
    )
    assert result.stdout == "hi\n"
    assert "1 file touched, 1 alert" in result.stderr
    assert "cannot run nosuch" in repo.run_cli("run", "nosuch", exit_code=127).stderr


def test_watch_and_follow_stream_alerts(repo, tmp_path):
    command = [sys.executable, "-m", "antidrift", "-C", repo.root]
    watch_output = tmp_path / "watch"
    follow_output = tmp_path / "follow"
    with watch_output.open("w") as watch_stdout, follow_output.open("w") as follow_stdout:
        watch = subprocess.Popen([*command, "watch"], stdout=watch_stdout)
        follow = subprocess.Popen([*command, "alerts", "--follow", "--json"], stdout=follow_stdout)
        try:
            wait_until(lambda: "Watching" in watch_output.read_text())
            repo.run_cli("task", "start", "Explain it", "--read-only")
            repo.write("a.py")
            wait_until(lambda: "scope_creep warning" in watch_output.read_text())
            assert json.loads(wait_until(follow_output.read_text).splitlines()[0])["files"] == ["a.py"]
        finally:
            follow.terminate()
            watch.terminate()
            follow.wait()
            assert watch.wait() == 0


def test_demo_prints_every_alert_kind(repo):
    output = repo.run_cli("demo").stdout
    for title in ("Scope Creep", "Error Cascade", "Time Overrun", "CHECKPOINT [step 5]", "Constraint Violation"):
        assert title in output
