import pytest

from tests.support.logs import CodexLog
from tests.support.replay import FAILING_OUTPUT, START_TIME, replay_alerts, replay_session


@pytest.mark.parametrize("run_command", [CodexLog.run_command, CodexLog.run_script])
def test_direct_calls_and_code_mode_raise_the_same_error_cascade(home, run_command):
    log = CodexLog(home, "/srv/app", START_TIME)
    log.submit_prompt("Fix it")
    run_command(log, "grep x y", "", 1)
    failed_ids = [run_command(log, "pytest", FAILING_OUTPUT, 1) for _ in range(2)]

    session = replay_session(log)

    assert (session.client, session.calls, session.failed_calls) == ("codex", 3, failed_ids)
    (alert,) = replay_alerts(log)
    assert alert.calls == failed_ids


def test_exit_reported_by_a_poll_is_attributed_to_the_original_call(home):
    log = CodexLog(home, "/srv/app", START_TIME)
    call_id = log.call_tool("exec_command", "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n", cmd="pytest")
    log.call_tool("write_stdin", f"Chunk ID: 2\nProcess exited with code 1\nOutput:\n{FAILING_OUTPUT}", session_id=7)
    assert replay_session(log).failed_calls == [call_id]
