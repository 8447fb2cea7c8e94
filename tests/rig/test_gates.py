"""Gates that hooks run, in the real clients."""

import pytest

from tests.support.rig_clients import PRIMARY_CLIENTS, build_script

COMMIT_ALL = "git add -A && git -c user.name=Test -c user.email=test@example.invalid commit -qm Add"

pytestmark = pytest.mark.parametrize(
    "client", [PRIMARY_CLIENTS["claude"], PRIMARY_CLIENTS["codex"]], ids=["claude", "codex"]
)


def run_session(rig, client, script, config=""):
    scenario = {
        "files": {".agents/config.toml": config},
        "setup": f"antidrift init --agent {client.name} && antidrift config accept",
        "scripts": {"MAIN": script},
        "runs": [client.build_run("MAIN add src/new.py")],
        "teardown": "git log --name-only; antidrift stop >&2",
    }
    rig.run_scenario(client.rig_name, {**scenario, **client.scenario_options})


def test_commit_of_an_env_file_is_denied_and_the_reason_reaches_the_model(rig, client):
    run_session(
        rig,
        client,
        build_script(
            client.create_file(".env"), client.run_shell("git add -f .env && git commit --no-verify -m 'Add it'")
        ),
    )
    assert "Add it" not in rig.read_teardown_output()
    assert "pre-commit: FAIL on env-files" in rig.read_requests()[-1]


def test_failing_test_blocks_the_end_of_the_turn_and_the_reason_reaches_the_model(rig, client):
    config = '[anti_drift.gates.commands]\ntest = "test ! -e src/new.py || { echo NEW_IS_WRONG; false; }"'
    run_session(rig, client, [*build_script(client.create_file("src/new.py")), {"text": "I cannot fix it."}], config)
    assert ["post-execute: FAIL on test" in request for request in rig.read_requests()[-2:]] == [False, True]
    assert "\\nNEW_IS_WRONG" in rig.read_requests()[-1]


def test_agent_that_breaks_a_detected_test_is_sent_back_and_fixes_it(rig, client):
    test_code = (
        "import unittest\nfrom price import RATE\n\n\nclass PriceTest(unittest.TestCase):\n"
        "    def test_rate_is_positive(self):\n        self.assertGreater(RATE, 0)\n"
    )
    scenario = {
        "files": {
            "price.py": "RATE = 1\n",
            "test_price.py": test_code,
            "Makefile": "test:\n\tpython3 -B -m unittest test_price\n",
        },
        "setup": f"{COMMIT_ALL} && antidrift init --agent {client.name} && antidrift checks accept",
        "scripts": {
            "MAIN": [
                *build_script(client.run_shell("echo 'RATE = -2' > price.py")),
                *build_script(client.run_shell("echo 'RATE = 2' > price.py"), final_message="Corrected the sign."),
            ]
        },
        "runs": [client.build_run("MAIN double the rate in price.py")],
        "teardown": "cat price.py; antidrift alerts --all --json > ../alerts.json; antidrift stop >&2",
    }
    rig.run_scenario(client.rig_name, {**scenario, **client.scenario_options})
    has_failure = ["FAIL: test_rate_is_positive" in request for request in rig.read_requests()[-3:]]
    assert has_failure == [False, True, True]
    assert "RATE = 2" in rig.read_teardown_output()
    alerts = [alert for alert in rig.read_report("alerts")["alerts"] if alert["level"] != "notice"]
    assert [(alert["kind"], alert["state"]) for alert in alerts] == [("check_failed", "resolved")]
