"""Measures the latency from a file write or a log record to its alert file, in a small and a large repository."""

import time
from collections import defaultdict

from benchmarks.common import create_project, format_latencies, get_elapsed_ms
from tests.support.logs import ClaudeLog
from tests.support.replay import FAILING_OUTPUT

EDIT_COUNT = 100
NEW_FILE_COUNT = 10
LOG_LINE_COUNT = 10
WRITE_INTERVAL_SECONDS = 0.26  # The daemon delays its scans above four a second.
TIMEOUT_MS = 30_000


def time_until(condition):
    """Return the milliseconds until `condition` is true."""
    start_time = time.perf_counter()
    while not condition():
        assert get_elapsed_ms(start_time) < TIMEOUT_MS
        time.sleep(0.001)
    return get_elapsed_ms(start_time)


def time_write(repo, path, content, *, expects_alert):
    """Write `content`, or delete the file if that is None. Return the milliseconds until the alert file follows."""
    if content is None:
        (repo.root / path).unlink()
    else:
        (repo.root / path).write_text(content)
    return time_until(lambda: bool(repo.list_alert_files("scope_creep")) == expects_alert)


def measure_write_latencies(repos, name_prefix, sample_count):
    """Alternate between `repos`, whose daemons also run their periodic full scans meanwhile."""
    latencies = defaultdict(list)
    slot_seconds = WRITE_INTERVAL_SECONDS / len(repos)
    for number in range(sample_count):
        path = f"src/p0/m0/{name_prefix}{number % 50}.py"
        file = repos[0].root / path
        original_content = file.read_text() if file.exists() else None
        for content, expects_alert in ((f"VALUE = 'changed {number}'\n", True), (original_content, False)):
            for repo in repos:
                elapsed_ms = time_write(repo, path, content, expects_alert=expects_alert)
                if expects_alert:
                    latencies[repo].append(elapsed_ms)
                time.sleep(max(slot_seconds - elapsed_ms / 1000, 0))
    return latencies


def measure_log_latencies(repo, home):
    log = ClaudeLog(home, repo.root)
    latencies = []
    for _ in range(LOG_LINE_COUNT):
        log.submit_prompt("Try again")
        log.run_command("pytest", FAILING_OUTPUT, 1)
        call_id = log.start_call("Bash", command="pytest")
        time.sleep(0.15)
        time_until(lambda: not repo.list_alert_files("error_cascade"))
        log.end_call(call_id, f"Exit code 1\n{FAILING_OUTPUT}", True)
        latencies.append(time_until(lambda: repo.list_alert_files("error_cascade")))
    return latencies


def run_benchmark(home, options):
    # Without this directory to watch, the daemon finds the first log only at its next tick, within two seconds.
    (home / ".claude/projects").mkdir(parents=True)
    with create_project(home, 100, "small") as small_repo, create_project(home, 100_000, "large") as large_repo:
        titles = {small_repo: "100 files", large_repo: "100,000 files"}
        for repo in titles:
            repo.run_cli("task", "start", "Explain the code", "--read-only")
        edit_latencies = measure_write_latencies(list(titles), "f", EDIT_COUNT)
        new_file_latencies = measure_write_latencies(list(titles), "new", NEW_FILE_COUNT)
        for repo, title in titles.items():
            print(f"{title}, {EDIT_COUNT} edits: {format_latencies(edit_latencies[repo])}")
            print(f"{title}, {NEW_FILE_COUNT} new files: {format_latencies(new_file_latencies[repo])}")
            print(f"{title}, {LOG_LINE_COUNT} log lines: {format_latencies(measure_log_latencies(repo, home))}")
