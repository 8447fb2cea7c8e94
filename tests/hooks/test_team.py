"""Several agents in one work tree."""

import time

from tests.support.hooks import WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until


def start_two_agents(repo, config=None):
    """Return the clients of two agents, named web and api, that have each submitted a prompt."""
    agents = []
    for name in ("web", "api"):
        agent = WarmHookClient(repo, config, ANTIDRIFT_AGENT=name)
        agents.append(agent.submit_prompt(f"Build the {name} part"))
    return agents


def request_subagent(agent, call_id):
    return agent.send_event("PreToolUse", tool_name="Agent", tool_input={}, tool_use_id=call_id)


def test_conflict_is_raised_before_an_edit_of_a_shared_file_only(repo):
    web, api = start_two_agents(repo)
    assert web.write_file("web.py") is None
    assert api.write_file("api.py") is None
    assert repo.get_alerts() == []
    assert "web is working on web.py" in api.write_file("web.py", "conflicting")
    assert (repo.root / "web.py").read_text() == "changed\n"
    assert [(alert["kind"], alert["files"]) for alert in repo.get_alerts()] == [("conflict", ["web.py"])]
    assert api.write_file("web.py", "conflicting") is None
    web.run_command("ls")
    assert web.count_in_context("Conflict") == len(repo.get_alerts()) == 1
    wait_until(lambda: "Held by `api`: `api.py, web.py`" in (repo.root / "ACTIVE_TASKS.md").read_text())


def test_conflict_through_a_script_is_detected_from_logs(repo, home):
    repo.run_cli("start")
    first_log = ClaudeLog(home, repo.root)
    second_log = ClaudeLog(home, repo.root)
    first_log.submit_prompt("One")
    second_log.submit_prompt("Other")
    first_log.write_file("shared.py", "one")
    wait_until(lambda: any(task["touched"] for task in repo.get_status()["tasks"]))
    first_log.run_command("sleep 1")
    wait_until(lambda: time.time() > (repo.root / "shared.py").stat().st_ctime + 2.2)
    call_id = second_log.start_call("Bash", command="./generate")
    repo.write("shared.py", "other")
    second_log.end_call(call_id)
    wait_until(lambda: repo.list_alert_files("conflict"))


def test_edit_after_a_finished_turn_or_by_a_subagent_is_not_a_conflict(repo):
    web, api = start_two_agents(repo)
    web.write_file("a.py", "1")
    web.end_turn()
    assert api.write_file("a.py", "2") is None
    request_subagent(api, "s")
    subagent = api.create_subagent()
    assert subagent.write_file("a.py", "3") is None
    subagent.send_event("SubagentStop")
    api.send_event("PostToolUse", tool_name="Agent", tool_input={}, tool_use_id="s")
    assert api.write_file("a.py", "4") is None
    assert repo.get_alerts() == []


def test_status_lists_changes_with_an_ambiguous_author(repo):
    for number, agent in enumerate(start_two_agents(repo)):
        agent.send_event("PreToolUse", tool_name="Bash", tool_input={"command": "./build"}, tool_use_id=str(number))
    repo.write("out.txt")
    wait_until(lambda: "More than one agent could have changed: out.txt" in repo.run_cli("status").stdout)
    assert repo.get_alerts() == []


def test_dependent_task_waits_for_its_predecessor(repo):
    repo.run_cli("task", "start", "Build the api", "--agent", "api", "--files", "api.py")
    repo.run_cli("task", "start", "Build the page", "--agent", "web", "--files", "web.py", "--after", "1")
    repo.run_cli("task", "start", "Nothing", "--after", "9", exit_code=2)
    web, api = start_two_agents(repo)
    assert "waits until task 1 is done" in web.write_file("web.py")
    assert "another agent's" in web.run_command("antidrift task done --task 1")
    assert api.write_file("api.py") is None
    api_task, web_task = repo.get_status()["tasks"]
    assert (api_task["state"], web_task["state"]) == ("open", "waiting")
    assert api_task["active_seconds"] > 0
    assert web_task["active_seconds"] == 0
    repo.run_cli("task", "done")
    assert web.write_file("web.py") is None
    assert repo.get_task()["touched"] == ["web.py"]


def test_only_the_coordinator_can_expand_a_shared_plan(repo, home):
    repo.run_cli("task", "start", "Build it", "--files", "a.py")
    coordinator, other_agent = start_two_agents(repo)
    assert "Only web" in other_agent.run_command("antidrift task expand b.py --reason mine")
    for agent, path in ((other_agent, "b.py"), (coordinator, "c.py")):
        log = ClaudeLog(home, repo.root, session=agent.session)
        log.write_message(f"PLAN EXPANSION:\nFiles: {path}\nReason: needed")
    wait_until(lambda: len(repo.get_status()["sources"]) == 3)
    assert [expansion["files"] for expansion in repo.get_task()["expansions"]] == [["c.py"]]
    other_agent.run_command("ls")
    assert other_agent.count_in_context("Only web") == 1


def test_agent_limit_raises_an_alert_and_enforce_mode_denies_a_subagent(repo):
    web, api = start_two_agents(repo, '[anti_drift]\nmode = "enforce"\nmax_concurrent_agents = 2')
    assert "max_concurrent_agents is 2" in request_subagent(web, "a")
    assert repo.get_alerts() == []
    WarmHookClient(repo).submit_prompt()
    assert [alert["state"] for alert in repo.get_alerts("too_many_agents")] == ["open"]
    api.end_turn()
    assert [alert["state"] for alert in repo.get_alerts("too_many_agents")] == ["resolved"]


def test_escalation_is_shown_to_the_user_and_recorded_in_the_history(repo):
    agent = WarmHookClient(repo).submit_prompt()
    agent.end_turn("I am stuck.\n\n**ESCALATE:** the schema must change")
    assert "the schema must change" in agent.user_messages[-1]
    assert [alert["level"] for alert in repo.get_alerts()] == ["escalated"]
    agent.submit_prompt("Go ahead")
    repo.run_cli("task", "expand", "db/", "--reason", "agreed")
    repo.run_cli("task", "escalate", "one more thing")
    assert [entry["kind"] for entry in repo.get_task()["history"]] == ["escalation", "expansion", "escalation"]
    assert [alert["state"] for alert in repo.get_alerts()] == ["resolved", "open"]
