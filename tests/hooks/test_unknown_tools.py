"""An unknown tool is subject to constraints and guards, and `doctor` names it."""

from tests.support.hooks import WarmHookClient


def test_constraints_and_guards_apply_and_doctor_names_the_tools(repo):
    repo.write("notes.txt", "The user's uncommitted notes\n")
    rule = 'anti_drift.rules = [{ name = "tested", command = "make deploy", requires = { command = "pytest" } }]'
    client = WarmHookClient(repo, rule)
    repo.run_cli("start")
    client.submit_prompt("Fix the bug. Don't touch lib/. Do not commit.")

    assert "Don't touch lib/" in client.call_tool("mcp__ide__store", {"file": "lib/a.py"})
    assert "Do not commit" in client.call_tool("Terminal", {"cmd": "git commit -m x"})
    assert "notes.txt" in client.call_tool("Terminal", {"cmd": "git clean -f"})
    assert "notes.txt" in client.call_tool("mcp__ide__delete_file", {"path": "notes.txt"})
    assert client.call_tool("Terminal", {"cmd": "pytest"}) is None
    assert "must have passed" in client.run_command("make deploy")

    repo.stop_daemon()
    (check,) = [check for check in repo.run_cli_json("doctor")["checks"] if check["name"] == "claude-code tools"]
    assert check["message"].endswith(": Terminal, mcp__ide__delete_file, mcp__ide__store")
