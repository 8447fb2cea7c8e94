import pytest

from tests.support.replay import FAILING_OUTPUT, replay_alerts

BROWSER_ERROR = "app.js:12 Uncaught TypeError: Cannot read properties of undefined (reading 'id')"


def report_and_edit(log, *prompts):
    for prompt in prompts:
        log.submit_prompt(prompt)
        log.edit_file("src/a.py")
        log.end_turn("I changed the lookup.")


@pytest.mark.parametrize("output", [FAILING_OUTPUT, BROWSER_ERROR])
def test_failure_pasted_after_two_fixes_is_a_cascade_until_the_next_prompt(log, output):
    report_and_edit(log, f"I get this:\n{output}", f"Same:\n{output}")
    assert replay_alerts(log, "error_cascade") == []
    report_and_edit(log, output)
    (alert,) = replay_alerts(log, "error_cascade")
    assert (alert.level, alert.state, alert.summary[:17]) == ("warning", "open", "2 failed attempts")
    report_and_edit(log, "That works.")
    assert [alert.state for alert in replay_alerts(log, "error_cascade")] == ["resolved"]


def test_failure_pasted_again_without_a_fix_is_no_attempt(log):
    for _ in range(4):
        log.submit_prompt(FAILING_OUTPUT)
        log.end_turn("Which version do you run?")
    assert replay_alerts(log, "error_cascade") == []


def test_different_or_fewer_failures_are_progress(log):
    report_and_edit(log, *(f"KeyError: 'the_{name}_column'" for name in ("first", "second", "third")))
    lines = [f"FAILED tests/test_a.py::test_{name}" for name in "abc"]
    report_and_edit(log, *("\n".join(lines[start:]) for start in range(3)))
    assert replay_alerts(log, "error_cascade") == []


def test_reports_that_are_many_prompts_apart_are_unrelated(log):
    for _ in range(3):
        report_and_edit(log, FAILING_OUTPUT, *["Next step"] * 4)
    assert replay_alerts(log, "error_cascade") == []


@pytest.mark.parametrize(
    ("prompts", "expected_count"),
    [
        (["The menu flickers.", "It's still broken.", "That didn't help."], 1),
        ([FAILING_OUTPUT, "same error", "Still failing"], 1),
        (["The menu flickers.", "It's still broken.", "Now add a footer."], 0),
        (["The menu flickers.", *["If it is still broken, revert it."] * 2], 0),
        (["The menu flickers.", *["Fix the same bug in the footer."] * 2], 0),
    ],
)
def test_two_reports_of_a_failed_fix_in_words_are_a_cascade(log, prompts, expected_count):
    report_and_edit(log, *prompts)
    assert len(replay_alerts(log, "error_cascade")) == expected_count
