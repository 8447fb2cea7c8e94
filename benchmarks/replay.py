"""Compares `replay` and `audit` with a bare `json.loads` loop, on real logs that are copied with new IDs."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from antidrift.clients.logs import list_logs
from antidrift.errors import AntidriftError

CORE_COUNT = 2
MEMORY_SAMPLE_INTERVAL_SECONDS = 0.2  # a sample takes milliseconds from the measured cores
LOG_DIRECTORIES = {"claude-code": ".claude/projects/-project", "codex": ".codex/sessions"}
BASELINE_PROGRAM = """
import json, sys
for name in sys.argv[1:]:
    for line in open(name, "rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""
# Copies differ after each match. A repeated UUID would be skipped as a fork's, and a repeated command would be cached.
UNIQUE_FIELD_PATTERN = re.compile(rb'"(?:uuid"|command\\?"|cmd\\?"): ?\\?"')


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def read_memory_megabytes(pid):
    """Return the proportional set size of `pid` and its descendants, which counts shared pages once."""
    try:
        memory_summary = Path(f"/proc/{pid}/smaps_rollup").read_text()
        child_pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    match = re.search(r"Pss: +(\d+)", memory_summary)
    if match is None:  # The process has exited.
        return 0
    return int(match[1]) / 1000 + sum(map(read_memory_megabytes, child_pids))


def measure_process(command):
    start_time = time.perf_counter()
    start_cpu_seconds = get_child_cpu_seconds()
    peak_megabytes = 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak_megabytes = max(peak_megabytes, read_memory_megabytes(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(MEMORY_SAMPLE_INTERVAL_SECONDS)
    assert process.returncode == 0
    return Measurement(time.perf_counter() - start_time, get_child_cpu_seconds() - start_cpu_seconds, peak_megabytes)


def get_child_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def split_after_unique_fields(content):
    offsets = [0, *(match.end() for match in UNIQUE_FIELD_PATTERN.finditer(content)), len(content)]
    return [content[start:end] for start, end in pairwise(offsets)]


def copy_logs(source_directory, home, target_bytes):
    """Copy Claude Code's and Codex's logs to where `audit` finds them in `home`, and return the copies."""
    sources = []
    for file in sorted(Path(source_directory).rglob("*.jsonl")):
        with suppress(AntidriftError, KeyError):  # The file is not a log, or is another client's.
            directory = home / LOG_DIRECTORIES[list_logs(file)[0].client]
            sources.append((split_after_unique_fields(file.read_bytes()), directory))
    copies = []
    total_bytes = 0
    while total_bytes < target_bytes:
        repetition, source_index = divmod(len(copies), len(sources))
        parts, directory = sources[source_index]
        directory.mkdir(parents=True, exist_ok=True)
        copy = directory / f"{len(copies)}.jsonl"
        total_bytes += copy.write_bytes((b" " * repetition).join(parts))
        copies.append(copy)
    return copies


def run_benchmark(home, options):
    if not options.logs:
        print("Requires --logs DIRECTORY")
        return
    copies = copy_logs(options.logs, home, options.log_megabytes * 1e6)
    print(f"{sum(copy.stat().st_size for copy in copies) / 1e6:.0f} MB in {len(copies)} logs, on {CORE_COUNT} cores")
    commands = {
        "json.loads loop": [sys.executable, "-c", BASELINE_PROGRAM, *copies],
        "replay --json": ["antidrift", "replay", "--json", *copies],
        "audit": ["antidrift", "audit"],
        "audit, repeated": ["antidrift", "audit"],
    }
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(all_cores)[:CORE_COUNT])
    baseline = None
    for name, command in commands.items():
        result = measure_process(command)
        baseline = baseline or result
        print(
            f"{name}: {result.seconds:.1f} s ({result.seconds / baseline.seconds:.2f}x the loop), "
            f"{result.cpu_seconds:.1f} s of CPU ({result.cpu_seconds / baseline.cpu_seconds:.2f}x), "
            f"{result.peak_megabytes:.0f} MB",
            flush=True,
        )
    os.sched_setaffinity(0, all_cores)
