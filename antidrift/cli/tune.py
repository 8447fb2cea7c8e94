"""`antidrift tune`."""

import json
import os
from itertools import groupby
from typing import TYPE_CHECKING

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.cli.display import format_local_time
from antidrift.store.documents import AlertDocument
from antidrift.util.text import format_count, format_line

if TYPE_CHECKING:
    from antidrift.config import Config
    from antidrift.sessions.tuning.proposal import Proposal

_MAX_LISTED_ALERTS = 10
_MAX_SUMMARY_LENGTH = 100


@click.command("tune")
@json_option
def propose_config_change(as_json: bool) -> None:
    """Propose a config change that removes your false alarms.

    Takes the alerts marked with `ack --false-alarm`, and replays this repository's logs to show what else the change
    would hide. Never writes the config.
    """
    import msgspec

    from antidrift.config import load_config
    from antidrift.daemon.client import try_flush_daemon_state
    from antidrift.sessions.audit.sources import find_repository_logs
    from antidrift.sessions.tuning.proposal import Proposal, build_proposal
    from antidrift.store import reading
    from antidrift.workspace.registry import list_repository_worktrees

    workspace = find_current_workspace()
    config = load_config(workspace.config_file)
    try_flush_daemon_state(workspace)
    other_worktrees = list_repository_worktrees(workspace)
    alerts = []
    for database in [workspace.database, *(worktree.database for worktree in other_worktrees)]:
        alerts += reading.list_alerts(database, include_closed=True)

    has_marks = any(alert["false_alarm"] for alert in alerts)
    proposal = Proposal()
    logs = []
    if has_marks:
        logs = find_repository_logs([workspace.root, *(worktree.root for worktree in other_worktrees)], os.environ)
        proposal = build_proposal(alerts, logs, config)

    if as_json:
        unreadable_logs = [log._asdict() for log in proposal.unreadable_logs]
        print_json(msgspec.structs.asdict(proposal) | {"unreadable_logs": unreadable_logs, "logs": len(logs)})
    elif not has_marks:
        print_text("No alert is marked as a false alarm, so there is nothing to tune.")
        print_text("Mark one with `antidrift ack ID --false-alarm`.")
    else:
        _print_proposal(proposal, config, os.path.relpath(workspace.config_file), len(logs))


def _print_proposal(proposal: Proposal, config: Config, config_path: str, log_count: int) -> None:
    if proposal.changes:
        print_text(f"Set this in {config_path}:")
        _print_changes(proposal, config)
    else:
        print_text("No change to the config would help.")
    _print_alerts("It removes, in a replay", proposal.removed)
    _print_alerts("It should remove, though no log reproduces them", proposal.estimated)
    _print_alerts("The current config already prevents", proposal.obsolete)
    _print_alerts("No setting removes", proposal.remaining)

    if proposal.changes:
        source = f"the stored alerts and {format_count(log_count - len(proposal.unreadable_logs), 'replayed log')}"
        _print_alerts(f"In {source}, it also hides", proposal.hidden, show_ids=False)
        if not proposal.hidden:
            print_text(f"\nIn {source}, it hides nothing else.")
    for log in proposal.unreadable_logs:
        print_text(f"Not read: {log.error}", "yellow")


def _print_changes(proposal: Proposal, config: Config) -> None:
    """Print the changes as TOML."""
    from antidrift.sessions.tuning.settings import SIDE_EFFECTS, get_value

    split_keys = sorted(key.rpartition(".") for key in proposal.changes)
    for table, table_keys in groupby(split_keys, key=lambda parts: parts[0]):
        print_text(f"\n  [{table}]")
        for _, _, name in table_keys:
            key = f"{table}.{name}"
            if key in SIDE_EFFECTS:
                print_text(f"  # {SIDE_EFFECTS[key]}", "yellow")
            new_value = json.dumps(proposal.changes[key], ensure_ascii=False)
            print_text(f"  {name} = {new_value}  # now {json.dumps(get_value(config, key))}")


def _print_alerts(heading: str, alerts: list[AlertDocument], *, show_ids: bool = True) -> None:
    """A replayed alert has no id that other commands know, so `show_ids` is for stored alerts."""
    if not alerts:
        return
    print_text(f"\n{heading} ({len(alerts)}):")
    for alert in sorted(alerts, key=lambda alert: alert["level"] == "notice")[:_MAX_LISTED_ALERTS]:
        label = f"#{alert['id']}" if show_ids else format_local_time(alert["at"])
        print_text(f"  {label} [{alert['kind']}] {format_line(alert['summary'], _MAX_SUMMARY_LENGTH)}")
    if len(alerts) > _MAX_LISTED_ALERTS:
        print_text(f"  and {len(alerts) - _MAX_LISTED_ALERTS} more, which --json lists")
