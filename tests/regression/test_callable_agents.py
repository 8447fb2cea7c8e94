"""Callable agents in programs with one thread, which are forked, and with several, which must not be."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from antidrift.regression import Case, Expect, Gate

PRELUDE = """
import os, sys, threading, time
import msgspec
from antidrift.regression import Case, Expect, Gate

def print_result(agent, timeout=60):
    [case] = Gate(agent=agent, cases=[Case("one", "Go", Expect(tools=[]), timeout)]).run().cases
    print(case.error or case.actual["reply"])
"""
# `threading` does not count a thread that `_thread` started.
START_THREAD = """
import _thread
_thread.start_new_thread(time.sleep, (600,))
os.register_at_fork(before=lambda: print("forked"))
"""
UNGUARDED_SCRIPT = """
import helper
greeting = "hello"

def agent(trial):
    return f"{greeting} {helper.NAME} {os.getcwd()} {os.environ['ANTIDRIFT_CASE']}"

def create_agent(reply):
    async def closure(trial):
        return reply
    return closure

print_result(agent)
print_result(create_agent("closure"))
print_result(lambda trial: sys.argv[1])
print_result(lambda trial: 1 / 0)
print_result(lambda trial: time.sleep(600), timeout=1)
"""
UNPICKLABLE_GLOBALS = """
lock = threading.Lock()

class Reply(msgspec.Struct):
    text: str

def use_lock(trial):
    with lock:
        return "locked"

def use_struct(trial):
    return Reply("struct").text
"""


def run_script(repo, home, *parts):
    """Run a script that consists of PRELUDE and `parts` in the repository, and return the lines of its output."""
    (home / "helper.py").write_text("NAME = 'helper'")
    script = home / "script.py"
    script.write_text("".join([PRELUDE, *parts]))
    process = subprocess.run([sys.executable, "-u", script, "argument"], cwd=repo.root, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.splitlines()


@pytest.mark.parametrize("setup", ["", START_THREAD], ids=["one thread", "two threads"])
def test_unguarded_script_runs_functions_closures_and_lambdas(repo, home, setup):
    assert run_script(repo, home, setup, UNGUARDED_SCRIPT) == [
        "hello helper . one",
        "closure",
        "argument",
        "the agent exited with code 1: ZeroDivisionError: division by zero",
        "the agent timed out after 1 s",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_single_threaded_script_may_use_unpicklable_globals(repo, home):
    assert run_script(repo, home, UNPICKLABLE_GLOBALS, "print_result(lambda trial: use_lock(trial))") == ["locked"]


def test_guarded_multithreaded_script_may_use_unpicklable_globals(repo, home):
    main_block = 'if __name__ == "__main__":\n    print_result(use_lock)\n    print_result(use_struct)\n'
    assert run_script(repo, home, START_THREAD, UNPICKLABLE_GLOBALS, main_block) == ["locked", "struct"]


def test_unguarded_multithreaded_script_with_unpicklable_global_is_an_error_and_runs_once(repo, home):
    output = run_script(repo, home, START_THREAD, UNPICKLABLE_GLOBALS, "print('started')\nprint_result(use_lock)")
    assert len(output) == 2
    assert output[1].startswith("cannot send the agent to a new interpreter: cannot pickle '_thread.lock' object")


def test_gates_run_in_parallel_threads(repo, home):
    def run_gate(name):
        case = Case(name, "Go", Expect(reply=name))
        return Gate(repo.root, agent=lambda trial: name, cases=[case]).run(report=home / f"{name}.json").summary

    with ThreadPoolExecutor() as executor:
        assert list(executor.map(run_gate, ["a", "b", "c"])) == ["GATE: PASS (1/1)"] * 3
