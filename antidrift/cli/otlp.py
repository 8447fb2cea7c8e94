"""OTLP export for `antidrift gate`, which may run with no daemon to export its results."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from antidrift.cli.common import print_text
from antidrift.config import Config, trust
from antidrift.daemon import control
from antidrift.errors import AntidriftError
from antidrift.outputs import otlp
from antidrift.workspace import Workspace


@contextmanager
def export_gate_spans(workspace: Workspace, config: Config, is_commit_waiting: bool) -> Iterator[None]:
    """Export the results that are stored inside the block.

    If `is_commit_waiting` and a daemon is running, leave the export to the daemon so as not to delay the commit.
    """
    settings = otlp.get_active_settings(config.anti_drift.otlp, trust.get_untrusted_keys(workspace, config))
    if not settings:
        yield
        return

    with suppress(AntidriftError, OSError):  # The gate itself reports that nothing can be stored.
        otlp.create_cursor(workspace)
    yield
    if is_commit_waiting and control.get_running_pid(workspace):
        return
    try:
        otlp.send_pending_spans(workspace, settings)
    except AntidriftError as error:
        print_text(f"antidrift: {error}", "yellow", err=True)
