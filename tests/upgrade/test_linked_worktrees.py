"""The release stored a linked worktree's state in a directory that `git worktree remove` deletes."""

from antidrift.store import history
from antidrift.workspace import registry
from tests.support.hooks import HookClient
from tests.support.polling import wait_until

CONFIG = """
[[anti_drift.rules]]
name = "no-rm"
command = "rm"
[anti_drift.notify]
command = ["true"]
"""


def start_escalated_task(repo):
    """Return a linked worktree with its own hooks, accepted config and history, and its agent."""
    repo.write_config(CONFIG)
    repo.commit()
    worktree = repo.add_worktree("feature")
    agent = HookClient(worktree)
    worktree.run_cli("config", "accept")
    agent.submit_prompt("Rewrite README.md")
    agent.write_file("README.md", "rewritten\n")
    wait_until(lambda: worktree.get_task()["touched"])
    worktree.run_cli("task", "escalate", "Which heading?")
    assert worktree.state_directory.name == "antidrift"
    return worktree, agent


def test_state_moves_under_a_running_daemon_and_its_hooks_still_work(repo, installation):
    worktree, agent = start_escalated_task(repo)
    old_alerts = worktree.get_alerts()

    installation.replace_package()
    wait_until(lambda: worktree.state_directory.parent == repo.state_directory / "worktrees", timeout=60)
    wait_until(lambda: "Watching" in worktree.read_daemon_log().partition(" Stopped")[2], timeout=60)

    assert "no-rm" in agent.run_command("rm README.md")
    assert worktree.get_status()["problems"] == []
    assert worktree.get_alerts() == old_alerts
    assert "fail" not in [check["result"] for check in worktree.run_cli_json("doctor")["checks"]]
    worktree.run_cli("task", "revert", "README.md")
    assert (worktree.root / "README.md").read_text() == "# project\n"
    worktree.run_cli("stop")
    assert "no-rm" in agent.run_command("rm README.md")
    assert worktree.get_status()["running"]
    assert "Traceback" not in worktree.read_daemon_log()


def test_daemon_of_the_main_worktree_migrates_an_idle_worktree(repo, installation):
    worktree, _ = start_escalated_task(repo)
    worktree.run_cli("stop")
    old_files = {path.name for path in worktree.state_directory.iterdir()}

    installation.replace_package()
    repo.run_cli("start")
    repo.run_git("worktree", "remove", "--force", worktree.root)

    assert repo.get_status()["problems"] == [], "the config was accepted in the removed worktree"
    removed_worktree = registry.list_watched_worktrees()[0]
    assert {path.name for path in removed_worktree.state_directory.iterdir()} == old_files | {"worktree.json"}
    assert [(task["intent"], task["state"]) for task in history.list_tasks(removed_worktree)] == [
        ("Rewrite README.md", "closed")
    ]
    assert "Which heading?" in history.list_alerts(removed_worktree)[-1]["summary"]
