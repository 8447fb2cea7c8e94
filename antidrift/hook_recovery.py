"""What hook.py does if no daemon responds. It is a separate file because its imports are slow.

It runs without site-packages, so it imports only the standard library.
"""

import os
import subprocess
import sys

FAILURE_SCRIPT = os.path.join(os.path.dirname(__file__), "clients/report_failure.sh")
USER_LEVEL_REPAIR = "`antidrift init --global`"

# Garbage collection during the imports would add to the agent's wait.
_FALLBACK_PROGRAM = "import gc; gc.disable(); from antidrift.daemon.hooks import fallback; fallback.main()"
_FALLBACK_TIMEOUT_SECONDS = 590
_MAX_REASON_LENGTH = 300


def recover_response(
    client: str, arguments: tuple[str, ...], state_directory: str, root: str, error_name: str, request: bytes
) -> bytes:
    """Return the response of a full interpreter or, if that fails, one that tells the user why."""
    command = [sys.executable, "-P", "-c", _FALLBACK_PROGRAM, root, error_name]
    try:
        result = subprocess.run(command, input=request, capture_output=True, timeout=_FALLBACK_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    else:
        if result.stdout.startswith(b"="):
            return result.stdout
        last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = last_line or f"its hook exited with code {result.returncode}"

    events = [argument for argument in arguments if "=" not in argument]  # A user-level hook adds its level.
    command = ["/bin/sh", FAILURE_SCRIPT, client, state_directory, reason[:_MAX_REASON_LENGTH], *events]
    environment = dict(os.environ)
    if len(events) < len(arguments):
        environment["ANTIDRIFT_REPAIR"] = USER_LEVEL_REPAIR
    payload = request.partition(b"\n")[2]
    return b"=" + subprocess.run(command, input=payload, stdout=subprocess.PIPE, env=environment).stdout
