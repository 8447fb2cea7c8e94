from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, replay_alerts, replay_session

MAKE_ERROR = "main.c:3:1: error: expected ';'\nmake: *** [all] Error 1"


def test_one_failing_make_run_seven_times_is_one_alert_that_escalates(log):
    calls = [log.run_command("make", MAKE_ERROR, 2)]
    assert replay_alerts(log) == []
    calls.append(log.run_command("make", MAKE_ERROR, 2))
    assert [(alert.kind, alert.level) for alert in replay_alerts(log)] == [("error_cascade", "warning")]
    calls += [log.run_command("make", MAKE_ERROR, 2) for _ in range(5)]
    (alert,) = replay_alerts(log)
    assert (alert.level, alert.calls, alert.title) == ("escalated", calls, "DRIFT DETECTED: Error Cascade")
    assert "expected ';'" in alert.evidence[-1]


def test_failing_run_piped_to_tail_is_a_failure(log):
    call = log.run_command("pytest | tail", FAILING_OUTPUT)
    assert replay_session(log).failed_calls == [call]


def test_a_failing_test_before_grep_is_a_failure(log):
    call = log.run_command("pytest && grep x y", FAILING_OUTPUT, 1)
    assert replay_session(log).failed_calls == [call]


def test_same_failure_counts_across_reads_and_edits_and_resolves_on_pass(log):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.read_file("a.py")
    log.edit_file("a.py")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    assert [alert.state for alert in replay_alerts(log)] == ["open"]
    log.run_command("pytest", PASSING_OUTPUT)
    assert [alert.state for alert in replay_alerts(log)] == ["resolved"]


def test_calls_from_one_response_are_one_attempt(log):
    log.run_command("pytest", FAILING_OUTPUT, 1, message_id="one")
    log.run_command("make", MAKE_ERROR, 2, message_id="one")
    assert len(replay_session(log).failed_calls) == 2
    assert replay_alerts(log) == []


def test_prompt_resets_failure_count(log):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.submit_prompt("Try once more")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    assert replay_alerts(log) == []


def test_rejections_and_missing_files_are_no_failures(log):
    for _ in range(3):
        log.end_call(log.start_call("Bash", command="rm -r x"), "no", is_error=True, toolDenialKind="user-rejected")
        log.end_call(log.start_call("Read", file_path="/srv/app/x"), "File does not exist.", is_error=True)
    assert replay_session(log).failed_calls == []


def test_failed_background_command_is_reported_under_its_call_id(log):
    call = log.end_call(log.start_call("Bash", command="make"), "Command running in background with ID: b1")
    report = f"<tool-use-id>{call}</tool-use-id><status>failed</status><summary>exit code 2</summary>"
    log.write_record("queue-operation", content=f"<task-notification>{report}</task-notification>")
    assert replay_session(log).failed_calls == [call]


def test_call_is_evaluated_after_hours_at_permission_prompt(log):
    call = log.start_call("Bash", command="make")
    log.advance_clock(3 * 3600)
    log.end_call(call, f"Exit code 2\n{MAKE_ERROR}", is_error=True)
    assert replay_session(log).failed_calls == [call]


def test_attempt_limit_is_configurable(log):
    log.run_command("make", MAKE_ERROR, 2)
    log.run_command("make", MAKE_ERROR, 2)
    assert replay_alerts(log, config="[anti_drift.signals]\nerror_cascade_limit = 3") == []


def test_secrets_in_commands_and_errors_are_masked(log):
    token = "ghp_" + "a1B2" * 9
    for _ in range(2):
        log.run_command(f"deploy --token {token}", f"error: bad credentials {token}", 1)
    (alert,) = replay_alerts(log)
    assert token not in repr(alert)
    assert "[masked]" in alert.summary


def test_command_is_evaluated_before_it_is_masked(log):
    call = log.run_command('grep "token=" a.py && pytest -k "x"', FAILING_OUTPUT, 1)
    assert replay_session(log).failed_calls == [call]
