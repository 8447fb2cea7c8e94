"""`antidrift top`."""

import os
import select
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from antidrift.cli.common import find_current_workspace
from antidrift.cli.worktrees import global_option
from antidrift.daemon.status import build_status_document

_REFRESH_INTERVAL_SECONDS = 1.0
_STDIN_DESCRIPTOR = 0


@click.command("top")
@click.option("--once", is_flag=True, help="Print one frame and exit, as when the output is piped.")
@global_option
def show_dashboard(once: bool, is_global: bool) -> None:
    """Show agents, tasks and alerts, live. `q` quits."""
    from rich.console import Console, RenderableType
    from rich.live import Live

    from antidrift.cli.dashboard import render_dashboard, render_global_dashboard
    from antidrift.daemon.global_status import list_worktree_statuses

    workspace = None if is_global else find_current_workspace()

    def render_frame() -> RenderableType:
        if workspace is None:
            return render_global_dashboard(list_worktree_statuses())
        return render_dashboard(workspace.root, build_status_document(workspace))

    console = Console(markup=False, emoji=False, highlight=False)
    frame = render_frame()
    if once or not sys.stdout.isatty() or console.is_dumb_terminal:
        console.print(frame)
        return

    with (
        suppress(KeyboardInterrupt),
        _enter_cbreak_mode() as has_keyboard,
        Live(frame, console=console, screen=True, auto_refresh=False) as live,
    ):
        live.refresh()
        while True:
            if not has_keyboard:
                time.sleep(_REFRESH_INTERVAL_SECONDS)
            elif _read_key(_REFRESH_INTERVAL_SECONDS) in (b"q", b""):
                break
            live.update(render_frame(), refresh=True)


@contextmanager
def _enter_cbreak_mode() -> Iterator[bool]:
    """Make keys readable without Enter inside the block. Yield whether stdin is a terminal."""
    if not os.isatty(_STDIN_DESCRIPTOR):
        yield False
        return
    original_attributes = termios.tcgetattr(_STDIN_DESCRIPTOR)
    try:
        tty.setcbreak(_STDIN_DESCRIPTOR)
        yield True
    finally:
        termios.tcsetattr(_STDIN_DESCRIPTOR, termios.TCSADRAIN, original_attributes)


def _read_key(timeout_seconds: float) -> bytes | None:
    """Return one byte from stdin, None on a timeout, or b"" if the terminal has closed."""
    readable, _, _ = select.select([_STDIN_DESCRIPTOR], [], [], timeout_seconds)
    if not readable:
        return None
    return os.read(_STDIN_DESCRIPTOR, 1)
