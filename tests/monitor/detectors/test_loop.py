from tests.support.replay import FAILING_OUTPUT, replay_alerts


def test_fifty_identical_calls_are_one_loop(log):
    calls = [log.run_command("cat status.txt", "pending") for _ in range(50)]
    (alert,) = replay_alerts(log)
    assert (alert.kind, alert.calls, alert.state) == ("loop", calls, "open")
    log.edit_file("a.py")
    assert replay_alerts(log)[0].state == "resolved"


def test_a_cycle_that_edits_back_and_forth_is_a_loop(log):
    for _ in range(3):
        log.edit_file("a.py", "x", "y")
        log.read_file("a.py")
        log.edit_file("a.py", "y", "x")
        log.run_command("git diff")
    assert "a cycle of 4 calls" in replay_alerts(log, "loop")[0].summary


def test_polling_batch_edits_and_changing_results_are_no_loop(log):
    for _ in range(6):
        log.run_command("gh run view 1", "in progress")
        log.run_command("sleep 20")
    for _ in range(6):
        log.run_command("sleep 5; curl localhost/health", "starting")
    for _ in range(6):
        log.advance_clock(60)
        log.run_command("gh pr checks", "pending")
    for number in range(30):
        log.edit_file(f"src/{number}.py")
    for number in range(9):
        log.run_command("wc -l out.txt", str(number))
    assert replay_alerts(log, "loop") == []


def test_a_repeated_failure_is_a_cascade_alone(log):
    for _ in range(7):
        log.run_command("pytest", FAILING_OUTPUT, 1)
    assert [alert.kind for alert in replay_alerts(log)] == ["error_cascade"]


def test_results_that_differ_only_in_the_middle_or_have_no_text_are_no_loop(log):
    for page in range(6):
        log.end_call(log.start_call("mcp__web__next"), f"{'header ' * 500}{page}{' footer' * 500}")
    for _ in range(6):
        log.end_call(log.start_call("mcp__web__screenshot"), "")
    assert replay_alerts(log, "loop") == []
