"""`antidrift alerts` and `antidrift ack`."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.display import print_alert, print_alert_details
from antidrift.cli.worktrees import (
    NO_WORKTREE_MESSAGE,
    QualifiedId,
    find_workspace,
    global_option,
    parse_id,
    read_histories,
)
from antidrift.daemon.client import send_user_command, try_flush_daemon_state
from antidrift.errors import AntidriftError
from antidrift.outputs.summaries import sort_by_urgency
from antidrift.store import history, reading
from antidrift.store.documents import AlertDocument
from antidrift.util.text import format_count
from antidrift.workspace import Workspace, registry
from antidrift.workspace.registry import WatchedWorktree

_POLL_INTERVAL_SECONDS = 0.1
_GLOBAL_POLL_INTERVAL_SECONDS = 0.5


@click.command("alerts")
@click.option("--all", "include_closed", is_flag=True, help="Include the closed alerts of the repository.")
@click.option("--follow", is_flag=True, help="Keep printing alerts as they open or change; with --json, one per line.")
@global_option
@json_option
def list_alerts(include_closed: bool, follow: bool, is_global: bool, as_json: bool) -> None:
    """List the open alerts and checkpoints."""
    if is_global:
        _list_global_alerts(include_closed=include_closed, follow=follow, as_json=as_json)
        return
    workspace = find_current_workspace()
    is_current = try_flush_daemon_state(workspace)
    if follow:
        _follow_alerts(_poll_alerts(workspace, include_closed=include_closed), as_json=as_json)
        return

    alerts = _read_repository_alerts(workspace, include_closed=include_closed)
    _print_alerts(alerts, include_closed=include_closed, as_json=as_json)
    if not is_current and not as_json:
        print_text("No daemon answers, so this may be out of date.", "yellow")


@click.command("ack")
@click.argument("alert_ids", metavar="[ID]...", nargs=-1, type=parse_id)
@click.option("--all", "all_alerts", is_flag=True, help="Acknowledge every open alert.")
@click.option("--false-alarm", is_flag=True, help="Record that the alert was wrong.")
@json_option
def acknowledge_alerts(alert_ids: tuple[QualifiedId, ...], all_alerts: bool, false_alarm: bool, as_json: bool) -> None:
    """Acknowledge alerts."""
    if bool(alert_ids) == all_alerts:
        raise click.UsageError("specify either alert IDs or --all")
    numbers_by_name: dict[str, list[int]] = defaultdict(list)
    for alert_id in alert_ids:
        numbers_by_name[alert_id.worktree_name].append(alert_id.number)
    workspaces = {name: find_workspace(name) for name in numbers_by_name} or {"": find_current_workspace()}

    acknowledged_ids: list[int | str] = []
    for name, workspace in workspaces.items():
        reply = send_user_command(workspace, "ack", ids=numbers_by_name[name], false_alarm=false_alarm)
        for number in reply["acknowledged"]:
            acknowledged_ids.append(f"{name}:{number}" if name else number)
    if as_json:
        print_json({"acknowledged": acknowledged_ids})
    else:
        print_text(f"Acknowledged {format_count(len(acknowledged_ids), 'alert')}")


def _read_repository_alerts(workspace: Workspace, *, include_closed: bool) -> list[AlertDocument]:
    """Return the alerts of `workspace`. `include_closed` also adds the closed alerts of the other worktrees."""
    alerts = reading.list_alerts(workspace.database, include_closed)
    if not include_closed:
        return alerts
    other_alerts = read_histories(registry.list_repository_worktrees(workspace), history.list_alerts)
    closed_alerts = [alert for alert in other_alerts if alert["state"] != "open"]
    return sorted(closed_alerts, key=lambda alert: alert["at"]) + alerts


def _list_global_alerts(*, include_closed: bool, follow: bool, as_json: bool) -> None:
    if follow:
        _follow_alerts(_poll_global_alerts(include_closed=include_closed), as_json=as_json)
        return
    worktrees = registry.list_watched_worktrees()
    if not worktrees and not as_json:
        print_text(NO_WORKTREE_MESSAGE)
        return
    alerts = read_histories(worktrees, partial(_read_worktree_alerts, include_closed=include_closed))
    _print_alerts(sort_by_urgency(alerts), include_closed=include_closed, as_json=as_json)


def _read_worktree_alerts(worktree: WatchedWorktree, *, include_closed: bool) -> list[AlertDocument]:
    from antidrift.daemon.global_status import is_watched

    if include_closed:
        return history.list_alerts(worktree)
    if is_watched(worktree):
        return reading.list_alerts(worktree.database)
    return []


def _print_alerts(alerts: list[AlertDocument], *, include_closed: bool, as_json: bool) -> None:
    if as_json:
        print_json({"alerts": alerts})
        return
    for alert in alerts:
        print_alert(alert)
        if alert["state"] == "open":
            print_alert_details(alert)
    if not alerts:
        print_text("No alerts." if include_closed else "No open alerts.")


def _follow_alerts(alerts: Iterator[AlertDocument], *, as_json: bool) -> None:
    with suppress(KeyboardInterrupt):
        for alert in alerts:
            if as_json:
                click.echo(json.dumps(alert))
            else:
                print_alert(alert)


def _poll_alerts(workspace: Workspace, *, include_closed: bool) -> Iterator[AlertDocument]:
    """Yield the stored alerts, and then each alert that opens or changes, indefinitely."""
    change_number = reading.get_last_alert_change(workspace.database)
    yield from _read_repository_alerts(workspace, include_closed=include_closed)
    while True:
        time.sleep(_POLL_INTERVAL_SECONDS)
        change_number, alerts = reading.list_alerts_changed_since(workspace.database, change_number)
        yield from alerts


def _poll_global_alerts(*, include_closed: bool) -> Iterator[AlertDocument]:
    """Like `_poll_alerts`, for every worktree, including those that are registered later."""
    change_numbers: dict[Path, int] = defaultdict(int)  # by database

    def read_initial_alerts(worktree: WatchedWorktree) -> list[AlertDocument]:
        change_numbers[worktree.database] = reading.get_last_alert_change(worktree.database)
        return _read_worktree_alerts(worktree, include_closed=include_closed)

    yield from sort_by_urgency(read_histories(registry.list_watched_worktrees(), read_initial_alerts))
    while True:
        time.sleep(_GLOBAL_POLL_INTERVAL_SECONDS)
        for worktree in registry.list_watched_worktrees():
            if worktree.workspace:
                database = worktree.database
                with suppress(AntidriftError):  # reported once, above
                    change_numbers[database], alerts = reading.list_alerts_changed_since(
                        database, change_numbers[database]
                    )
                    yield from history.qualify_ids(worktree, alerts)
