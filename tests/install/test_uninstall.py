"""After `uninstall`, a repository is as it was, except for the user's own text and the history."""

import json

import pytest

from antidrift.clients import HOOK_ADAPTERS
from antidrift.workspace import Workspace, excludes
from tests.support.hooks import HookClient
from tests.support.polling import wait_until
from tests.support.repo import Repo

SETTINGS_PATH = ".claude/settings.local.json"


@pytest.fixture
def worktree(repo):
    root = repo.root.with_name("linked")
    repo.run_git("worktree", "add", "-q", root)
    linked_repo = Repo.open_existing(root)
    yield linked_repo
    linked_repo.run_cli("stop")


def read_tree(repo):
    """Return the content of each file, and None for each directory, outside antidrift's state and git's objects."""
    paths = [path for path in repo.root.rglob("*") if ".git" not in path.parts]
    paths += [*repo.root.glob(".git/info/*"), *repo.root.glob(".git/hooks/*")]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def wait_for_block(file):
    wait_until(lambda: file.exists() and "antidrift:begin" in file.read_text())


def test_every_worktree_is_restored_and_no_daemon_restarts(repo, worktree):
    repo.write_config("")
    repo.write(SETTINGS_PATH, '\ufeff{ "model":"\\u00e9",  "hooks": {} }')
    repo.write(".gemini/settings.json", "{}")
    repo.run_git("add", ".gemini")
    original_trees = read_tree(repo), read_tree(worktree)
    repo.run_cli("init", "--git-hook", *(f"--agent={client}" for client in HOOK_ADAPTERS))
    agents = [HookClient(repo).submit_prompt(), HookClient(repo, cwd=worktree.root).submit_prompt()]
    agents[0].end_turn("ESCALATE: the tests need a database")
    wait_until(lambda: repo.list_alert_files("*"))
    wait_for_block(repo.root / "ACTIVE_TASKS.md")
    wait_for_block(worktree.root / "ACTIVE_TASKS.md")

    assert repo.run_cli("uninstall").stdout.count("Stopped the daemon") == 2
    for agent in agents:  # A running client keeps the hooks that it has loaded.
        agent.submit_prompt()
    assert not repo.get_status()["running"]
    assert not worktree.get_status()["running"]
    assert (read_tree(repo), read_tree(worktree)) == original_trees
    assert repo.get_task()["intent"] == "Fix the bug"

    repo.run_cli("init", "--agent", "claude-code")
    agents[1].submit_prompt()
    assert worktree.get_status()["running"]


@pytest.mark.parametrize("is_tracked", [True, False])
def test_task_file_keeps_the_bytes_of_the_user(repo, is_tracked):
    repo.write_config('[anti_drift]\nactive_tasks_file = "ops/my [board].md"')
    file = repo.write("ops/my [board].md", b"# Board\r\nno final line break")
    if is_tracked:
        repo.commit()
    original_tree = read_tree(repo)
    repo.run_cli("task", "start", "Fix the bug")
    wait_for_block(file)
    repo.run_cli("uninstall")
    assert read_tree(repo) == original_tree


def test_later_changes_of_the_user_are_kept(repo):
    exclude_file = repo.root / ".git/info/exclude"
    original_excludes = exclude_file.read_text()
    repo.write(SETTINGS_PATH, '{"model": "old"}')
    repo.run_cli("init", "--agent", "claude-code")
    repo.run_cli("task", "start", "Fix the bug")
    repo.run_cli("stop")
    repo.write(SETTINGS_PATH, (repo.root / SETTINGS_PATH).read_text().replace('"old"', '"new"'))
    repo.write(exclude_file, exclude_file.read_text() + "/scratch.txt\n")
    task_file = repo.root / "ACTIVE_TASKS.md"
    repo.write(task_file, f"Before\n{task_file.read_text()}After\n")

    repo.run_cli("uninstall")
    assert json.loads((repo.root / SETTINGS_PATH).read_text()) == {"model": "new"}
    assert exclude_file.read_text() == original_excludes + "/scratch.txt\n"
    assert task_file.read_text() == "Before\nAfter\n"


def test_history_stays_excluded_until_it_is_deleted(repo):
    original_tree = read_tree(repo)
    excludes.exclude_paths(Workspace.find(repo.root), "MISTAKES.md", "deleted report.html")
    mistakes_file = repo.write("MISTAKES.md")
    assert "Kept MISTAKES.md" in repo.run_cli("uninstall").stdout
    assert repo.run_git("status", "--porcelain") == ""
    assert "report" not in (repo.root / ".git/info/exclude").read_text()
    mistakes_file.unlink()
    repo.run_cli("uninstall")
    assert read_tree(repo) == original_tree


def test_unrecorded_entries_of_the_first_release_are_removed(repo):
    entries = "# antidrift\n.antidrift-partial-*\n/.codex/hooks.json\n/.agents/alerts/\n/ACTIVE_TASKS.md\n"
    exclude_file = repo.write(".git/info/exclude", f"/MISTAKES.md\n{entries}*.log\n")
    repo.run_cli("uninstall")
    assert exclude_file.read_text() == "/MISTAKES.md\n*.log\n"


def test_linked_worktree_with_its_own_hooks_leaves_the_others(repo, worktree):
    repo.run_cli("init", "--agent", "claude-code", "--git-hook")
    main_tree = read_tree(repo)
    worktree.run_cli("init", "--agent", "claude-code")
    assert "other worktrees keep" in worktree.run_cli("uninstall").stdout
    assert not (worktree.root / SETTINGS_PATH).exists()
    assert read_tree(repo) == main_tree
