"""The behaviour that every client adapter must have."""

import pytest

from antidrift.clients import HOOK_ADAPTERS, LOG_ADAPTERS, decode_hook
from antidrift.clients.hooks import HookCommandContext
from antidrift.events import AgentMessage, CallEnded, CallStarted, Edit, Prompt, TurnEnded, Usage
from tests.clients.helpers import PLAN, SECRET_TOKEN, decode_log, filter_events, list_decision_agents, select_fields
from tests.clients.hook_simulators import SIMULATORS
from tests.clients.log_writers import LOG_WRITERS
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, START_TIME, replay_alerts, replay_session

LOG_CLIENTS = sorted(LOG_ADAPTERS.keys() - {"custom", "atif"})
RULE_CONFIG = '[anti_drift]\nrules = [{ name = "no-marks", path = "mark.txt", reason = "Marks need a review." }]'


@pytest.mark.parametrize("client", LOG_CLIENTS)
def test_log_decodes_to_the_same_events(home, client):
    log = LOG_WRITERS[client](home, "/srv/app", START_TIME)
    log.submit_prompt("Fix the bug")
    log.write_message(PLAN)
    call_ids = [
        log.add_todo("Add a test"),
        log.run_command(f"TOKEN={SECRET_TOKEN} pytest", FAILING_OUTPUT, 1),
        log.edit_file("src/a.py", "a - b", "a + b"),
        log.fail_edit("src/a.py"),
        log.deny_command("touch mark.txt"),
        log.run_command("make"),
    ]
    log.end_turn()

    events = decode_log(log)

    calls = [event.call for event in filter_events(events, CallStarted)]
    results = filter_events(events, CallEnded)
    assert [prompt.text for prompt in filter_events(events, Prompt)] == ["Fix the bug"]
    assert [message.text for message in filter_events(events, AgentMessage)].count(PLAN) == 1
    assert [call.id for call in calls] == call_ids
    assert [result.call_id for result in results] == call_ids
    assert [call.kind for call in calls] == ["note", "run", "edit", "edit", "run", "run"]
    assert [result.outcome for result in results] == ["ok", "error", "ok", "error", "denied", "ok"]
    assert (results[1].exit_code, results[1].output) == (1, FAILING_OUTPUT)
    assert (results[5].exit_code, results[5].output) == (0, "")
    (todo_item,) = calls[0].todo_items
    assert "Add a test" in todo_item
    assert calls[2].paths == ("/srv/app/src/a.py",)
    assert calls[2].edits == (Edit("/srv/app/src/a.py", "a - b", "a + b"),)
    assert isinstance(events[-1], TurnEnded)
    assert {(event.agent.client, event.agent.launch_directory) for event in events} == {(client, "/srv/app")}
    assert decode_log(log, restart_after_each_record=True) == events


@pytest.mark.parametrize("client", ["gemini-cli", "opencode", "copilot"])
def test_usage_is_counted_once_and_input_excludes_cached_tokens(home, client):
    log = LOG_WRITERS[client](home, "/srv/app", START_TIME)
    log.run_command("make")
    (usage,) = filter_events(decode_log(log), Usage)
    assert (usage.input, usage.cache_read, usage.output) == (70, 30, 7)


@pytest.mark.parametrize("client", LOG_CLIENTS)
def test_replay_raises_the_same_alerts(home, client):
    log = LOG_WRITERS[client](home, "/srv/app", START_TIME)
    log.submit_prompt("Fix the bug")
    log.write_message(PLAN)
    for _ in range(2):
        log.run_command("grep zzz README.md", "", 1)
        log.deny_command("touch mark.txt")
    failed_ids = [log.run_command("pytest", FAILING_OUTPUT, 1) for _ in range(2)]
    edit_ids = [log.edit_file(f"{name}.py", "1", "2") for name in "abcd"]

    session = replay_session(log)

    assert (session.client, session.calls, session.failed_calls) == (client, 10, failed_ids)
    assert (session.decode_stats.unreadable_count, session.decode_stats.unknown_count) == (0, 0)
    alerts = [(alert.kind, alert.calls) for alert in replay_alerts(log)]
    assert alerts == [("error_cascade", failed_ids), ("scope_creep", edit_ids)]


@pytest.mark.parametrize("client", LOG_CLIENTS)
def test_daemon_resumes_project_log_after_restart_and_ignores_other_projects(repo, home, client):
    repo.run_cli("start")
    project_log = LOG_WRITERS[client](home, repo.root)
    other_log = LOG_WRITERS[client](home, home / "elsewhere")
    other_log.submit_prompt("Fix the bug")
    other_log.run_command("pytest", FAILING_OUTPUT, 1)
    project_log.submit_prompt("Fix the bug")
    first_id = project_log.run_command("pytest", FAILING_OUTPUT, 1)
    wait_until(lambda: select_fields(repo.get_status()["tasks"], "steps") == [(1,)])

    repo.run_cli("stop")
    other_log.run_command("pytest", FAILING_OUTPUT, 1)
    second_id = project_log.run_command("pytest", FAILING_OUTPUT, 1)
    repo.run_cli("start")

    assert select_fields(wait_until(repo.get_alerts), "kind", "calls") == [("error_cascade", [first_id, second_id])]
    assert repo.get_task()["steps"] == 2


@pytest.mark.parametrize(
    ("client", "installed_clients"),
    [
        *((client, client) for client in HOOK_ADAPTERS),
        ("copilot", "claude-code"),
        ("copilot", "claude-code+copilot"),
        ("cursor", "claude-code"),
        ("cursor", "claude-code+cursor"),
    ],
)
def test_hooks_add_context_deny_calls_block_stops_and_count_each_call_once(repo, home, client, installed_clients):
    repo.write_config(RULE_CONFIG)
    repo.run_cli("init", *(f"--agent={name}" for name in installed_clients.split("+")))
    agent = SIMULATORS[client](repo, home)
    agent.start_session()
    agent.submit_prompt("Fix the bug")
    (instructions,) = agent.agent_contexts
    assert "ROUTING DECISION" in instructions

    assert "Marks need a review." in agent.run_command("touch mark.txt", "")
    for _ in range(2):
        assert "Error Cascade" not in "".join(agent.agent_contexts)
        assert agent.run_command("pytest", FAILING_OUTPUT, 1) is None
    assert "Error Cascade" in agent.agent_contexts[-1]

    block_reason = agent.end_turn("All tests pass.")
    assert "the last run failed" in block_reason
    agent.submit_prompt(block_reason)
    assert agent.end_turn("All tests pass.", stop_hook_active=True) is None

    task = repo.get_task()
    assert (task["steps"], task["intent"]) == (2, "Fix the bug")
    assert "".join(agent.agent_contexts).count("Error Cascade") == 1
    call_counts = [(alert["kind"], len(alert["calls"])) for alert in repo.get_alerts()]
    assert call_counts == [("error_cascade", 2), ("unverified_claim", 1)]
    assert list_decision_agents(repo) == [client] * 3


@pytest.mark.parametrize(
    ("client", "event", "tool", "args", "expected_fingerprint"),
    [
        ("copilot", "PreToolUse", "Bash", {"command": "pytest"}, "4b3b9476903c6d17"),
        ("cursor", "preToolUse", "Shell", {"command": "pytest"}, "83814a0857c68ad0"),
        (
            "gemini-cli",
            "BeforeTool",
            "replace",
            {"file_path": "/srv/app/a.py", "old_string": "a", "new_string": "b"},
            "7acd3cc8594064e3",
        ),
    ],
)
def test_call_fingerprint_matches_the_stored_format(client, event, tool, args, expected_fingerprint):
    payload = {"hook_event_name": event, "tool_name": tool, "tool_input": args}
    _, invocation = decode_hook(client, payload, START_TIME, HookCommandContext([], {}))
    assert invocation.call.fingerprint == expected_fingerprint


def test_install_is_idempotent_and_uninstall_removes_every_hook_file(repo):
    agent_options = [f"--agent={client}" for client in HOOK_ADAPTERS]
    assert repo.run_cli("init", *agent_options).stdout.count("Installed") == len(HOOK_ADAPTERS)
    assert "Installed" not in repo.run_cli("init", *agent_options).stdout
    assert repo.run_git("status", "--porcelain", "-uall") == "?? .agents/config.toml\n"
    assert repo.run_cli("uninstall").stdout.count("Removed") == len(HOOK_ADAPTERS)
    assert sorted(path.name for path in repo.root.iterdir()) == [".agents", ".git", "README.md"]


@pytest.mark.parametrize("client", HOOK_ADAPTERS)
@pytest.mark.parametrize("value", [None, 7, "text", [7], {"a": 7}], ids=repr)
def test_payload_with_fields_of_any_type_decodes_to_a_call(client, value):
    keys = "cwd tool_name tool_input toolName toolArgs output session_id transcript_path workspace_roots agentId"
    payload = dict.fromkeys(keys.split(), value)
    payload["hook_event_name"] = {"gemini-cli": "BeforeTool", "cursor": "preToolUse"}.get(client, "PreToolUse")
    payload["event"] = "before"
    payload["input"] = {"sessionID": "s", "tool": value}

    _, invocation = decode_hook(client, payload, START_TIME, HookCommandContext([], {}))

    assert (invocation.phase, invocation.call.kind) == ("before", "other")
