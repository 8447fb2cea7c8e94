"""Runs analyses in a child process that retains their cache between calls.

Python cannot return the memory of a large analysis to the operating system, but a process that exits does.
`ProcessPoolExecutor` is not used because its workers outlive a parent that is killed.
"""

import functools
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from antidrift.util.garbage_collection import reduce_collection_frequency


class WorkerError(Exception):
    """The called function raised an exception, or the process died."""


class WorkerProcess:
    """The process starts with the first call, and exits at `stop` or with its parent."""

    def __init__(self, create_cache: Callable[[], object]) -> None:
        self._create_cache = create_cache
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call[Result](self, function: Callable[..., Result], *args: object) -> Result:
        """Return `function(*args, cache)`. The function, its arguments and its result must be picklable."""
        request = pickle.dumps((function, args, self._create_cache))
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._kill_process()
                command = [sys.executable, "-P", "-m", __name__]
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
            assert self._process.stdin and self._process.stdout
            try:
                self._process.stdin.write(request)
                self._process.stdin.flush()
                result: Result
                result, error_text = pickle.load(self._process.stdout)
            except OSError, EOFError, pickle.UnpicklingError:
                self._kill_process()
                raise WorkerError(f"the process that ran {function.__name__} died") from None
        if error_text:
            error = WorkerError(error_text.splitlines()[-1])
            error.add_note(error_text)
            raise error
        return result

    def stop(self) -> None:
        """End the process, unless a call is in progress."""
        if self._lock.acquire(blocking=False):
            try:
                self._kill_process()
            finally:
                self._lock.release()

    def _kill_process(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:  # This closes the pipes and reaps the process.
                self._process.kill()
            self._process = None


def _serve_requests() -> None:
    reduce_collection_frequency()
    get_cache = functools.cache(lambda create_cache: create_cache())
    with suppress(EOFError, BrokenPipeError):  # the parent has exited
        while True:
            function, args, create_cache = pickle.load(sys.stdin.buffer)
            response: tuple[Any, str]
            try:
                response = (function(*args, get_cache(create_cache)), "")
            except Exception:
                response = (None, traceback.format_exc())
            sys.stdout.buffer.write(pickle.dumps(response))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve_requests()
