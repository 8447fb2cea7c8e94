"""Agents that change the same lines in different worktrees."""

from antidrift.util.file_clock import FILE_CLOCK_LAG_SECONDS, MAX_WRITE_SECONDS
from tests.support.hooks import HookClient
from tests.support.polling import wait_until

SOURCE = "".join(f"value_{number} = {number}\n" for number in range(1, 11))


def start_agents(repo):
    """Return a linked worktree, the agent of `repo` and the agent of the worktree."""
    for path in ("shared.py", "separate.py", "uv.lock"):
        repo.write(path, SOURCE)
    repo.commit()
    worktree = repo.add_worktree("feature")
    repo.run_cli("start")
    worktree.run_cli("start")
    main_agent = HookClient(repo, ANTIDRIFT_AGENT="api").submit_prompt()
    return worktree, main_agent, HookClient(repo, cwd=worktree.root, ANTIDRIFT_AGENT="web").submit_prompt()


def get_states(repo):
    return [alert["state"] for alert in repo.get_alerts("conflict") if "root" not in alert]


def test_notice_lasts_across_prompts_commits_and_restarts_until_the_merge(repo):
    worktree, main_agent, other_agent = start_agents(repo)
    other_agent.write_file("shared.py", SOURCE.replace("= 5", "= 'web'"))
    other_agent.write_file("separate.py", SOURCE.replace("= 2", "= 'web'"))
    other_agent.write_file("uv.lock", "web\n")
    wait_until(lambda: len(worktree.get_task()["touched"]) == 3)
    worktree.commit()
    other_agent.submit_prompt("Now explain it")

    main_agent.write_file("separate.py", SOURCE.replace("= 8", "= 'api'"))
    main_agent.write_file("uv.lock", "api\n")
    assert main_agent.write_file("shared.py", "import os\n" + SOURCE.replace("= 5", "= 'api'")) is None

    (alert,) = wait_until(lambda: repo.get_alerts("conflict"))
    assert (alert["level"], alert["files"], alert["agent"]) == ("notice", ["shared.py"], "api")
    assert alert["evidence"] == ["shared.py, at line 6: changed here by api, and in feature by web"]
    assert "worktree project" in wait_until(lambda: worktree.get_alerts("conflict"))[0]["summary"]
    assert main_agent.run_command("true") is None
    assert main_agent.count_in_context("mention the overlap") == 1

    main_agent.submit_prompt("Go on")
    for repository in (repo, worktree):
        repository.run_cli("stop")
    repo.commit()
    repo.run_cli("start")
    assert get_states(repo) == ["open"]
    repo.run_git("merge", "-q", "--no-edit", "-X", "ours", "feature")
    wait_until(lambda: get_states(repo) == ["resolved"])


def test_notice_resolves_when_the_other_change_is_undone_or_its_worktree_is_removed(repo):
    worktree, main_agent, other_agent = start_agents(repo)
    main_agent.write_file("new.py", "api = 1\n")
    other_agent.write_file("new.py", "web = 1\n")
    wait_until(lambda: get_states(repo) == ["open"])
    (worktree.root / "new.py").unlink()
    wait_until(lambda: get_states(repo) == ["resolved"])

    other_agent.write_file("new.py", "web = 2\n")
    wait_until(lambda: get_states(repo) == ["resolved", "open"])
    log_file = worktree.state_directory.resolve() / "daemon.log"
    with worktree.suspend_daemon():
        repo.run_git("worktree", "remove", "--force", worktree.root)
    wait_until(lambda: get_states(repo) == ["resolved", "resolved"])
    wait_until(lambda: "Stopped" in log_file.read_text())
    assert "Traceback" not in log_file.read_text() + repo.read_daemon_log()
    (task,) = [task for task in repo.run_cli_json("status", "--all")["tasks"] if "root" in task]
    assert (task["id"], task["state"], task["touched"]) == ("feature:1", "closed", ["new.py"])


def test_truncated_file_is_compared_only_once_no_write_can_follow(repo):
    _, main_agent, other_agent = start_agents(repo)
    other_agent.write_file("shared.py", SOURCE.replace("= 2", "= 'web'"))
    main_agent.write_file("shared.py", "")
    wait_until(lambda: get_states(repo) == ["open"])
    (alert_file,) = wait_until(lambda: repo.list_alert_files("conflict"))
    delay_seconds = alert_file.stat().st_mtime - (repo.root / "shared.py").stat().st_mtime
    assert delay_seconds >= MAX_WRITE_SECONDS - FILE_CLOCK_LAG_SECONDS
