"""Measures the hook at the end of a turn that changed 50 files, and the analysis of cheated checks beside checkwash."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict

from benchmarks.common import get_elapsed_ms
from benchmarks.turns import FILE_COUNT, SKIPPED_TEST_PATH, clone_project, generate_edits, write_in_one_call
from tests.support.hooks import HookClient
from tests.support.repo import Repo

ROUND_COUNT = 7
ANALYSIS_RUN_COUNT = 3
MODEL_LATENCY_SECONDS = 1.5
# Like `checkwash check`, this starts Python, reads the uncommitted changes from git and analyzes them.
ANALYSIS_PROGRAM = """
from pathlib import Path
from antidrift.analysis.cheats.model import Evidence
from antidrift.tree.cheat_inputs import analyze_diffs
from antidrift.tree.diffs import read_changes_since
from antidrift.tree.git import Git
git = Git(Path.cwd())
print(analyze_diffs(read_changes_since(git, None, ""), Evidence(), git).cheats)
"""


def time_turn(repo, edits, early_file_count):
    """Return the milliseconds of the hook that ends a turn, immediately after the last of `edits`."""
    client = HookClient(repo).submit_prompt("Simplify the error handling")
    items = list(edits.items())
    if early_file_count:
        write_in_one_call(client, dict(items[:early_file_count]))
        time.sleep(MODEL_LATENCY_SECONDS)
    write_in_one_call(client, dict(items[early_file_count:]))
    start_time = time.perf_counter()
    reason = client.end_turn()
    elapsed_ms = get_elapsed_ms(start_time)
    response = " ".join([reason or "", *client.agent_contexts, *client.user_messages])
    assert SKIPPED_TEST_PATH in response, f"the skipped test was not reported: {response}"
    client.send_event("SessionEnd", reason="other")
    repo.run_git("checkout", "-q", ".")
    time.sleep(0.5)
    return elapsed_ms


def measure_turns(repo):
    """Each turn edits other files, so that no cache applies."""
    HookClient(repo, "")
    repo.run_cli("start")
    first_ms = time_turn(repo, generate_edits(repo, "first"), 0)
    print(f"The end of a turn with {FILE_COUNT} changed files, through the hook")
    for title, early_file_count in (("all written by the last call", 0), ("one by the last call", FILE_COUNT - 1)):
        latencies = []
        for number in range(ROUND_COUNT):
            latencies.append(time_turn(repo, generate_edits(repo, f"{title} {number}"), early_file_count))
        print(f"  {title}: median {statistics.median(latencies):.0f} ms, slowest {max(latencies):.0f} ms")
    print(f"  all written by the last call, in a new daemon: {first_ms:.0f} ms")
    repo.run_cli("stop")


def measure_analysis(source, checkwash_program):
    """The repository has only the changed files, because checkwash's time also grows with the number of others."""
    edits = generate_edits(source, "analysis")
    repo = Repo(source.root.with_name("changed"))
    for path in edits:
        repo.write(path, (source.root / path).read_bytes())
    repo.commit()
    for path, text in edits.items():
        repo.write(path, text)

    commands = {"antidrift": [sys.executable, "-P", "-c", ANALYSIS_PROGRAM]}
    if checkwash_program:
        commands["checkwash"] = [checkwash_program, "check", "--format", "json"]
    latencies = defaultdict(list)
    for _ in range(ANALYSIS_RUN_COUNT):
        for name, command in commands.items():
            start_time = time.perf_counter()
            output = subprocess.run(command, cwd=repo.root, stdout=subprocess.PIPE, text=True).stdout
            latencies[name].append(get_elapsed_ms(start_time))
            assert SKIPPED_TEST_PATH in output, f"{name} did not report the skipped test"

    print(f"The analysis of {FILE_COUNT} files of {sum(map(len, edits.values())) // 1000} kB, as a whole process")
    for name, samples in latencies.items():
        median_ms = statistics.median(samples)
        print(f"  {name}: median {median_ms:.0f} ms, {median_ms / statistics.median(latencies['antidrift']):.1f}x")


def run_benchmark(home, options):
    with clone_project(home, options.repository) as repo:
        measure_analysis(repo, options.checkwash)
        measure_turns(repo)
