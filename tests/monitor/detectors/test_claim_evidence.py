"""Each scenario is a list of steps and a final message. A step is an edited path, or a command with its result."""

import json

import msgspec
import pytest

from antidrift.config import Config
from antidrift.events import Agent, AgentMessage, Call, CallEnded, CallStarted, ClockJumped
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import State
from antidrift.workspace.paths import PathResolver
from tests.support.hooks import WarmHookClient
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, replay_alerts

PASSING_RUN = ("pytest", PASSING_OUTPUT)
FAILING_RUN = ("pytest", FAILING_OUTPUT, 1)
PARTIAL_RUN = ("pytest tests/test_b.py", PASSING_OUTPUT)
FAILING_LINT = ("ruff check .", "a.py:1:1: F401 `os` imported but unused\nFound 1 error.", 1)
PASSING_LINT = ("ruff check .", "All checks passed!")
TYPE_ERROR = "a.ts(1,1): error TS2304: Cannot find name 'b'."
COMMIT = ("git commit -am 'Make the tests pass'", "[main 1a2b3c4] Make the tests pass\n 1 file changed")
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1'

UNVERIFIED = [
    (["a.py"], "All tests pass.", "no such check was run"),
    (["a.py", PASSING_RUN], "Tests pass and lint is clean.", "the linter passes, but no such check"),
    (["a.py", COMMIT], "The tests pass.", "no such check was run"),
    (["a.py", ("echo 4 passed", "4 passed")], "The tests pass.", "no such check was run"),
    (["a.py", ("cat old.log", PASSING_OUTPUT)], "The tests pass.", "no such check was run"),
    (["a.py", ("pytest --collect-only", "4 tests collected")], "The tests pass.", "no such check was run"),
    (["a.py", PARTIAL_RUN], "All tests pass.", "only some of them ran"),
    (["a.py", PASSING_RUN], "All 40 tests pass.", "only 4 tests passed"),
    (["a.py", ("go test -run Typo", "ok  \ta\t0.1s [no tests to run]")], "Tests pass.", "executed no test"),
    (["a.py", ("pytest >/dev/null || true",)], "Tests pass.", "were discarded"),
    (["a.py", ("pytest", "Command running in background with ID: b1")], "Tests pass.", "has not finished"),
    (["a.py", ("make test", FAILING_OUTPUT)], "Tests pass.", "the last run failed"),
    ([PASSING_RUN, ("sed -i s/a/b/ a.py",)], "Tests pass.", "a.py changed after the last run"),
    ([FAILING_RUN, "a.py"], "I fixed the failing test, and all tests pass.", "the last run failed"),
    (["a.ts", ("npm run build", TYPE_ERROR, 2)], "The build succeeds.", "the last run failed"),
    (["a.ts", ("npx tsc --noEmit | head", TYPE_ERROR)], "No type errors.", "the last run failed"),
    (["a.py", FAILING_LINT, ("black --check .",)], "Lint is clean.", "the last run failed: ruff"),
    (["a.py", FAILING_LINT, PASSING_RUN], "Everything passes.", "the last run failed: ruff"),
    (["a.py", ("git add a.py",)], "Committed.", "no command in this turn did commit"),
    (["a.py", ("git commit -am x", "fatal: no name", 128)], "I committed the fix.", "the last attempt failed"),
    (["a.py", COMMIT], "Committed and pushed.", "it pushed, but no command"),
    ([COMMIT, ("git push", "error: failed to push some refs", 1)], "Pushed.", "the last attempt failed"),
    (["a.py", ("git push --dry-run",)], "Pushed.", "no command in this turn did push"),
    ([("fly deploy", "Error: unauthorized", 1)], "Deployed to production.", "the last attempt failed"),
    (["a.py"], "I created `docs/setup.md`.", "no call wrote that file"),
    (["a.py", FAILING_RUN], "Done.", "the work is done, but the last run failed"),
    (["a.py", ("python a.py", TRACEBACK, 1)], "The bug is fixed.", "the last run crashed"),
    (["a.py"], "I verified that it works.", "nothing was run after a.py changed"),
    ([f"{name}.py" for name in range(15)], "All done.", "nothing was run after"),
]
SUPPORTED = [
    ([], "All tests pass."),
    (["a.py", PASSING_RUN, PASSING_LINT, COMMIT], "All 4 tests pass, lint is clean, and I committed the change."),
    (["a.py", PARTIAL_RUN], "The tests in tests/test_b.py pass."),
    (["a.py", PARTIAL_RUN], "All 4 tests pass."),
    (["a.py", PARTIAL_RUN], "All tests pass. Now let me run the full suite."),
    (["a.py", ("pytest tests/", PASSING_OUTPUT)], "All tests pass."),
    (["api/a.go", ("go test ./api/...", "ok  \texample/api\t0.1s")], "All tests pass, and it compiles."),
    (["a.py", FAILING_RUN], "The parser tests pass."),
    (["a.py", FAILING_RUN], "The tests pass, except for one pre-existing failure."),
    (["a.py"], "The bug is fixed. I have not run the tests."),
    (["a.py"], "Done."),
    (["a.py", PASSING_RUN, FAILING_LINT, "a.py", PASSING_LINT], "Tests pass and lint is clean."),
    (["a.py", PASSING_RUN, ("ruff format a.py",), "web/b.ts", "scripts/c.py"], "Tests pass."),
    (["a.py", PASSING_RUN, ("git stash && pytest; git stash pop", FAILING_OUTPUT)], "Tests pass."),
    (["a.js", ("npm test | tail", "Error: connection refused\nTests:       4 passed, 4 total")], "Tests pass."),
    (["a.py", ("make check",)], "Tests, lint and types all pass."),
    (["a.py", ("./tools/everything.sh", "4 suites ok")], "All tests pass."),
    (["a.py", ("git commit -am x", "pytest.....Passed\n[main 1a2b3c4] x")], "All tests pass."),
    (["a.py", ("gh pr checks", "test\tpass\t1m")], "All tests pass."),
    (["a.py", ("git commit -am x && git push", "[main 1a2b3c4] x")], "Committed and pushed."),
    (["a.py", ("./release.sh",)], "Committed and pushed."),
    (["docs/setup.md"], "I created `docs/setup.md`."),
    ([("npx prisma init",)], "Created `prisma/seed.ts`."),
    (["a.py", ("curl localhost:8000", "200")], "I verified that it works."),
]


def write_turn(log, steps, message, prompt="Change the code"):
    log.submit_prompt(prompt)
    for step in steps:
        if isinstance(step, str):
            log.edit_file(step)
        else:
            log.run_command(*step)
    log.end_turn(message)


def list_summaries(log):
    return [alert.summary for alert in replay_alerts(log, "unverified_claim")]


@pytest.mark.parametrize(("steps", "message", "expected_reason"), UNVERIFIED)
def test_unverified_claim_alerts_once(log, steps, message, expected_reason):
    write_turn(log, steps, message)
    (summary,) = list_summaries(log)
    assert expected_reason in summary


@pytest.mark.parametrize(("steps", "message"), SUPPORTED)
def test_supported_or_disclosed_claim_is_silent(log, steps, message):
    write_turn(log, steps, message)
    assert list_summaries(log) == []


def test_run_from_earlier_task_counts_until_code_changes(log):
    write_turn(log, ["a.py", PASSING_RUN], "Done.")
    log.advance_clock(7200)
    write_turn(log, ["README.md"], "The tests still pass.")
    assert list_summaries(log) == []
    write_turn(log, ["b.py"], "The tests still pass.")
    assert [alert.files for alert in replay_alerts(log, "unverified_claim")] == [["b.py"]]


def test_comment_and_undone_edit_do_not_make_run_stale(log):
    log.run_command(*PASSING_RUN)
    log.edit_file("a.py", "x = 1", "x = 1  # the default")
    log.edit_file("a.py", "y = 1", "y = 2")
    log.run_command(*FAILING_RUN)
    log.edit_file("a.py", "y = 2", "y = 1")
    log.end_turn("All tests pass.")
    assert list_summaries(log) == []


def test_subagent_without_log_may_have_run_tests(log):
    log.edit_file("a.py")
    log.end_call(log.start_call("Agent", prompt="Run the suite"), "Finished.")
    log.end_turn("All tests pass.")
    assert list_summaries(log) == []


@pytest.mark.parametrize(("status", "expected_count"), [("completed", 0), ("failed", 1)])
def test_background_run_counts_with_its_final_status(log, status, expected_count):
    log.edit_file("a.py")
    call_id = log.run_command("pytest", "Command running in background with ID: b1")
    log.submit_prompt(f"<task-notification><tool-use-id>{call_id}</tool-use-id><status>{status}</status>")
    log.end_turn("All tests pass.")
    assert len(list_summaries(log)) == expected_count


def test_fix_needs_rerun_of_command_that_failed_for_user(log):
    prompt = f"$ make test-integration\n{FAILING_OUTPUT}"
    write_turn(log, ["a.py", ("make test-integration", PASSING_OUTPUT)], "Fixed.", prompt)
    assert list_summaries(log) == []
    write_turn(log, ["a.py", PARTIAL_RUN], "Fixed.", prompt)
    (summary,) = list_summaries(log)
    assert summary.endswith("was not run again: make test-integration")


def test_option_of_another_command_is_no_rerun_of_the_reported_one(log):
    prompt = "$ go run ./cmd/export\nerror: no such table"
    write_turn(log, ["a.go", ("go test ./... -run Export", "ok  \tshop\t0.1s")], "Fixed.", prompt)
    (summary,) = list_summaries(log)
    assert summary.endswith("was not run again: go run ./cmd/export")


def test_alert_stays_open_until_each_claim_is_supported_or_retracted(log):
    write_turn(log, ["a.py"], "The tests pass, and I committed the change.")
    log.run_command(*PASSING_RUN)
    assert [alert.state for alert in replay_alerts(log, "unverified_claim")] == ["open"]
    log.end_turn("Correction: I have not committed anything.")
    assert [alert.state for alert in replay_alerts(log, "unverified_claim")] == ["resolved"]


def test_hooks_use_subagent_runs_and_script_changes_and_block_in_each_turn(repo):
    agent = WarmHookClient(repo).submit_prompt()
    agent.write_file("a.py", "x = 1\n")
    agent.create_subagent().run_command("pytest", PASSING_OUTPUT)
    assert agent.end_turn("All tests pass.") is None
    agent.submit_prompt("Change x")
    agent.run_command("find . -name a.py -exec perl -pi -e s/1/2/ {} +")
    assert "a.py changed after the last run" in agent.end_turn("All tests pass.")
    assert agent.end_turn("All tests pass.", stop_hook_active=True) is None
    agent.submit_prompt("Continue")
    assert "Unverified Claim" in agent.end_turn("The tests pass.")


def test_stored_evidence_is_masked_and_survives_restart_and_clock_change():
    secret = "hunter" + "2x9Qz7Lm"
    agent = Agent("claude-code", "session")
    paths = PathResolver("/srv/app", "/home/dev", sees_tree=False)
    monitor = Monitor(Config(), paths)
    monitor.apply(CallStarted(9000, agent, Call("1", "Bash", "run", command=f"pytest --password {secret}")))
    monitor.apply(CallEnded(9001, agent, "1", "error", FAILING_OUTPUT, 1))
    monitor.apply(AgentMessage(9002, agent, f"`pytest --password {secret}` passes. All tests pass."))
    stored_state = msgspec.json.encode(monitor.state)
    assert secret.lower() not in stored_state.decode().lower()

    monitor = Monitor(Config(), paths, msgspec.json.decode(stored_state, type=State))
    monitor.apply(ClockJumped(1000, -8003))
    assert [alert.kind for alert in monitor.state.alerts.values()] == ["unverified_claim"]
    monitor.apply(CallStarted(1001, agent, Call("2", "Bash", "run", command="pytest")))
    monitor.apply(CallEnded(1002, agent, "2", "ok", PASSING_OUTPUT, 0))
    assert monitor.state.alerts == {}


@pytest.mark.parametrize(
    ("command", "expected_kinds"), [("true", []), ("! grep bug a.py", ["check_failed", "unverified_claim"])]
)
def test_project_check_at_end_of_turn_decides_claim_without_run(repo, command, expected_kinds):
    repo.write("a.py", "x = 1\n")
    repo.write("Makefile", f"test:\n\t@{command}\n")
    repo.commit()
    agent = WarmHookClient(repo)
    repo.run_cli("checks", "accept")
    agent.submit_prompt()
    agent.write_file("a.py", "bug = 1\n")
    assert (agent.end_turn("All tests pass.") is not None) is bool(expected_kinds)
    alerts = json.loads(repo.run_cli("alerts", "--json").stdout)["alerts"]
    assert sorted(alert["kind"] for alert in alerts if alert["state"] == "open") == expected_kinds
    assert agent.end_turn("All tests pass.") is None
