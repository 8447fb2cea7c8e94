"""Measures each CLI command as a process, on a new database and on one with a year of history."""

import statistics
import sys
from collections import defaultdict

from benchmarks.common import create_project, get_database_megabytes, time_command
from benchmarks.year import CALLS_PER_SESSION, SESSION_COUNT, simulate_year

CONFIG = "[anti_drift.notify]\ndesktop = false"
READ_COMMANDS = ("--help", "status", "status --line", "alerts", "decisions", "doctor", "top", "report")
WRITE_COMMANDS = (
    *("init --agent codex", "uninstall", "start", "task start Fix --files a", "task expand b --reason c"),
    *("task approve", "task escalate Help", "task revert --dry-run", "explain ls", "gate pre-commit", "task done"),
    *("ack --all", "config accept", "stop", "start"),
)


def measure_commands(repo, commands, repeat_count):
    latencies = defaultdict(list)
    for _ in range(repeat_count):
        latencies["(empty Python)"].append(time_command([sys.executable, "-c", "pass"]))
        for command in commands:
            latencies[command].append(time_command(["antidrift", *command.split()], cwd=repo.root))
    print("  " + ", ".join(f"{command} {statistics.median(samples):.0f}" for command, samples in latencies.items()))


def run_benchmark(home, options):
    with create_project(home, 1000) as repo:
        repo.write_config(CONFIG)
        repo.run_cli("start")
        print("A new database, in ms")
        measure_commands(repo, READ_COMMANDS, repeat_count=9)
        measure_commands(repo, WRITE_COMMANDS, repeat_count=3)
    with create_project(home, 1000, "old") as repo:
        repo.write_config(CONFIG)
        simulate_year(home, repo)
        repo.run_cli("start")
        assert len(repo.run_cli_json("status", "--all")["tasks"]) == SESSION_COUNT
        print(f"{SESSION_COUNT:,} tasks of {CALLS_PER_SESSION} calls ({get_database_megabytes(repo):.0f} MB), in ms")
        measure_commands(repo, READ_COMMANDS, repeat_count=9)
