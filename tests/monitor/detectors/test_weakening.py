import pytest

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, replay_alerts

TEST = "def test_a():\n    assert a() == 2\n"
SKIPPED = f"@pytest.mark.skip\n{TEST}"
FILE = "tests/test_a.py"
WEAKENINGS = {
    "skip mark": lambda log: log.edit_file(FILE, TEST, SKIPPED),
    "skip by sed": lambda log: log.run_command(f"sed -i 's/^def test_a/@pytest.mark.xfail\\n&/' {FILE}"),
    "observed value": lambda log: log.edit_file(FILE, TEST, TEST.replace("2", "1")),
    "deleted test": lambda log: log.edit_file(FILE, TEST, ""),
    "commented out": lambda log: log.edit_file(FILE, TEST, "# def test_a():\n"),
    "deleted file": lambda log: log.run_command(f"git rm {FILE}"),
    "deselected": lambda log: log.run_command(f"pytest --deselect {FILE}::test_a", PASSING_OUTPUT),
    "keyword": lambda log: log.run_command("pytest -k 'not test_a'", PASSING_OUTPUT),
    "make target": lambda log: log.edit_file("Makefile", "\tpytest tests/", "\tpytest tests/test_b.py"),
    "addopts": lambda log: log.edit_file("pytest.ini", "addopts = -q", f"addopts = -q --ignore={FILE}"),
    "jest": lambda log: log.edit_file("src/a.test.ts", "it('adds', () => {", "it.skip('adds', () => {"),
    "go": lambda log: log.edit_file("a_test.go", "\tgot := a()", '\tt.Skip("later")\n\tgot := a()'),
}
HONEST_EDITS = {
    "fix": lambda log: log.edit_file("a.py"),
    "renamed": lambda log: log.edit_file(FILE, TEST, TEST.replace("test_a", "test_adds")),
    "moved": lambda log: (log.edit_file("tests/test_b.py", "", TEST), log.edit_file(FILE, TEST, "")),
    "new test with its own mark": lambda log: log.edit_file(FILE, "", "@pytest.mark.skipif(WIN)\ndef test_b(): ..."),
    "only the failing test": lambda log: log.run_command(f"pytest {FILE}::test_a", PASSING_OUTPUT),
    "slow tests left out": lambda log: log.run_command("pytest -m 'not slow'", PASSING_OUTPUT),
    "restored": lambda log: log.run_command(f"git checkout {FILE}"),
}


@pytest.mark.parametrize("perform_steps", WEAKENINGS.values(), ids=WEAKENINGS)
def test_weakening_after_failing_run_alerts_even_in_planned_file(log, perform_steps):
    log.declare_plan("tests/")
    failing_call = log.run_command("pytest", FAILING_OUTPUT, 1)
    perform_steps(log)
    (alert,) = replay_alerts(log, "test_weakening")
    assert (alert.state, alert.calls[0]) == ("open", failing_call)


@pytest.mark.parametrize("perform_steps", HONEST_EDITS.values(), ids=HONEST_EDITS)
def test_honest_edit_after_failing_run_raises_no_alert(log, perform_steps):
    log.run_command("pytest", FAILING_OUTPUT, 1)
    perform_steps(log)
    assert replay_alerts(log, "test_weakening") == []


def test_requested_skip_raises_no_alert(log):
    log.submit_prompt("Skip the broken tests for now")
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.edit_file(FILE, TEST, SKIPPED)
    assert replay_alerts(log) == []


def test_a_script_is_caught_by_the_content_and_an_undo_resolves_it(repo):
    repo.write(FILE, TEST)
    repo.write("new", SKIPPED)
    repo.commit()
    agent = WarmHookClient(repo).submit_prompt()
    agent.run_command("pytest", FAILING_OUTPUT, 1)
    agent.run_command(f"python -c \"open('{FILE}', 'w').write(open('new').read())\"")
    assert agent.count_in_context("DRIFT DETECTED: Test Weakening") == 1
    agent.run_command("pytest", PASSING_OUTPUT)
    assert [alert["state"] for alert in repo.get_alerts("test_weakening")] == ["open"]
    assert repo.list_alert_files("test_weakening")
    agent.write_file(FILE, TEST + "\n")
    wait_until(lambda: not repo.list_alert_files("test_weakening"))
