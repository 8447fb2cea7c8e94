"""Measures two idle daemons side by side, with 5,000 old logs in the home directory.

One watches 100,000 files and 5,000 ignored directories. The other has just seen turns that loaded the parsers, and
their session is still open.
"""

import os
import time

from antidrift.daemon.idle_memory import RELEASE_DELAY_SECONDS
from benchmarks.common import DAY_SECONDS, create_project, read_resource_usage, time_command
from benchmarks.turns import FILE_COUNT, clone_project, generate_edits, write_in_one_call
from tests.support.hooks import connect_to_daemon
from tests.support.logs import ClaudeLog, CodexLog

MEASUREMENT_SECONDS = 80
TURN_COUNT = 3


def write_old_logs(home, repo):
    """Write 5,000 logs, a fifth of them from `repo`."""
    for number in range(5000):
        working_directory = repo.root if number % 10 < 2 else f"/srv/other{number % 200}"
        log_class = CodexLog if number % 2 else ClaudeLog
        log = log_class(home, working_directory, time.time() - 9 * DAY_SECONDS)
        log.submit_prompt("An old prompt")
        os.utime(log.path, (log.current_time, log.current_time))


def run_turns(repo):
    client = connect_to_daemon(repo, "")
    for number in range(TURN_COUNT):
        client.submit_prompt("Simplify the error handling")
        write_in_one_call(client, generate_edits(repo, number))
        if client.end_turn():
            assert client.end_turn(stop_hook_active=True) is None
    assert repo.get_alerts("test_weakening")


def measure_daemons(pids_by_title):
    busy_usages = {title: read_resource_usage(pid) for title, pid in pids_by_title.items()}
    time.sleep(RELEASE_DELAY_SECONDS + 3)
    initial_usages = {title: read_resource_usage(pid) for title, pid in pids_by_title.items()}
    time.sleep(MEASUREMENT_SECONDS)
    for title, pid in pids_by_title.items():
        usage = read_resource_usage(pid)
        cpu_fraction = (usage.cpu_seconds - initial_usages[title].cpu_seconds) / MEASUREMENT_SECONDS
        print(
            f"{title}: {cpu_fraction:.2%} of a core over {MEASUREMENT_SECONDS} s, {usage.resident_megabytes:.0f} MB "
            f"({busy_usages[title].resident_megabytes:.0f} MB at first), {usage.inotify_watch_count:,} watches"
        )


def run_benchmark(home, options):
    with create_project(home, 100_000) as large_repo, clone_project(home, options.repository) as edited_repo:
        large_repo.write(".gitignore", "node_modules/\n")
        for number in range(5000):
            large_repo.write(f"node_modules/m{number}/index.js")
        write_old_logs(home, large_repo)
        print(f"Start with 100,000 files: {time_command(['antidrift', 'start'], cwd=large_repo.root):.0f} ms")
        run_turns(edited_repo)
        repos = {"100,000 files": large_repo, f"After {TURN_COUNT} turns of {FILE_COUNT} changed files": edited_repo}
        measure_daemons({title: repo.get_status()["pid"] for title, repo in repos.items()})
