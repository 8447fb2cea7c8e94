"""Checks that call a user's Python function: one passed in directly, or one that the config names."""

import os
import pickle
import pkgutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from antidrift.gates.check import Check, FunctionCheck
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.processes import ProcessSpec, run_command
from antidrift.util.timeouts import run_with_timeout

type UserFunction = Callable[[Context], Finding | bool | tuple[bool, str]]

_REQUEST_FILE_NAME = "request"
_FINDING_FILE_NAME = "finding"


def custom(name: str, function: UserFunction, *, hard: bool = True, timeout: float | None = None) -> Check:
    """Return a check that calls `function` with a Context. It must return a Finding, a bool, or (bool, message)."""

    def run_check(context: Context) -> Finding:
        return run_with_timeout(context.get_timeout(timeout), name, lambda: _call_user_function(function, context))

    return FunctionCheck(name, run_check, hard)


def _call_user_function(function: UserFunction, context: Context) -> Finding:
    match function(context):
        case Finding() as finding:
            return finding
        case True:
            return Finding("pass", "it returned True.")
        case False:
            return Finding("fail", "it returned False.")
        case (True, str(message)):
            return Finding("pass", message)
        case (False, str(message)):
            return Finding("fail", message)
        case value:
            raise TypeError(f"it returned {type(value).__name__}, not a Finding or a bool")


def run_callable_in_subprocess(context: Context, target: str) -> Finding:
    """Import and call `target`, a "module:function" path.

    A subprocess can be killed on a timeout, and never leaves a stale version of the module in the daemon.
    """
    with tempfile.TemporaryDirectory(prefix="antidrift-") as exchange_directory:
        request = pickle.dumps((context.subject, context.config, context.gate))
        Path(exchange_directory, _REQUEST_FILE_NAME).write_bytes(request)
        output_path = Path(exchange_directory, "output")
        spec = ProcessSpec(target, context.working_directory, {}, context.get_timeout(), output_path)
        script = f"from {__name__} import run_subprocess_main; run_subprocess_main()"
        run_command(spec, [sys.executable, "-P", "-B", "-c", script, target, exchange_directory])

        finding_path = Path(exchange_directory, _FINDING_FILE_NAME)
        if not finding_path.exists():
            return Finding("fail", f"{target} exited without returning a result.")
        return msgspec.json.decode(finding_path.read_bytes(), type=Finding)


def run_subprocess_main() -> None:
    """The entry point of the process that `run_callable_in_subprocess` starts."""
    target, exchange_directory = sys.argv[1:]
    request = Path(exchange_directory, _REQUEST_FILE_NAME).read_bytes()
    context = Context(*pickle.loads(request))  # nosec: the parent process wrote it
    sys.path.insert(0, os.getcwd())
    try:
        finding = _call_user_function(pkgutil.resolve_name(target), context)
    except SkipCheck as reason:
        finding = Finding("skipped", str(reason))
    except Exception as error:
        finding = Finding("fail", f"{target} crashed: {type(error).__name__}: {error}")
    Path(exchange_directory, _FINDING_FILE_NAME).write_bytes(msgspec.json.encode(finding))
