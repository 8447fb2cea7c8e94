import json
import os
import subprocess
import sys

import pytest

from antidrift.config import Config
from antidrift.monitor.core import Monitor
from antidrift.sessions.replay import replay_logs
from tests.support.logs import ClaudeLog

# Prints the number of forks and the alert ids of each session. It runs in a new interpreter, which has one thread.
SCRIPT = """
import _thread, json, os, sys, time
from pathlib import Path
from antidrift.config import Config
from antidrift.sessions import replay

replay._MIN_LOG_BYTES_PER_PROCESS = 1
forks = []
os.register_at_fork(before=lambda: forks.append(None))
for _ in range(int(sys.argv[1])):
    _thread.start_new_thread(time.sleep, (600,))
alert_ids = [list(session.alerts) for session in replay.replay_logs(list(map(Path, sys.argv[2:])), Config())]
print(json.dumps([len(forks), alert_ids]))
"""


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs Linux and two CPUs")
@pytest.mark.parametrize(("extra_thread_count", "expected_fork_count"), [(0, 2), (1, 0)])
def test_replay_forks_only_without_other_threads(home, extra_thread_count, expected_fork_count):
    logs = [ClaudeLog(home, "/srv/app"), ClaudeLog(home, "/srv/app")]
    for log in logs:
        log.submit_prompt("Build it")
        log.run_command("make", "error: no rule", 2)
        log.run_command("make", "error: no rule", 2)
    command = [sys.executable, "-W", "error", "-c", SCRIPT, str(extra_thread_count), *(log.path for log in logs)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.stderr == ""
    assert json.loads(process.stdout) == [expected_fork_count, [[1], [2]]]


def test_exception_in_one_log_does_not_prevent_the_replay_of_the_next(home, monkeypatch):
    logs = [ClaudeLog(home, "/srv/app") for _ in range(2)]
    for log, prompt in zip(logs, ("first", "second"), strict=True):
        log.submit_prompt(prompt)
    apply_event = Monitor.apply

    def fail_on_first_prompt(monitor, event):
        if getattr(event, "text", "") == "first":
            raise KeyError("field")
        apply_event(monitor, event)

    monkeypatch.setattr(Monitor, "apply", fail_on_first_prompt)
    unreadable_logs = []
    sessions = list(replay_logs([log.path for log in logs], Config(), on_error=unreadable_logs.append))
    assert [session.log for session in sessions] == [str(logs[1].path)]
    assert [log.error for log in unreadable_logs] == [f"{logs[0].path}: replay failed with KeyError: 'field'"]
