"""The daemon's process, one per work tree: its lock, listening socket, logging and restart."""

import fcntl
import logging
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from antidrift.daemon import control
from antidrift.daemon.lifetime import ExitReason, find_moved_root
from antidrift.daemon.log_format import MaskingFormatter, add_level_colors
from antidrift.daemon.server import Server
from antidrift.daemon.startup_gate import StartupGate
from antidrift.errors import AntidriftError
from antidrift.util.masking import mask_secrets
from antidrift.workspace import LOCK_FILE, SOCKET_FILE, Workspace, registry

_MAX_LOG_BYTES = 5 << 20
_RETAINED_LOG_BYTES = _MAX_LOG_BYTES // 10
_LISTEN_BACKLOG = 512
_LOCK_ATTEMPTS = 10
_LOCK_RETRY_SECONDS = 0.02
_THREAD_SWITCH_SECONDS = 0.0005  # Short, so that a busy thread does not delay a hook by holding the GIL.
_RESTART_REASONS = (ExitReason.PACKAGE_UPGRADED, ExitReason.REPOSITORY_MOVED)


def run_daemon(workspace: Workspace, *, detached: bool, until_idle: bool) -> None:
    """Run the daemon in this process until it stops. After an upgrade or a move, replace the process."""
    workspace.create_state_directory()
    with _acquire_lock(workspace) as lock_file, socket.socket(socket.AF_UNIX) as listener:
        os.chdir(workspace.state_directory)  # A Unix socket path is limited to about 100 bytes.
        Path(SOCKET_FILE).unlink(missing_ok=True)
        # Listen before the slow imports, so that clients wait in the backlog instead of starting another daemon.
        listener.bind(SOCKET_FILE)
        listener.listen(_LISTEN_BACKLOG)
        _truncate_log(workspace.daemon_log)
        _configure_logging(detached=detached)
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        try:
            registry.register_worktrees(workspace)
        except OSError as error:  # A read-only home directory must not leave the worktree unwatched.
            logging.warning("`status --global` will not list this worktree: %s", error)
        exit_reason = _serve_requests(workspace, lock_file, listener, detached=detached, until_idle=until_idle)
    if exit_reason in _RESTART_REASONS:
        _restart_process(workspace, detached=detached, until_idle=until_idle)


def _serve_requests(
    workspace: Workspace, lock_file: BinaryIO, listener: socket.socket, *, detached: bool, until_idle: bool
) -> ExitReason | None:
    # Accepting requests before the slow imports gives each hook its true time and order.
    gate = StartupGate()
    Server(listener, gate.handle_request).start()
    try:
        from antidrift.daemon.baseline import take_baseline

        baseline = take_baseline(workspace, gate) if until_idle else None
        from antidrift.daemon.service import Service

        return Service(workspace, lock_file, gate, baseline, exit_when_idle=until_idle).run()
    except Exception as error:
        if until_idle:  # The hook that started this process has not waited for it.
            control.record_start_error(workspace, mask_secrets(str(error)))
        if detached:  # The parent process reads the log's last line as soon as its connection closes.
            print(error, file=sys.stderr, flush=True)
        raise


def _restart_process(workspace: Workspace, *, detached: bool, until_idle: bool) -> NoReturn:
    moved_root = find_moved_root(workspace)
    if moved_root:
        workspace = workspace._replace(root=moved_root)
    command = control.build_watch_command(workspace)
    if detached:
        command.append("--detached")
    if until_idle:
        command.append("--until-idle")
    os.execv(command[0], command)


def _acquire_lock(workspace: Workspace) -> BinaryIO:
    """Lock the workspace's lock file exclusively, write this process's PID to it, and return the open file."""
    lock_file = (workspace.state_directory / LOCK_FILE).open("ab", buffering=0)
    for _ in range(_LOCK_ATTEMPTS):  # A command that checks for a daemon holds a shared lock briefly.
        with suppress(BlockingIOError):
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock_file.truncate(0)
            lock_file.write(b"%d" % os.getpid())
            return lock_file
        time.sleep(_LOCK_RETRY_SECONDS)
    lock_file.close()
    raise AntidriftError(f"a daemon is already watching {workspace.root} (pid {control.get_running_pid(workspace)})")


def _truncate_log(path: Path) -> None:
    if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
        path.write_bytes(path.read_bytes()[-_RETAINED_LOG_BYTES:])


def _configure_logging(*, detached: bool) -> None:
    date_format = "%Y-%m-%d %H:%M:%S" if detached else "%H:%M:%S"
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(MaskingFormatter("%(asctime)s %(message)s", date_format))
    add_level_colors(handler, sys.stdout)
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    for library in ("apscheduler", "alembic", "watchdog"):
        logging.getLogger(library).setLevel(logging.ERROR)
