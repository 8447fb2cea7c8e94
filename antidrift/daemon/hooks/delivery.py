"""Starts a daemon for a hook that got no response, and passes the hook's request to it."""

import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from antidrift import hook_client
from antidrift.daemon import control, server
from antidrift.daemon.hooks.request import EMPTY_RESPONSE, REDIRECT_PREFIX
from antidrift.errors import AntidriftError
from antidrift.workspace import Workspace

_RETRY_INTERVAL_SECONDS = 60.0
_START_TIMEOUT_SECONDS = 10


class Failure(NamedTuple):
    kind: Literal["oversized", "unresponsive", "failed-start"]  # The user gets one message per kind and interval.
    reason: str


def start_daemon(workspace: Workspace, root: str, error_name: str, raw_request: bytes) -> Failure | None:
    """Return None once a daemon is listening. `error_name` is the type of the exception that hook.py caught."""
    if len(raw_request) >= server.MAX_REQUEST_BYTES:
        return Failure("oversized", f"this call is over {server.MAX_REQUEST_BYTES >> 20} MB")
    if error_name == "TimeoutError":
        return _record_timeout(workspace, "its daemon does not answer")
    if is_recent(workspace.failed_start_marker):
        return Failure("failed-start", control.read_start_error(workspace) or "its daemon failed to start")
    try:
        if str(workspace.root) == root or control.get_running_pid(workspace) is None:
            control.spawn_daemon(workspace, "--until-idle", timeout=_START_TIMEOUT_SECONDS)
    except (AntidriftError, OSError) as error:
        return _record_failure(workspace, str(error))
    return None


def post_request(workspace: Workspace, raw_request: bytes) -> Failure | None:
    """Have the daemon only record `raw_request`. Return once it has scanned the work tree that the agent may change."""
    with suppress(OSError):  # The next request fails too, and reports it.
        control.post_request(workspace, raw_request, _START_TIMEOUT_SECONDS)
    result = send_request(workspace, f"{control.BASELINE_REQUEST}\n".encode())
    return result if isinstance(result, Failure) else None


def send_request(workspace: Workspace, raw_request: bytes) -> bytes | Failure:
    try:
        with suppress(ConnectionError):  # The daemon listens before it loads anything that can fail.
            response = hook_client.send_request(str(workspace.state_directory), raw_request)
            if response.startswith((EMPTY_RESPONSE, REDIRECT_PREFIX)):
                return response
        reason = control.read_last_log_line(workspace)
    except TimeoutError:
        return _record_timeout(workspace, "its daemon is still starting")
    except OSError as error:
        reason = str(error)
    return _record_failure(workspace, reason)


def is_recent(marker: Path) -> bool:
    age_seconds = math.inf
    with suppress(OSError):
        age_seconds = abs(time.time() - marker.stat().st_mtime)
    return age_seconds <= _RETRY_INTERVAL_SECONDS


def _record_failure(workspace: Workspace, reason: str) -> Failure:
    control.record_start_error(workspace, reason)
    return Failure("failed-start", reason)


def _record_timeout(workspace: Workspace, reason: str) -> Failure:
    with suppress(OSError):
        (workspace.state_directory / hook_client.UNRESPONSIVE_MARKER).touch()
    return Failure("unresponsive", reason)
