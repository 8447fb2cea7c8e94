"""Times the built-in pre-commit checks on a change of 200 files, in a temporary repository and HOME.

The files come from Python's standard library: 100 are new, and 100 are edited on every tenth line.
"""

import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from antidrift import gates
from antidrift.config import Config

_FILE_COUNT = 200
_RUN_COUNT = 9
_STDLIB_PACKAGES = ("", "asyncio", "email", "importlib", "multiprocessing")
_COMMIT_COMMAND_LINE = "git add -A && git commit -m 'Change it all'"


def run_git(*args: str) -> None:
    subprocess.run(["git", "-c", "user.name=dev", "-c", "user.email=dev@example.invalid", *args], check=True)


def read_stdlib_sources() -> list[bytes]:
    paths = []
    for package in _STDLIB_PACKAGES:
        paths.extend(sorted(Path(sysconfig.get_path("stdlib"), package).glob("*.py")))
    return [path.read_bytes() for path in paths[:_FILE_COUNT]]


def create_change(root: Path, sources: list[bytes]) -> None:
    """Commit every second source without its tenth lines, then write all of `sources` to the work tree."""
    run_git("init", "-q", "-b", "main")
    for index in range(0, len(sources), 2):
        lines = sources[index].splitlines(keepends=True)
        del lines[::10]
        (root / f"file{index}.py").write_bytes(b"".join(lines))
    run_git("add", "-A")
    run_git("commit", "-qm", "Start")
    for index, source in enumerate(sources):
        (root / f"file{index}.py").write_bytes(source + b"# changed\n")


def get_cpu_seconds() -> float:
    """Return the user and system time of this process and its children."""
    own_usage = resource.getrusage(resource.RUSAGE_SELF)
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return own_usage.ru_utime + own_usage.ru_stime + child_usage.ru_utime + child_usage.ru_stime


def print_timing(label: str, function: Callable[[], object]) -> None:
    wall_seconds = []
    cpu_seconds = []
    for _ in range(_RUN_COUNT):
        wall_start = time.perf_counter()
        cpu_start = get_cpu_seconds()
        function()
        wall_seconds.append(time.perf_counter() - wall_start)
        cpu_seconds.append(get_cpu_seconds() - cpu_start)
    wall_median = statistics.median(wall_seconds)
    cpu_median = statistics.median(cpu_seconds)
    print(f"{label}: median {wall_median:.2f} s, first {wall_seconds[0]:.2f} s, processor {cpu_median:.2f} s")


def run_pre_commit_gate(subject: gates.Subject | None) -> None:
    assert subject is not None
    assert gates.run_phase("pre-commit", subject, Config()).passed


def run_benchmark(home: Path) -> None:
    search_path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=search_path, HOME=str(home))
    root = home / "project"
    root.mkdir()
    os.chdir(root)

    sources = read_stdlib_sources()
    create_change(root, sources)
    line_count = sum(source.count(b"\n") for source in sources)
    print(f"{_FILE_COUNT} files, {line_count:,} lines, {_RUN_COUNT} runs each, load {os.getloadavg()[0]:.1f}")

    print_timing(
        "an agent's `git add -A && git commit`",
        lambda: run_pre_commit_gate(gates.commit_subject(_COMMIT_COMMAND_LINE, root, gates.Subject(root))),
    )
    run_git("add", "-A")
    print_timing("the checks on staged files", lambda: run_pre_commit_gate(gates.Subject(root)))
    argv = [sys.executable, "-m", "antidrift", "gate", "pre-commit"]
    print_timing(
        "`antidrift gate pre-commit`, with start-up", lambda: subprocess.run(argv, check=True, capture_output=True)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(temporary_directory).resolve())
