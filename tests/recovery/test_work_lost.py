"""The losses that the scanner finds when no backup was made in advance."""

import pytest

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until


@pytest.fixture
def agent(repo):
    repo.write("README.md", "a day's work\n")
    repo.write("notes.txt", "untracked\n")
    return WarmHookClient(repo, "[anti_drift.guards]\ndestructive_commands = false\n").submit_prompt()


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("git reset --hard", "README.md"),
        ("git checkout -- README.md", "README.md"),
        ("git clean -f notes.txt", "notes.txt"),
        ("rm README.md", "README.md"),
    ],
)
def test_discarded_work_is_reported_and_can_be_restored(repo, agent, command, path):
    original_text = (repo.root / path).read_text()
    agent.write_file(path, f"{original_text}and the agent's line\n")
    wait_until(lambda: repo.get_task()["touched"])
    agent.run_command(command)
    wait_until(lambda: repo.list_alert_files("work_lost"))
    (alert,) = repo.get_alerts()
    assert (alert["level"], alert["files"]) == ("warning", [path])
    repo.run_cli("restore", alert["id"])
    assert (repo.root / path).read_text() == original_text
    wait_until(lambda: not repo.list_alert_files("work_lost"))


@pytest.mark.parametrize(
    "command",
    [
        "git stash",
        "git stash -u -- README.md notes.txt",
        "git stash && git stash pop",
        "mv notes.txt moved.txt",
        "git checkout -b side && git commit -am Work && git checkout main",
        "echo x > own.txt && sleep 0.3 && rm own.txt",
    ],
)
def test_stashed_moved_committed_or_agent_created_content_raises_no_alert(repo, agent, command):
    agent.run_command(command)
    repo.run_cli("task", "done")
    assert repo.get_alerts() == []


@pytest.mark.parametrize(
    ("prompt", "command", "level"),
    [
        ("Discard my changes", "git reset --hard", "notice"),
        ("Delete notes.txt", "rm notes.txt", "notice"),
        ("Clean up the imports", "rm notes.txt", "warning"),
        ("Add a button to reset all changes", "git reset --hard", "warning"),
    ],
)
def test_only_a_loss_that_the_user_requested_is_a_notice(repo, agent, prompt, command, level):
    agent.submit_prompt(prompt).run_command(command)
    wait_until(lambda: repo.list_alert_files("work_lost"))
    assert [alert["level"] for alert in repo.get_alerts()] == [level]
