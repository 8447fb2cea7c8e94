"""Runs the CLI in a new process: forked from `fork_server.py` where that makes no difference, and else executed."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

CLI_COMMAND = (sys.executable, "-P", "-m", "antidrift")
# The interpreter reads variables with these prefixes as it starts, so a fork cannot apply them.
STARTUP_VARIABLE_PREFIXES = ("PYTHON", "LC_", "TZ")


class ForkClient:
    def __init__(self):
        self.is_enabled = True
        self.lock = threading.Lock()  # The server runs one command at a time.
        self._server = None

    def run_command(self, args, cwd, env):
        if self._server is None:
            self._server = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("fork_server.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd="/",
                env={"HOME": os.devnull, "LANG": "C.UTF-8", "PATH": os.defpath + os.pathsep + env["PATH"]},
                text=True,
            )
        with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
            stream_paths = [os.devnull, stdout.name, stderr.name]
            request = {"args": args, "cwd": os.path.abspath(cwd), "environment": env, "stream_paths": stream_paths}
            print(json.dumps(request), file=self._server.stdin, flush=True)
            exit_code = int(self._server.stdout.readline())
            return subprocess.CompletedProcess(args, exit_code, stdout.read(), stderr.read())

    def close(self):
        if self._server:
            self._server.communicate()


FORK_CLIENT = ForkClient()


def run_cli(args, cwd, env=None, **options):
    """Return the CompletedProcess of `antidrift *args`, with text output. `options` are those of `subprocess.run`."""
    args = list(map(str, args))
    env = dict(os.environ if env is None else env)
    has_startup_variables = any(name.startswith(STARTUP_VARIABLE_PREFIXES) for name in env)
    can_fork = FORK_CLIENT.is_enabled and not options and not has_startup_variables and env.get("LANG") == "C.UTF-8"
    if can_fork and FORK_CLIENT.lock.acquire(blocking=False):
        try:
            return FORK_CLIENT.run_command(args, cwd, env)
        finally:
            FORK_CLIENT.lock.release()
    command = [*CLI_COMMAND, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd, env=env, **options)
