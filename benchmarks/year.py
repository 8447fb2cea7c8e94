"""Creates a year of history: it runs the daemon for one simulated day, and repeats that day in the database."""

import json
import os
import re
import time
from datetime import date, timedelta

from antidrift.daemon.core import Daemon
from antidrift.store.connection import connect_database
from antidrift.workspace import Workspace
from benchmarks.common import DAY_SECONDS
from tests.support.logs import ClaudeLog
from tests.support.replay import FAILING_OUTPUT

DAY_COUNT = 365
SESSIONS_PER_DAY = 10
SESSION_COUNT = DAY_COUNT * SESSIONS_PER_DAY
CALLS_PER_SESSION = 30
_ALERT_IDS_PER_DAY = 100
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?=T)")


def write_session(home, repo, start_time):
    log = ClaudeLog(home, repo.root, start_time)
    log.submit_prompt("Fix the failing test in the parser")
    for number in range(CALLS_PER_SESSION):
        if number in (3, 4):
            log.run_command(f"make part{number}", FAILING_OUTPUT, 1)
        else:
            log.run_command(f"make part{number}")
    log.end_turn()
    os.utime(log.path, (log.current_time, log.current_time))
    return log


def simulate_year(home, repo):
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    simulated_time = time.time() - DAY_SECONDS + 600
    daemon = Daemon(workspace, lambda: simulated_time)
    last_ids = daemon.monitor.state.last_ids
    last_ids.task = last_ids.prompt = (DAY_COUNT - 1) * SESSIONS_PER_DAY
    last_ids.alert = (DAY_COUNT - 1) * _ALERT_IDS_PER_DAY
    daemon.catch_up(os.environ)
    for _ in range(SESSIONS_PER_DAY):
        log = write_session(home, repo, simulated_time)
        simulated_time = log.current_time
        daemon.logs.check_file(str(log.path))
        daemon.tick()
        simulated_time += DAY_SECONDS / SESSIONS_PER_DAY - 200
        daemon.tick()
        daemon.save()
    daemon.close()
    with connect_database(workspace.database) as connection:
        connection.execute("BEGIN")
        for table in ("tasks", "prompts", "alerts", "timeline"):
            _repeat_rows(connection, table)
        connection.execute("COMMIT")


def _repeat_rows(connection, table):
    rows = connection.execute(f"SELECT * FROM {table}").fetchall()
    for day_count in range(1, DAY_COUNT):
        for row in rows:
            columns = _move_back(table, dict(row), day_count)
            if table == "timeline":
                columns["id"] = None
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", list(columns.values()))


def _move_back(table, columns, day_count):
    """Return `columns` with the ids and dates that they would have had `day_count` days earlier."""
    document = json.loads(columns["document"])
    ids_per_day = {"id": SESSIONS_PER_DAY, "task": SESSIONS_PER_DAY, "first_alert": _ALERT_IDS_PER_DAY}
    if table == "alerts":
        ids_per_day["id"] = _ALERT_IDS_PER_DAY
    for fields in (columns, document):
        for name, id_count in ids_per_day.items():
            if fields.get(name):
                fields[name] -= day_count * id_count
    columns["document"] = json.dumps(document, separators=(",", ":"))
    for name, value in columns.items():
        if isinstance(value, str):
            columns[name] = _DATE.sub(lambda match: str(date.fromisoformat(match[0]) - timedelta(day_count)), value)
    return columns
