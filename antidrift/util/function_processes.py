"""Runs a Python callable in a child process, without ever forking a process that has several threads."""

import inspect
import multiprocessing
import os
import pickle
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from antidrift.util.forking import can_fork_safely
from antidrift.util.processes import ProcessError, ProcessSpec, run_command, supervise_process

# The search path must be restored before the second pickle, which imports the callable's modules, is loaded.
_BOOTSTRAP_CODE = """
import pickle, sys
sys.path[:], sys.argv[:] = pickle.load(sys.stdin.buffer)
pickle.load(sys.stdin.buffer)()
"""
_MAIN_GUARD_PATTERN = re.compile(r"""^if __name__ *== *["']__main__["']""", re.MULTILINE)


def run_function(spec: ProcessSpec, function: Callable[[], None]) -> None:
    """Call `function` in its own process group. Raise ProcessError unless it returns within `spec.timeout`.

    A fork accepts any callable. A new interpreter needs one that cloudpickle can serialize, closures and lambdas
    included, or one that it can import from the main script.
    """
    if can_fork_safely():
        _run_with_multiprocessing(spec, function, "fork")
        return
    if sys.platform == "darwin" and _can_import_from_main(function):
        # This is multiprocessing's default on macOS, so scripts there expect their globals to be created again.
        _run_with_multiprocessing(spec, function, "spawn")
        return

    from antidrift.util.pickling import pickle_by_value

    try:
        payload = pickle_by_value(partial(_call_and_print_error, function))
    except Exception as error:  # `__reduce__` methods raise any type
        if not _can_import_from_main(function):
            raise ProcessError(
                f"cannot send {spec.description} to a new interpreter: {error}; create that object inside the"
                " callable, or define the callable at the top level of an importable module"
            ) from None
        # Importing the script again recreates the globals that cannot be pickled, such as an API client.
        _run_with_multiprocessing(spec, function, "spawn")
    else:
        _run_in_new_interpreter(spec, payload)


def _can_import_from_main(function: Callable[[], None]) -> bool:
    """Return whether `function` can be pickled by name, and importing the main script does not run it again."""
    with suppress(Exception):  # the script may have no source file, and `__reduce__` methods raise any type
        pickle.dumps(function)
        return bool(_MAIN_GUARD_PATTERN.search(inspect.getsource(sys.modules["__main__"])))
    return False


def _run_in_new_interpreter(spec: ProcessSpec, payload: bytes) -> None:
    search_path = [os.path.abspath(entry) for entry in sys.path]  # the child has another working directory
    stdin = pickle.dumps((search_path, sys.argv)) + payload
    run_command(spec, [sys.executable, "-P", "-u", "-c", _BOOTSTRAP_CODE], stdin)


def _run_with_multiprocessing(spec: ProcessSpec, function: Callable[[], None], start_method: str) -> None:
    context = multiprocessing.get_context(start_method)
    process = context.Process(target=_run_child, args=(spec, function))  # type: ignore[attr-defined]
    process.start()

    def wait_for_exit(timeout: float) -> int | None:
        process.join(timeout)
        return process.exitcode  # type: ignore[no-any-return]

    supervise_process(spec, process.pid, wait_for_exit)


def _run_child(spec: ProcessSpec, function: Callable[[], None]) -> None:
    """Apply `spec` to the current process, as `run_command` does to a command, and call `function`."""
    os.setsid()
    os.chdir(spec.cwd)
    os.environ.update(spec.variables)
    sys.stdout = sys.stderr = spec.output_path.open("w", buffering=1, errors="replace")
    for descriptor in (1, 2):
        os.dup2(sys.stdout.fileno(), descriptor)
    _call_and_print_error(function)


def _call_and_print_error(function: Callable[[], None]) -> None:
    try:
        function()
    except Exception as error:
        print(*traceback.format_exception_only(error))
        sys.exit(1)
