"""A regression case that runs a real client."""

import json
import os
from typing import NamedTuple

import pytest

CLIENTS_DIRECTORY = os.path.abspath(os.environ.get("CLIENTS", ""))
CASE_TEMPLATE = """prompt = "--FIXIT make add() add"
[expect]
tools = {tools}
files = ["made.txt", "src/calc.py"]
alerts = []
reply = "Edited."
[[expect.calls]]
tool = "{tools[1]}"
command = "echo made | tee made.txt"
result = "made"
failed = false
"""
PATCH = "*** Begin Patch\n*** Update File: src/calc.py\n@@\n-    return a - b\n+    return a + b\n*** End Patch\n"
EDIT = {"file_path": "src/calc.py", "content": "def add(a, b):\n    return a + b\n"}
COMMAND = "echo made | tee made.txt"


class ClientCase(NamedTuple):
    settings: str
    instruction_file: str
    expected_tools: list[str]
    calls: list[tuple[str, object]]


CLIENT_CASES = {
    "claude": ClientCase(
        'agent = "claude-code"\nargs = ["--allowedTools", "Bash"]\nmodel = "claude-sonnet-4-5"',
        "CLAUDE.md",
        ["Read", "Bash", "Write"],
        [("Read", {"file_path": "src/calc.py"}), ("Bash", {"command": COMMAND}), ("Write", EDIT)],
    ),
    "codex": ClientCase(
        'agent = "codex"',
        "AGENTS.md",
        ["apply_patch", "exec_command"],
        [
            ("exec", f"text(await tools.apply_patch({json.dumps(PATCH)}));"),
            ("exec", f"text(await tools.exec_command({json.dumps({'cmd': COMMAND})}));"),
        ],
    ),
}


@pytest.mark.parametrize("client", CLIENT_CASES)
def test_case_runs_through_the_real_client(rig, client):
    case = CLIENT_CASES[client]
    script = [{"calls": [{"name": name, "input": tool_input}]} for name, tool_input in case.calls]
    script.append({"text": "Edited."})
    commands = f"""set -e; PATH="$PATH:{CLIENTS_DIRECTORY}/node_modules/.bin"
        antidrift regress register v1 >&2
        echo EDITED_SINCE > {case.instruction_file}
        antidrift regress run --version v1 --json"""
    files = {
        ".agents/config.toml": f"[anti_drift.regress]\ntimeout = 100\n{case.settings}\n",
        ".agents/cases/fix.toml": CASE_TEMPLATE.format(tools=case.expected_tools),
        case.instruction_file: "REGISTERED_RULE\n",
    }
    rig.run_scenario(client, {"files": files, "runs": [], "scripts": {"FIXIT": script}, "teardown": commands})
    report = json.loads(rig.read_teardown_output())
    assert report["counts"] == {"pass": 1, "fail": 0, "error": 0}
    request_text = "".join(rig.read_requests())
    assert "REGISTERED_RULE" in request_text
    assert "EDITED_SINCE" not in request_text
    assert report["model"] in request_text
    assert "a - b" in (rig.repo / "src/calc.py").read_text()
    assert not (rig.repo / "made.txt").exists()
