import os
import re
import signal
import subprocess
import sys

from antidrift import line
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.repo import Repo


def get_status_line(repo, **options):
    return repo.run_cli("status", "--line", **options).stdout


def test_line_tracks_task_progress(repo, home):
    assert get_status_line(repo) == "antidrift: not watching\n"
    repo.run_cli("start")
    assert get_status_line(repo) == "antidrift: no task\n"
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix the bug")
    log.declare_plan("a.py")
    log.write_file("a.py")
    log.write_file("$(id).py")
    wait_until(lambda: get_status_line(repo).startswith("antidrift: ok | 2 files, 1 unplanned | "))
    for name in "bcd":
        log.write_file(name)
    wait_until(lambda: get_status_line(repo).startswith("antidrift: WARNING scope creep | 5 files, 4 unplanned | "))
    repo.run_cli("stop")
    assert get_status_line(repo) == "antidrift: not watching\n"


def test_line_is_not_ok_without_agent_or_valid_config(repo):
    repo.run_cli("task", "start", "Work", "--file-count", 3)
    assert get_status_line(repo).startswith("antidrift: no agent seen | 0 of 3 files")
    repo.write_config("[anti_drift]\nmode = 3")
    wait_until(lambda: "1 problem" in get_status_line(repo))
    repo.write_config("[anti_drift]\nenabled = false")
    wait_until(lambda: get_status_line(repo) == "antidrift: off\n")


def test_line_detects_a_suspended_or_killed_daemon(repo):
    pid = repo.run_cli_json("start")["pid"]
    status_file = repo.root / ".git/antidrift" / line.STATUS_LINE_FILE
    os.utime(status_file, (0, 0))
    wait_until(lambda: get_status_line(repo) == "antidrift: no task\n")  # After the next heartbeat.
    os.kill(pid, signal.SIGSTOP)
    try:
        os.utime(status_file, (0, 0))
        assert get_status_line(repo) == "antidrift: not answering\n"
        status_file.write_text(f"{pid + 1} antidrift: ok\n")
        assert get_status_line(repo) == "antidrift: starting\n"
    finally:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: get_status_line(repo) == "antidrift: not watching\n")


def test_line_resolves_linked_work_trees_and_symlinks(repo, home, tmp_path):
    repo.run_git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = Repo.open_existing(tmp_path / "linked")
    (home / "shortcut").symlink_to(linked.write("deep/er/a.py").parent)
    linked.run_cli("start")
    try:
        assert repo.run_cli("-C", home / "shortcut", "status", "--line").stdout == "antidrift: no task\n"
        assert repo.run_cli(f"-C{linked.root}", "status", "--line").stdout == "antidrift: no task\n"
        assert get_status_line(repo) == "antidrift: not watching\n"
        assert get_status_line(repo, cwd=home) == ""
    finally:
        linked.run_cli("stop")


def test_line_command_prints_the_same_line_without_git(repo):
    repo.run_cli("start")
    command = repo.run_cli("status", "--line-command").stdout
    result = subprocess.run(["/bin/sh", "-c", command], cwd=repo.root, env={"PATH": ""}, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "antidrift: no task\n", "")


def list_imported_packages(repo, *args):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "antidrift", *args]
    trace = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\|\s*(\w+)[\w.]*$", trace, re.MULTILINE))


def test_fast_commands_import_no_slow_packages(repo):
    assert not {"click", "subprocess", "json"} & list_imported_packages(repo, "status", "--line")
    for command in ("status", "alerts", "--help"):
        packages = list_imported_packages(repo, command)
        assert "click" in packages
        assert not {"rich", "jinja2", "opentelemetry", "sqlalchemy", "git", "httpx"} & packages
