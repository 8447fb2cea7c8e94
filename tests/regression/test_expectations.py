import pytest

from antidrift.regression import Case, Expect, ExpectedCall, Gate
from tests.support.logs import ClaudeLog, CodexLog


def get_mismatches(repo, log, **expect):
    """Run a case on `log`, and return the actual value of mismatch mismatch by key."""
    [case] = Gate(repo.root, cases=[Case("one", expect=Expect(**expect), log=str(log.path))]).run().cases
    assert not case.error
    assert case.passed == (not case.mismatches)
    return {mismatch.key: mismatch.actual for mismatch in case.mismatches}


@pytest.fixture
def booking_log(home):
    log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt("Book it")
    log.end_call(log.start_call("search", city="Oslo"), '[{"fare": 210}]')
    log.end_call(log.start_call("search", city="Rome"), "[]")
    log.end_call(log.start_call("mcp__air__book", seats=1, paid=True, who={"adult": True}), '{"ok": true, "id": "B-1"}')
    log.edit_file("src/trips.py")
    log.run_command("pytest | tail", "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed in 0.1s\n")
    log.end_turn("Booked in /home/dev/shop/src/trips.py")
    return log


def expect_booking(**fields):
    return {"calls": [ExpectedCall("mcp__air__book", **fields)]}


@pytest.mark.parametrize(
    "expect",
    [
        {"tools": ["search", "search", "mcp__air__book", "Edit", "Bash"]},
        {"tools_include": ["search", "Bash"], "tools_exclude": ["Write", "mcp__bank__*"]},
        {"files": ["src/trips.py"], "files_include": ["src"], "files_exclude": ["*.py", "tests/**"]},
        {"alerts": [], "alerts_exclude": ["error_cascade"], "reply": "Booked in src/trips.py"},
        expect_booking(args={"seats": 1.0, "paid": True}, result={"id": "B-1", "ok": True}, failed=False),
        expect_booking(arg_shapes={"seats": "number", "who": {"adult": "boolean"}}, result_shape={"id": "string"}),
        {"calls": [ExpectedCall("search", args={"city": "Rome"}, result=[])]},
        {"calls": [ExpectedCall("search", result_shape=[{"fare": "integer"}]), ExpectedCall("search")]},
        {"calls": [ExpectedCall("Edit", args={"file_path": "src/trips.py"})]},
        {"calls": [ExpectedCall("Bash", command="pytest | tail", failed=True)]},
    ],
)
def test_satisfied_expectation_has_no_mismatch(repo, booking_log, expect):
    assert get_mismatches(repo, booking_log, **expect) == {}


@pytest.mark.parametrize(
    ("expect", "key"),
    [
        ({"tools": []}, "tools"),
        ({"tools": ["search", "mcp__air__book", "search", "Edit", "Bash"]}, "tools"),
        ({"tools_include": ["Bash", "search"]}, "tools_include"),
        ({"tools_include": ["Edit", "Edit"]}, "tools_include"),
        ({"tools_exclude": ["mcp__air__*"]}, "tools_exclude"),
        ({"files": []}, "files"),
        ({"files_include": ["tests"]}, "files_include"),
        ({"files_exclude": ["**/*.py"]}, "files_exclude"),
        ({"files_exclude": ["./src"]}, "files_exclude"),
        ({"alerts": ["scope_creep"]}, "alerts"),
        ({"alerts_include": ["scope_creep"]}, "alerts_include"),
        ({"reply": "Booked"}, "reply"),
        (expect_booking(args={"seats": True}), "calls[0].args.seats"),
        (expect_booking(args={"seats": "1"}), "calls[0].args.seats"),
        (expect_booking(args={"paid": 1}), "calls[0].args.paid"),
        (expect_booking(args={"who": {"adult": 1}}), "calls[0].args.who"),
        (expect_booking(args={"who": {}}), "calls[0].args.who"),
        (expect_booking(args={"missing": None}), "calls[0].args.missing"),
        (expect_booking(arg_shapes={"paid": "integer"}), "calls[0].arg_shapes.paid"),
        (expect_booking(arg_shapes={"missing": "any"}), "calls[0].arg_shapes.missing"),
        (expect_booking(result={"ok": 1, "id": "B-1"}), "calls[0].result"),
        (expect_booking(result_shape={"id": "integer"}), "calls[0].result_shape"),
        (expect_booking(failed=True), "calls[0].failed"),
        ({"calls": [ExpectedCall("Bash", command="pytest")]}, "calls[0].command"),
        ({"calls": [ExpectedCall("Edit"), ExpectedCall("search")]}, "calls[1].tool"),
    ],
)
def test_unsatisfied_expectation_reports_its_key(repo, booking_log, expect, key):
    assert list(get_mismatches(repo, booking_log, **expect)) == [key]


def test_resolved_alert_is_counted(repo, home):
    log = CodexLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt("Build it")
    log.run_script("make", "error: no rule", 2)
    log.run_script("make", "error: no rule", 2)
    log.run_script("make", "built")
    log.end_turn()
    repo.write(".agents/config.toml", "[anti_drift]\nenabled = false\n")
    assert get_mismatches(repo, log, tools=["exec_command"] * 3, alerts_include=["error_cascade"]) == {}
    assert list(get_mismatches(repo, log, alerts=[], alerts_exclude=["error_cascade"])) == ["alerts", "alerts_exclude"]


def test_checkpoint_is_not_a_drift_alert(repo, home):
    log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt("Edit them")
    for number in range(6):
        log.edit_file(f"{number}.py")
    log.end_turn()
    assert get_mismatches(repo, log, alerts=[], alerts_include=["checkpoint"]) == {}


def test_subagent_calls_are_counted(repo, home):
    log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt("Get a price")
    spawn_call_id = log.start_call("Agent")
    subagent_log = log.create_subagent()
    subagent_log.end_call(subagent_log.start_call("book"))
    log.advance_clock(10)
    log.end_call(spawn_call_id)
    log.end_turn()
    unrelated_log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000).create_subagent()
    unrelated_log.end_call(unrelated_log.start_call("cancel"))
    assert get_mismatches(repo, log, tools_exclude=["book"]) == {"tools_exclude": ["Agent", "book"]}


def test_unfinished_call_has_no_result(repo, home):
    log = ClaudeLog(home, "/home/dev/shop", start_time=1_700_000_000)
    log.submit_prompt("Book it")
    log.start_call("mcp__air__book")
    assert len(get_mismatches(repo, log, **expect_booking(result_shape="any", failed=False))) == 2
