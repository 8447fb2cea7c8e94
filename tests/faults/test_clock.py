"""Jumps of the wall clock."""

import os
import time

import pytest

from antidrift.daemon.core import Daemon
from antidrift.events import Agent, Call, CallEnded, CallStarted, FileChange, Prompt, TreeChanged
from antidrift.workspace import Workspace

AGENT = Agent("claude-code", "session")


@pytest.mark.parametrize("jump_seconds", [8 * 3600, -3600], ids=["suspend", "set back"])
def test_clock_jump_adds_no_active_time_and_hides_no_change(repo, jump_seconds):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    clock_offset = 0
    daemon = Daemon(workspace, lambda: time.time() + clock_offset)
    daemon.catch_up(os.environ)
    daemon.apply([Prompt(daemon.now(), AGENT, "Fix it")])

    clock_offset = jump_seconds
    daemon.tick()
    (task,) = daemon.monitor.state.tasks.values()
    seconds_after_jump = task.unit.timer.seconds
    now = daemon.now()
    events = [
        CallStarted(now + 1, AGENT, Call("1", "Edit", "edit", paths=(str(repo.root / "a.py"),))),
        TreeChanged(now + 2, [FileChange("a.py", now + 2, "", "new")]),
        CallEnded(now + 30, AGENT, "1", "ok"),
    ]
    daemon.apply(events)
    daemon.close()

    assert seconds_after_jump < 600
    assert task.unit.timer.seconds >= seconds_after_jump + 30
    assert task.unit.changes.paths == ["a.py"]
    assert daemon.monitor.state.alerts == {}
