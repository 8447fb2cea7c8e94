"""Command results as the error cascade detector uses them, decoded from Claude Code's tool results."""

from itertools import count

import pytest

from antidrift.clients.claude_code import tools
from antidrift.config import Config
from antidrift.events import Agent, Call, CallEnded, CallStarted, Prompt
from antidrift.monitor.core import Monitor
from antidrift.workspace.paths import PathResolver

AGENT = Agent("claude-code", "session")


class CascadeSession:
    def __init__(self):
        self.monitor = Monitor(Config(), PathResolver("/repo", "/home/dev", sees_tree=False))
        self.monitor.apply(Prompt(0, AGENT, "Fix the cart"))
        self.ids = map(str, count(1))

    def run_command(self, line, output="", code=0, batch=None):
        return self.apply_result(line, f"Exit code {code}\n{output}" if code else output, bool(code), batch)

    def apply_result(self, line, text, is_error, batch=None):
        call = next(self.ids)
        self.monitor.apply(
            CallStarted(1, AGENT, tools.build_call(call, "Bash", {"command": line}, "/repo", batch or call))
        )
        self.monitor.apply(tools.build_result(1, AGENT, call, "Bash", text, is_error))
        return call

    def edit_files(self, *paths, error=""):
        call = next(self.ids)
        paths = tuple(f"/repo/{path}" for path in paths or ["cart.py"])
        self.monitor.apply(CallStarted(1, AGENT, Call(call, "apply_patch", "edit", paths=paths, batch_id=call)))
        self.monitor.apply(CallEnded(1, AGENT, call, "error" if error else "ok", error))
        return call

    @property
    def failed_call_ids(self):
        return self.monitor.context.outbox.failed_call_ids

    @property
    def alerts(self):
        alerts = self.monitor.context.outbox.alerts.values()
        return [(alert.status.state, alert.detection.call_ids) for alert in alerts if alert.kind == "error_cascade"]


@pytest.fixture
def session():
    return CascadeSession()


def format_failures(*tests):
    return "".join(f"FAILED test_cart.py::test_{test}\n" for test in tests) + f"{len(tests)} failed in 0.1s"


def test_same_failure_after_edit_alerts_until_run_passes(session):
    first = session.run_command("pytest | tail", format_failures("adds"))
    session.edit_files()
    second = session.run_command("pytest -x", format_failures("adds"), 1)
    session.edit_files()
    assert session.alerts == [("open", [first, second])]
    session.run_command("pytest", "1 passed")
    assert session.alerts == [("resolved", [first, second])]


def test_fewer_failing_tests_is_progress(session):
    session.run_command("pytest", format_failures("adds", "joins"), 1)
    session.run_command("pytest", format_failures("adds"), 1)
    assert (len(session.failed_call_ids), session.alerts) == (2, [])


def test_one_error_on_fewer_lines_is_progress(session):
    session.run_command("mypy", "a.py:1: error: No name\na.py:2: error: No name\n", 1)
    session.edit_files()
    session.run_command("mypy", "a.py:2: error: No name\n", 1)
    assert (len(session.failed_call_ids), session.alerts) == (2, [])


def test_failure_that_recurs_without_passing_run_is_repeat(session):
    first = session.run_command("pytest", format_failures("adds"), 1)
    session.edit_files()
    session.run_command("pytest", format_failures("joins"), 1)
    session.edit_files()
    third = session.run_command("pytest", format_failures("adds"), 1)
    assert session.alerts == [("open", [first, third])]


def test_failure_that_recurs_after_passing_run_is_new(session):
    session.run_command("pytest", format_failures("adds"), 1)
    session.run_command("pytest", "1 passed")
    session.run_command("pytest", format_failures("adds"), 1)
    assert (len(session.failed_call_ids), session.alerts) == (2, [])


def test_the_same_problems_through_another_task_are_a_repeat(session):
    first = session.run_command("make test", format_failures("adds"), 2)
    session.edit_files()
    second = session.run_command("pytest", format_failures("adds"), 1)
    assert session.alerts == [("open", [first, second])]


def test_a_rewritten_inline_script_with_the_same_error_is_a_repeat(session):
    error = "ModuleNotFoundError: No module named 'shop'"
    first = session.run_command("python -c 'import shop'", error, 1)
    session.run_command("ls")
    second = session.run_command("python -c 'from shop import cart'", error, 1)
    assert session.alerts == [("open", [first, second])]


def test_a_patch_tried_again_on_the_file_that_failed_is_a_repeat(session):
    error = "No such lines in /repo/cart.py"
    first = session.edit_files("tax.py", "cart.py", error=error)
    session.edit_files("tax.py")
    second = session.edit_files("cart.py", error=error)
    assert session.alerts == [("open", [first, second])]


def test_an_empty_grep_and_the_siblings_that_it_cancels_are_no_failure(session):
    session.run_command("grep x y", code=1, batch="one")
    for _ in range(26):
        session.apply_result("pytest", "<tool_use_error>Sibling tool call errored</tool_use_error>", True, batch="one")
    assert (session.failed_call_ids, session.alerts) == ([], [])


def test_with_no_exit_code_a_short_reason_is_a_refusal_and_long_output_a_failure(session):
    session.apply_result("python a.py", "Use the task runner for this", True)
    failed = session.apply_result("python a.py", "row\n" * 20, True)
    assert session.failed_call_ids == [failed]
