"""Runs a command in its own process group, and kills the group when the command exits or times out."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from antidrift.errors import AntidriftError
from antidrift.util.masking import mask_secrets
from antidrift.util.text import format_duration, format_line

# The time between SIGTERM and SIGKILL. A client needs it to stop the commands that it started in other groups.
_GRACE_PERIOD_SECONDS = 3.0
_POLL_SECONDS = 0.05
_OUTPUT_TAIL_BYTES = 65_536
_OUTPUT_TAIL_LINES = 3
_MAX_OUTPUT_LINE_CHARS = 300


class ProcessError(AntidriftError):
    """A process failed to start, timed out or exited with an error. `exit_code` is None in the first two cases."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class ProcessAbortedError(ProcessError):
    """A process was killed before it exited. `reason` is a predicate, such as "timed out after 2 s"."""

    def __init__(self, description: str, reason: str) -> None:
        super().__init__(f"{description} {reason}")
        self.reason = reason


class ProcessSpec(NamedTuple):
    description: str  # names the process in error messages
    cwd: Path
    variables: Mapping[str, str]  # added to the inherited environment
    timeout: float
    log: Path | None = None  # receives stdout and stderr; by default, a sibling of `cwd`
    find_abort_reason: Callable[[], str] = str  # polled; the process is killed once the result is not empty

    @property
    def output_path(self) -> Path:
        return self.log or self.cwd.parent / f"{self.cwd.name}.output"


def run_command(spec: ProcessSpec, argv: Sequence[str], stdin: str | bytes = "") -> None:
    """Run `argv` to completion. Raise ProcessError unless it exits with code 0 within `spec.timeout`."""
    if isinstance(stdin, str):
        stdin = stdin.encode(errors="replace")
    with _start_guardian() as register_group:
        process = _call_uninterrupted(lambda: _start_process(spec, argv, stdin, register_group))

        def wait_for_exit(timeout: float) -> int | None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            return process.returncode

        supervise_process(spec, process.pid, wait_for_exit)


def _call_uninterrupted[Result](function: Callable[[], Result]) -> Result:
    """Call `function` outside the main thread, which is where a signal raises its exception."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


@contextmanager
def _start_guardian() -> Iterator[Callable[[int], object]]:
    """Yield a function that takes the id of a process group to kill when this block or this process ends."""
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read pid && { read line; kill -s KILL -- "-$pid"; }'],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guardian:
        assert guardian.stdin
        pipe = guardian.stdin
        try:
            yield lambda group_id: pipe.write(b"%d\n" % group_id)
        finally:
            guardian.communicate(b"\n\n")  # A forked copy of the descriptor would delay the end of file.


def _start_process(
    spec: ProcessSpec, argv: Sequence[str], stdin: bytes, register_group: Callable[[int], object]
) -> subprocess.Popen[bytes]:
    with tempfile.TemporaryFile() as input_file, spec.output_path.open("wb") as output_file:
        input_file.write(stdin)
        input_file.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=spec.cwd,
                env={**os.environ, **spec.variables},
                stdin=input_file,
                stdout=output_file,
                stderr=output_file,
                start_new_session=True,
            )
        except OSError as error:
            raise ProcessError(f"cannot start {argv[0]}: {error.strerror}") from None
        except ValueError as error:
            raise ProcessError(f"cannot start {argv[0]}: {error}") from None
        register_group(process.pid)
        return process


def supervise_process(spec: ProcessSpec, pid: int, wait_for_exit: Callable[[float], int | None]) -> None:
    """Wait for the group leader `pid`, kill its group, and raise ProcessError unless it exited with code 0.

    `wait_for_exit(timeout)` returns the exit code, or None if the process is still running.
    """
    exit_code = None
    abort_reason = ""
    deadline = time.monotonic() + spec.timeout
    try:
        while not abort_reason and (exit_code := wait_for_exit(_POLL_SECONDS)) is None:
            abort_reason = spec.find_abort_reason()
            if time.monotonic() >= deadline:
                abort_reason = f"timed out after {format_duration(spec.timeout)}"
    finally:
        if exit_code is None:
            descendant_pids = _list_descendants(pid)
            _signal_group(pid, signal.SIGTERM)
            wait_for_exit(_GRACE_PERIOD_SECONDS)
            for descendant_pid in descendant_pids:  # some may be in other groups
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(descendant_pid, signal.SIGKILL)
        _signal_group(pid, signal.SIGKILL)
        if wait_for_exit(0) is None:  # the process may not have created its group yet
            os.kill(pid, signal.SIGKILL)
            wait_for_exit(_GRACE_PERIOD_SECONDS)
    if exit_code is None:
        raise ProcessAbortedError(spec.description, abort_reason)
    if exit_code != 0:
        raise ProcessError(_format_failure(spec, exit_code), exit_code)


def _list_descendants(pid: int) -> list[int]:
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False).stdout
    except OSError:
        return []
    children: dict[int, list[int]] = {}
    for row in table.splitlines():
        child_pid, parent_pid = map(int, row.split())
        children.setdefault(parent_pid, []).append(child_pid)
    descendant_pids = children.pop(pid, [])
    for descendant_pid in descendant_pids:  # grows during the iteration
        descendant_pids += children.pop(descendant_pid, [])
    return descendant_pids


def _signal_group(group_id: int, signal_number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
        os.killpg(group_id, signal_number)


def _format_failure(spec: ProcessSpec, exit_code: int) -> str:
    if exit_code > 0:
        message = f"{spec.description} exited with code {exit_code}"
    else:
        message = f"{spec.description} was killed by signal {-exit_code}"
    output_tail = _read_output_tail(spec.output_path)
    if output_tail:
        return f"{message}: {output_tail}"
    return message


def _read_output_tail(output_path: Path) -> str:
    """Return the last lines of the file as one line, with secrets masked."""
    try:
        with output_path.open("rb") as file:
            file.seek(max(output_path.stat().st_size - _OUTPUT_TAIL_BYTES, 0))
            text = file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""
    lines = mask_secrets(text).strip().splitlines()
    return " ".join(format_line(line, _MAX_OUTPUT_LINE_CHARS) for line in lines[-_OUTPUT_TAIL_LINES:])
