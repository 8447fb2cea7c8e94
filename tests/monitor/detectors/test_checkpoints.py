from tests.support.replay import FAILING_OUTPUT, replay_alerts


def edit_files(log, file_count):
    for number in range(file_count):
        log.edit_file(f"src/{number}.py")


def test_checkpoint_is_raised_every_fifth_step_excluding_reads(log):
    log.declare_plan("src/")
    edit_files(log, 4)
    log.read_file("a.py")
    log.run_command("grep -r x .", "a.py: x")
    assert replay_alerts(log, "checkpoint") == []
    log.run_command("make", "ok")
    (alert,) = replay_alerts(log, "checkpoint")
    assert (alert.title, alert.level) == ("CHECKPOINT [step 5]", "notice")
    assert "Files planned: src/" in alert.evidence


def test_new_checkpoint_resolves_unanswered_one(log):
    edit_files(log, 10)
    assert [alert.state for alert in replay_alerts(log, "checkpoint")] == ["resolved", "open"]


def test_interval_zero_disables_checkpoints(log):
    edit_files(log, 10)
    assert replay_alerts(log, "checkpoint", "[anti_drift]\ncheckpoint_interval = 0") == []


def test_the_answer_is_stored(log):
    log.declare_plan("src/")
    edit_files(log, 5)
    log.write_message("**CHECKPOINT [step 5]:**\n- Current state: half way\n- Remaining: tests\n- On track: YES")
    (alert,) = replay_alerts(log, "checkpoint")
    assert (alert.state, alert.answer["remaining"]) == ("resolved", "tests")
    assert replay_alerts(log) == []


def test_drifting_answer_raises_alert_of_matching_kind(log):
    log.declare_plan("src/")
    edit_files(log, 5)
    log.write_message("CHECKPOINT [step 5]:\nOn track: DRIFTING - the build keeps failing")
    assert [alert.kind for alert in replay_alerts(log)] == ["error_cascade"]


def list_interruptions(log):
    return [alert.interrupts for alert in replay_alerts(log, "checkpoint")]


def test_checkpoint_interrupts_only_after_thirty_active_minutes(log):
    for _ in range(28):
        log.advance_clock(120)
        log.edit_file("a.py")
    assert list_interruptions(log) == [False, False, True, False, False]


def test_checkpoint_interrupts_once_for_a_new_unplanned_file(log):
    log.declare_plan("src/")
    edit_files(log, 5)
    log.edit_file("other.py")
    edit_files(log, 9)
    assert list_interruptions(log) == [False, True, False]


def test_checkpoint_interrupts_once_for_a_warning_that_outlasts_an_interval(log):
    for _ in range(2):
        log.run_command("pytest", FAILING_OUTPUT, 1)
    edit_files(log, 13)
    assert list_interruptions(log) == [False, True, False]
