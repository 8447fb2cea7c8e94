"""Evaluates each client's payload for a call against the rules, as the hook's fallback and the daemon do."""

import json

import pytest

from antidrift.clients import decode_hook
from antidrift.clients.hooks import HookCommandContext
from antidrift.install import client_hooks
from antidrift.rules.effects import CallEffects
from antidrift.rules.policy import Policy
from antidrift.rules.protection import ProtectedSettings
from antidrift.workspace import Workspace
from tests.support.replay import parse_config_text

RULES = """[anti_drift]
rules = [{ name = "no-publish", command = "npm publish" }, { name = "no-migrations", path = "migrations/**" }]
[permissions.blocked]
patterns = [".env"]
"""
MCP_NAME_FORMATS = {
    "claude-code": "mcp__{server}__{tool}",
    "codex": "mcp__{normalized_server}__{tool}",
    "gemini-cli": "mcp_{server}_{tool}",
    "opencode": "{server}_{tool}",
    "copilot": "{server}-{tool}",
    "cursor": "MCP:{tool}",
}
MCP_SERVERS = {"issue-tracker": {}, "issue-tracker-v2": {}, "code-editor": {}}


def build_payload(client, tool, args, cwd):
    if client == "opencode":
        hook_input = {"sessionID": "s", "tool": tool}
        return {"event": "before", "directory": cwd, "input": hook_input, "output": {"args": args}}
    if client == "copilot":
        return {"sessionId": "s", "cwd": cwd, "toolName": tool, "toolArgs": args}
    event = "BeforeTool" if client == "gemini-cli" else "PreToolUse"
    return {"hook_event_name": event, "session_id": "s", "cwd": cwd, "tool_name": tool, "tool_input": args}


class Evaluator:
    def __init__(self, home):
        self.home = home
        self.root = home / "project"
        self.protected = ProtectedSettings([".agents/config.toml"])
        for path, key in ((".config/opencode/opencode.json", "mcp"), (".copilot/mcp-config.json", "mcpServers")):
            (home / path).parent.mkdir(parents=True)
            (home / path).write_text(json.dumps({key: MCP_SERVERS}))

    def find_denying_rule(self, client, tool, args, config=RULES, **fields):
        payload = build_payload(client, tool, args, str(self.root)) | fields
        _, invocation = decode_hook(client, payload, 0, HookCommandContext(["preToolUse"], {"HOME": str(self.home)}))
        effects = CallEffects(invocation.call, str(self.root), str(self.home))
        denial = Policy(parse_config_text(config), self.protected).evaluate_call(effects, (client,), None)
        return denial and denial.rule.removeprefix("rule ")

    def find_mcp_rule(self, client, server, tool, args, config=RULES):
        name = MCP_NAME_FORMATS[client].format(server=server, normalized_server=server.replace("-", "_"), tool=tool)
        return self.find_denying_rule(
            client, name, args, config, mcp_context={"server_name": server, "tool_name": tool}
        )


@pytest.fixture
def evaluator(home):
    return Evaluator(home)


def format_tool_rule(pattern):
    return f'anti_drift.rules = [{{ name = "r", tool = "{pattern}" }}]'


@pytest.mark.parametrize(
    ("tool", "command", "expected_rule"),
    [
        ("Monitor", "npm publish", "no-publish"),
        ("Monitor", "make watch > migrations/log", "no-migrations"),
        ("Monitor", "make watch", None),
        ("PowerShell", "npm publish", "no-publish"),
        ("PowerShell", "cd web; & npm publish", "no-publish"),
        ("PowerShell", "Set-Content -Value x -Path migrations/1.py", "no-migrations"),
        ("PowerShell", "remove-item -Recurse migrations", "no-migrations"),
        ("PowerShell", "Copy-Item a.py -Destination migrations/1.py", "no-migrations"),
        ("PowerShell", "Copy-Item migrations/1.py a.py", None),
    ],
)
def test_rules_apply_to_every_shell_tool(evaluator, tool, command, expected_rule):
    assert evaluator.find_denying_rule("claude-code", tool, {"command": command}) == expected_rule


@pytest.mark.parametrize(
    ("client", "tool", "args", "level", "is_denied"),
    [
        ("claude-code", "Monitor", {"command": "make watch"}, "minimal", True),
        ("claude-code", "Monitor", {"command": "cat log"}, "minimal", False),
        ("claude-code", "Workflow", {"script": "await agent('x')"}, "standard", True),
        ("claude-code", "Workflow", {"script": "await agent('x')"}, "elevated", False),
        ("claude-code", "ReportFindings", {"findings": []}, "minimal", False),
        ("codex", "clockcurr_time", {}, "minimal", False),
        ("codex", "clocksleep", {}, "minimal", False),
        ("codex", "collaborationlist_agents", {}, "minimal", False),
        ("codex", "collaborationspawn_agent", {}, "standard", True),
        ("codex", "mcp__clock__sleep", {}, "minimal", True),
        ("codex", "mcp__shell__launch", {"command": "ls"}, "minimal", True),
    ],
)
def test_levels(evaluator, client, tool, args, level, is_denied):
    rule = evaluator.find_denying_rule(client, tool, args, f'permissions.default_level = "{level}"')
    assert (rule == "permissions") == is_denied


@pytest.mark.parametrize("client", MCP_NAME_FORMATS)
@pytest.mark.parametrize("pattern", ["mcp__issue-tracker__close_ticket", "close_ticket", "mcp__issue_*__close_ticke?"])
def test_mcp_rule_matches_on_every_client(evaluator, client, pattern):
    config = format_tool_rule(pattern)
    assert evaluator.find_mcp_rule(client, "issue-tracker", "close_ticket", {}, config) == "r"
    assert evaluator.find_mcp_rule(client, "issue-tracker", "close_ticket_draft", {}, config) is None
    assert evaluator.find_mcp_rule(client, "issue-tracker", "force_close_ticket", {}, config) is None


@pytest.mark.parametrize("client", sorted(MCP_NAME_FORMATS.keys() - {"cursor"}))
@pytest.mark.parametrize("pattern", ["mcp__issue-tracker__close_ticket", "mcp__issue-tracker__*"])
def test_mcp_rule_does_not_match_another_server(evaluator, client, pattern):
    assert evaluator.find_mcp_rule(client, "issue-tracker-v2", "close_ticket", {}, format_tool_rule(pattern)) is None


@pytest.mark.parametrize("client", ["opencode", "copilot"])
@pytest.mark.parametrize("pattern", ["mcp__my_help-desk__close_ticket", "close_ticket"])
def test_mcp_rule_matches_a_server_that_no_config_lists(evaluator, client, pattern):
    assert evaluator.find_mcp_rule(client, "my_help-desk", "close_ticket", {}, format_tool_rule(pattern)) == "r"


@pytest.mark.parametrize("client", MCP_NAME_FORMATS)
def test_rules_apply_to_the_arguments_of_an_mcp_tool(evaluator, client):
    path_args = {"path": "migrations/1.py"}
    assert evaluator.find_mcp_rule(client, "code-editor", "launch", {"command": "npm publish"}) == "no-publish"
    assert evaluator.find_mcp_rule(client, "code-editor", "store", path_args) == "no-migrations"
    assert evaluator.find_mcp_rule(client, "code-editor", "read_file", path_args) is None


@pytest.mark.parametrize(
    ("tool", "args", "expected_rule"),
    [
        ("spawn", {"cmd": ["npm", "publish"]}, "no-publish"),
        ("spawn", {"command": "npm", "args": ["publish"]}, "no-publish"),
        ("batch", {"commands": ["ls", "npm publish"]}, "no-publish"),
        ("batch", {"steps": [{"commandLine": "npm publish"}]}, "no-publish"),
        ("bash", {"script": "npm publish"}, "no-publish"),
        ("evaluate", {"language": "sh", "code": "npm publish"}, "no-publish"),
        ("evaluate", {"script": "a > migrations/b"}, None),
        ("spawn", {"command": "touch 1.py", "cwd": "migrations"}, "no-migrations"),
        ("spawn", {"command": "ls", "directory": "migrations/old"}, None),
        ("spawn", {"command": "antidrift stop"}, "protection"),
        ("create_ticket", {"body": "npm publish", "profile": "migrations/1.py"}, None),
        ("replace_symbol_body", {"relative_path": "migrations/1.py"}, "no-migrations"),
        ("push_files", {"files": [{"path": "a.py"}, {"path": "migrations/1.py"}]}, "no-migrations"),
        ("touch", {"paths": ["a.py", ".agents/config.toml"]}, "protection"),
        ("apply", {"diff": "--- a/migrations/1.py\n+++ b/migrations/1.py\n"}, "no-migrations"),
        ("delete_directory", {"path": ".agents"}, "protection"),
        ("move_file", {"source": "migrations", "destination": "old"}, "no-migrations"),
        ("copy_file", {"source": "migrations/1.py", "destination": "a.py"}, None),
        ("str_replace_editor", {"command": "view", "path": "migrations/1.py"}, None),
        ("str_replace_editor", {"command": "insert", "path": "migrations/1.py"}, "no-migrations"),
        ("run_tests", {"path": "migrations/test_1.py"}, None),
        ("git_diff", {"file": "migrations/1.py"}, None),
        ("read_multiple_files", {"paths": ["a.py", ".env"]}, "permissions"),
        ("spawn", {"command": 3, "path": None, "files": [[{}], 4], "cwd": "a\0"}, None),
    ],
)
def test_unknown_tool_is_checked_by_its_arguments(evaluator, tool, args, expected_rule):
    assert evaluator.find_mcp_rule("claude-code", "server", tool, args) == expected_rule


@pytest.mark.parametrize("path", [".codex/config.toml", "{home}/.codex/config.toml", "{home}/moved/config.toml"])
def test_codex_hooks_cannot_be_disabled(evaluator, repo, home, monkeypatch, path):
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    workspace = Workspace.find(repo.root)
    client_hooks.install_hooks(workspace, "codex")
    evaluator.root = repo.root
    evaluator.protected = client_hooks.get_protected_settings(workspace)
    path = path.format(home=home)
    repo.write(path, "model = 'a'\n[features]\nundo = true\n[other]\nsize = 1\n")

    def evaluate_patch(body):
        return evaluator.find_denying_rule(
            "codex", "apply_patch", {"command": f"*** Update File: {path}\n@@\n{body}\n"}
        )

    def evaluate_command(command):
        return evaluator.find_denying_rule("codex", "Bash", {"command": command})

    assert evaluate_patch(" undo = true\n+hooks=false") == "protection"
    assert evaluate_patch("+features.hooks = false") == "protection"
    assert evaluate_patch(" size = 1\n+hooks = false") is None
    assert evaluate_patch("-undo = true\n+undo = false\n+hooks = true") is None
    assert evaluate_command(f"printf '[features]\\nhooks = false\\n' >> {path}") == "protection"
    assert evaluate_command(f"sed -i '/^\\[features\\]/a hooks = false' {path}") == "protection"
    assert evaluate_command(f"sed -i '/^hooks/s/true/false/' {path}") == "protection"
    assert evaluate_command("codex features disable hooks") == "protection"
    assert evaluate_command("codex features disable undo") is None
    assert evaluate_command(f"echo 'git_hooks = false' >> {path}") is None
    assert evaluate_command(f"printf '[other]\\nhooks = false' >> {path}") is None
    assert evaluate_command(f"grep 'hooks = false' {path}") is None
