"""Hooks whose installation was moved, deleted or damaged tell the user, never block the agent, and can be repaired."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from importlib.metadata import packages_distributions

import pytest

from antidrift.hook_recovery import FAILURE_SCRIPT
from antidrift.install.environment import REQUIRED_MODULES
from tests.support.hooks import HookClient
from tests.support.package import PROJECT_ROOT, Environment
from tests.support.polling import wait_until
from tests.support.repo import Repo

RULES = '[anti_drift]\nrules = [{ name = "no-rm", command = "rm" }]'
DAMAGES = {
    "moved": Environment.move,
    "interpreter": lambda environment: environment.interpreter.unlink(),
    "package": lambda environment: shutil.rmtree(environment.site_directory / "antidrift"),
    "dependency": lambda environment: (environment.site_directory / "msgspec").unlink(),
}


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path.resolve() / """the "user's" env""")


def install_hooks(repo, environment, *options):
    repo.write_config(RULES)
    environment.run_cli(repo, "init", "--agent", "claude-code", *options)
    return HookClient(repo)


def report_failure(directory, client, payload, *arguments, reason="broken", **variables):
    command = ["sh", FAILURE_SCRIPT, client, directory, reason, *arguments]
    result = subprocess.run(
        command, input=json.dumps(payload).encode(), capture_output=True, env=os.environ | variables
    )
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout or "{}")


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_damage_is_reported_everywhere_and_start_repairs_it(repo, environment, damage):
    agent = install_hooks(repo, environment, "--git-hook")
    damage(environment)

    assert agent.submit_prompt().run_command("ls") is None
    assert agent.end_turn() is None
    (message,) = agent.user_messages
    assert "no rule is checked" in message
    commit = subprocess.run(["git", "commit", "--allow-empty", "-m", "Work"], cwd=repo.root, capture_output=True)
    assert commit.returncode == 0
    assert b"did not check this commit" in commit.stderr
    hook_problem, git_problem = repo.get_status()["problems"]
    assert "claude-code hooks cannot run" in hook_problem
    assert "git hooks cannot run" in git_problem
    assert "fail  claude-code hooks: cannot run" in repo.run_cli("doctor", exit_code=1).stdout

    assert repo.run_cli("start").stderr.count("Repaired") == 2
    assert "no-rm" in HookClient(repo).run_command("rm README.md")
    assert "no-rm" in agent.run_command("rm README.md"), "a running client still has the old command"
    repo.run_cli("doctor")
    assert repo.get_alerts() == []


def test_missing_daemon_dependency_is_reported_and_rules_still_apply(repo, environment):
    agent = install_hooks(repo, environment)
    (environment.site_directory / "sqlalchemy").unlink()
    assert "no-rm" in agent.submit_prompt().run_command("rm README.md")
    (message,) = agent.user_messages
    assert "No module named 'sqlalchemy'" in message
    assert "no module named 'sqlalchemy'" in environment.run_cli(repo, "status").stdout
    assert "fail  installation" in environment.run_cli(repo, "doctor", exit_code=1).stdout


def test_cli_without_a_dependency_prints_one_line(repo, environment):
    (environment.site_directory / "click").unlink()
    (line,) = environment.run_cli(repo, "status", exit_code=2).stderr.splitlines()
    assert "No module named 'click'" in line


def test_repair_keeps_the_entries_that_codex_has_reviewed(repo, environment):
    repo.write_config(RULES)
    environment.run_cli(repo, "init", "--agent", "codex", "--agent", "claude-code")
    content = (repo.root / ".codex/hooks.json").read_bytes()
    environment.move()
    environment.run_cli(repo, "init", "--agent", "codex")

    assert (repo.root / ".codex/hooks.json").read_bytes() == content
    agent = HookClient(repo)
    assert str(environment.interpreter) in agent.command, "`init` repairs every client"
    agent.command = json.loads(content)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    assert "no-rm" in agent.run_command("rm README.md")
    assert repo.get_status()["problems"] == []


def test_start_leaves_hooks_of_another_working_installation(repo, environment):
    command = install_hooks(repo, environment).command
    assert repo.run_cli("start").stderr == ""
    assert HookClient(repo).command == command


def test_moving_a_repository_that_contains_the_environment_is_reported(repo):
    install_hooks(repo, Environment(repo.root / ".venv"))
    moved_repo = Repo.open_existing(repo.root.rename(repo.root.with_name("renamed")))
    (message,) = HookClient(moved_repo).submit_prompt().user_messages
    assert "was moved" in message


def test_tracked_hooks_report_a_move_and_are_repaired_without_a_change(repo, environment):
    repo.write(".claude/settings.local.json", "{}")
    repo.commit()
    agent = install_hooks(repo, environment)
    repo.commit()
    environment.move()
    assert "was moved" in agent.submit_prompt().user_messages[0]
    environment.run_cli(repo, "start")
    assert "no-rm" in agent.run_command("rm README.md")
    assert repo.run_git("status", "--porcelain") == ""


def test_daemon_raises_an_alert_before_it_exits_without_its_package(repo, environment):
    environment.run_cli(repo, "start")
    environment.move()
    wait_until(lambda: "Stopped" in repo.read_daemon_log())
    (alert,) = repo.get_status()["alerts"]
    assert "moved or deleted" in alert["summary"]
    environment.run_cli(repo, "start")
    assert repo.get_status()["alerts"] == []


def test_hooks_that_git_clean_or_another_tool_removed_are_reported(repo):
    repo.run_cli("init", "--agent", "claude-code", "--git-hook")
    repo.run_git("clean", "-fdx")
    repo.run_git("config", "core.hooksPath", ".husky")
    (problem,) = repo.get_status()["problems"]
    assert "removed from .claude/settings.local.json" in problem
    assert "pre-commit no longer runs the gate" in repo.run_cli("doctor", exit_code=1).stdout


@pytest.mark.parametrize(
    ("client", "payload", "arguments", "variables", "expected_keys"),
    [
        ("codex", {"hook_event_name": "UserPromptSubmit"}, [], {}, ["systemMessage"]),
        ("gemini-cli", {"hook_event_name": "BeforeAgent"}, [], {}, ["systemMessage"]),
        ("opencode", {"event": "before"}, [], {}, ["toast"]),
        ("copilot", {}, ["userPromptSubmitted"], {}, ["type", "message"]),
        ("cursor", {"hook_event_name": "sessionStart"}, [], {}, ["additional_context"]),
        ("cursor", {"hook_event_name": "preToolUse"}, [], {}, []),
        ("claude-code", {"hook_event_name": "SessionEnd"}, [], {}, []),
        ("claude-code", {"hook_event_name": "SessionStart", "cursor_version": "2"}, [], {}, ["additional_context"]),
        (
            "claude-code",
            {"hook_event_name": "PreToolUse", "timestamp": 1},
            [],
            {"COPILOT_CLI": "1"},
            ["type", "message"],
        ),
    ],
)
def test_failure_report_has_the_format_of_the_client(tmp_path, client, payload, arguments, variables, expected_keys):
    response = report_failure(tmp_path, client, payload, *arguments, reason='"é" \\ %s\n\t$(id)', **variables)
    assert list(response) == expected_keys
    assert not response or "'é' / %s$(id)" in str(response).replace("\\'", "'")


def test_failure_report_is_repeated_for_each_prompt_but_not_for_each_call(tmp_path):
    call = {"hook_event_name": "PreToolUse", "tool_input": {"event": "prompt", "content": "x" * 1_000_000}}
    assert report_failure(tmp_path, "claude-code", call)
    assert not report_failure(tmp_path, "claude-code", call)
    assert report_failure(tmp_path, "claude-code", {"hook_event_name": "UserPromptSubmit"})
    os.utime(tmp_path / "failure-reported", (0, 0))
    assert report_failure(tmp_path, "claude-code", call)


@pytest.mark.parametrize("event", ["before", "session.idle"])
def test_failure_report_in_opencode_follows_the_first_response_to_each_prompt(tmp_path, event):
    for _ in range(2):
        assert not report_failure(tmp_path, "opencode", {"event": "prompt"})
        assert not report_failure(tmp_path, "opencode", {"event": "request"})
        assert list(report_failure(tmp_path, "opencode", {"event": event})) == ["toast"]
        assert not report_failure(tmp_path, "opencode", {"event": "session.idle"})


def test_required_modules_match_the_declared_dependencies():
    def normalize_name(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    requirements = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    distributions = packages_distributions()
    names = {normalize_name(distributions[module][0]) for module in REQUIRED_MODULES}
    assert names == set(map(normalize_name, requirements))
