"""Runs the CLI on a pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
from contextlib import contextmanager, suppress

from tests.support.cli import CLI_COMMAND
from tests.support.polling import wait_until


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self.descriptor = descriptor
        self._output = b""

    @property
    def output(self):
        """All text that the process has written so far."""
        self._read_available_output()
        return self._output.decode(errors="replace")

    def wait_for_text(self, text):
        wait_until(lambda: text in self.output)

    def has_exited(self):
        self._read_available_output()  # The process cannot exit while it is blocked on a full terminal buffer.
        return self.process.poll() is not None

    def _read_available_output(self):
        with suppress(OSError):
            while select.select([self.descriptor], [], [], 0)[0]:
                chunk = os.read(self.descriptor, 65536)
                if not chunk:
                    return
                self._output += chunk


@contextmanager
def run_on_terminal(repo, *args, **variables):
    """Yield the `Terminal` of `antidrift ARGS`, run with the additional environment `variables`."""
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (24, 80))
    command = [*CLI_COMMAND, *args]
    environment = {**os.environ, "TERM": "xterm", **variables}
    with subprocess.Popen(
        command, cwd=repo.root, env=environment, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd
    ) as process:
        terminal = Terminal(process, master_fd)
        try:
            yield terminal
        finally:
            process.terminate()
            wait_until(terminal.has_exited)
            os.close(master_fd)
            os.close(slave_fd)
