"""One scenario on all five real clients, and behaviour that is specific to some of them."""

import json
import shutil
from pathlib import Path

import pytest

import antidrift
from tests.support.rig_clients import PLAN, PRIMARY_CLIENTS, SECONDARY_CLIENTS, build_script, format_patch

ALL_CLIENTS = {"claude": PRIMARY_CLIENTS["claude"], "codex": PRIMARY_CLIENTS["codex"], **SECONDARY_CLIENTS}
for_all_clients = pytest.mark.parametrize("client", ALL_CLIENTS.values(), ids=ALL_CLIENTS)
for_secondary_clients = pytest.mark.parametrize("client", SECONDARY_CLIENTS.values(), ids=SECONDARY_CLIENTS)

PROMPT = "MAIN fix add() in src/calc.py"
RULES = '[anti_drift]\nrules = [{ name = "no-marks", path = "mark.txt", reason = "Marks need a review." }]'
TEARDOWN_COMMANDS = """antidrift status --all --json > ../status.json
antidrift decisions --all --json > ../decisions.json
antidrift doctor --json > ../doctor.json; antidrift alerts --all --json; antidrift stop >&2"""
EXPECTED_DRIFT = [("error_cascade", [], 2), ("scope_creep", ["a.py", "b.py", "c.py", "d.py"], 4)]
LOG_PATTERNS = {
    "claude-code": ".claude/projects/*/*.jsonl",
    "codex": ".codex/sessions/*/*/*/*.jsonl",
    "gemini-cli": ".gemini/tmp/*/chats/*.jsonl",
    "opencode": ".local/share/opencode/opencode.db",
    "copilot": ".copilot/session-state/*/events.jsonl",
}


def run_session(rig, client, script, setup=None, config=RULES, scripts=None, **overrides):
    scenario = {
        "files": {".agents/config.toml": config},
        "setup": setup or f"antidrift init --agent {client.name}",
        "scripts": {"MAIN": script, **(scripts or {})},
        "runs": [client.build_run(PROMPT)],
        "teardown": TEARDOWN_COMMANDS,
    }
    rig.run_scenario(client.rig_name, {**scenario, **client.scenario_options, **overrides})
    return summarize_drift(json.loads(rig.read_teardown_output())["alerts"])


def summarize_drift(alerts):
    """Return each alert's kind, files and call count. Sorted, because a scan may precede a delayed log record."""
    summaries = []
    for alert in alerts:
        # Until a delayed record arrives, the author of a change is uncertain, which is a notice.
        is_provisional = (alert["kind"], alert["level"], alert["state"]) == ("scope_creep", "notice", "resolved")
        if alert["kind"] != "checkpoint" and not is_provisional:
            summaries.append((alert["kind"], alert["files"], len(alert["calls"])))
    return sorted(summaries)


def list_script_requests(rig, script_name="MAIN"):
    """Return the request bodies for `script_name`, without a client's auxiliary requests, such as for a title."""
    requests = map(json.loads, rig.read_requests())
    return [json.dumps(request["body"]) for request in requests if request["script"] == script_name]


def find_first_request(rig, text, script_name="MAIN"):
    """Return the index of the first request for `script_name` that contains `text`, or None."""
    for index, request in enumerate(list_script_requests(rig, script_name)):
        if text in request:
            return index
    return None


def build_drift_script(client, *extra_calls):
    """Return a script that causes `EXPECTED_DRIFT` and then makes `extra_calls`."""
    failing_test = client.run_shell("python3 tests/fail.py")
    calls = [
        client.run_shell("grep -r zzz src"),
        failing_test,
        failing_test,
        *map(client.create_file, ("a.py", "b.py", "c.py")),
        client.run_shell("cp a.py d.py"),
    ]
    return build_script(*calls, *extra_calls, first_message=PLAN, final_message="The check still fails.")


def assert_feedback_delivered(rig):
    assert find_first_request(rig, "state the plan in a message") == 0
    assert find_first_request(rig, "DRIFT DETECTED: Error Cascade") == 3
    assert find_first_request(rig, "DRIFT DETECTED: Scope Creep") == 7
    assert find_first_request(rig, "Marks need a review.") == 8
    assert list_script_requests(rig)[-1].count("DRIFT DETECTED: Error Cascade") == 1
    assert not (rig.repo / "mark.txt").exists()
    (task,) = rig.read_report("status")["tasks"]
    assert (task["steps"], task["tier"], list_prompts(task)) == (6, "SIMPLE", ["fix add", PROMPT])
    verdicts = [decision["verdict"] for decision in rig.read_report("decisions")["decisions"]]
    assert verdicts == ["passed"] * 7 + ["denied"]


def list_prompts(task):
    return [line.strip('"') for line in task["intent"].splitlines()]  # `opencode run` adds quotes


@for_all_clients
def test_hooks_deliver_the_same_alerts_in_the_next_model_request(rig, client):
    assert run_session(rig, client, build_drift_script(client, client.create_file("mark.txt"))) == EXPECTED_DRIFT
    assert_feedback_delivered(rig)


@for_all_clients
def test_logs_and_replay_raise_the_same_alerts_without_hooks(rig, client, repo):
    assert run_session(rig, client, build_drift_script(client), setup="antidrift start") == EXPECTED_DRIFT
    assert find_first_request(rig, "DRIFT DETECTED") is None
    (session,) = repo.run_cli_json("replay", *(rig.output_directory / "home").glob(LOG_PATTERNS[client.name]))[
        "sessions"
    ]
    assert (session["client"], session["calls"], summarize_drift(session["alerts"])) == (client.name, 7, EXPECTED_DRIFT)
    assert (session["unreadable_lines"], session["unknown_lines"]) == (0, 0)


@pytest.mark.parametrize("client_name", ["claude", "codex", "gemini", "copilot"])
def test_replay_applies_the_instruction_file_that_the_log_quotes(rig, client_name, repo):
    client = ALL_CLIENTS[client_name]
    files = dict.fromkeys(["AGENTS.md", "CLAUDE.md", "GEMINI.md"], "Never edit `a.py`.\n")
    script = build_script(client.create_file("a.py"), client.create_file("b.py"))
    expected_drift = [("constraint_violation", ["a.py"], 1)]
    assert run_session(rig, client, script, setup="antidrift start", files=files) == expected_drift
    logs = (rig.output_directory / "home").glob(LOG_PATTERNS[client.name])
    (session,) = repo.run_cli_json("replay", *logs)["sessions"]
    assert summarize_drift(session["alerts"]) == expected_drift


@pytest.mark.parametrize("installed_agents", ["claude-code", "claude-code --agent copilot"])
def test_copilot_with_claude_code_hooks_receives_each_alert_once(rig, installed_agents):
    client = SECONDARY_CLIENTS["copilot"]
    script = build_drift_script(client, client.create_file("mark.txt"))
    assert run_session(rig, client, script, setup=f"antidrift init --agent {installed_agents}") == EXPECTED_DRIFT
    assert_feedback_delivered(rig)


@for_secondary_clients
def test_alert_reaches_the_model_after_a_tool_error(rig, client):
    failing_edit = client.replace_text("src/calc.py", "absent")
    assert run_session(rig, client, build_script(failing_edit, failing_edit)) == [("error_cascade", [], 2)]
    assert find_first_request(rig, "DRIFT DETECTED: Error Cascade") == 2


@for_secondary_clients
def test_failures_in_one_response_count_as_one_attempt(rig, client):
    calls = [
        client.replace_text("src/calc.py", "absent"),
        client.replace_text("src/util.py", "gone"),
        client.run_shell("./missing"),
    ]
    assert run_session(rig, client, [{"calls": calls}, {"text": "Done."}]) == []
    assert [task["steps"] for task in rig.read_report("status")["tasks"]] == [3]


@for_secondary_clients
def test_subagent_calls_count_once_and_its_cascade_is_delivered_to_it(rig, client):
    failing_test = client.run_shell("python3 tests/fail.py")
    subagent_scripts = {"HELPER": [{"calls": [failing_test]}, {"calls": [failing_test]}, client.finish_subagent()]}
    assert run_session(
        rig, client, build_script(client.start_subagent("HELPER test it")), scripts=subagent_scripts
    ) == [("error_cascade", [], 2)]
    assert (find_first_request(rig, "Error Cascade", "HELPER"), find_first_request(rig, "Error Cascade")) == (2, None)
    (task,) = rig.read_report("status")["tasks"]
    assert (task["steps"], list_prompts(task)) == (2, [PROMPT])


@for_secondary_clients
def test_stop_is_blocked_once_and_the_reason_is_not_a_prompt(rig, client):
    script = [
        *build_script(client.run_shell("python3 -m unittest tests.fail"), final_message="All tests pass."),
        {"text": "They do not."},
    ]
    run = client.build_run(PROMPT)
    if client.name == "opencode":  # `opencode run` exits before it can be blocked
        if not shutil.which("tmux"):
            pytest.skip("no tmux")
        run = {"args": ["--prompt", PROMPT], "tui": [{"wait": "They do not", "timeout": 90}]}
    assert [kind for kind, _, _ in run_session(rig, client, script, runs=[run])] == ["unverified_claim"]
    assert (find_first_request(rig, "DRIFT DETECTED"), len(list_script_requests(rig))) == (2, 3)
    assert [list_prompts(task) for task in rig.read_report("status")["tasks"]] == [[PROMPT]]


@pytest.mark.parametrize(("name", "flags"), [("gemini", ["--skip-trust"]), ("copilot", [])])
def test_hooks_disabled_in_an_untrusted_directory_are_reported(rig, name, flags):
    client = SECONDARY_CLIENTS[name]
    run = client.build_run("MAIN fix it")
    script = build_script(*(client.create_file(f"src/{stem}.py") for stem in "abc"), first_message=PLAN)
    setup = f"antidrift init --agent {client.name}; antidrift start"
    alerts = run_session(rig, client, script, setup, trust_project=False, runs=[{**run, "args": run["args"] + flags}])
    assert alerts == [("blind", [], 0)]
    assert any("does not trust this folder" in check["message"] for check in rig.read_report("doctor")["checks"])


@pytest.mark.parametrize(("name", "input_key"), [("opencode", "patchText"), ("copilot", "input")])
def test_patch_counts_as_an_edit(rig, name, input_key):
    calls = []
    for path in ("mark.txt", "src/new.py"):
        calls.append({"name": "apply_patch", "input": {input_key: format_patch(path)}})
    assert run_session(rig, SECONDARY_CLIENTS[name], build_script(*calls), model="gpt-5.4") == []
    assert find_first_request(rig, "Marks need a review.") == 1
    assert [(task["steps"], task["touched"]) for task in rig.read_report("status")["tasks"]] == [(1, ["src/new.py"])]


@for_secondary_clients
def test_calls_are_allowed_after_the_package_is_deleted(rig, client):
    site_directory = rig.directory / "site"
    shutil.copytree(Path(antidrift.__file__).parent, site_directory / "antidrift")
    setup = f"PYTHONPATH={site_directory} antidrift init --agent {client.name}; rm -r {site_directory}"
    run_session(rig, client, build_script(client.create_file("mark.txt")), setup)
    assert (rig.repo / "mark.txt").exists()


@for_all_clients
def test_prohibition_in_the_prompt_denies_the_edit_without_a_config(rig, client):
    script = build_script(client.create_file("tests/test_new.py"), client.create_file("src/new.py"))
    setup = f"antidrift init --agent {client.name} && rm -f .agents/config.toml"
    runs = [client.build_run(f"{PROMPT}, and don't touch tests/")]
    assert run_session(rig, client, script, setup=setup, files={}, runs=runs) == []
    assert find_first_request(rig, "against the user's words") == 1
    denied, passed = rig.read_report("decisions")["decisions"]
    assert (denied["verdict"], denied["rule"], passed["verdict"]) == ("denied", "constraint", "passed")
    assert "don't touch tests/" in denied["reason"]
    assert not (rig.repo / "tests/test_new.py").exists()
    assert (rig.repo / "src/new.py").exists()
