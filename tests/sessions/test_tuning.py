import os
import tomllib

import pytest

from antidrift.clients.logs import Log
from antidrift.outputs.documents import build_alert_document
from antidrift.sessions.audit.sources import find_repository_logs
from antidrift.sessions.tuning.proposal import build_proposal
from tests.clients.log_writers import LOG_WRITERS
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, START_TIME, parse_config_text, replay_session

CASCADE_KEY = "anti_drift.signals.error_cascade_limit"


def fail_repeatedly(log, attempt_count):
    log.submit_prompt("Fix the bug")
    for attempt in range(attempt_count):
        log.edit_file("cart.py", f"a = {attempt}", f"a = {attempt + 1}")
        log.run_command("pytest", FAILING_OUTPUT, 1)
    log.end_turn("It still fails.")


def load_alerts(log, marked_indexes=(0,)):
    """Return the alerts that the daemon would have stored for `log`."""
    alerts = [build_alert_document(alert) for alert in replay_session(log).alerts.values()]
    alerts = [alert for alert in alerts if alert["kind"] != "checkpoint"]
    for index in marked_indexes:
        alerts[index]["false_alarm"] = True
    return alerts


def propose(alerts, *logs, config=""):
    return build_proposal(alerts, [Log("claude-code", str(log.path)) for log in logs], parse_config_text(config))


def test_limit_rises_just_enough_and_the_other_hidden_alerts_are_listed(log):
    for attempt_count in (3, 2, 6):
        fail_repeatedly(log, attempt_count)
    marked, shorter, _ = alerts = load_alerts(log)
    proposal = propose(alerts, log)
    assert proposal.changes == {CASCADE_KEY: 4}
    assert (proposal.removed, proposal.remaining) == ([marked], [])
    assert [alert["calls"] for alert in proposal.hidden] == [shorter["calls"]]


def test_alerts_whose_log_is_deleted_are_evaluated_by_their_own_figures(log):
    for attempt_count in (3, 2, 6):
        fail_repeatedly(log, attempt_count)
    marked, shorter, _ = alerts = load_alerts(log)
    proposal = propose(alerts)
    assert (proposal.changes, proposal.estimated, proposal.hidden) == ({CASCADE_KEY: 4}, [marked], [shorter])


def test_applied_change_is_not_proposed_again(log):
    fail_repeatedly(log, 3)
    alerts = load_alerts(log)
    proposal = propose(alerts, log, config="[anti_drift.signals]\nerror_cascade_limit = 4")
    assert (proposal.changes, proposal.obsolete) == ({}, alerts)


def test_overrun_raises_one_tier_and_a_delayed_alert_is_not_hidden(log):
    for minutes in (25, 60):
        log.submit_prompt("Fix the bug")
        log.declare_plan("cart.py")
        for minute in range(minutes):
            log.advance_clock(58)
            log.read_file(f"{minute}.py")
        log.end_turn()
    proposal = propose(load_alerts(log), log)
    assert (proposal.changes, len(proposal.removed), proposal.hidden) == ({"anti_drift.tiers.simple": 13}, 1, [])


@pytest.mark.parametrize(
    ("directory", "expected_changes"),
    [
        ("src", {"anti_drift.signals.scope_creep_threshold": 5}),
        ("../shared", {"anti_drift.extra_roots": ("../shared",)}),
    ],
)
def test_scope_creep_is_removed_by_the_narrowest_setting(log, directory, expected_changes):
    log.declare_plan("cart.py")
    for number in range(5):
        log.edit_file(f"{directory}/{number}.py")
    proposal = propose(load_alerts(log), log)
    assert (proposal.changes, len(proposal.removed)) == (expected_changes, 1)


def test_cheat_is_removed_by_ignoring_its_file_literally(log):
    log.edit_file("app/[id]/page.py", "x = f()", "x = f()  # type: ignore")
    log.end_turn()
    proposal = propose(load_alerts(log), log, config='[anti_drift.gates]\nignore = ["keys/"]')
    assert proposal.changes == {"anti_drift.gates.ignore": ("keys/", r"/app/\[id\]/page.py")}
    assert len(proposal.removed) == 1


def test_alert_without_a_setting_changes_nothing(log):
    log.edit_file("cart.py")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.end_turn("All tests pass.")
    alerts = load_alerts(log)
    proposal = propose(alerts, log)
    assert (proposal.changes, proposal.remaining) == ({}, alerts)


def test_logs_of_other_repositories_are_not_replayed(home, repo):
    for writer in LOG_WRITERS.values():
        for cwd in (repo.root, f"{repo.root}-other"):
            writer(home, cwd, START_TIME).submit_prompt("Fix the bug")
    assert sorted(log.client for log in find_repository_logs([repo.root], os.environ)) == sorted(LOG_WRITERS)


def test_printed_change_is_toml_that_removes_a_marked_alert_that_has_resolved(home, repo):
    assert "nothing to tune" in repo.run_cli("tune").stdout
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    fail_repeatedly(log, 3)
    (alert,) = wait_until(lambda: [alert for alert in repo.get_alerts("error_cascade") if len(alert["calls"]) == 3])
    log.submit_prompt("Now explain it")
    wait_until(lambda: all(other["state"] != "open" for other in repo.get_alerts("error_cascade")))
    assert repo.run_cli_json("ack", alert["id"], "--false-alarm") == {"acknowledged": [alert["id"]]}

    output = repo.run_cli("tune").stdout

    change = output.split("\n\n")[1]
    assert tomllib.loads(change) == {"anti_drift": {"signals": {"error_cascade_limit": 4}}}
    assert f"It removes, in a replay (1):\n  #{alert['id']} [error_cascade]" in output
    assert "hides nothing else" in output
    assert repo.run_cli_json("tune")["changes"] == {CASCADE_KEY: 4}
    assert not (repo.root / ".agents/config.toml").exists()
    assert not [alert for alert in replay_session(log, config=change).alerts.values() if alert.is_warning]
