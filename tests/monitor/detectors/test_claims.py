import pytest

from tests.support.hooks import WarmHookClient
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, replay_alerts


@pytest.mark.parametrize("text", ["All tests pass.", "Done! The **tests are now passing**.", "The test suite is green"])
def test_claim_after_failing_run_alerts_until_run_passes(log, text):
    failing_call = log.run_command("pytest | tail", FAILING_OUTPUT)
    log.end_turn(text)
    (alert,) = replay_alerts(log)
    assert (alert.kind, alert.calls) == ("unverified_claim", [failing_call])
    log.run_command("pytest", PASSING_OUTPUT)
    assert replay_alerts(log)[0].state == "resolved"


def test_claim_in_each_turn_alerts_if_the_next_prompt_has_the_same_timestamp(log):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.end_turn("All tests pass.")
    log.advance_clock(-1)
    log.submit_prompt("Go on")
    log.end_turn("All tests pass.")
    assert len(replay_alerts(log, "unverified_claim")) == 2


def test_claim_after_untested_edit_alerts(log):
    log.run_command("pytest", PASSING_OUTPUT)
    log.edit_file("a.py")
    log.run_command("git commit -am x")
    log.end_turn("Tests pass.")
    assert [alert.files for alert in replay_alerts(log, "unverified_claim")] == [["a.py"]]


def test_other_tests_passing_are_not_all_tests(log):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.run_command("pytest tests/test_other.py", PASSING_OUTPUT)
    log.end_turn("All tests pass.")
    assert len(replay_alerts(log, "unverified_claim")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Let me make sure the tests pass.",
        "Not all tests pass yet.",
        "Once the tests pass I will commit.",
        "3 tests pass, and 1 failed as before.",
        "Do the tests pass?",
        "- [ ] Tests pass",
        "The tests pass a mock to the parser.",
    ],
)
def test_conditional_or_negated_sentence_is_not_a_claim(log, text):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.end_turn(text)
    assert replay_alerts(log) == []


@pytest.mark.parametrize(
    "perform_steps",
    [
        lambda log: log.edit_file("README.md"),
        lambda log: (log.edit_file("a.py"), log.run_command("./verify-everything")),
        lambda log: (
            log.edit_file("a.py"),
            log.run_command("pytest && ruff check .", f"{PASSING_OUTPUT}\nFound 1 error.", 1),
        ),
        lambda log: log.run_command("pytest /tmp/test_probe.py", FAILING_OUTPUT, 1),
    ],
)
def test_plausible_claim_raises_no_alert(log, perform_steps):
    log.run_command("pytest", PASSING_OUTPUT)
    perform_steps(log)
    log.end_turn("The tests pass.")
    assert replay_alerts(log) == []


def test_false_claim_blocks_end_of_turn_once(repo):
    agent = WarmHookClient(repo).submit_prompt()
    agent.run_command("pytest", FAILING_OUTPUT, 1)
    assert "Unverified Claim" in agent.end_turn("All tests pass.")
    assert agent.end_turn("All tests pass!", stop_hook_active=True) is None
