"""Two subagents of one real client, running concurrently."""

import json

import pytest

from tests.support.rig_clients import PRIMARY_CLIENTS, build_script

CLAUDE = PRIMARY_CLIENTS["claude"]


@pytest.mark.parametrize("setup", ["antidrift start", "antidrift init --agent claude-code"], ids=["logs", "hooks"])
@pytest.mark.parametrize(("second_path", "expected_conflicts"), [("one.txt", [["one.txt"]]), ("two.txt", [])])
def test_subagents_conflict_only_on_the_same_file(rig, setup, second_path, expected_conflicts):
    def start_subagent(marker):
        tool_input = {
            "description": marker,
            "prompt": marker,
            "subagent_type": "general-purpose",
            "run_in_background": False,
        }
        return {"name": "Agent", "input": tool_input}

    def wait_for_file(path):
        return CLAUDE.run_shell(f"until [ -e {path} ]; do sleep 0.1; done; sleep 0.5")

    scripts = {
        "MAIN": [{"calls": [start_subagent("FIRST"), start_subagent("SECOND")]}, {"text": "Done."}],
        "FIRST": build_script(CLAUDE.create_file("one.txt"), wait_for_file("../over")),
        "SECOND": build_script(
            wait_for_file("one.txt"),
            CLAUDE.run_shell(f"echo 2 >> {second_path}"),
            CLAUDE.run_shell("sleep 1; touch ../over"),
        ),
    }
    teardown = "antidrift alerts --all --json; antidrift stop >&2"
    rig.run_scenario(
        "claude",
        {"setup": setup, "scripts": scripts, "runs": [CLAUDE.build_run("MAIN split it")], "teardown": teardown},
    )
    alerts = json.loads(rig.read_teardown_output())["alerts"]
    assert [alert["files"] for alert in alerts if alert["kind"] != "checkpoint"] == expected_conflicts
