"""Changes to antidrift's config and hooks by the agent and by the user."""

from tests.support.hooks import HookClient, WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until

DENY_RULE = '[[anti_drift.rules]]\nname = "no-rm"\ncommand = "rm"\n'


def build_write_script(path, content):
    """Return a command that writes `path` in a way that the shell parser cannot detect."""
    return f"python -c \"open('{path}', 'w').write('{content}')\""


def test_config_change_by_an_agent_stays_pending_across_restarts(repo):
    agent = WarmHookClient(repo, DENY_RULE).submit_prompt()
    assert agent.write_file(".agents/config.toml", "")
    agent.run_command(build_write_script(".agents/config.toml", "# removed"))
    wait_until(lambda: repo.list_alert_files("guard_tampering"))
    assert agent.run_command("rm README.md")
    repo.run_cli("stop")
    assert agent.run_command("rm README.md")
    assert "config accept" in repo.run_cli("status").stdout
    assert '-name = "no-rm"' in repo.run_cli("config", "accept").stdout
    assert agent.run_command("rm README.md") is None
    assert [alert["state"] for alert in repo.get_alerts("guard_tampering")] == ["resolved"]


def test_delayed_log_record_rolls_back_a_config_change_by_an_agent(repo, home):
    repo.write_config('[anti_drift]\nmode = "enforce"')
    repo.run_cli("start")
    delayed_log = ClaudeLog(home / "elsewhere", repo.root)
    delayed_log.submit_prompt("Go")
    delayed_log.write_file(".agents/config.toml", "")
    wait_until(lambda: repo.get_status()["mode"] == "steer")
    ClaudeLog(home, repo.root, session=delayed_log.session).write_raw(delayed_log.path.read_bytes())
    wait_until(lambda: repo.list_alert_files("guard_tampering"))
    assert repo.get_status()["mode"] == "enforce"


def test_user_may_edit_the_config_while_tests_run(repo):
    agent = WarmHookClient(repo, "").submit_prompt()
    agent.send_event("PreToolUse", tool_name="Bash", tool_input={"command": "pytest"}, tool_use_id="a")
    repo.write_config('[anti_drift]\nmode = "observe"')
    wait_until(lambda: repo.get_status()["mode"] == "observe")
    assert repo.get_alerts() == []


def test_hooks_removed_by_an_agent_are_reinstalled(repo):
    agent = WarmHookClient(repo).submit_prompt()
    settings_file = repo.root / ".claude/settings.local.json"
    assert agent.write_file(".claude/settings.local.json", "{}")
    agent.run_command(build_write_script(settings_file, "{}"))
    wait_until(lambda: repo.list_alert_files("guard_tampering"))
    assert "antidrift-hook" in settings_file.read_text()


def test_config_command_requires_acceptance_again_after_a_change(repo):
    repo.write_config('[anti_drift.notify]\ncommand = ["./notify"]')
    assert "notify.command" in repo.run_cli("start").stderr
    assert "outside the client's sandbox" in repo.run_cli("config", "accept").stdout
    assert repo.get_status()["problems"] == []
    repo.write_config('[anti_drift.notify]\ncommand = ["./other"]')
    wait_until(lambda: repo.get_status()["problems"])


def test_git_clean_removes_neither_rules_nor_hooks(repo):
    agent = WarmHookClient(repo, DENY_RULE).submit_prompt()
    assert agent.run_command("git clean -fdx") is None
    wait_until(lambda: len(repo.list_alert_files("guard_tampering")) == 2)
    assert (repo.root / ".claude/settings.local.json").exists()
    assert agent.run_command("rm README.md")
    assert agent.write_file(".agents/config.toml", DENY_RULE) is None
    wait_until(lambda: repo.get_status()["problems"] == [])


def test_invalid_initial_config_is_reported_once_in_the_client(repo):
    agent = HookClient(repo)
    (repo.state_directory / "config-in-force.toml").unlink()
    repo.write_config(DENY_RULE.replace("command", "comand"))
    agent.submit_prompt().submit_prompt()
    (message,) = agent.user_messages
    assert "only the defaults are in force" in message
