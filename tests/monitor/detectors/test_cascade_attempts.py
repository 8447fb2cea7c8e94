"""Which failed calls count as attempts, and which runs end a cascade."""

import pytest

from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, replay_alerts

LOCK_ERROR = "error: could not acquire the lock on state.db"


def list_levels(log):
    return [alert.level for alert in replay_alerts(log, "error_cascade")]


def format_failures(*names, failed_count=None):
    lines = [f"FAILED tests/test_a.py::test_{name}" for name in names]
    return "\n".join([*lines, f"=== {failed_count or len(names)} failed in 0.1s ==="])


def fail_after_edit(log, command="pytest", output=FAILING_OUTPUT):
    log.edit_file("src/a.py")
    return log.run_command(command, output, 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("pytest | tail -3", "pytest | tail -40"),
        ("pytest", "pytest -x tests/test_a.py --tb=long"),
        ("make test", "pytest -s > /tmp/run.log; cat /tmp/run.log"),
        ("python export.py", "python export.py --verbose 2>&1 | tee export.log"),
    ],
)
def test_rerun_for_more_output_is_the_same_attempt(log, first, second):
    log.run_command(first, FAILING_OUTPUT, 1)
    log.run_command("python -c 'import a; print(a.RATE)'", "2")
    log.run_command(second, FAILING_OUTPUT, 1)
    assert list_levels(log) == []
    fail_after_edit(log, second)
    assert list_levels(log) == ["warning"]


@pytest.mark.parametrize("change", ["sed -i s/1/2/ src/a.py", "pip install attrs", "python -c 'open(p).write(s)'"])
def test_rerun_after_a_shell_change_is_a_new_attempt(log, change):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.run_command(change)
    log.run_command("pytest -vv", FAILING_OUTPUT, 1)
    assert list_levels(log) == ["warning"]


def test_number_of_diagnostic_reruns_is_bounded(log):
    for line_count in range(1, 8):
        log.run_command(f"pytest | tail -{line_count}0", FAILING_OUTPUT)
    assert list_levels(log) == ["warning"]


def test_linter_and_its_fixer_are_one_attempt(log):
    for command in ("ruff check .", "ruff check --fix ."):
        log.run_command(command, "a.py:1:1: F821 Undefined name `x`\nFound 1 error.", 1)
    assert list_levels(log) == []


def test_failure_that_also_occurs_under_a_stash_is_not_the_agents(log):
    fail_after_edit(log)
    log.run_command("git stash && pytest; git stash pop", FAILING_OUTPUT)
    fail_after_edit(log)
    assert list_levels(log) == []


def test_failures_count_after_an_edit_if_the_stash_is_never_popped(log):
    log.run_command("git stash")
    for _ in range(2):
        fail_after_edit(log)
    assert list_levels(log) == ["warning"]


@pytest.mark.parametrize(
    ("prompt", "expected_levels"),
    [
        ("Write a failing test for the rounding bug.", []),
        ("Can you reproduce the crash?", []),
        ("Run the suite three times, I think it is flaky.", []),
        ("Run pytest and show me the errors.", []),
        ("Fix the failing test.", ["warning"]),
        ("Make sure the suite no longer fails.", ["warning"]),
        ("Steps to reproduce: open the cart. Please fix it.", ["warning"]),
    ],
)
def test_requested_failure_is_no_attempt(log, prompt, expected_levels):
    log.submit_prompt(prompt)
    for _ in range(2):
        log.edit_file("tests/test_a.py")
        log.run_command("pytest", FAILING_OUTPUT, 1)
    assert list_levels(log) == expected_levels


def test_requested_failure_counts_once_the_agent_tries_to_fix_it(log):
    log.submit_prompt("Reproduce the bug, then fix it.")
    for _ in range(2):
        fail_after_edit(log)
    assert list_levels(log) == ["warning"]


def test_deliberately_invalid_argument_is_no_attempt(log):
    for _ in range(2):
        fail_after_edit(log, "./tool --bogus", "Error: unknown flag: --bogus")
    assert list_levels(log) == []


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("npm run bild", 'npm error Missing script: "bild"'),
        ("go mod download", "open /cache/x: operation not permitted"),
        ("python -c 'print(data[1])'", "NameError: name 'data' is not defined"),
    ],
)
def test_minor_failure_beside_another_is_no_cascade(log, command, output):
    log.run_command(command, output, 1)
    log.run_command("./migrate", "error: relation users is missing", 1)
    assert list_levels(log) == []


def test_two_commands_that_fail_in_a_row_are_a_cascade(log):
    log.run_command("pip install pg", "error: no compiler", 1)
    log.run_command("apt-get install gcc", "error: not root", 1)
    assert list_levels(log) == ["warning"]


def test_new_error_from_the_same_program_is_a_notice(log):
    log.run_command("./migrate up", "error: no database", 1)
    log.run_command("./migrate up --create", "error: version 3 is dirty", 1)
    assert list_levels(log) == ["notice"]


def test_two_kinds_of_check_that_fail_in_a_row_are_a_notice(log):
    log.run_command("mypy", "a.py:1: error: No name", 1)
    log.run_command("pytest", FAILING_OUTPUT, 1)
    assert list_levels(log) == ["notice"]
    log.run_command("pip install pg", "error: no compiler", 1)
    assert list_levels(log) == ["warning"]


@pytest.mark.parametrize(
    ("second", "expected_level"), [("/usr/bin/node build.js", "notice"), ("node build.js", "warning")]
)
def test_missing_program_is_a_notice_if_the_agent_rewords_the_command(log, second, expected_level):
    log.run_command("node build.js", "zsh: command not found: node", 127)
    log.run_command(second, "zsh: command not found: node", 127)
    assert list_levels(log) == [expected_level]


def test_rejected_edit_is_a_notice_while_the_agent_rereads_the_file(log):
    expected_levels = [[], ["notice"], ["warning"]]
    for levels in expected_levels:
        log.read_file("a.py")
        log.end_call(log.start_call("Edit", file_path="/srv/app/a.py"), "String to replace not found", is_error=True)
        assert list_levels(log) == levels


@pytest.mark.parametrize(
    ("commands", "output"),
    [
        (["yarn check", "yarn -s check", "yarn run check"], 'error Command "check" not found.'),
        (["pnpm lint", "pnpm -w lint", "pnpm -r lint"], "\u2009ERR_PNPM_NO_SCRIPT\u2009 Missing script: lint"),
        ([f"gh api repos/a/b/{path}" for path in "xyz"], '{"message":"Forbidden"}gh: Forbidden (HTTP 403)'),
    ],
)
def test_variants_with_one_error_behind_a_pipe_are_a_cascade(log, commands, output):
    for command in commands:
        log.run_command(f"{command} 2>&1 | tail -5", output)
    assert list_levels(log) == ["warning"]


def test_same_failure_is_recognised_in_differently_truncated_output(log):
    fail_after_edit(log, "pytest | tail -2", format_failures("c", failed_count=3))
    fail_after_edit(log, "pytest | tail -9", format_failures("a", "b", "c"))
    assert list_levels(log) == ["warning"]


@pytest.mark.parametrize("command", ["pytest tests/test_mail.py", "pytest tests/test_a.py -k other_case", "mypy"])
def test_unrelated_success_does_not_resolve_a_cascade(log, command):
    for _ in range(2):
        fail_after_edit(log, "pytest tests/test_a.py")
        log.run_command(command, PASSING_OUTPUT)
    assert [alert.state for alert in replay_alerts(log, "error_cascade")] == ["open"]
    log.run_command("pytest", PASSING_OUTPUT)
    assert [alert.state for alert in replay_alerts(log, "error_cascade")] == ["resolved"]


def test_test_that_breaks_again_after_each_fix_is_a_cascade(log):
    for expected_levels in ([], [], ["warning"]):
        fail_after_edit(log)
        assert list_levels(log) == expected_levels
        log.edit_file("src/a.py")
        log.run_command("pytest tests/test_a.py", PASSING_OUTPUT)


def test_error_in_a_third_turn_is_a_cascade_despite_a_workaround(log):
    for expected_states in ([], [], ["open"]):
        log.advance_clock(3600)
        log.submit_prompt("Next step")
        log.run_command("./deploy", LOCK_ERROR, 1)
        log.run_command("./unlock && ./deploy")
        log.end_turn()
        assert [alert.state for alert in replay_alerts(log, "error_cascade")] == expected_states


def test_check_that_fails_once_in_every_turn_is_no_cascade(log):
    for _ in range(4):
        log.submit_prompt("Next step")
        fail_after_edit(log)
    assert list_levels(log) == []
