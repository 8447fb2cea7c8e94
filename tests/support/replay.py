"""Replays session logs in the test's process."""

from pathlib import Path
from types import SimpleNamespace

from antidrift.config import parse_config
from antidrift.outputs.documents import build_alert_document
from antidrift.sessions.replay import replay_logs

START_TIME = 1_760_000_000.0  # in the past, like that of any real log
FAILING_OUTPUT = "FAILED tests/test_a.py::test_a - assert 1 == 2\n=== 1 failed, 3 passed in 0.12s ==="
PASSING_OUTPUT = "=== 4 passed in 0.10s ==="


def parse_config_text(text=""):
    return parse_config(text.encode(), Path("config.toml"))


def replay_session(*logs, config=""):
    """Return the replayed session for one log, or the list of sessions for several."""
    sessions = list(replay_logs([log.path for log in logs], parse_config_text(config)))
    if len(logs) == 1:
        return sessions[0]
    return sessions


def replay_alerts(log, kind=None, config=""):
    """Return the alerts of `kind` or, by default, all except checkpoints. Their attributes are the JSON fields."""
    alerts = []
    for alert in replay_session(log, config=config).alerts.values():
        if alert.kind == kind or (kind is None and alert.kind != "checkpoint"):
            alerts.append(SimpleNamespace(**build_alert_document(alert)))
    return alerts
