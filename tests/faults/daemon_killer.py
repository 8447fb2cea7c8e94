"""Starts and kills one daemon for each line on stdin. It imports the daemon once and forks, so that starts are fast.

A line is the daemon's lifetime in seconds: from the fork if positive, or from its first response if negative. An
empty line on stdout marks the start of that lifetime.
"""

import os
import signal
import sys
import time
from pathlib import Path

import antidrift.daemon.service  # noqa: F401
from antidrift.daemon import control, process
from antidrift.workspace import Workspace


def wait_for_response(workspace):
    while True:
        try:
            return control.send_request(workspace)
        except control.DaemonNotRunningError:
            time.sleep(0.01)


def main():
    workspace = Workspace.find(Path.cwd())
    for line in sys.stdin:
        lifetime_seconds = float(line)
        pid = os.fork()
        if pid == 0:
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            process.run_daemon(workspace, detached=True, until_idle=False)
        if lifetime_seconds < 0:
            wait_for_response(workspace)
        print(flush=True)
        time.sleep(abs(lifetime_seconds))
        os.kill(pid, signal.SIGKILL)
        _, wait_status = os.waitpid(pid, 0)
        assert os.waitstatus_to_exitcode(wait_status) == -signal.SIGKILL


if __name__ == "__main__":
    main()
