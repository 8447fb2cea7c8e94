"""Rules, approvals and permissions, enforced through hooks."""

import re

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.replay import PASSING_OUTPUT
from tests.support.repo import Repo

RULES = """
[[anti_drift.rules]]
name = "deploys"
command = "touch deployed"
action = "approve"
[[anti_drift.rules]]
name = "test-first"
command = "git push"
requires = { command = "pytest" }
[[anti_drift.rules]]
name = "no-migrations"
path = "migrations/**"
"""


def test_approval_allows_one_call_and_survives_a_restart(repo):
    agent = WarmHookClient(repo, RULES).submit_prompt()
    approval_id = re.search(r"antidrift approve (\d+)", agent.run_command("touch deployed"))[1]
    assert f"antidrift approve {approval_id}" in agent.user_messages[-1]
    assert f"antidrift approve {approval_id}" in repo.run_cli("status").stdout
    assert "for the user" in agent.run_command(f"antidrift approve {approval_id}")
    repo.run_cli("approve", approval_id)
    repo.run_cli("stop")
    assert agent.run_command("touch deployed; touch more")
    assert not (repo.root / "deployed").exists()
    assert agent.run_command("touch deployed") is None
    assert agent.run_command("touch deployed")
    repo.run_cli("approve", approval_id, exit_code=2)
    verdicts = [decision["verdict"] for decision in repo.run_cli_json("decisions")["decisions"]]
    assert verdicts == ["denied", "denied", "denied", "approved", "denied"]


def test_any_edit_invalidates_a_prerequisite(repo):
    agent = WarmHookClient(repo, RULES).submit_prompt()
    assert "`pytest` must have passed" in agent.run_command("git push", "")
    agent.run_command("pytest", PASSING_OUTPUT)
    assert agent.run_command("git push", "") is None
    repo.run_cli("explain", "git push")
    assert WarmHookClient(repo).submit_prompt().run_command("git push", ""), "a prerequisite applies to one session"
    agent.run_command("python -c \"open('a.py', 'w').write('x')\"")
    assert agent.run_command("git push", "")
    assert "test-first" in repo.run_cli("explain", "git push", exit_code=1).stdout


def test_script_that_writes_a_denied_path_is_detected_in_the_work_tree(repo):
    repo.write("migrations/1.py", "old")
    repo.commit()
    agent = WarmHookClient(repo, RULES).submit_prompt()
    assert "no-migrations" in agent.write_file("migrations/1.py")
    assert "no-migrations" in repo.run_cli("explain", "--write", "migrations/1.py", exit_code=1).stdout
    assert agent.run_command("python -c \"open('migrations/1.py', 'w').write('new')\"") is None
    assert agent.count_in_context("guarded by rule no-migrations") == 1
    assert agent.write_file("migrations/1.py", "newer")
    assert agent.write_file("migrations/1.py", "old") is None
    wait_until(lambda: [alert["state"] for alert in repo.get_alerts("guard_tampering")] == ["resolved"])


def test_agent_name_comes_from_the_subagent_type_or_the_environment(repo):
    config = '[permissions.scopes]\nweb = ["web/"]\n[permissions.agents]\nreviewer = "minimal"'
    web_agent = WarmHookClient(repo, config, ANTIDRIFT_AGENT="web").submit_prompt()
    assert web_agent.write_file("web/a") is None
    assert web_agent.write_file("api/a")
    assert web_agent.create_subagent("helper").write_file("api/a")
    assert "minimal" in web_agent.create_subagent("reviewer").write_file("web/b")
    assert WarmHookClient(repo).submit_prompt().write_file("api/a") is None


def test_secrets_are_masked_in_stored_decisions(repo):
    token = "ghp_" + "a1" * 18
    WarmHookClient(repo).submit_prompt().run_command(f"deploy --token {token}", "")
    assert "deploy" in repo.run_cli("decisions", "--all").stdout
    repo.run_cli("stop")
    for database_file in repo.state_directory.glob("antidrift.db*"):
        assert token.encode() not in database_file.read_bytes()


def test_linked_worktree_with_the_same_hooks_gets_its_own_daemon_and_the_same_rules(repo):
    main_agent = WarmHookClient(repo, RULES).submit_prompt("Main")
    repo.run_git("worktree", "add", "-q", "trees/one")
    worktree = Repo.open_existing(repo.root / "trees/one")
    try:
        agent = WarmHookClient(repo, cwd=worktree.root).submit_prompt("Inner")
        assert agent.write_file("migrations/1.py")
        agent.write_file("a.py")
        main_agent.write_file("b.py")
        wait_until(lambda: (worktree.get_task()["touched"], repo.get_task()["touched"]) == (["a.py"], ["b.py"]))
    finally:
        worktree.run_cli("stop")
