"""Tasks, alerts and snapshots that the release stored remain usable after an upgrade."""

import re

from tests.support.hooks import HookClient, connect_to_daemon
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT
from tests.support.tree import snapshot_tree

TASK_KEYS = ("id", "state", "intent", "tier", "steps", "touched", "unplanned", "expansions", "history")
ALERT_KEYS = ("id", "kind", "level", "state", "summary", "files", "calls", "false_alarm")
RULES = """[anti_drift]
rules = [
    { name = "deploys", command = "touch deployed", action = "approve" },
    { name = "releases", command = "touch released", action = "approve" },
    { name = "test-first", command = "git push", requires = { command = "pytest" } },
]"""


def summarize_task(repo):
    task = repo.get_task()
    return {key: task[key] for key in TASK_KEYS}


def summarize_alerts(repo):
    summaries = []
    for alert in repo.run_cli_json("alerts", "--all")["alerts"]:
        summaries.append({key: alert[key] for key in ALERT_KEYS})
    return summaries


def request_approval(agent, command):
    """Run `command`, which a rule denies, and return the ID of its approval request."""
    return re.search(r"antidrift approve (\d+)", agent.run_command(command))[1]


def test_open_task_retains_its_plan_and_progress(repo, upgrade):
    agent = connect_to_daemon(repo)
    repo.run_cli("task", "start", "Fix the parser", "--tier", "simple", "--files", "parser/")
    repo.run_cli("task", "expand", "docs/", "--reason", "describes the parser")
    agent.submit_prompt("Fix the parser")
    agent.write_file("parser/old.py")
    agent.write_file("unplanned_old.py")
    old_task = summarize_task(repo)
    old_active_seconds = repo.get_task()["active_seconds"]

    upgrade()

    assert summarize_task(repo) == old_task
    assert repo.get_task()["active_seconds"] >= old_active_seconds
    for path in ("parser/new.py", "docs/new.md", "unplanned_new.py"):
        assert agent.write_file(path) is None
    task = repo.get_task()
    assert task["steps"] == old_task["steps"] + 3
    assert task["unplanned"] == ["unplanned_new.py", "unplanned_old.py"]
    repo.run_cli("task", "done")
    repo.run_cli("task", "start", "Next task")
    assert repo.get_task()["id"] == old_task["id"] + 1


def test_revert_resolves_a_scope_alert_from_the_release(repo, upgrade):
    for path in ("planned.py", "edited.py", "deleted.py", "uncommitted.py"):
        repo.write(path, f"# {path}\n")
    repo.commit()
    repo.write("uncommitted.py", "# This content exists only in a snapshot.\n")
    agent = connect_to_daemon(repo)
    repo.run_cli("task", "start", "Fix the plan", "--files", "planned.py")
    original_tree = snapshot_tree(repo.root)
    agent.submit_prompt()
    for path in ("planned.py", "edited.py", "uncommitted.py", "created.py"):
        agent.write_file(path)
    agent.run_command("rm deleted.py")
    wait_until(lambda: repo.list_alert_files("scope_creep"))
    changed_tree = snapshot_tree(repo.root)
    old_alerts = summarize_alerts(repo)

    upgrade()

    assert summarize_alerts(repo) == old_alerts
    assert repo.list_alert_files("scope_creep")
    repo.run_cli("task", "revert", "--yes")
    assert snapshot_tree(repo.root) == {**original_tree, "planned.py": changed_tree["planned.py"]}
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved"]
    repo.run_cli("task", "revert", "--undo")
    assert snapshot_tree(repo.root) == changed_tree


def test_revert_by_the_release_can_be_undone(repo, upgrade):
    agent = connect_to_daemon(repo)
    repo.run_cli("task", "start", "Fix the plan", "--files", "planned.py")
    agent.submit_prompt()
    agent.write_file("README.md", "unplanned\n")
    repo.run_cli("task", "revert", "--yes")
    assert (repo.root / "README.md").read_text() == "# project\n"

    upgrade()

    repo.run_cli("task", "revert", "--undo")
    assert (repo.root / "README.md").read_text() == "unplanned\n"


def test_lost_work_can_be_restored(repo, upgrade):
    repo.write("README.md", "uncommitted work\n")
    agent = connect_to_daemon(repo).submit_prompt()
    agent.run_command("git reset --hard")
    wait_until(lambda: repo.list_alert_files("work_lost"))

    upgrade()

    (alert,) = repo.get_alerts()
    assert (alert["kind"], alert["state"], alert["files"]) == ("work_lost", "open", ["README.md"])
    repo.run_cli("restore", alert["id"])
    assert (repo.root / "README.md").read_text() == "uncommitted work\n"
    wait_until(lambda: not repo.list_alert_files("work_lost"))


def test_error_cascade_continues_and_escalates(repo, upgrade):
    agent = connect_to_daemon(repo, "[anti_drift]\ncheckpoint_interval = 0").submit_prompt()
    for call_id in "ab":
        agent.run_command("pytest", FAILING_OUTPUT, 1, call_id)
    (old_alert,) = repo.get_alerts()
    assert agent.count_in_context("DRIFT DETECTED: Error Cascade") == 1

    upgrade()

    for call_id in "cd":
        agent.run_command("pytest", FAILING_OUTPUT, 1, call_id)
    assert agent.count_in_context("DRIFT DETECTED: Error Cascade") == 1, "the alert was already delivered"
    agent.run_command("pytest", FAILING_OUTPUT, 1, "e")
    assert agent.count_in_context("DRIFT DETECTED: Error Cascade") == 2
    (alert,) = repo.get_alerts()
    assert (alert["id"], alert["level"], alert["calls"]) == (old_alert["id"], "escalated", list("abcde"))
    agent.run_command("pytest", PASSING_OUTPUT)
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved"]


def test_running_call_finishes_after_the_upgrade(repo, upgrade):
    agent = connect_to_daemon(repo).submit_prompt()
    agent.run_command("pytest", FAILING_OUTPUT, 1, "finished")
    running_call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "running"}
    agent.send_event("PreToolUse", **running_call)
    assert repo.get_alerts() == []

    upgrade()

    agent.send_event("PostToolUseFailure", **running_call, error=f"Exit code 1\n{FAILING_OUTPUT}")
    assert [(alert["kind"], alert["calls"]) for alert in repo.get_alerts()] == [
        ("error_cascade", ["finished", "running"])
    ]
    assert repo.get_task()["steps"] == 2


def test_approvals_and_prerequisites_remain_valid(repo, upgrade):
    agent = connect_to_daemon(repo, RULES).submit_prompt()
    pending_id = request_approval(agent, "touch deployed")
    repo.run_cli("approve", request_approval(agent, "touch released"))
    agent.run_command("pytest", PASSING_OUTPUT)
    old_decisions = repo.run_cli_json("decisions")["decisions"]

    upgrade()

    assert repo.run_cli_json("decisions")["decisions"] == old_decisions
    assert agent.run_command("git push", "") is None
    assert agent.run_command("touch released") is None
    assert f"antidrift approve {pending_id}" in repo.run_cli("status").stdout
    repo.run_cli("approve", pending_id)
    assert agent.run_command("touch deployed") is None
    assert "deploys" in agent.run_command("touch deployed"), "an approval is valid for one call"


def test_log_is_resumed_without_repeating_alerts(repo, home, upgrade):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix the parser")
    log.declare_plan("parser/")
    for _ in range(2):
        log.run_command("pytest", FAILING_OUTPUT, 1)
    wait_until(lambda: repo.list_alert_files("error_cascade"))
    log.run_command("pytest", PASSING_OUTPUT)
    for number in range(4):
        log.write_file(f"unplanned{number}.py")
    wait_until(lambda: repo.list_alert_files("scope_creep"))
    repo.run_cli("ack", repo.get_alerts("scope_creep")[0]["id"], "--false-alarm")
    running_call_id = log.start_call("Bash", command="make")
    old_alerts = summarize_alerts(repo)
    old_task = summarize_task(repo)
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved", "acknowledged"]

    upgrade()

    assert summarize_alerts(repo) == old_alerts
    assert summarize_task(repo) == old_task
    log.end_call(running_call_id, "Exit code 2\nmake: *** Error 1", True)
    next_call_id = log.run_command("make", "make: *** Error 1", 2)
    *earlier_alerts, new_alert = repo.get_alerts()
    assert [alert["state"] for alert in earlier_alerts] == ["resolved", "acknowledged"]
    assert (new_alert["kind"], new_alert["calls"]) == ("error_cascade", [running_call_id, next_call_id])
    assert repo.get_task()["steps"] == old_task["steps"] + 2


def test_hooks_and_commands_work_before_the_old_daemon_restarts(repo, installation):
    agent = HookClient(repo, RULES)
    repo.run_cli("task", "start", "Fix the parser", "--files", "parser/")
    agent.submit_prompt()

    installation.replace_package()

    assert "deploys" in agent.run_command("touch deployed")
    assert "deploys" in repo.run_cli("explain", "touch deployed", exit_code=1).stdout
    repo.run_cli("task", "expand", "docs/", "--reason", "describes the parser")
    assert [expansion["files"] for expansion in repo.get_task()["expansions"]] == [["docs/"]]
