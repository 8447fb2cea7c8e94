"""The time that the guard for destructive commands adds to the hook before a call."""

import os
import time
from statistics import median

from benchmarks.common import time_command
from benchmarks.hook_workload import DESTRUCTIVE_COMMANDS, build_call_payloads, create_guarded_project

SAMPLE_COUNT = 7
ORDINARY_COMMAND = "pytest -q"
DENIED_COMMANDS = ("rm .env", "rm model.bin", "rm -r labels")


def time_hook(repo, hook_command, command, sample_index):
    """The command ends with a comment that differs each time, so that no cache applies."""
    payload = build_call_payloads(repo, f"{command} # {sample_index}")["PreToolUse"]
    time.sleep(0.01)  # Lets the daemon finish the previous command's background work.
    return time_command(hook_command, payload, cwd=repo.root)


def measure_passing_commands(repo, hook_command):
    latencies = {command: [] for command in (ORDINARY_COMMAND, *DESTRUCTIVE_COMMANDS, "git clean -fd")}
    for sample_index in range(SAMPLE_COUNT):
        for command, samples in latencies.items():
            samples.append(time_hook(repo, hook_command, command, sample_index))
    assert repo.run_cli_json("decisions")["decisions"] == []
    ordinary_ms = median(latencies.pop(ORDINARY_COMMAND))
    for command, samples in latencies.items():
        print(f"  `{command}` with nothing at stake: {median(samples) - ordinary_ms:+.1f} ms")


def run_benchmark(home, options):
    with create_guarded_project(home, 5_000) as (repo, hook_command):
        measure_passing_commands(repo, hook_command)
        for number in range(2_000):
            repo.write(f"labels/{number}.txt", f"label {number}\n")
        repo.write(".env", "REGION=north\n")
        repo.write("model.bin", os.urandom(100 << 20))
        for command in DENIED_COMMANDS:
            print(f"  `{command}`, backed up and denied: {time_hook(repo, hook_command, command, 0):.0f} ms")
        assert len(repo.run_cli_json("decisions")["decisions"]) == len(DENIED_COMMANDS)
