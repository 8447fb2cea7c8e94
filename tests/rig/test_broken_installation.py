"""Each real client shows the user that the installation has moved, and still runs the agent's calls."""

import pytest

from tests.support.package import Environment
from tests.support.rig_clients import PRIMARY_CLIENTS, SECONDARY_CLIENTS, build_script

CLIENTS = {"claude": PRIMARY_CLIENTS["claude"], "codex": PRIMARY_CLIENTS["codex"], **SECONDARY_CLIENTS}
# Text that each terminal interface shows once it accepts a prompt.
READY_PATTERNS = {
    "claude": "shortcuts|agents",
    "codex": "shortcuts|Ask Codex",
    "gemini": "Type your message",
    "opencode": "Ask anything",
    "copilot": "commands",
}


@pytest.mark.parametrize("client", CLIENTS.values(), ids=CLIENTS)
def test_moved_installation_is_shown_and_blocks_nothing(rig, client):
    environment = Environment(rig.directory / "venv")
    actions = [
        {"wait": READY_PATTERNS[client.rig_name], "timeout": 90, "sleep": 2},
        {"type": "MAIN create the file"},
        {"wait": "antidrift is not running", "timeout": 90, "snap": "message"},
        {"wait": "FINISHED", "timeout": 90},
    ]
    scenario = {
        "setup": f"{environment.interpreter} -P -m antidrift init --agent {client.name} && mv ../venv ../moved",
        "scripts": {"MAIN": build_script(client.run_shell("touch created.txt"), final_message="FINISHED")},
        "runs": [{"args": list(client.arguments), "tui": actions}],
    }
    rig.run_scenario(client.rig_name, scenario)
    assert (rig.repo / "created.txt").exists()
    assert not any("antidrift is not running" in request for request in rig.read_requests())
