import os
import re
import termios

import pytest

from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until
from tests.support.replay import FAILING_OUTPUT
from tests.support.terminal import run_on_terminal

COLOR_SEQUENCE = re.compile(r"\x1b\[(?:\d;)?3[13]m")


def simulate_drift(repo, home):
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix [bold]the[/nothing] :smile: \x1b]0;title\x07bug " + "and more " * 30)
    log.declare_plan("a.py")
    for name in ("a.py", "b.py", "[red]c.py", "d.py", "e.py"):
        log.write_file(name)
    log.run_command("pytest", FAILING_OUTPUT, 1)
    log.run_command("pytest", FAILING_OUTPUT, 1)
    return log


def test_piped_top_prints_one_plain_80_column_frame(repo, home):
    repo.run_cli("start")
    simulate_drift(repo, home)
    output = repo.run_cli("top").stdout
    assert "Task 1 (SIMPLE): Fix [bold]the[/nothing] :smile: bug and more" in output
    assert "5 files, 4 unplanned: [red]c.py, b.py, d.py, e.py" in output
    assert re.search(r"\[[#.]{12}\] .* of 10 min", output)
    assert "claude-code: working, 5 files, 2 failed in a row" in output
    assert re.search(r"WARNING error cascade: 2 failed attempts", output)
    assert "checkpoint" not in output
    assert "\x1b" not in output
    assert max(map(len, output.splitlines())) <= 80
    repo.run_cli("stop")
    stale_output = repo.run_cli("top").stdout
    assert "NOT WATCHING" in stale_output
    assert "working" not in stale_output


def test_top_without_a_daemon_reports_not_watching(repo):
    output = repo.run_cli("top").stdout
    assert "NOT WATCHING" in output
    assert "No open alerts" not in output
    assert not (repo.root / ".git/antidrift").exists()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_top_updates_live_and_restores_the_terminal(repo, home, no_color):
    with run_on_terminal(repo, "top", NO_COLOR=no_color) as terminal:
        terminal.wait_for_text("NOT WATCHING")
        repo.run_cli("start")
        simulate_drift(repo, home)
        terminal.wait_for_text("2 failed in a row")
        os.write(terminal.descriptor, b"q")
        terminal.wait_for_text("\x1b[?1049l")
        assert terminal.process.wait(30) == 0
        assert termios.tcgetattr(terminal.descriptor)[3] & termios.ECHO
        assert bool(COLOR_SEQUENCE.search(terminal.output)) != bool(no_color)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_watch_prints_only_task_and_alert_changes(repo, home, no_color):
    with run_on_terminal(repo, "watch", NO_COLOR=no_color) as terminal:
        terminal.wait_for_text("Watching")
        log = simulate_drift(repo, home)
        terminal.wait_for_text("scope_creep warning")
        terminal.wait_for_text("error_cascade warning")
        repo.run_cli("task", "expand", "*.py", "--reason", "All of them")
        log.submit_prompt("Go on")
        terminal.wait_for_text("Go on")
        repo.run_cli("task", "done")
        wait_until(lambda: re.search("Task 1 closed.*\n", terminal.output))
        assert bool(COLOR_SEQUENCE.search(terminal.output)) != bool(no_color)
        lines = [line[9:] for line in re.sub(r"\x1b\[\d+m", "", terminal.output).splitlines()[1:]]
    assert [line.partition(":")[0] for line in lines if line.startswith("Task")] == [
        f"Task 1 {change}" for change in ("opened", "plan", "expansion", "prompt", "closed")
    ]
    assert sorted(line.split()[1:3] for line in lines if line.startswith("#")) == [
        ["error_cascade", "resolved"],
        ["error_cascade", "warning:"],
        ["scope_creep", "resolved"],
        ["scope_creep", "warning:"],
    ]
    assert len(lines) == 9
    assert len(lines[0]) <= 71
