"""The installed hooks, in the real clients."""

import json
import shutil
from pathlib import Path

import pytest

import antidrift
from tests.support.rig_clients import PLAN, PRIMARY_CLIENTS, build_script

pytestmark = pytest.mark.parametrize("client", PRIMARY_CLIENTS.values(), ids=PRIMARY_CLIENTS)

RULES = """[anti_drift]
rules = [
    { name = "no-marks", path = "mark.txt", reason = "Marks need a review." },
    { name = "deploys", command = "tee deploys.txt", action = "approve" },
]"""
KILL_DAEMON_COMMAND = "kill -9 $(cat .git/antidrift/lock)"
TEARDOWN_COMMANDS = """antidrift status --all --json > ../status.json
antidrift decisions --all --json > ../decisions.json
antidrift alerts --all --json; antidrift stop >&2"""


def run_session(rig, client, scripts, config=RULES, setup="", **overrides):
    scenario = {
        "files": {".agents/config.toml": config},
        "setup": f"antidrift init --agent {client.name}\n{setup}",
        "scripts": scripts,
        "runs": [client.build_run(f"{marker} fix add() in src/calc.py") for marker in scripts],
        "teardown": TEARDOWN_COMMANDS,
    }
    rig.run_scenario(client.rig_name, {**scenario, **client.scenario_options, **overrides})
    return json.loads(rig.read_teardown_output())["alerts"]


def find_first_request(rig, text):
    """Return the index of the first model request that contains `text`."""
    for index, request in enumerate(rig.read_requests()):
        if text in request:
            return index
    pytest.fail(f"no request contains {text!r}")


def test_alerts_are_in_the_next_model_request_and_calls_count_once(rig, client):
    failing_test = client.run_shell("python3 tests/fail.py")
    script = build_script(
        failing_test,
        failing_test,
        *map(client.create_file, ("a.py", "b.py", "c.py")),
        client.run_shell("cp a.py d.py"),
        first_message=PLAN,
        final_message="The check still fails.",
    )

    alerts = run_session(rig, client, {"MAIN": script})

    start_index = find_first_request(rig, "MAIN fix")
    assert find_first_request(rig, "state the plan in a message") == start_index
    assert find_first_request(rig, "DRIFT DETECTED: Error Cascade") == start_index + 2
    assert find_first_request(rig, "DRIFT DETECTED: Scope Creep") == start_index + 6
    assert rig.read_requests()[-1].count("DRIFT DETECTED: Error Cascade") == 1
    warnings = [(alert["kind"], len(alert["calls"])) for alert in alerts if alert["level"] != "notice"]
    assert warnings == [("error_cascade", 2), ("scope_creep", 4)]
    (task,) = rig.read_report("status")["tasks"]
    assert (task["steps"], task["intent"].count("MAIN")) == (6, 1)


def test_denied_call_has_no_effect_and_its_reason_reaches_the_model(rig, client):
    script = build_script(client.create_file("mark.txt"), client.run_shell("touch other.txt && echo x > mark.txt"))
    assert run_session(rig, client, {"MAIN": script}) == []
    assert not {"mark.txt", "other.txt"} & {path.name for path in rig.repo.iterdir()}
    assert find_first_request(rig, "Marks need a review.") == find_first_request(rig, "MAIN fix") + 1


def build_user_action(marker_file, command):
    """Return a sidecar script that runs `command`, and the agent's command that triggers it and waits for it.

    The sidecar runs outside the client's sandbox, as a user's command does.
    """
    sidecar = f"until [ -e {marker_file} ]; do sleep 0.05; done; {command}; touch {marker_file}.done; sleep 600"
    wait_command = f"touch {marker_file}; until [ -e {marker_file}.done ]; do sleep 0.05; done"
    return sidecar, wait_command


def test_approved_call_runs_exactly_once(rig, client):
    sidecar, wait_command = build_user_action("asked", "antidrift approve 1")
    deploy = client.run_shell("echo x | tee -a deploys.txt")
    run_session(
        rig, client, {"MAIN": build_script(deploy, client.run_shell(wait_command), deploy, deploy)}, sidecar=sidecar
    )
    assert (rig.repo / "deploys.txt").read_text() == "x\n"
    decisions = rig.read_report("decisions")["decisions"]
    assert [decision["verdict"] for decision in decisions] == ["denied", "passed", "approved", "denied"]


def test_rule_is_enforced_when_the_daemon_is_killed_and_cannot_start(rig, client):
    sidecar, wait_command = build_user_action(
        "ready", f"{KILL_DAEMON_COMMAND}; rm .git/antidrift/socket; mkdir .git/antidrift/socket"
    )
    script = build_script(
        client.run_shell(wait_command), client.create_file("mark.txt"), client.create_file("fine.txt")
    )
    run_session(rig, client, {"MAIN": script}, teardown="antidrift alerts --json", sidecar=sidecar)
    assert not (rig.repo / "mark.txt").exists()
    assert (rig.repo / "fine.txt").exists()
    assert "Marks need a review." in rig.read_requests()[-1]


def test_calls_are_allowed_after_the_package_is_deleted(rig, client):
    site_directory = rig.directory / "site"
    shutil.copytree(Path(antidrift.__file__).parent, site_directory / "antidrift")
    setup = f"PYTHONPATH={site_directory} antidrift init --agent {client.name}; rm -r {site_directory}"
    run_session(rig, client, {"MAIN": build_script(client.create_file("mark.txt"))}, setup=setup)
    assert (rig.repo / "mark.txt").exists()
