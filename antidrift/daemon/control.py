"""Starts, queries and stops the daemon from another process. CLI commands import this, so its imports stay light."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from functools import partial
from typing import Any

from antidrift import __version__
from antidrift.errors import AntidriftError
from antidrift.hook_client import FORWARDED_VARIABLES
from antidrift.workspace import SOCKET_FILE, Workspace
from antidrift.workspace.daemon_lock import get_running_pid as get_running_pid
from antidrift.workspace.daemon_lock import read_last_pid

# The first field of a request's header. The values are fixed, since an older daemon may receive them.
COMMAND_REQUEST = "ask"
PERSISTENT_COMMAND_REQUEST = "stay"  # Also disables the daemon's idle timeout.
BASELINE_REQUEST = "baseline"  # The response follows the first scan of the work tree.

_DEFAULT_TIMEOUT_SECONDS = 120.0
_EXIT_TIMEOUT_SECONDS = 5.0
_POLL_INTERVAL_SECONDS = 0.01
# Git sets these for its hooks. A daemon that inherited them would keep using one commit's index and git directory.
_GIT_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class DaemonNotRunningError(AntidriftError):
    pass


class ForeignDaemonExitedError(AntidriftError):
    """The spawned process never held the daemon's lock, and the daemon that did has exited."""


def send_request(
    workspace: Workspace, timeout: float = _DEFAULT_TIMEOUT_SECONDS, *, is_persistent: bool = False, **fields: object
) -> dict[str, Any]:
    """Send `fields` to the daemon and return its response.

    The daemon responds after it has processed pending file changes and log records and has stored the result.
    """
    request_type = PERSISTENT_COMMAND_REQUEST if is_persistent else COMMAND_REQUEST
    request = f"{request_type}\n{json.dumps(fields)}".encode()
    response: dict[str, Any] = json.loads(_send_bytes(workspace, request, timeout))
    if "error" in response:
        raise AntidriftError(response["error"])
    return response


def post_request(workspace: Workspace, request: bytes, timeout: float) -> None:
    """Send `request` without waiting for a response. Raises OSError."""
    with socket.socket(socket.AF_UNIX) as connection:
        _connect_to_daemon(connection, workspace, timeout)
        connection.sendall(request)


def ensure_running(
    workspace: Workspace, before_start: Callable[[], object], *, until_idle: bool = False
) -> dict[str, Any]:
    """Start a daemon unless one of this version is running, and return its response with an added `started` key.

    `before_start` may raise an exception to prevent the start. Unless `until_idle`, the daemon has no idle timeout.
    """
    environment = {name: os.environ[name] for name in FORWARDED_VARIABLES.split() if name in os.environ}
    send_environment = partial(send_request, workspace, is_persistent=not until_idle, environment=environment)
    with suppress(DaemonNotRunningError):
        response = send_environment()
        if response["version"] == __version__:
            return {**response, "started": False}
        stop_daemon(workspace)
    before_start()
    start_daemon = partial(_start_and_query, workspace, send_environment, until_idle=until_idle)
    try:
        return start_daemon()
    except ForeignDaemonExitedError:  # After an upgrade, the previous daemon may have been restarting itself.
        return start_daemon()


def _start_and_query(workspace: Workspace, query: Callable[[], dict[str, Any]], *, until_idle: bool) -> dict[str, Any]:
    pid = spawn_daemon(workspace, *(["--until-idle"] if until_idle else []))
    has_lock = read_last_pid(workspace) == pid
    try:
        return {**query(), "started": True}
    except DaemonNotRunningError:
        if has_lock:
            _wait_until(lambda: get_running_pid(workspace) is None, _EXIT_TIMEOUT_SECONDS)
        raise _build_exit_error(workspace, has_lock=has_lock) from None


def _build_exit_error(workspace: Workspace, *, has_lock: bool) -> AntidriftError:
    """`has_lock` is whether the process that was spawned has acquired the daemon's lock."""
    error_type = AntidriftError if has_lock else ForeignDaemonExitedError
    return error_type(read_last_log_line(workspace))


def build_watch_command(workspace: Workspace, *options: str) -> list[str]:
    return [sys.executable, "-P", "-m", "antidrift", "-C", str(workspace.root), "watch", *options]


def spawn_daemon(workspace: Workspace, *options: str, timeout: float = _DEFAULT_TIMEOUT_SECONDS) -> int:
    """Start a detached daemon. Return its PID when it or a concurrently started one accepts connections."""
    workspace.create_state_directory()
    environment = {name: value for name, value in os.environ.items() if name not in _GIT_HOOK_VARIABLES}
    command = build_watch_command(workspace, "--detached", *options)
    with workspace.daemon_log.open("ab") as log_file:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log_file, stderr=log_file, env=environment, start_new_session=True
        )
    _wait_until(lambda: _is_listening(workspace) or process.poll() is not None, timeout)
    has_lost_race = process.poll() is not None and get_running_pid(workspace) is not None
    if has_lost_race:
        _wait_until(lambda: _is_listening(workspace) or get_running_pid(workspace) is None, timeout)
    process.returncode = 0  # The daemon outlives this process, so Popen must not try to reap it.
    if not _is_listening(workspace):
        raise _build_exit_error(workspace, has_lock=read_last_pid(workspace) == process.pid)
    return process.pid


def read_last_log_line(workspace: Workspace) -> str:
    """Return the last line of the daemon's log, which is the error message after a failed start."""
    lines = workspace.daemon_log.read_text(errors="replace").strip().splitlines()
    if not lines:
        return "the daemon did not start"
    return lines[-1].removeprefix("antidrift: ")


def record_start_error(workspace: Workspace, reason: str) -> None:
    with suppress(OSError):
        workspace.failed_start_marker.write_text(reason, errors="replace")


def read_start_error(workspace: Workspace) -> str:
    """Return why the last hook could not start a daemon, or "" if one has run since."""
    try:
        return workspace.failed_start_marker.read_text(errors="replace")
    except FileNotFoundError:
        return ""


def stop_daemon(workspace: Workspace) -> bool:
    """Stop the daemon with a request, then SIGTERM, then SIGKILL. Return whether one was running."""
    pid = get_running_pid(workspace)
    if pid is None:
        return False

    def has_exited() -> bool:
        return get_running_pid(workspace) not in (pid, 0)

    with suppress(AntidriftError):
        send_request(workspace, _EXIT_TIMEOUT_SECONDS, stop=True)
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        if _wait_until(has_exited, _EXIT_TIMEOUT_SECONDS):
            return True
        pid = get_running_pid(workspace)
        if pid:
            os.kill(pid, signal_number)
    if not _wait_until(has_exited, _EXIT_TIMEOUT_SECONDS):
        raise AntidriftError(f"the daemon (pid {pid}) is still running after SIGKILL")
    return True


def _connect_to_daemon(connection: socket.socket, workspace: Workspace, timeout: float) -> None:
    connection.settimeout(timeout)
    with chdir(workspace.state_directory):  # A Unix socket path is limited to about 100 bytes.
        connection.connect(SOCKET_FILE)


def _send_bytes(workspace: Workspace, request: bytes, timeout: float) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            _connect_to_daemon(connection, workspace, timeout)
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as stream:
                response = stream.read()
        except FileNotFoundError, ConnectionError:
            raise DaemonNotRunningError("the daemon is not running") from None
        except TimeoutError, BlockingIOError:
            message = f"the daemon did not respond within {timeout:g} s; see {workspace.daemon_log}"
            raise AntidriftError(message) from None
        except PermissionError:
            raise AntidriftError("permission denied for the daemon's socket; is this a sandbox?") from None
    if not response:
        raise DaemonNotRunningError(f"the daemon closed the connection without a response; see {workspace.daemon_log}")
    return response


def _is_listening(workspace: Workspace) -> bool:
    with socket.socket(socket.AF_UNIX) as connection, chdir(workspace.state_directory):
        return connection.connect_ex(SOCKET_FILE) == 0


def _wait_until(condition: Callable[[], bool], timeout: float) -> bool:
    """Poll `condition` for up to `timeout` seconds and return whether it became true."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL_SECONDS)
    return True
