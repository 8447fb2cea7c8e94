"""`status`, `alerts` and `top` with `--global`, the ids that they show, and the history that worktrees share."""

import json
import os
import shutil
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner

from antidrift import cli
from antidrift.clients import HOOK_ADAPTERS
from antidrift.daemon.core import Daemon
from antidrift.errors import AntidriftError
from antidrift.install.disabled_hooks import DISABLE_SETTING_PATTERN, SETTINGS_FILES
from antidrift.monitor.commands import EscalateTask, StartTask
from antidrift.workspace import Workspace, registry
from tests.support.cli import CLI_COMMAND
from tests.support.hooks import HookClient
from tests.support.polling import wait_until
from tests.support.repo import Repo

APPROVAL_RULE = '[[anti_drift.rules]]\nname = "ask-first"\ncommand = "deploy"\naction = "approve"\n'


def invoke_cli(*args):
    """Run a command in this process, whose working directory is the home directory, and return its result."""
    return CliRunner().invoke(cli.antidrift, list(map(str, args)), catch_exceptions=False)


def invoke_json(*args):
    return json.loads(invoke_cli(*args, "--json").stdout)


def store_task(repo, intent, escalation=""):
    """Store an open task as a daemon that has since stopped would have."""
    workspace = Workspace.find(repo.root)
    registry.register_worktrees(workspace)
    with closing(Daemon(workspace)) as daemon:
        daemon.catch_up(os.environ)
        daemon.monitor.execute_command(StartTask(intent=intent), daemon.now())
        if escalation:
            daemon.monitor.execute_command(EscalateTask(text=escalation), daemon.now())
    return workspace


def get_states():
    return [(status["name"], status["state"]) for status in invoke_json("status", "--global")["worktrees"]]


@pytest.mark.parametrize("command", ["status", "alerts", "top"])
def test_no_worktree_is_not_reported_as_all_well(command):
    assert "No worktree is watched" in invoke_cli(command, "--global").stdout


def test_worktrees_that_need_the_user_come_first(repo, tmp_path):
    store_task(Repo(tmp_path / "api"), "Rename the route")
    store_task(repo, "Fix the form")
    worktree = repo.add_worktree("zoom")
    store_task(worktree, "Add zoom \x1b[2J", "Which library?")

    assert get_states() == [("zoom", "escalated"), ("api", "stopped"), ("project", "stopped")]
    status = invoke_json("status", "--global")["worktrees"][0]
    assert status["root"] == str(worktree.root)
    assert status.keys() >= worktree.get_status().keys()
    assert status["alerts"] == invoke_json("alerts", "--global")["alerts"]
    assert [(alert["id"], alert["task"]) for alert in status["alerts"]] == [("zoom:1", status["tasks"][0]["id"])]
    for command in ("status", "top"):
        text = invoke_cli(command, "--global").stdout
        assert text.index("#zoom:1") < text.index("Rename the route") < text.index("Fix the form")
        assert "\x1b" not in text


def test_unreadable_database_hides_no_other_worktree(repo, tmp_path):
    store_task(repo, "Fix the form", "Which field?")
    store_task(Repo(tmp_path / "api"), "Rename the route").database.write_bytes(b"corrupt" * 1000)
    assert get_states() == [("project", "escalated"), ("api", "problem")]
    result = invoke_cli("alerts", "--global")
    assert "Which field?" in result.stdout
    assert "api/.git/antidrift/antidrift.db" in result.stderr


def test_deleted_and_uninstalled_repositories_are_not_listed(repo, tmp_path):
    shutil.rmtree(store_task(Repo(tmp_path / "api"), "Rename the route", "Which route?").root)
    store_task(repo, "Fix the form", "Which field?")
    repo.run_cli("uninstall")
    assert get_states() == []
    assert invoke_json("alerts", "--global") == {"alerts": []}
    assert [alert["id"] for alert in invoke_json("alerts", "--global", "--all")["alerts"]] == ["project:1"]


def test_history_is_shared_and_outlives_the_worktree(repo):
    store_task(repo, "Fix the form")
    worktree = repo.add_worktree("zoom")
    store_task(worktree, "Add zoom", "Which library?")
    assert repo.get_alerts() == [], "an open alert belongs to its own worktree"

    repo.run_git("worktree", "remove", "--force", worktree.root)

    tasks = repo.run_cli_json("status", "--all")["tasks"]
    assert [(task["id"], task["state"]) for task in tasks] == [(1, "open"), ("zoom:1", "closed")]
    assert [(alert["id"], alert["state"], alert["root"]) for alert in repo.get_alerts()] == [
        ("zoom:1", "resolved", str(worktree.root))
    ]
    assert get_states() == [("project", "stopped")]
    assert "zoom [removed]" in invoke_cli("status", "--global", "--all").stdout
    for options, has_own_task in (([], True), (["--task", "zoom:1"], False), (["--last", 1], False)):
        repo.run_cli("report", *options)
        page = (repo.state_directory / "report.html").read_text()
        assert "Task zoom:1, closed" in page
        assert "Which library?" in page
        assert ("Fix the form" in page) == has_own_task


def test_lost_work_of_a_removed_worktree_is_restored_to_the_current_one(repo, home):
    worktree = repo.add_worktree("zoom")
    worktree.write("README.md", "draft\n")
    worktree.write("notes.txt", "notes\n")
    agent = HookClient(repo, cwd=worktree.root).submit_prompt()
    assert agent.run_command("rm README.md notes.txt")
    assert agent.run_command("rm README.md notes.txt") is None
    alert_id = f"zoom:{wait_until(lambda: worktree.get_alerts('work_lost'))[0]['id']}"
    worktree.run_cli("stop")
    repo.run_git("worktree", "remove", "--force", worktree.root)

    assert "was removed" in repo.run_cli("restore", alert_id, cwd=home, exit_code=2).stderr
    repo.run_cli("restore", alert_id)
    assert [(repo.root / path).read_text() for path in ("README.md", "notes.txt")] == ["# project\n", "notes\n"]
    repo.run_cli("restore", alert_id, "--force")
    assert (repo.root / "README.md").read_text() == "draft\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["ack", "project:1", "shop:1"], "no worktree is named shop"),
        (["approve", "..:1"], "no worktree is named"),
        (["ack", "1"], "alerts --global"),
        (["restore", "project:1"], "project:1 is not the id of a work_lost alert"),
    ],
)
def test_wrong_id_changes_nothing(repo, args, message):
    store_task(repo, "Fix the form", "Which field?")
    with pytest.raises(AntidriftError, match=message):
        invoke_cli(*args)
    assert get_states() == [("project", "escalated")]


def test_malformed_id_is_a_usage_error():
    result = invoke_cli("ack", "shop:")
    assert result.exit_code == 2
    assert "WORKTREE:NUMBER" in result.stderr


def test_ids_work_from_any_directory(repo, home):
    store_task(repo, "Fix the form", "Which field?")
    worktree = repo.add_worktree("zoom")
    worktree.write("README.md", "the user's draft\n")
    agent = HookClient(repo, APPROVAL_RULE, cwd=worktree.root).submit_prompt()
    agent.run_command("git checkout README.md")
    assert agent.run_command("git checkout README.md") is None
    (alert,) = wait_until(lambda: worktree.get_alerts("work_lost"))
    assert "ask-first" in agent.run_command("deploy", output="")
    worktree.run_cli("stop")

    status = invoke_json("status", "--global")["worktrees"][1]
    assert (status["state"], status["running"]) == ("approval", False)
    repo.run_cli("approve", status["approvals"][0]["id"], cwd=home)
    assert agent.run_command("deploy", output="") is None

    alert_id = f"zoom:{alert['id']}"
    assert f"`antidrift restore {alert_id}`" in invoke_cli("alerts", "--global").stdout
    assert repo.run_cli_json("ack", alert_id, 1) == {"acknowledged": [alert_id, 1]}
    repo.run_cli("restore", alert_id, "README.md", cwd=home)
    assert (worktree.root / "README.md").read_text() == "the user's draft\n"
    assert invoke_json("alerts", "--global") == {"alerts": []}


def test_frozen_daemon_is_a_problem_and_delays_nothing(repo):
    repo.run_cli("start")
    assert get_states() == [("project", "idle")]
    with repo.suspend_daemon():
        os.utime(repo.state_directory / "line", (0, 0))
        assert get_states() == [("project", "problem")]


def test_follow_includes_a_worktree_that_is_registered_later(repo):
    store_task(repo, "Fix the form", "Which field?")
    with subprocess.Popen(
        [*CLI_COMMAND, "alerts", "--global", "--follow", "--json"], stdout=subprocess.PIPE
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["id"] == "project:1"
            store_task(repo.add_worktree("zoom"), "Add zoom", "Which library?")
            assert json.loads(process.stdout.readline())["id"] == "zoom:1"
        finally:
            process.terminate()


def test_unwritable_registry_leaves_the_worktree_watched(repo, home):
    (home / ".local").write_text("not a directory")
    repo.run_cli("start")
    assert repo.get_status()["running"]
    assert "will not list this worktree" in repo.read_daemon_log()


def test_removed_user_level_hooks_are_a_problem(repo, home):
    store_task(repo, "Fix the form")
    invoke_cli("init", "--global", "--agent", "claude-code")
    assert get_states() == [("project", "stopped")]
    (home / ".claude/settings.json").write_text("{}")
    assert get_states() == [("project", "problem")]


@pytest.mark.parametrize("options", [[], ["--global"]])
def test_project_setting_that_turns_hooks_off_is_a_problem(repo, options):
    invoke_cli("-C", repo.root, "init", "--agent", "claude-code", *options)
    store_task(repo, "Fix the form")
    assert get_states() == [("project", "stopped")]
    repo.write(".claude/settings.json", '{"disableAllHooks": true}')
    (status,) = invoke_json("status", "--global")["worktrees"]
    (problem,) = status["problems"]
    assert status["state"] == "problem"
    assert "hooks are off here: disableAllHooks" in problem


def test_search_for_disabling_settings_covers_every_client():
    for adapter in HOOK_ADAPTERS.values():
        if adapter.disable_setting:
            assert DISABLE_SETTING_PATTERN.search(f"{adapter.disable_setting} = false".encode())
            assert {path for path in adapter.other_settings_files if path[0] != "~"} <= set(SETTINGS_FILES)
