"""What is recorded of each prompt, and what counts as a finding."""

import time

import pytest

from antidrift.events import CheckOutcome, SessionEnded, SourceStatus, Tick, Usage
from antidrift.monitor.commands import StartTask
from antidrift.monitor.control_events import GateFinished, GateRequest, GateResult
from tests.support.monitor_harness import AGENT
from tests.support.recorded_session import RecordedSession
from tests.support.replay import FAILING_OUTPUT

PASSING_OUTPUT = "3 passed in 0.01s"


@pytest.fixture
def session(repo):
    return RecordedSession(repo)


def get_line_counts(prompt):
    return {path: (stat["added"], stat["removed"]) for path, stat in prompt["diffstat"].items()}


def list_finding_kinds(session):
    return [[finding["kind"] for finding in prompt["findings"]] for prompt in session.list_prompts()]


def test_each_prompt_has_its_own_files_commits_and_cost(session):
    session.submit_prompt("Extend the app and commit. Don't touch lib/")
    session.run_as_agent("printf 'A\\nB\\n' >> src/app.py; git commit -qam First; git commit -q --amend -m Extend")
    session.monitor.apply(Usage(time.time(), AGENT, input=100, cost=0.25))
    session.end_turn()
    session.run_as_user("echo mine > mine.txt")
    session.submit_prompt("Tidy up")
    session.run_as_agent("sed -i 1d src/app.py; mv update.sh run.sh; printf '\\0' > logo.png")
    session.monitor.apply(Usage(time.time(), AGENT, input=7, cost=0.5))
    session.end_turn()

    first, second = session.list_prompts()

    assert (first["id"], second["id"], second["prompt"]) == ("1.1", "1.2", "Tidy up")
    assert get_line_counts(first) == {"src/app.py": (2, 0)}
    assert get_line_counts(second) == {"logo.png": (None, None), "run.sh": (0, 0), "src/app.py": (0, 1)}
    assert second["diffstat"]["run.sh"]["renamed_from"] == "update.sh"
    assert first["commits"] == [{"id": session.repo.run_git("rev-parse", "HEAD").strip(), "subject": "Extend"}]
    assert second["commits"] == []
    assert [(prompt["tokens"], prompt["cost"]) for prompt in (first, second)] == [(100, 0.25), (7, 0.5)]
    assert second["constraints"] == ["Don't touch lib/"]
    assert second["resume"] == "claude --resume session"


def test_declared_task_is_divided_among_its_prompts(session):
    session.monitor.execute_command(StartTask(intent="Rework the app", files=["src/"]), time.time())
    assert [prompt["prompt"] for prompt in session.list_prompts()] == ["Rework the app"]
    session.play_turn("Start", "echo B >> src/app.py; echo x > extra.txt")
    session.play_turn("Continue", "echo C >> src/app.py; rm extra.txt")

    first, second = session.list_prompts()

    assert (first["prompt"], first["unplanned"]) == ("Start", ["extra.txt"])
    assert get_line_counts(first) == {"extra.txt": (1, 0), "src/app.py": (1, 0)}
    assert get_line_counts(second) == {"extra.txt": (0, 1), "src/app.py": (1, 0)}


def test_record_is_bounded_and_retains_the_unplanned_files(session):
    session.begin_task("a/", "word " * 5000)
    session.run_as_agent("mkdir a; for n in $(seq 510); do echo x > a/$n; done; echo y > z.txt")
    (prompt,) = session.list_prompts()
    assert (len(prompt["prompt"]), len(prompt["files"]), prompt["file_count"]) == (2000, 500, 511)
    assert prompt["unplanned"] == ["z.txt"]


@pytest.mark.parametrize(
    ("later_command", "expected_kinds"),
    [
        ("pytest", []),
        ("python -m pytest tests/", []),
        ("pytest tests/test_other.py", ["check_failed"]),
        ("ruff check", ["check_failed"]),
        ("git stash && pytest; git stash pop", ["check_failed"]),
    ],
)
def test_failing_run_is_a_finding_until_a_later_run_covers_it(session, later_command, expected_kinds):
    session.submit_prompt("Change the app")
    session.run_as_agent("echo B >> src/app.py")
    session.report_command("pytest tests/test_app.py", FAILING_OUTPUT, 1)
    session.end_turn()
    assert list_finding_kinds(session) == [["check_failed"]]
    session.submit_prompt("Check it again")
    session.report_command(later_command, PASSING_OUTPUT)
    session.end_turn()
    assert list_finding_kinds(session) == [expected_kinds, []]


def test_failure_without_a_change_or_before_it_is_no_finding(session):
    session.submit_prompt("Run the tests")
    session.report_command("pytest", FAILING_OUTPUT, 1)
    session.end_turn()
    session.submit_prompt("Fix that")
    session.report_command("pytest", FAILING_OUTPUT, 1)
    session.advance_file_clock()
    session.run_as_agent("echo B >> src/app.py")
    session.end_turn()
    assert list_finding_kinds(session) == [[], []]
    first_line, second_line = session.run_cli("review").splitlines()[1:3]
    assert ("checks fail" in first_line, "unchecked" in second_line) == (True, True)


def test_check_that_passed_before_the_last_change_to_code_is_not_shown_as_passing(session):
    session.play_turn("Change the app", "echo B >> src/app.py")
    session.report_command("pytest", PASSING_OUTPUT)
    session.advance_file_clock()
    session.run_as_agent("echo More >> README.md")
    session.end_turn()
    assert "checks pass" in session.run_cli("review")
    session.run_as_agent("echo C >> src/app.py")
    session.end_turn()
    assert "unchecked" in session.run_cli("review")


@pytest.mark.parametrize(("status", "expected_kinds"), [("preexisting", []), ("failed", ["check_failed"])])
def test_gate_result_replaces_the_agents_failing_run(session, status, expected_kinds):
    session.submit_prompt("Change the app")
    session.run_as_agent("echo B >> src/app.py")
    session.report_command("pytest", FAILING_OUTPUT, 1)
    outcome = CheckOutcome("test", "test", "make test", status, "1 failed", [])
    result = GateResult(GateRequest("post-execute", session.task.id), "", {}, [], [outcome])
    session.monitor.apply(GateFinished(time.time() + 0.01, AGENT, result))
    session.end_turn()
    assert list_finding_kinds(session) == [expected_kinds]


def test_alert_stays_with_its_prompt_and_stays_a_finding_after_it_expires(session):
    session.play_turn("Change the app, but don't touch lib/", "sh update.sh")
    session.play_turn("Explain the app")
    session.monitor.apply(SessionEnded(time.time(), AGENT))
    first, second = session.list_prompts()
    assert [finding["command"] for finding in first["findings"]] == ["antidrift task revert --task 1 lib/a.py"]
    assert second["alerts"] == []

    session.monitor.apply(Tick(time.time() + 2 * 86_400))

    first, _ = session.list_prompts()
    assert first["alerts"][0]["state"] == "resolved"
    assert [finding["command"] for finding in first["findings"]] == ["antidrift review 1.1 --diff"]


def test_alert_that_the_agent_resolved_is_no_finding(session):
    session.play_turn("Change the app, but don't touch lib/", "sh update.sh", "git checkout lib")
    (prompt,) = session.list_prompts()
    assert ([alert["kind"] for alert in prompt["alerts"]], prompt["findings"]) == (["constraint_violation"], [])


def test_unreadable_source_and_unseen_end_are_not_shown_as_good(session):
    session.submit_prompt("Change the app")
    session.monitor.apply(SourceStatus(time.time(), "log", "Cannot read the log"))
    page = session.run_cli("review")
    assert "blind: Cannot read the log\n    $ antidrift doctor" in page
    assert "end not seen" in page
    assert ("✓" in page, "no findings" in page) == (False, False)
