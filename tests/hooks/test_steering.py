"""What hooks deliver to the agent and the user in each mode."""

import pytest

from tests.support.hooks import WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT

ENFORCE_CONFIG = '[anti_drift]\nmode = "enforce"\n'


def test_instructions_are_sent_only_at_session_start(repo):
    agent = WarmHookClient(repo)
    agent.send_event("SessionStart", source="startup")
    assert "ROUTING DECISION" in agent.agent_contexts.pop()
    agent.submit_prompt("Fix the parser")
    for number in range(6):
        assert agent.write_file(f"{number}.py") is None
    assert agent.end_turn() is None
    assert agent.agent_contexts == agent.user_messages == []
    assert len(repo.get_alerts("checkpoint")) == 1
    agent.send_event("SessionStart", source="compact")
    assert "Fix the parser" in agent.agent_contexts.pop()


def test_alert_is_delivered_once_and_again_when_escalated(repo):
    agent = WarmHookClient(repo, "[anti_drift]\ncheckpoint_interval = 0").submit_prompt()
    for expected_count in (0, 1, 1, 1, 2, 2):
        agent.run_command("pytest", FAILING_OUTPUT, 1)
        assert agent.count_in_context("DRIFT DETECTED: Error Cascade") == len(agent.user_messages) == expected_count


def test_subagent_cascade_is_delivered_only_to_the_subagent(repo):
    parent = WarmHookClient(repo).submit_prompt()
    subagent = parent.create_subagent()
    subagent.run_command("pytest", FAILING_OUTPUT, 1)
    subagent.run_command("pytest", FAILING_OUTPUT, 1)
    parent.run_command("ls")
    assert subagent.count_in_context("Error Cascade") == 1
    assert parent.agent_contexts == []


def test_scope_creep_by_a_script_is_delivered_before_the_next_model_request(repo):
    agent = WarmHookClient(repo)
    repo.run_cli("task", "start", "Fix a", "--files", "a.py")
    agent.submit_prompt().run_command("python -c \"[open(name, 'w').write(name) for name in 'wxyz']\"")
    assert agent.count_in_context("4 files changed outside the plan") == 1


def test_due_checkpoint_is_delivered_only_to_the_agent(repo):
    agent = WarmHookClient(repo, "[anti_drift]\ncheckpoint_interval = 2\ncheckpoint_min_minutes = 0").submit_prompt()
    for path in ("a", "b", "c"):
        agent.write_file(path)
    assert agent.count_in_context("antidrift: CHECKPOINT [step 2]") == 1
    assert agent.user_messages == []


def test_observe_mode_adds_no_context_but_enforces_rules(repo):
    agent = WarmHookClient(repo, '[anti_drift]\nmode = "observe"\n[[anti_drift.rules]]\nname = "r"\ncommand = "rm"')
    agent.send_event("SessionStart", source="startup")
    agent.submit_prompt()
    for _ in range(2):
        agent.run_command("pytest", FAILING_OUTPUT, 1)
    assert agent.agent_contexts == []
    assert agent.run_command("rm README.md")
    assert len(repo.get_alerts("error_cascade")) == 1


def test_enforce_mode_denies_edits_over_the_threshold_until_the_plan_is_expanded(repo, home):
    repo.write(".gitignore", "*.log\n")
    agent = WarmHookClient(
        repo, ENFORCE_CONFIG + "checkpoint_interval = 0\n[anti_drift.signals]\nscope_creep_threshold = 1"
    )
    repo.run_cli("task", "start", "Fix the parser", "--files", "a.py")
    agent.submit_prompt()
    assert agent.write_file("b.py") is None
    assert "PLAN EXPANSION" in agent.write_file("c.py")
    assert "c.py" in agent.run_command("echo x | tee c.py")
    assert not (repo.root / "c.py").exists()
    for path in ("a.py", "b.py", "debug.log", "/tmp/../dev/null"):
        assert agent.write_file(path) is None
    log = ClaudeLog(home, repo.root, session=agent.session)
    log.write_message("PLAN EXPANSION:\nFiles: c.py\nReason: it calls a.py")
    assert agent.write_file("c.py") is None


def test_enforce_mode_denies_the_first_edit_after_a_warning_once(repo):
    agent = WarmHookClient(repo, ENFORCE_CONFIG)
    repo.run_cli("task", "start", "Fix the parser", "--files", "a.py")
    for _ in range(2):
        agent.run_command("pytest", FAILING_OUTPUT, 1)
    assert "warning" in agent.run_command("antidrift task done")
    assert agent.run_command("git checkout README.md") is None
    assert "Error Cascade" in agent.write_file("a.py")
    assert agent.write_file("a.py") is None


@pytest.mark.parametrize("log_first", [False, True])
def test_events_from_both_hook_and_log_are_counted_once(repo, home, log_first):
    agent = WarmHookClient(repo, "[anti_drift.signals]\nerror_cascade_limit = 3")
    log = ClaudeLog(home, repo.root, session=agent.session)
    repo.run_cli("start")

    def write_log_records():
        log.submit_prompt("Fix the bug")
        for call_id in "ab":
            log.end_call(
                log.start_call("Bash", call_id=call_id, command="pytest"), f"Exit code 1\n{FAILING_OUTPUT}", True
            )
        wait_until(lambda: len(repo.get_status()["sources"]) == 2)

    def send_hook_events():
        agent.submit_prompt("Fix the bug")
        for call_id in "ab":
            agent.run_command("pytest", FAILING_OUTPUT, 1, call_id)

    if log_first:
        write_log_records()
        send_hook_events()
    else:
        send_hook_events()
        write_log_records()
    task = repo.get_task()
    assert (task["intent"], task["steps"]) == ("Fix the bug", 2)
    assert repo.get_alerts() == []
    agent.run_command("pytest", FAILING_OUTPUT, 1, "c")
    assert [alert["calls"] for alert in repo.get_alerts()] == [["a", "b", "c"]]


def test_edit_rejected_by_the_client_is_read_from_the_batch_event(repo):
    agent = WarmHookClient(repo).submit_prompt()
    for call_id in "ab":
        call = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}, "tool_use_id": call_id}
        error = "<tool_use_error>String to replace not found in file.</tool_use_error>"
        agent.send_event("PostToolBatch", tool_calls=[{**call, "tool_response": error}])
    assert agent.count_in_context("Error Cascade") == 1


def test_permission_prompt_pauses_the_timer_and_excludes_user_edits(repo):
    agent = WarmHookClient(repo).submit_prompt()
    call = {"tool_name": "Bash", "tool_input": {"command": "./go"}, "tool_use_id": "a"}
    agent.send_event("PreToolUse", **call)
    agent.send_event("PermissionRequest", **call)
    seconds_at_prompt = repo.get_task()["active_seconds"]
    repo.write("user_file.txt")
    task = repo.get_task()
    assert task["active_seconds"] == seconds_at_prompt
    assert task["touched"] == []


def test_clear_closes_only_the_task_of_its_session(repo, home):
    cleared_agent = WarmHookClient(repo).submit_prompt("One")
    other_agent = WarmHookClient(repo).submit_prompt("Other")
    cleared_agent.end_turn()
    other_agent.end_turn()
    cleared_agent.send_event("SessionEnd", reason="clear")
    ClaudeLog(home, repo.root).submit_prompt("<command-name>/clear</command-name>")
    wait_until(lambda: len(repo.get_status()["sources"]) == 2)
    assert repo.get_task()["intent"] == "Other"


def test_missing_hook_events_raise_a_blind_alert(repo, home):
    agent = WarmHookClient(repo)
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root, session=agent.session)
    log.submit_prompt("Go")
    for _ in range(3):
        log.run_command("pytest", PASSING_OUTPUT)
    wait_until(lambda: repo.list_alert_files("blind"))
    agent.run_command("ls")
    wait_until(lambda: not repo.list_alert_files("blind"))


def test_each_reader_gets_only_their_own_advice_and_the_title_is_the_current_request(repo):
    agent = WarmHookClient(repo).submit_prompt("Explain the lexer")
    agent.submit_prompt("Fix the parser").submit_prompt("go on")
    for _ in range(2):
        agent.run_command("pytest", FAILING_OUTPUT, 1)
        agent.write_file("parser.py", repr(agent.agent_contexts))
    (alert,) = repo.get_alerts("error_cascade")
    (alert_file,) = wait_until(lambda: repo.list_alert_files("error_cascade"))
    for user_text in (repo.run_cli("alerts").stdout, alert_file.read_text(), "".join(agent.user_messages)):
        assert alert["user_advice"] in user_text
        assert alert["advice"][0] not in user_text
    assert agent.count_in_context(alert["advice"][0]) == 1
    assert agent.count_in_context(alert["user_advice"]) == 0
    assert repo.get_task()["title"] == "Fix the parser"
    assert "lexer" not in repo.run_cli("status").stdout


def test_only_change_x_is_a_plan_in_enforce_mode(repo):
    agent = WarmHookClient(repo, ENFORCE_CONFIG).submit_prompt("Fix the tokenizer. Only change src/parser.py.")
    assert agent.write_file("src/parser.py") is None
    assert "Only change src/parser.py" in agent.write_file("src/other.py")
    assert repo.get_task()["unplanned"] == []
