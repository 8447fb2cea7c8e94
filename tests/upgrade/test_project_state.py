"""Hooks, accepted config, gate results and regression versions from the release remain usable after an upgrade."""

import json
import sys

from tests.support.hooks import HookClient, connect_to_daemon
from tests.support.polling import wait_until

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode", "copilot", "cursor")
DENY_RULE = '[[anti_drift.rules]]\nname = "no-rm"\ncommand = "rm"\n'
# One key of each kind that requires the user's acceptance.
CONFIG_REQUIRING_TRUST = """
[anti_drift.gates.commands]
test = "! grep BUG app.py"
[anti_drift.gates.checks.no-todo]
command = "! grep TODO app.py"
phases = ["post-execute"]
[anti_drift.gates.deploy]
urls = ["{url}/"]
[anti_drift.notify]
command = ["true"]
[anti_drift.otlp]
enabled = true
endpoint = "{url}"
"""
# Calls the tools that AGENTS.md lists.
AGENT_SCRIPT = f"""#!{sys.executable}
import json, os, sys
with open(os.environ["ANTIDRIFT_LOG"], "a") as log:
    print(json.dumps({{"type": "prompt", "text": sys.stdin.read()}}), file=log)
    for call_id, tool in enumerate(open("AGENTS.md").read().split()):
        print(json.dumps({{"type": "call", "id": call_id, "tool": tool}}), file=log)
        print(json.dumps({{"type": "result", "id": call_id}}), file=log)
"""


def run_init(repo):
    repo.run_cli("init", *(f"--agent={client}" for client in CLIENTS))


def read_hook_files(repo):
    """Return the content of every client's hook settings, by path."""
    contents = {}
    for directory in (".claude", ".codex", ".gemini", ".opencode", ".github", ".cursor"):
        paths = [path for path in (repo.root / directory).rglob("*") if path.is_file()]
        assert paths, directory
        for path in paths:
            contents[path] = path.read_bytes()
    return contents


def register_version(repo, name, instructions):
    repo.write("AGENTS.md", instructions)
    repo.run_cli("regress", "register", name, "--note", f"Version {name}")


def test_installed_hooks_still_deny_and_are_not_reported_as_tampered(repo, installation, upgrade):
    repo.write_config(DENY_RULE)
    run_init(repo)
    agent = connect_to_daemon(repo).submit_prompt()
    assert str(installation.package_directory) in agent.command
    old_hook_files = read_hook_files(repo)

    upgrade()

    assert "no-rm" in agent.run_command("rm README.md")
    assert agent.run_command("ls") is None
    assert repo.get_status()["problems"] == []
    assert repo.get_alerts() == []
    assert read_hook_files(repo) == old_hook_files
    run_init(repo)
    new_hook_files = read_hook_files(repo)
    unchanged_paths = [path for path in old_hook_files if new_hook_files[path] == old_hook_files[path]]
    assert unchanged_paths == [repo.root / ".codex/hooks.json"], "Codex would skip changed entries"
    assert "no-rm" in agent.run_command("rm README.md")
    assert "no-rm" in HookClient(repo).run_command("rm README.md")
    assert repo.get_alerts() == []
    repo.run_cli("uninstall")
    for path in old_hook_files:
        assert not path.exists() or "antidrift" not in path.read_text()


def test_launcher_for_tracked_settings_starts_the_new_daemon(repo, installation):
    repo.write(".claude/settings.local.json", "{}\n")
    repo.write_config(DENY_RULE)
    repo.commit()
    repo.run_cli("init", "--agent", "claude-code")
    agent = connect_to_daemon(repo).submit_prompt()
    assert "antidrift/hook " in agent.command
    repo.run_cli("stop")

    installation.replace_package()

    assert "no-rm" in agent.run_command("rm README.md")
    assert repo.get_status()["running"]
    assert repo.get_alerts() == []


def test_git_hook_still_blocks_commits(repo, installation):
    repo.run_cli("init", "--git-hook", "--agent", "claude-code")

    installation.replace_package()

    repo.write(".env", "A=1\n")
    repo.run_git("add", ".env")
    repo.run_git("commit", "-m", "Add the environment", check=False)
    assert repo.run_git("rev-list", "--count", "HEAD") == "1\n"
    repo.run_cli("start")
    assert "did not check this commit" in (repo.state_directory / "git-hook").read_text()
    repo.run_git("rm", "--force", ".env")
    repo.write("app.py", "x = 1\n")
    repo.commit("Add the application")
    repo.run_cli("uninstall")
    assert not (repo.root / ".git/hooks/pre-commit").exists()


def test_accepted_config_remains_accepted(http_server, repo, upgrade):
    repo.write("app.py", "x = 1\n")
    repo.write_config(CONFIG_REQUIRING_TRUST.format(url=http_server.url))
    repo.commit()
    agent = HookClient(repo)
    assert "config accept" in repo.run_cli("start").stderr
    repo.run_cli("config", "accept")

    upgrade()

    assert repo.get_status()["problems"] == []
    agent.submit_prompt("Change x in app.py")
    agent.write_file("app.py", "x = 'BUG'\n")
    assert "FAIL on test" in agent.end_turn()


def test_config_change_by_an_agent_remains_pending(repo, upgrade):
    agent = connect_to_daemon(repo, DENY_RULE).submit_prompt()
    agent.run_command("python -c \"open('.agents/config.toml', 'w').write('# removed')\"")
    wait_until(lambda: repo.list_alert_files("guard_tampering"))

    upgrade()

    assert "no-rm" in agent.run_command("rm README.md")
    repo.run_cli("config", "accept")
    assert agent.run_command("rm README.md") is None
    assert [alert["state"] for alert in repo.get_alerts("guard_tampering")] == ["resolved"]


def test_gate_results_and_a_failed_gate_are_retained(repo, upgrade):
    repo.write("app.py", "x = 1\n")
    repo.commit()
    repo.run_cli("gate", "json", "--text", "1")
    repo.run_cli("gate", "json", "--text", "invalid", exit_code=1)
    agent = connect_to_daemon(repo).submit_prompt("Change x in app.py")
    agent.write_file("app.py", "x = (\n")
    assert "FAIL on syntax" in agent.end_turn()
    old_failed_gate = repo.get_task()["failed_gate"]
    old_stats = repo.run_cli_json("gate", "stats")

    upgrade()

    assert repo.run_cli_json("gate", "stats") == old_stats
    assert repo.get_task()["failed_gate"] == old_failed_gate
    agent.submit_prompt("Add y")
    agent.write_file("other.py", "y = 1\n")
    assert "app.py" in agent.end_turn(), "the file that failed before the upgrade is checked again"
    repo.run_cli("gate", "json", "--text", "2")
    (json_stats,) = [check for check in repo.run_cli_json("gate", "stats")["checks"] if check["name"] == "json"]
    assert json_stats["runs"] == 3


def test_gate_runs_on_a_database_that_no_daemon_has_migrated(repo, installation):
    repo.run_cli("gate", "json", "--text", "1")
    old_stats = repo.run_cli_json("gate", "stats")

    installation.replace_package()

    assert repo.run_cli_json("gate", "stats") == old_stats
    repo.run_cli("gate", "json", "--text", "invalid", exit_code=1)
    (check,) = repo.run_cli_json("gate", "stats")["checks"]
    assert (check["runs"], check["pass_rate"]) == (2, 0.5)


def test_regression_versions_and_verdicts_are_retained(repo, installation):
    repo.write("agent.py", AGENT_SCRIPT).chmod(0o755)
    repo.write("AGENTS.md", "search\n")
    repo.write(".agents/cases/price.toml", 'prompt = "price"\n[expect]\ntools = ["search"]\n')
    repo.write_config('[anti_drift.regress]\ncommand = ["./agent.py"]\n')
    repo.commit()
    register_version(repo, "v1", "search\n")
    register_version(repo, "v2", "search book\n")
    register_version(repo, "v3", "search\n\n")
    repo.run_cli("regress", "compare", "v1", "v2", exit_code=1)
    repo.run_cli("regress", "compare", "v1", "v3")
    old_versions = repo.run_cli_json("regress", "versions")

    installation.replace_package()

    assert repo.run_cli_json("regress", "versions") == old_versions
    assert "NO-GO" in repo.run_cli("regress", "promote", "v2", exit_code=1).stderr
    repo.run_cli("regress", "promote", "v3")
    assert repo.run_cli_json("regress", "versions")["active"] == "v3"
    repo.run_cli("regress", "rollback", "v1")
    assert (repo.root / "AGENTS.md").read_text() == "search\n"
    comparison = json.loads(repo.run_cli("regress", "compare", "v1", "v2", "--json", exit_code=1).stdout)
    assert comparison["verdict"] == "NO-GO"
