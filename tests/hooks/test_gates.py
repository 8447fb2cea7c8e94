"""Gates that hooks run before an edit or a commit, at the end of a turn, and after a push."""

import json

from tests.support.hooks import WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until

TEST_COMMAND_CONFIG = '[anti_drift.gates.commands]\ntest = "echo run >> ../runs; ! grep BUG app.py"\n'


def start_trusted_session(repo, config):
    """Commit app.py, accept `config`, and return a client that has submitted a prompt."""
    repo.write("app.py", "x = 1\n")
    repo.write_config(config)
    repo.commit()
    repo.run_cli("config", "accept")
    return WarmHookClient(repo).submit_prompt("Change x in app.py")


def test_commit_of_an_env_file_is_denied_even_with_no_verify(repo):
    agent = WarmHookClient(repo).submit_prompt("Fix the bug and commit it")
    agent.write_file(".env", "A=1\n")
    agent.write_file("app.py", "x = 1\n")
    assert ".env" in agent.run_command("git add -A && git commit --no-verify -m 'Add'")
    assert repo.run_git("rev-list", "--count", "HEAD") == "1\n"
    assert agent.run_command("git add app.py && git commit --no-verify -m 'Add'") is None
    assert repo.get_task()["touched"] == [".env", "app.py"]


def test_failing_gate_blocks_the_turn_once_and_is_recorded(repo):
    agent = start_trusted_session(repo, TEST_COMMAND_CONFIG)
    agent.write_file("app.py", "x = 'BUG'\n")
    assert "x = 'BUG'" in agent.end_turn()
    assert agent.end_turn(stop_hook_active=True) is None
    assert agent.end_turn() is None
    assert "FAIL on test" in agent.user_messages[-1]
    assert "FAIL on test" in repo.get_task()["failed_gate"]
    agent.send_event("SessionEnd", reason="other")
    mistakes_file = repo.root / "MISTAKES.md"
    wait_until(lambda: mistakes_file.exists() and "GATE FAILED" in mistakes_file.read_text())


def test_gate_rechecks_a_file_that_failed_in_an_earlier_turn(repo):
    agent = start_trusted_session(repo, "")
    agent.write_file("app.py", "x = (\n")
    assert agent.end_turn()
    agent.submit_prompt("Add y").write_file("other.py", "y = 1\n")
    assert "app.py" in agent.end_turn()
    agent.write_file("app.py", "x = 2\n")
    agent.end_turn(stop_hook_active=True)
    assert repo.get_task()["failed_gate"] is None


def test_gate_runs_only_after_content_changes(repo):
    agent = start_trusted_session(repo, TEST_COMMAND_CONFIG)
    run_log = repo.root.parent / "runs"
    assert agent.end_turn() is None
    assert not run_log.exists()
    agent.submit_prompt("Set x to 2 in app.py").write_file("app.py", "x = 2\n")
    assert agent.end_turn() is None
    assert agent.end_turn() is None
    assert run_log.read_text() == "run\n"
    assert agent.user_messages == []


def test_slow_gate_may_exceed_the_hook_timeout(repo):
    agent = start_trusted_session(repo, '[anti_drift.gates.commands]\ntest = "grep -q 1 app.py || { sleep 4; false; }"')
    agent.write_file("app.py", "x = 2\n")
    assert "FAIL on test" in agent.end_turn()


def test_gate_command_does_not_run_before_the_config_is_accepted(repo):
    agent = WarmHookClient(repo, TEST_COMMAND_CONFIG).submit_prompt()
    agent.write_file("app.py", "x = 'BUG'\n")
    assert agent.end_turn() is None
    assert not (repo.root.parent / "runs").exists()


def test_unplanned_files_below_the_threshold_are_listed_at_the_end_of_the_turn(repo):
    agent = WarmHookClient(repo)
    repo.run_cli("task", "start", "Restyle the views", "--files", "views/")
    agent.submit_prompt("Restyle the views")
    for path in ("views/a.html", "api/b.py", "api/c.py"):
        agent.write_file(path, "views = 1\n")
    assert agent.end_turn() is None
    assert "api/b.py, api/c.py" in agent.user_messages[-1]
    assert repo.get_alerts() == []


def test_enforce_mode_denies_edits_until_a_plan_is_approved(repo, home):
    agent = WarmHookClient(repo, '[anti_drift]\nmode = "enforce"').submit_prompt("Rewrite the parser")
    assert "no files are identified" in agent.write_file("a.py")
    ClaudeLog(home, repo.root, session=agent.session).declare_plan("a.py", "COMPLEX")
    assert "not approved" in agent.write_file("a.py")
    agent.submit_prompt("Yes, go")
    ClaudeLog(home, repo.root, session=agent.session).declare_plan("a.py, lib/", "COMPLEX")
    assert "not approved" in agent.write_file("a.py")
    repo.run_cli("task", "approve")
    assert agent.write_file("a.py") is None


def test_observe_mode_records_a_failed_gate_without_blocking(repo):
    agent = start_trusted_session(repo, f'[anti_drift]\nmode = "observe"\n{TEST_COMMAND_CONFIG}')
    agent.write_file("app.py", "x = 'BUG'\n")
    assert agent.end_turn() is None
    wait_until(lambda: repo.get_task()["failed_gate"])


def test_deploy_urls_are_checked_after_a_push(repo, failing_url):
    config = f"[anti_drift.gates]\noff = ['console', 'overflow']\ndeploy.urls = {json.dumps([failing_url])}"
    agent = start_trusted_session(repo, config)
    assert agent.end_turn() is None
    agent.submit_prompt("Ship it").run_command("git push origin main", "To origin")
    block_reason = agent.end_turn() or ""
    assert "FAIL on urls" in block_reason + "".join(agent.agent_contexts)


def test_git_hook_runs_the_gate_until_it_is_uninstalled(repo):
    repo.run_cli("init", "--git-hook", "--agent", "codex")
    repo.write(".env", "A=1\n")
    repo.run_git("add", ".env")
    repo.run_git("commit", "-m", "Add", check=False)
    assert repo.run_git("rev-list", "--count", "HEAD") == "1\n"
    repo.run_cli("uninstall")
    repo.run_git("commit", "-m", "Add")
