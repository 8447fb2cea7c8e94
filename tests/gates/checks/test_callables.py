import sys
import threading

import pytest

from antidrift.gates import Finding, checks
from tests.gates.helpers import run_check, run_check_on_text

CALLABLE_CONFIG = "[anti_drift.gates.checks.mine]\ncallable = 'mine:check'\nphases = ['post-execute']\n"


@pytest.mark.parametrize(
    ("function", "expected_outcome", "expected_message"),
    [
        (lambda context: True, "pass", "it returned True."),
        (lambda context: (False, context.subject.text), "fail", "hello"),
        (lambda context: Finding("warn", "hm"), "warn", "hm"),
        (lambda context: None, "fail", "the check crashed: TypeError: it returned NoneType, not a Finding or a bool"),
        (lambda context: 1 / 0, "fail", "the check crashed: ZeroDivisionError: division by zero"),
        (lambda context: sys.exit(0), "fail", "mine exited with 0 and returned no result."),
        (lambda context: Finding("ok"), "fail", "the check did not return a valid Finding."),
    ],
)
def test_return_value_or_exception_becomes_the_result(function, expected_outcome, expected_message):
    result = run_check_on_text(checks.custom("mine", function), "hello")
    assert result.result == expected_outcome
    assert result.message == expected_message


def test_function_fails_after_its_timeout():
    release_event = threading.Event()
    result = run_check_on_text(checks.custom("mine", lambda context: release_event.wait(), timeout=0.05))
    release_event.set()
    assert result.result == "fail"
    assert result.message == "mine timed out after 0.05 s."


@pytest.mark.parametrize(
    ("function_body", "expected_outcome", "expected_message"),
    [
        ("print('noise'); return True, context.changed[0].path", "pass", "mine.py"),
        ("return False, context.intent", "fail", "Do it"),
        ("raise KeyError('a')", "fail", "mine:check crashed: KeyError: 'a'"),
        ("import os; os._exit(0)", "fail", "mine:check exited without returning a result."),
    ],
)
def test_configured_callable_runs_in_a_subprocess(repo, function_body, expected_outcome, expected_message):
    repo.write("mine.py", f"def check(context):\n    {function_body}\n")
    result = run_check(repo, "post-execute", "mine", CALLABLE_CONFIG, intent="Do it")
    assert result.result == expected_outcome
    assert result.message == expected_message
