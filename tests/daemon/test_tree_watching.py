"""How a daemon process reacts to the work tree, the config file and the clock, and which files it writes."""

import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT


def test_two_unplanned_files_are_listed_and_four_raise_an_alert(repo, watched_log):
    watched_log.declare_plan("views/")
    for path in ("views/a.html", "api/1.py", "api/2.py"):
        watched_log.write_file(path)
    assert repo.get_task()["unplanned"] == ["api/1.py", "api/2.py"]
    assert "Unplanned: api/1.py, api/2.py" in repo.run_cli("status").stdout
    assert repo.get_alerts() == []

    watched_log.write_file("api/3.py")
    watched_log.write_file("api/4.py")
    (alert_file,) = wait_until(lambda: repo.list_alert_files("scope_creep"))
    assert alert_file.read_text().startswith("DRIFT DETECTED: Scope Creep")
    wait_until(lambda: "DRIFT DETECTED: Scope Creep" in (repo.root / "ACTIVE_TASKS.md").read_text())
    with closing(sqlite3.connect(repo.get_status()["database"])) as connection:
        assert connection.execute("SELECT state FROM alerts WHERE kind = 'scope_creep'").fetchall() == [("open",)]
    assert repo.run_git("status", "--porcelain") == "?? api/\n?? views/\n"

    (repo.root / "api/4.py").unlink()
    wait_until(lambda: not alert_file.exists())
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved"]


def test_time_overrun_is_raised_without_further_events(repo):
    repo.write_config("[anti_drift.tiers]\ntrivial = 0.005")
    repo.run_cli("task", "start", "Rename it", "--tier", "trivial")
    assert wait_until(lambda: repo.list_alert_files("time_overrun"))


def test_task_file_is_not_rewritten_between_an_agents_read_and_edit(repo, watched_log):
    task_file = repo.root / "ACTIVE_TASKS.md"
    wait_until(task_file.exists)
    watched_log.read_file("ACTIVE_TASKS.md")
    repo.run_cli("status")
    content_at_read = task_file.read_bytes()
    for _ in range(2):
        watched_log.run_command("pytest", FAILING_OUTPUT, 1)
    assert len(repo.get_alerts()) == 1
    assert task_file.read_bytes() == content_at_read
    watched_log.write_file("ACTIVE_TASKS.md", content_at_read.decode() + "A note\n")
    watched_log.end_turn()
    wait_until(lambda: "Error Cascade" in task_file.read_text())
    assert task_file.read_text().endswith("A note\n")


def test_scans_never_hold_the_index_lock(repo, watched_log):
    for number in range(150):
        repo.write(f"f{number % 7}.txt", str(number))
        repo.run_git("add", "-A")
    assert repo.get_status()["running"]


def test_file_name_with_invalid_utf8_is_reported_and_stored(repo):
    repo.run_cli("task", "start", "Look only", "--read-only")
    file_name = os.fsdecode(b"caf\xe9.txt")
    try:
        repo.write(file_name)
    except OSError:
        pytest.skip("the file system rejects names that are not UTF-8")
    assert [alert["files"] for alert in repo.get_alerts()] == [[file_name]]
    assert "caf\\xe9.txt" in repo.run_cli("status").stdout
    repo.run_cli("stop")
    repo.run_cli("start")
    assert repo.get_task()["touched"] == [file_name]


def test_valid_config_edit_is_activated_and_an_invalid_one_is_not(repo):
    repo.run_cli("task", "start", "Work", "--files", "a.py")
    repo.write("b.py")
    repo.write_config("[anti_drift.signals]\nscope_creep_threshold = 0")
    wait_until(lambda: repo.list_alert_files("scope_creep"))
    repo.write_config("[anti_drift.signals]\nscope_creep_treshold = 9")
    (problem,) = wait_until(lambda: repo.get_status()["problems"])
    assert "did you mean scope_creep_threshold" in problem
    assert repo.list_alert_files("scope_creep")


def test_deleted_alert_files_are_recreated(repo, watched_log):
    for _ in range(2):
        watched_log.run_command("pytest", FAILING_OUTPUT, 1)
    wait_until(lambda: repo.list_alert_files("error_cascade"))
    with repo.suspend_daemon():
        shutil.rmtree(repo.root / ".agents")
    assert wait_until(lambda: repo.list_alert_files("error_cascade"))


def read_watched_inodes(pid):
    """Return the inode numbers on which the process `pid` has an inotify watch."""
    inodes = set()
    for fdinfo_file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):  # The descriptor was closed after the directory was listed.
            for hex_inode in re.findall(r"\bino:([0-9a-f]+)", fdinfo_file.read_text()):
                inodes.add(int(hex_inode, 16))
    return inodes


@pytest.mark.skipif(sys.platform != "linux", reason="requires inotify")
def test_ignored_directories_have_no_inotify_watches(repo):
    repo.write(".gitignore", "node_modules/\n")
    for number in range(30):
        repo.write(f"node_modules/p{number}/index.js")
    pid = repo.run_cli_json("start")["pid"]
    repo.run_cli("task", "start", "Look only", "--read-only")
    for number in range(30):
        repo.write(f"web/node_modules/p{number}/index.js")
    repo.write("web/app.js")
    wait_until(lambda: repo.list_alert_files("scope_creep"))
    ignored_inodes = {path.stat().st_ino for path in repo.root.glob("**/node_modules/**")}
    watched_inodes = read_watched_inodes(pid)
    assert (repo.root / "web").stat().st_ino in watched_inodes
    assert ignored_inodes.isdisjoint(watched_inodes)
