"""Runs the benchmarks, each in a temporary home directory and repository, and prints their results."""

import argparse
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support.cli import FORK_CLIENT

MODULE_BENCHMARKS = (
    "hooks",
    "user_hooks",
    "guard_api",
    "destructive",
    "alerts",
    "cheats_speed",
    "scope_speed",
    "commands",
    "worktrees",
    "idle",
    "replay",
    "growth",
    "soak",
)
SCRIPT_BENCHMARKS = {"gates": "gates_speed.py", "masking": "masking.py"}
BENCHMARK_NAMES = (*MODULE_BENCHMARKS, *SCRIPT_BENCHMARKS)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARK_NAMES)}")
    parser.add_argument("--peer", type=os.path.abspath, help="the cc-safety-net program, to compare with the hook")
    parser.add_argument("--checkwash", type=os.path.abspath, help="the checkwash program, to compare with the analysis")
    parser.add_argument("--repository", type=os.path.abspath, help="a git repository to clone instead of this project")
    parser.add_argument("--logs", type=os.path.abspath, help="a directory of real logs, for the replay benchmark")
    parser.add_argument("--log-megabytes", type=int, default=2000, help="the total size to which the logs are copied")
    return parser.parse_args()


def isolate_environment(home):
    """Create `home` and replace this process's environment, so that no real agent configuration is used."""
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.invalid\n")
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=search_path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")


def main():
    options = parse_arguments()
    FORK_CLIENT.is_enabled = False  # A forked daemon would have every module loaded already.
    for name in options.names or BENCHMARK_NAMES:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="antidrift-bench-") as directory:
            home = Path(directory).resolve() / "home"
            isolate_environment(home)
            if name in SCRIPT_BENCHMARKS:
                subprocess.run([sys.executable, Path(__file__).with_name(SCRIPT_BENCHMARKS[name])], check=True)
            else:
                import_module(f"benchmarks.{name}").run_benchmark(home, options)


if __name__ == "__main__":
    main()
