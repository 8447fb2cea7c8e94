"""Imports antidrift once, and runs each requested command in a forked process. Imports are most of a command's time.

A line on stdin is a JSON request; the response on stdout is the command's exit code. A daemon that the command starts
is forked too.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import traceback
from importlib import import_module
from types import SimpleNamespace

import antidrift
from antidrift.__main__ import main as run_antidrift
from antidrift.daemon import control

LAZILY_IMPORTED_LIBRARIES = ["alembic.command", "alembic.config", "sqlalchemy.dialects.sqlite", "json5", "yaml"]
# These need optional dependencies, or are slow to import and rarely used.
EXCLUDED_PACKAGES = ("antidrift.outputs.otlp.", "antidrift.regression.")
TIMEOUT_SECONDS = 120


class ForkedDaemon:
    """Replaces `subprocess.Popen` for the command that `control.build_watch_command` returns."""

    def __init__(self, command, *, stdin, stdout, stderr, env, start_new_session):
        assert (stdin, start_new_session) == (subprocess.DEVNULL, True)
        self.returncode = None
        self.pid = os.fork()
        if self.pid == 0:
            os.setsid()
            descriptors = [os.open(os.devnull, os.O_RDONLY), stdout.fileno(), stderr.fileno()]
            run_command(command[command.index("antidrift") + 1 :], env, descriptors)

    def poll(self):
        if self.returncode is None:
            pid, wait_status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                self.returncode = os.waitstatus_to_exitcode(wait_status)
        return self.returncode


def run_command(args, environment, standard_descriptors):
    """Run antidrift in this process, and exit as the interpreter would."""
    exit_code = 0
    try:
        for target, descriptor in enumerate(standard_descriptors):
            os.dup2(descriptor, target)
        os.environ.clear()
        os.environ.update(environment)
        sys.argv[1:] = args
        run_antidrift()
    except SystemExit as exit_request:
        exit_code = exit_request.code or 0
    except BaseException:
        traceback.print_exc()
        exit_code = 1
    finally:
        threading._shutdown()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_code)


def import_modules():
    for module in pkgutil.walk_packages(antidrift.__path__, "antidrift."):
        if not module.name.startswith(EXCLUDED_PACKAGES):
            import_module(module.name)
    for name in LAZILY_IMPORTED_LIBRARIES:
        import_module(name)


def main():
    gc.disable()
    import_modules()
    gc.freeze()
    gc.enable()
    control.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": ForkedDaemon})
    # `sys.stdin` and `sys.stdout` stay unused, so that a command inherits no buffered data.
    with open(os.dup(0)) as requests:
        for line in requests:
            request = json.loads(line)
            pid = os.fork()
            if pid == 0:
                requests.close()
                signal.alarm(TIMEOUT_SECONDS)
                os.chdir(request["cwd"])
                descriptors = [os.open(path, os.O_RDWR | os.O_APPEND) for path in request["stream_paths"]]
                run_command(request["args"], request["environment"], descriptors)
            _, wait_status = os.waitpid(pid, 0)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(wait_status))


if __name__ == "__main__":
    main()
