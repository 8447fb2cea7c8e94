"""The daemon raises the same alerts as `replay`, however often it is killed."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.logs import ClaudeLog
from tests.support.random_sessions import summarize_alerts, write_random_steps

KILLER_COMMAND = [sys.executable, "-P", Path(__file__).with_name("daemon_killer.py")]


def get_stored_alerts(repo):
    return repo.run_cli_json("alerts", "--all")["alerts"]


def get_replayed_alerts(repo, log):
    return repo.run_cli_json("replay", log.path)["sessions"][0]["alerts"]


@pytest.mark.parametrize("seed", range(3))
def test_daemon_and_replay_raise_the_same_alerts(repo, home, seed):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    steps = write_random_steps(random.Random(seed), log)
    for _ in range(150):
        next(steps)
    replayed_alerts = get_replayed_alerts(repo, log)
    assert {alert["kind"] for alert in replayed_alerts} == {"error_cascade", "loop", "unverified_claim", "checkpoint"}
    assert summarize_alerts(get_stored_alerts(repo)) == summarize_alerts(replayed_alerts)


def test_200_kills_do_not_change_the_alerts(repo, home):
    repo.run_cli("start")
    repo.run_cli("stop")
    rng = random.Random(1)
    log = ClaudeLog(home, repo.root)
    steps = write_random_steps(rng, log)
    with subprocess.Popen(
        KILLER_COMMAND, cwd=repo.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as killer:
        for _ in range(200):
            os.write(killer.stdin.fileno(), b"%f\n" % rng.uniform(-0.25, 0.25))
            killer.stdout.readline()
            next(steps)
            next(steps)
    assert killer.returncode == 0
    assert len(get_stored_alerts(repo)) > 50, "the killed daemons must have processed the log"

    repo.run_cli("start")
    stored_alerts = get_stored_alerts(repo)
    assert summarize_alerts(stored_alerts) == summarize_alerts(get_replayed_alerts(repo, log))
    file_names = {path.name for path in (repo.root / ".agents/alerts").iterdir()}
    assert file_names == {f"{alert['id']}-{alert['kind']}.md" for alert in stored_alerts if alert["state"] == "open"}
