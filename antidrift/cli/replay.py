"""`antidrift replay`."""

import json
from collections import Counter
from pathlib import Path

import click

from antidrift.cli.common import EXISTING_FILE, json_option, print_json, print_text


@click.command("replay")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--config", "config_file", type=EXISTING_FILE, help="Use this config, and show what it changes.")
@click.option("--steps", "show_all_steps", is_flag=True, help="Also list the calls that succeeded.")
@json_option
def replay_sessions(logs: tuple[Path, ...], config_file: Path | None, show_all_steps: bool, as_json: bool) -> None:
    """Run finished logs through the monitor. Stores nothing."""
    from antidrift.cli.session_output import build_session_document, print_session
    from antidrift.config import Config, load_config
    from antidrift.sessions.replay import UnreadableLog, replay_logs

    config = load_config(config_file) if config_file else Config()
    unreadable_logs: list[UnreadableLog] = []
    sessions = replay_logs(list(logs), config, timeline=not as_json, on_error=unreadable_logs.append)
    if as_json:
        # While the worker processes use their memory, the results are held as text, which is far smaller.
        encoded_documents = [json.dumps(build_session_document(session)) for session in sessions]
        documents = list(map(json.loads, encoded_documents))
        _report_errors([log.error for log in unreadable_logs], session_count=len(documents))
        print_json({"sessions": documents, "unreadable_logs": [log._asdict() for log in unreadable_logs]})
        return

    alert_counts: Counter[str] = Counter()
    session_count = 0
    for session in sessions:
        session_count += 1
        print_session(session, show_all_steps=show_all_steps)
        alert_counts.update(alert.kind for alert in session.alerts.values())
    _report_errors([log.error for log in unreadable_logs], session_count=session_count)

    if config_file:
        default_counts: Counter[str] = Counter()
        for session in replay_logs(list(logs), Config(), on_error=lambda _: None):
            default_counts.update(alert.kind for alert in session.alerts.values())
        _print_count_changes(config_file, default_counts, alert_counts)


def _report_errors(errors: list[str], *, session_count: int) -> None:
    """Print `errors` to stderr. They are fatal only if no log could be replayed."""
    for error in errors:
        print_text(f"antidrift: {error}", err=True)
    if errors and not session_count:
        raise click.exceptions.Exit(2)


def _print_count_changes(config_file: Path, default_counts: Counter[str], alert_counts: Counter[str]) -> None:
    print_text(f"Alerts with the defaults -> with {config_file}:")
    if default_counts == alert_counts:
        print_text("  as many of each kind")
    for kind in sorted(default_counts | alert_counts):
        if default_counts[kind] != alert_counts[kind]:
            print_text(f"  {kind}: {default_counts[kind]} -> {alert_counts[kind]}")
