"""`antidrift audit`."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from antidrift.cli.common import EXISTING_FILE, json_option, print_json, print_text
from antidrift.cli.durations import DURATION

if TYPE_CHECKING:
    from antidrift.config import Config
    from antidrift.sessions.replay import Session


_REFRESH_INTERVAL_SECONDS = 0.1


@click.command("audit")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, readable=False, path_type=Path))
@click.option("--since", "period_seconds", type=DURATION, help="Only this recent period, such as 12h or 30d.")
@click.option("--all", "show_all", is_flag=True, help="List every warning, with its evidence and its log.")
@click.option("--config", "config_file", type=EXISTING_FILE, help="Evaluate the logs with this config.")
@json_option
def audit_sessions(
    paths: tuple[Path, ...], period_seconds: float | None, show_all: bool, config_file: Path | None, as_json: bool
) -> None:
    """Show what would have been caught in your past sessions.

    Reads the logs of every client in your home directory, or those in PATH. Needs no set-up, changes no repository and
    sends nothing.
    """
    from antidrift.cli import audit_output
    from antidrift.cli.session_output import build_session_document
    from antidrift.sessions.audit import sources
    from antidrift.sessions.audit.cache import DirectoryCache
    from antidrift.sessions.replay import UnreadableLog, replay_listed_logs
    from antidrift.workspace.user_directories import get_user_cache_directory

    config = _load_config(config_file)
    start_time = max(time.time() - period_seconds, 0) if period_seconds else 0
    unreadable_logs: list[UnreadableLog] = []
    cache = None
    if paths:
        all_logs = sources.find_logs_in_paths(list(paths), unreadable_logs.append)
    else:
        all_logs = sources.find_user_logs(os.environ, unreadable_logs.append)
        cache = DirectoryCache(get_user_cache_directory() / "audit", config)
        cache.delete_other_entries(all_logs)
    logs = sources.select_recent_logs(all_logs, start_time)

    replayed_sessions = replay_listed_logs(logs, config, on_error=unreadable_logs.append, cache=cache)
    sessions = []
    for session in _show_progress(replayed_sessions, len(logs)):
        if session.ended_at >= start_time or not session.ended_at:
            _delete_unlisted_alerts(session, start_time, as_json=as_json)
            sessions.append(session)

    if cache and cache.write_error:
        print_text(f"antidrift: cannot cache the results in {cache.directory}: {cache.write_error.strerror}", err=True)
    if as_json:
        documents = list(map(build_session_document, sessions))
        print_json({"sessions": documents, "unreadable_logs": [log._asdict() for log in unreadable_logs]})
    elif not all_logs and not unreadable_logs:
        audit_output.print_search_locations(list(paths))
    else:
        audit_output.print_audit(sessions, unreadable_logs, show_all=show_all, has_period=bool(period_seconds))
    if unreadable_logs and not sessions:
        raise click.exceptions.Exit(2)


def _load_config(config_file: Path | None) -> Config:
    """Return the config in `config_file` or the user-level one, enabled: a disabled monitor would find nothing."""
    from msgspec import structs

    from antidrift.config import load_config
    from antidrift.workspace.user_directories import find_active_user_config_file

    config = load_config(config_file or find_active_user_config_file())
    return structs.replace(config, anti_drift=structs.replace(config.anti_drift, enabled=True))


def _delete_unlisted_alerts(session: Session, start_time: float, *, as_json: bool) -> None:
    """Progress notices are nine in ten alerts, and only the JSON document lists them."""
    for alert in list(session.alerts.values()):
        if alert.timestamp < start_time or (alert.is_progress_notice and not as_json):
            del session.alerts[alert.id]


def _show_progress(sessions: Iterator[Session], log_count: int) -> Iterator[Session]:
    if not sys.stderr.isatty() or not log_count:
        yield from sessions
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("Replaying logs", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # A refresh thread would prevent forking the workers.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as progress:
        task_id = progress.add_task("", total=log_count)
        refreshed_at = 0.0
        for session in sessions:
            progress.advance(task_id)
            if time.monotonic() - refreshed_at > _REFRESH_INTERVAL_SECONDS:
                progress.refresh()
                refreshed_at = time.monotonic()
            yield session
