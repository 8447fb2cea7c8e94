"""Repositories, timers and process statistics that the benchmarks share."""

import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from antidrift import hook_client
from tests.support.repo import Repo

DAY_SECONDS = 86_400
BASELINE_COMMAND = f"{shlex.quote(sys.executable)} -I -S -c pass"


class ResourceUsage(NamedTuple):
    cpu_seconds: float  # Includes the children that have exited.
    resident_megabytes: float
    descriptor_count: int
    thread_count: int
    inotify_watch_count: int


@contextmanager
def create_project(home, file_count=10, name="project"):
    """Yield a repository with `file_count` committed files, and stop its daemon afterwards."""
    repo = Repo(home.parent / name)
    repo.run_git("config", "gc.auto", "0")
    files = {}
    for number in range(file_count):
        files[f"src/p{number // 2500}/m{number // 50}/f{number}.py"] = f"VALUE = {number % 1000}\n"
    import_commits(repo, [("Start", files)])
    try:
        yield repo
    finally:
        repo.stop_daemon()


def import_commits(repo, commits):
    """Create and check out `commits`, each a title and the ASCII texts of the files that it writes, by path."""
    branch = repo.run_git("symbolic-ref", "HEAD").strip()
    commands = []
    for title, files in commits:
        commands.append(f"commit {branch}\ncommitter dev <dev@example.invalid> {time.time():.0f} +0000\n")
        commands.append(f"data {len(title)}\n{title}\n")
        for path, text in files.items():
            commands.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "fast-import", "--quiet"], input="".join(commands), text=True, cwd=repo.root, check=True)
    repo.run_git("reset", "-q", "--hard")
    # Git rereads every file whose mtime is not older than the index. A repository in use has few of those.
    time.sleep(1)
    repo.run_git("update-index", "-q", "--refresh", "--force-write-index")


def get_elapsed_ms(start_time):
    return (time.perf_counter() - start_time) * 1000


def time_command(command, stdin=b"", cwd=None):
    """Return the milliseconds that `command`, an argument list or a shell command, takes from start to exit."""
    start_time = time.perf_counter()
    subprocess.run(command, input=stdin, stdout=subprocess.PIPE, shell=isinstance(command, str), cwd=cwd)
    return get_elapsed_ms(start_time)


def measure_commands(title, commands, repeat_count, cwd=None):
    """Print the median time of each of `commands`, by name, and its CPU time, which depends less on the load."""
    elapsed_ms = defaultdict(list)
    cpu_ms = defaultdict(list)
    for _ in range(repeat_count):
        for name, command in commands.items():
            start_seconds = _get_child_cpu_seconds()
            elapsed_ms[name].append(time_command(command, cwd=cwd))
            cpu_ms[name].append((_get_child_cpu_seconds() - start_seconds) * 1000)
    print(f"{title}, in ms")
    for name in commands:
        print(f"  {name}: {statistics.median(elapsed_ms[name]):.0f} ({statistics.median(cpu_ms[name]):.0f} of CPU)")


def _get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def format_latencies(latencies_ms):
    p99 = sorted(latencies_ms)[int(len(latencies_ms) * 0.99)]
    return f"median {statistics.median(latencies_ms):.1f} ms, p99 {p99:.1f} ms"


def build_payload(repo, event, session="s", **fields):
    return json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(repo.root), **fields}).encode()


def send_payload(repo, payload):
    """Send `payload` to the daemon as the hook does, but from this process."""
    return hook_client.send_request(str(repo.state_directory), b"hook\0claude-code\n" + payload)


def get_database_megabytes(repo):
    return sum(path.stat().st_size for path in repo.state_directory.glob("antidrift.db*")) / 1e6


def read_resource_usage(pid):
    process_directory = Path(f"/proc/{pid}")
    # The fields after the command name; proc_pid_stat(5) numbers the first of them 3.
    stat_fields = (process_directory / "stat").read_text().rpartition(")")[2].split()
    fdinfo_files = list((process_directory / "fdinfo").iterdir())
    watch_count = 0
    for fdinfo_file in fdinfo_files:
        with suppress(OSError):
            watch_count += fdinfo_file.read_text().count("inotify wd")
    return ResourceUsage(
        cpu_seconds=sum(map(int, stat_fields[11:15])) / os.sysconf("SC_CLK_TCK"),
        resident_megabytes=int(stat_fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6,
        descriptor_count=len(fdinfo_files),
        thread_count=int(stat_fields[17]),
        inotify_watch_count=watch_count,
    )
