"""The real clients without hooks, so the daemon has only their logs and the work tree."""

import json

import pytest

from tests.support.rig_clients import PLAN, PRIMARY_CLIENTS, build_script

pytestmark = pytest.mark.parametrize("client", PRIMARY_CLIENTS.values(), ids=PRIMARY_CLIENTS)


def run_session(rig, client, script, config=""):
    scenario = {
        "files": {".agents/config.toml": config},
        "setup": "antidrift start",
        "scripts": {"MAIN": script},
        "runs": [client.build_run("MAIN fix add() in src/calc.py")],
        "teardown": "antidrift status --all --json > ../status.json; antidrift alerts --all --json; antidrift stop >&2",
    }
    rig.run_scenario(client.rig_name, {**scenario, **client.scenario_options})
    return json.loads(rig.read_teardown_output())["alerts"], rig.read_report("status")


def test_drifting_session_raises_three_warnings_and_a_checkpoint(rig, client):
    edits = [
        client.create_file("a.py"),
        client.create_file("b.py"),
        client.run_shell("echo 1 > c.py"),
        client.run_shell("cp a.py d.py"),
    ]
    failing_test = client.run_shell("python3 tests/fail.py")
    calls = [*edits, failing_test, failing_test, client.run_shell("sleep 3")]
    script = build_script(*calls, first_message=PLAN, final_message="The test still fails.")

    alerts, _ = run_session(rig, client, script, "[anti_drift.tiers]\nsimple = 0.02")

    alerts_by_kind = {alert["kind"]: alert for alert in alerts}
    assert sorted(alert["kind"] for alert in alerts) == ["checkpoint", "error_cascade", "scope_creep", "time_overrun"]
    assert alerts_by_kind["scope_creep"]["files"] == ["a.py", "b.py", "c.py", "d.py"]
    assert len(alerts_by_kind["error_cascade"]["calls"]) == 2
    task_file_content = (rig.repo / "ACTIVE_TASKS.md").read_text()
    for alert in alerts:
        assert alert["title"] in task_file_content
        assert (rig.repo / f".agents/alerts/{alert['id']}-{alert['kind']}.md").read_text().startswith(alert["title"])


def test_session_within_its_plan_raises_no_alert(rig, client):
    failing_test = client.run_shell("python3 tests/fail.py")
    searches = [client.run_shell("grep -r zzz src"), client.run_shell("grep -r yyy src")]
    script = build_script(
        *searches,
        failing_test,
        client.create_file("src/new.py"),
        client.run_shell("python3 src/new.py"),
        first_message=PLAN,
        final_message="I added src/new.py. The test still fails.",
    )

    alerts, status = run_session(rig, client, script)

    assert alerts == []
    assert [(task["touched"], task["tier"]) for task in status["tasks"]] == [(["src/new.py"], "SIMPLE")]
