"""A timeout for a function that runs in this process."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from antidrift.errors import AntidriftError
from antidrift.util.text import format_duration


def run_with_timeout[Value](timeout_seconds: float, description: str, function: Callable[[], Value]) -> Value:
    """Return the result of `function`, or raise an AntidriftError that starts with `description` on timeout.

    A thread cannot be terminated, so `function` continues to run after the timeout. It runs in a daemon thread,
    because an executor's thread would block the exit of the process.
    """
    future: Future[Value] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except SystemExit as error:
            future.set_exception(AntidriftError(f"{description} exited with {error.code!r} and returned no result"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_function, name=description, daemon=True).start()
    if not wait([future], timeout_seconds).done:
        raise AntidriftError(f"{description} timed out after {format_duration(timeout_seconds)}")
    return future.result()
