"""Tools and compaction, which each real client reports in its own way."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.rig_clients import PRIMARY_CLIENTS, SECONDARY_CLIENTS, build_script

CLIENTS = PRIMARY_CLIENTS | SECONDARY_CLIENTS
RULES = """[anti_drift]
rules = [
  { name = "closing", tool = "mcp__issue-tracker__close_ticket" },
  { name = "no-marks", path = "mark.txt" },
  { name = "no-publish", command = "npm publish" },
  { name = "draft-first", command = "true", requires = { tool = "mcp__issue-tracker__close_ticket_draft" } },
]"""
TEARDOWN_COMMANDS = """antidrift decisions --json > ../decisions.json
antidrift doctor --json > ../doctor.json; antidrift stop"""
SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py")), "{{OUT}}/called.txt"]}
MCP_OPTIONS = {
    "claude": {"files": {".mcp.json": json.dumps({"mcpServers": {"issue-tracker": SERVER}})}},
    "codex": {
        "config": f"[mcp_servers.issue-tracker]\ncommand = {json.dumps(SERVER['command'])}\n"
        f"args = {json.dumps(SERVER['args'])}\ndefault_tools_approval_mode = 'approve'"
    },
    "gemini": {"settings": {"mcpServers": {"issue-tracker": SERVER}}},
    "opencode": {
        "settings": {"mcp": {"issue-tracker": {"type": "local", "command": [SERVER["command"], *SERVER["args"]]}}}
    },
    "copilot": {
        "files": {"{{HOME}}/.copilot/mcp-config.json": json.dumps({"mcpServers": {"issue-tracker": SERVER}})},
    },
}
MCP_PREFIXES = {
    "claude": "mcp__issue-tracker__",
    "gemini": "mcp_issue-tracker_",
    "opencode": "issue-tracker_",
    "copilot": "issue-tracker-",
}


def run_session(rig, client, scripts, runs, files=None, **options):
    scenario = {
        "files": {".agents/config.toml": RULES, **(files or {})},
        "setup": f"antidrift init --agent {client.name} && antidrift start",
        "scripts": scripts,
        "runs": runs,
        "teardown": TEARDOWN_COMMANDS,
    }
    rig.run_scenario(client.rig_name, scenario | client.scenario_options | options)


def submit_text(text):
    """Press Enter once `text` is displayed, since a busy client would take it for part of a paste."""
    return [{"keys": [text]}, {"wait": re.escape(text), "timeout": 60}, {"keys": ["Enter"]}]


def list_denying_rules(rig):
    return sorted(decision["rule"].removeprefix("rule ") for decision in rig.read_report("decisions")["decisions"])


def build_mcp_call(client_key, tool, **args):
    if client_key == "codex":
        return {"name": "exec", "input": f"text(await tools.mcp__issue_tracker__{tool}({json.dumps(args)}));"}
    if client_key == "codex-direct":
        return {"name": tool, "namespace": "mcp__issue_tracker", "input": args}
    return {"name": MCP_PREFIXES[client_key] + tool, "input": args}


@pytest.mark.parametrize("client_key", CLIENTS)
def test_rules_apply_to_mcp_tools(rig, client_key):
    client = CLIENTS[client_key]
    script = build_script(
        build_mcp_call(client_key, "close_ticket"),
        build_mcp_call(client_key, "close_ticket_draft"),
        build_mcp_call(client_key, "launch", command="npm publish"),
        build_mcp_call(client_key, "save", path="mark.txt"),
        client.run_shell("true"),
    )
    run = client.build_run("MAIN close the ticket")
    if client_key == "claude":
        run["args"] = ["--allowedTools", "Bash,mcp__issue-tracker"]
    run_session(rig, client, {"MAIN": script}, [run], **MCP_OPTIONS[client.rig_name])

    assert (rig.output_directory / "called.txt").read_text() == "close_ticket_draft\n"
    assert list_denying_rules(rig) == ["closing", "no-marks", "no-publish"]
    (check,) = [check for check in rig.read_report("doctor")["checks"] if check["name"] == f"{client.name} tools"]
    assert "close_ticket_draft" in check["message"]


def test_rules_apply_to_the_monitor_tool(rig):
    calls = []
    for path in ("mark.txt", "other.txt"):
        calls.append({"name": "Monitor", "input": {"command": f"touch {path}", "description": "d", "timeout_ms": 5000}})
    script = build_script(*calls, CLIENTS["claude"].run_shell("until [ -e other.txt ]; do sleep 0.1; done"))
    run = {"prompt": "MAIN watch the build", "args": ["--allowedTools", "Bash,Monitor"]}
    run_session(rig, CLIENTS["claude"], {"MAIN": script}, [run])
    assert list_denying_rules(rig) == ["no-marks"]
    assert not (rig.repo / "mark.txt").exists()


@pytest.mark.parametrize(
    ("client_key", "ready_pattern", "command", "done_pattern"),
    [
        ("gemini", "Type your message", "/compress", "compressed from"),
        ("copilot", "commands", "/compact", "Compaction completed"),
    ],
)
def test_briefing_is_repeated_after_a_compaction(rig, client_key, ready_pattern, command, done_pattern):
    client = CLIENTS[client_key]
    turns = ["FIRST", "SECOND", "THIRD"]
    if client_key == "copilot":  # It requests the summary like a turn.
        turns.insert(2, "SUMMARY")
    scripts = {"MAIN": [{"text": f"{turn} is done."} for turn in turns]}
    actions = [
        {"wait": ready_pattern, "timeout": 120},
        *submit_text("MAIN fix the bug. Don't touch lib/."),
        {"wait": "FIRST is done", "timeout": 60},
        *submit_text("MAIN continue"),
        {"wait": "SECOND is done", "timeout": 60, "sleep": 2},
        *submit_text(command),
        {"wait": done_pattern, "timeout": 60},
        *submit_text("MAIN finish"),
        {"wait": "THIRD is done", "timeout": 60},
    ]
    run_session(rig, client, scripts, [{"args": list(client.arguments), "tui": actions}])

    requests = map(json.loads, rig.read_requests())
    _, second_body, *_, third_body = [json.dumps(request["body"]) for request in requests if request["script"]]
    assert second_body.count("ROUTING DECISION") == 1
    latest_turn = third_body.partition("MAIN finish")[2]
    assert "ROUTING DECISION" in latest_turn
    assert "- Don't touch lib/" in latest_turn
