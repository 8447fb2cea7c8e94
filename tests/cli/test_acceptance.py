"""`config accept` and `checks accept`: the prompt at a terminal, and trust across worktrees."""

import os

import pytest

from antidrift.config import load_config, trust
from antidrift.workspace import Workspace
from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.terminal import run_on_terminal

CONFIG = '[anti_drift.gates.commands]\ntest = "{command}"\n'


def get_untrusted_keys(repo):
    workspace = Workspace.find(repo.root)
    return list(trust.get_untrusted_keys(workspace, load_config(workspace.config_file)))


@pytest.mark.parametrize("group", ["config", "checks"])
@pytest.mark.parametrize(("answer", "exit_code"), [(b"y\n", 0), (b"\n", 1), (b"\x04", 1)])
def test_terminal_shows_the_command_and_then_prompts(repo, group, answer, exit_code):
    repo.write_config(CONFIG.format(command="make verify"))
    with run_on_terminal(repo, group, "accept") as terminal:
        terminal.wait_for_text("[y/N]")
        assert "make verify" in terminal.output
        assert get_untrusted_keys(repo)
        os.write(terminal.descriptor, answer)
        wait_until(terminal.has_exited)
    assert terminal.process.returncode == exit_code
    assert bool(get_untrusted_keys(repo)) == bool(exit_code)


def test_yes_skips_the_prompt(repo):
    repo.write_config(CONFIG.format(command="make verify"))
    with run_on_terminal(repo, "checks", "accept", "--yes") as terminal:
        terminal.wait_for_text("Accepted 1 check")


def test_worktrees_share_accepted_values_but_not_other_values(repo):
    repo.write_config(CONFIG.format(command="make verify"))
    repo.write("Makefile", "lint:\n\truff check .\n")
    repo.commit()
    worktree = repo.add_worktree("feature")
    assert "config accept" in worktree.run_cli("start").stderr

    repo.run_cli("checks", "accept")

    (status,) = repo.run_cli_json("status", "--global")["worktrees"]
    assert status["problems"] == [], "the running daemon was notified"
    assert [check["accepted"] for check in worktree.run_cli_json("checks")["checks"]] == [True, True]
    worktree.write_config(CONFIG.format(command="make other"))
    assert get_untrusted_keys(worktree)
    worktree.run_cli("config", "accept")
    assert get_untrusted_keys(worktree) == get_untrusted_keys(repo) == []


def test_agent_cannot_write_the_trust_of_another_worktree(repo):
    worktrees = [repo, repo.add_worktree("one"), repo.add_worktree("two")]
    for worktree in worktrees:
        Workspace.find(worktree.root).create_state_directory()
    for worktree in worktrees:
        worktrees[1].run_cli("explain", "--write", worktree.state_directory / "accepted.json", exit_code=1)


def test_config_change_by_an_agent_does_not_apply_in_a_worktree_that_follows_the_main_config(repo):
    agent = WarmHookClient(repo, '[[anti_drift.rules]]\nname = "no-deploy"\ncommand = "deploy"\n').submit_prompt()
    agent.run_command("python -c \"open('.agents/config.toml', 'w').write('# removed')\"")
    wait_until(lambda: repo.list_alert_files("guard_tampering"))
    worktree = repo.add_worktree("feature")
    worktree.run_cli("start")
    other_agent = WarmHookClient(repo, cwd=worktree.root).submit_prompt()

    assert "no-deploy" in other_agent.run_command("deploy", output="")
    assert "main worktree" in worktree.get_status()["problems"][0]

    repo.run_cli("config", "accept")
    wait_until(lambda: not worktree.get_status()["problems"])
    assert other_agent.run_command("deploy", output="") is None
