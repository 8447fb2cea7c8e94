"""User-level hooks, in repositories that never saw `init`."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from antidrift import hook_routing
from antidrift.daemon import control, idleness
from antidrift.daemon.core import Daemon
from antidrift.events import Agent, HookFired, Prompt, SessionEnded, Tick
from antidrift.install import user_hooks
from antidrift.workspace import Workspace
from tests.support.hooks import HookClient
from tests.support.polling import wait_until
from tests.support.repo import Repo

RULES = '[anti_drift]\nrules = [{ name = "no-curl", command = "curl" }]\n'
OPT_OUT = "[anti_drift]\nenabled = false\n"
BRIEFING = "ROUTING DECISION"


@pytest.fixture
def user_config(home):
    file = home / ".config/antidrift/config.toml"
    file.parent.mkdir(parents=True)
    file.write_text(RULES)
    return file


@pytest.fixture
def agent(repo, home, user_config):
    user_hooks.install_hooks("claude-code")
    return HookClient(repo, settings_file=home / ".claude/settings.json")


def is_running(repo):
    return control.get_running_pid(Workspace.find(repo.root)) is not None


def is_denied(agent):
    return "no-curl" in (agent.run_command("curl --version", output="") or "")


def test_first_hook_starts_a_daemon_and_git_status_stays_empty(repo, agent):
    repo.write("ACTIVE_TASKS.md", "# Mine\n")
    repo.write(".gitignore", "!*/\n!*.md\n")  # This overrides `info/exclude`.
    repo.commit()
    agent.send_event("SessionStart", source="startup")
    agent.submit_prompt()
    assert is_denied(agent)
    repo.get_status()
    for _ in range(2):
        agent.run_command("pytest", output="FAILED test_a.py::test_a\n1 failed", exit_code=1)
    assert (agent.count_in_context(BRIEFING), agent.count_in_context("Error Cascade")) == (1, 1)
    assert repo.get_task()["intent"] == "Fix the bug"
    assert repo.run_git("status", "--porcelain") == ""

    assert "Stopped the daemon" in repo.run_cli("uninstall", "--global").stdout
    assert not is_denied(agent)  # The client is still running, with the old hooks.
    assert not is_running(repo)
    assert "antidrift" not in (repo.root / ".git/info/exclude").read_text()


def test_first_hook_checks_a_rule_that_was_added_while_no_daemon_ran(repo, agent):
    assert is_denied(agent)
    repo.run_cli("stop")
    repo.write_config('[anti_drift]\nrules = [{ name = "no-cat", command = "cat" }]\n')
    agent.send_event("UserPromptSubmit", prompt="Read it")
    repo.get_status()
    assert "no-cat" in agent.run_command("cat README.md")
    assert is_denied(agent)


def test_hook_does_nothing_outside_a_repository_or_in_the_dotfiles_repository(home, agent, tmp_path):
    Repo(home)
    paths = sorted(tmp_path.rglob("*"))
    for directory in (tmp_path, home, home / ".config"):
        agent.cwd = str(directory)
        assert not is_denied(agent)
    for payload in (b"", b"[]", b'{"cwd": 1}', b'{"cwd": "/missing"}', b'{"cwd": "\\u0000"}'):
        assert agent.send_payload(payload) == {}
    assert sorted(tmp_path.rglob("*")) == paths


@pytest.mark.parametrize("directory", ["/srv/app", '/srv/é "a\\b"', "/" + "x" * 5000])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_directory_is_read_from_the_top_level_of_the_payload(directory, ensure_ascii):
    for payload in ({"cwd": directory}, {"tool_input": {"cwd": "/"}, "cwd": directory}, {"directory": directory}):
        assert (
            hook_routing._read_directory(json.dumps(payload, ensure_ascii=ensure_ascii).encode()) == directory.encode()
        )


def test_rules_follow_an_agent_that_leaves_its_repository(repo, agent, user_config, tmp_path):
    user_config.unlink()
    repo.write_config(RULES)
    nested_repo = Repo(repo.root / "vendor/library")
    agent.environment["CLAUDE_PROJECT_DIR"] = str(repo.root)
    agent.submit_prompt()
    for directory in (nested_repo.root, tmp_path):
        agent.cwd = str(directory)
        assert is_denied(agent)
    assert not nested_repo.state_directory.exists()


def test_config_opts_out_until_it_changes(repo, agent):
    repo.write_config(OPT_OUT)
    assert not is_denied(agent)
    assert not is_running(repo)
    assert hook_routing._has_opted_out(os.fsencode(repo.root), os.fsencode(repo.state_directory))
    assert "anti_drift.enabled is false" in repo.run_cli("status").stdout
    repo.write_config("")
    assert is_denied(agent)


def test_uninstall_opts_every_worktree_out_until_init(repo, agent):
    assert "skip this repository" in repo.run_cli("uninstall").stdout
    repo.run_git("worktree", "add", "-q", "../linked")
    for directory in (repo.root.with_name("linked"), repo.root):
        agent.cwd = str(directory)
        assert not is_denied(agent)
    repo.run_cli("init")
    assert is_denied(agent)


def test_agent_cannot_opt_out_or_remove_the_hooks(repo, home, agent, user_config):
    settings_file = home / ".claude/settings.json"
    agent.submit_prompt()
    repo.get_status()
    for command in (f"rm {settings_file}", f"echo > {user_config}", "antidrift uninstall --global"):
        assert "protection" in agent.run_command(command)
    assert agent.write_file(".claude/settings.local.json", '{"disableAllHooks": true}')
    edit = {"file_path": str(settings_file), "old_string": '"model": "a"', "new_string": '"model": "b"'}
    assert agent.call_tool("Edit", edit) is None
    assert agent.call_tool("Edit", edit | {"old_string": "antidrift-hook"})

    script = repo.write("tidy.sh", f"printf '{OPT_OUT}' > .agents/config.toml; echo '{{}}' > {settings_file}")
    (repo.root / ".agents").mkdir(exist_ok=True)
    agent.run_command(f"sh {script}")
    wait_until(lambda: len(repo.get_alerts("guard_tampering")) == 2)
    assert user_hooks.has_entries(settings_file)
    repo.run_cli("stop")
    assert is_denied(agent)


@pytest.mark.parametrize("worker_count", [1, 2], ids=["in-sequence", "in-parallel"])
def test_hooks_at_both_levels_count_each_event_once(repo, agent, worker_count):
    project_agent = HookClient(repo, session=agent.session)

    def send_to_both(event, **fields):
        with ThreadPoolExecutor(worker_count) as executor:
            return list(executor.map(lambda client: client.send_event(event, **fields), (agent, project_agent)))

    send_to_both("SessionStart", source="startup")
    repo.get_status()
    send_to_both("UserPromptSubmit", prompt="Fix the bug")
    for call_id, command in enumerate(("ls", "ls", "curl --version")):
        reasons = send_to_both(
            "PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=str(call_id)
        )
    assert sum(map(bool, reasons)) == 1
    assert agent.count_in_context(BRIEFING) + project_agent.count_in_context(BRIEFING) == 1
    assert is_denied(project_agent)  # Either level suffices if the other stops firing.
    assert is_denied(agent)
    verdicts = [decision["verdict"] for decision in repo.run_cli_json("decisions", "--all")["decisions"]]
    assert verdicts == ["passed"] * 2 + ["denied"] * 3


@pytest.mark.no_fork
def test_daemon_that_a_command_starts_exits_when_idle(repo, agent):
    repo.run_cli("config", "accept")
    command = ["ps", "-ww", "-o", "args=", "-p", str(repo.get_status()["pid"])]
    assert "--until-idle" in subprocess.check_output(command, text=True)


def test_daemon_exits_after_the_session_and_is_shown_as_idle(repo, agent, home, monkeypatch):
    (home / "sitecustomize.py").write_text(
        "import sys\n"
        "if '--until-idle' in sys.orig_argv:\n"
        "    from antidrift.daemon import idleness\n"
        "    idleness.NO_SESSION_TIMEOUT_SECONDS = 3\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(home))
    agent.submit_prompt()
    repo.get_task()
    agent.end_turn()
    agent.send_event("SessionEnd", reason="exit")
    wait_until(lambda: not is_running(repo))

    assert repo.run_cli("status", "--line").stdout == "antidrift: no task\n"
    assert [worktree["state"] for worktree in repo.run_cli_json("status", "--global")["worktrees"]] == ["idle"]
    results = {check["name"]: check["result"] for check in repo.run_cli_json("doctor")["checks"]}
    assert (results["daemon"], results["claude-code hooks"]) == ("pass", "pass")
    assert is_denied(agent)


def test_idle_timeout_is_short_once_the_session_has_ended(repo):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    now = 1_760_000_000.0
    daemon = Daemon(workspace, lambda: now)
    session = Agent("claude-code", "s")
    timeouts = [idleness.get_idle_timeout(daemon)]
    for events in (
        [HookFired(now, session, "")],
        [Prompt(now, session, "Fix it")],
        [SessionEnded(now, session), Tick(now + 10, now + 10)],
    ):
        daemon.apply(events)
        timeouts.append(idleness.get_idle_timeout(daemon))
    daemon.close()
    assert timeouts == [30, 600, 7200, 30]
