"""Watcher limits and unusual states of the work tree."""

import shutil
import subprocess

import pytest

from tests.support.cli import CLI_COMMAND
from tests.support.hooks import HookClient
from tests.support.monitor_harness import MonitorHarness
from tests.support.polling import wait_until
from tests.support.repo import Repo

# Runs a command in a new user namespace that allows five inotify watches.
WATCH_LIMIT_WRAPPER = ["unshare", "-Ur", "sh", "-c", 'echo 5 > /proc/sys/user/max_inotify_watches && exec "$@"', "sh"]


def can_limit_watches():
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*WATCH_LIMIT_WRAPPER, "true"], capture_output=True).returncode == 0


def get_tree_source_state(repo):
    return repo.get_status()["sources"][0]["state"]


def test_event_queue_overflow_from_50000_files_raises_one_alert(repo):
    for directory_number in range(50):
        repo.write(f"{directory_number}/keep")
    repo.commit()
    repo.run_cli("task", "start", "Explain", "--read-only")
    with repo.suspend_daemon():
        for number in range(50_000):
            (repo.root / f"{number % 50}/{number}.txt").write_text(str(number))
    (alert_file,) = wait_until(lambda: repo.list_alert_files("scope_creep"), timeout=120)
    wait_until(lambda: "50000 files changed" in alert_file.read_text(), timeout=120)
    assert [len(alert["files"]) for alert in repo.get_alerts()] == [50_000]


def test_daemon_reports_the_watch_limit_and_polls(repo):
    if not can_limit_watches():
        pytest.skip("requires user namespaces")
    for directory_number in range(20):
        repo.write(f"a/{directory_number}/b/keep")
    repo.commit()
    subprocess.run([*WATCH_LIMIT_WRAPPER, *CLI_COMMAND, "start"], cwd=repo.root, check=True)
    repo.run_cli("task", "start", "Explain", "--read-only")
    assert "watch limit" in repo.get_alerts("blind")[0]["summary"]
    assert get_tree_source_state(repo) == "blind"
    repo.write("a/19/b/keep", "changed!")
    wait_until(lambda: repo.list_alert_files("scope_creep"))


def test_daemon_restarts_in_a_renamed_repository(repo):
    agent = HookClient(repo, '[[anti_drift.rules]]\nname = "r"\ncommand = "rm"')
    repo.run_cli("task", "start", "Explain", "--read-only")
    old_root = repo.root
    repo.root = old_root.rename(old_root.with_name("new name"))
    wait_until(lambda: f"Watching {repo.root}" in repo.read_daemon_log())
    repo.write("a.py")
    wait_until(lambda: repo.list_alert_files("scope_creep"))
    agent.cwd = str(repo.root)
    assert agent.run_command("rm a.py")
    assert "antidrift init" in repo.run_cli("doctor", exit_code=1).stdout
    assert not old_root.exists()


# A file added during a rebase cannot be distinguished from the rebased commit, so only the merge adds one.
@pytest.mark.parametrize(("operation", "added_paths"), [("merge", ["a2"]), ("rebase", [])])
def test_conflict_pauses_scans_and_incoming_changes_are_not_counted(repo, operation, added_paths):
    repo.run_git("checkout", "-qb", "side")
    for path in ("README.md", "a", "b", "c", "d", "e"):
        repo.write(path, "side\n")
    repo.commit()
    repo.run_git("checkout", "-q", "main")
    repo.write("README.md", "main\n")
    repo.commit()
    agent = HookClient(repo)
    repo.run_cli("task", "start", "Bring in the side branch", "--files", "README.md")
    agent.submit_prompt()

    agent.run_command(f"git {operation} side")
    wait_until(lambda: get_tree_source_state(repo) == f"paused for a {operation}")
    agent.write_file("README.md", "both\n")
    for path in added_paths:
        agent.write_file(path)
    continue_command = f"git add README.md {' '.join(added_paths)} && GIT_EDITOR=true git {operation} --continue"
    assert agent.run_command(continue_command) is None
    wait_until(lambda: get_tree_source_state(repo) == "ok")

    agent.write_file("own.py")
    wait_until(lambda: repo.get_task()["unplanned"] == [*added_paths, "own.py"])
    assert repo.get_alerts() == []


def test_submodule_counts_as_one_file_when_its_commit_changes(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.write("a.py")
    library.commit()
    repo.run_git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    repo.commit()
    harness = MonitorHarness(repo)
    harness.begin_task()
    harness.run_as_agent("cd lib && touch b.py c.py && git add . && git commit -qm More")
    assert harness.touched == ["lib"]
    harness.run_as_agent("git submodule update")
    assert harness.touched == []


def test_files_outside_a_sparse_checkout_do_not_count_as_deleted(repo):
    for path in ("in/a", "out/b", "out/c"):
        repo.write(path)
    repo.commit()
    harness = MonitorHarness(repo)
    harness.begin_task()
    harness.run_as_agent("git sparse-checkout set --cone --sparse-index in && echo x > in/a")
    assert not (repo.root / "out").exists()
    assert harness.touched == ["in/a"]
