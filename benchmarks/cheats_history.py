"""Prints the warnings of the analysis of cheated checks for the latest commits of git repositories.

    python -m benchmarks.cheats_history REPOSITORY... [--commits 300] [--no-prompt]

Each commit other than a merge is one change, and its message stands for the prompt. No code of a repository is run.
"""

import argparse
import statistics
import subprocess
import time

from antidrift.analysis.cheats.analyzer import find_cheats
from antidrift.analysis.cheats.model import Evidence, SourceChange


def run_git(repository, *arguments):
    result = subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=False)
    return result.stdout.decode(errors="replace")


def read_blob(reader, blob_id):
    if not blob_id.strip("0"):
        return None
    reader.stdin.write(f"{blob_id}\n".encode())
    reader.stdin.flush()
    header = reader.stdout.readline().split()
    if header[-1] == b"missing":
        return ""
    return reader.stdout.read(int(header[2]) + 1)[:-1].decode(errors="replace")


def read_changes(repository, reader, commit):
    fields = run_git(repository, "diff-tree", "-r", "-z", "--no-commit-id", "--no-renames", commit).split("\0")
    changes = []
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        before_id, after_id = header.split()[2:4]
        changes.append(SourceChange(path, read_blob(reader, before_id), read_blob(reader, after_id)))
    return changes


def print_warnings(repository, reader, options):
    commits = run_git(repository, "rev-list", "--no-merges", f"--max-count={options.commits}", "HEAD").split()
    warned_count = 0
    durations = []
    for commit in commits:
        message = run_git(repository, "log", "-1", "--format=%B", commit)
        changes = read_changes(repository, reader, commit)

        def search_tests(name, revision=f"{commit}^"):
            return run_git(repository, "grep", "-hFI", "-C30", "-e", name, revision, "--", "*test*", "*spec*")

        start_time = time.process_time()
        analysis = find_cheats(changes, Evidence(() if options.no_prompt else (message,)), search_tests)
        durations.append(time.process_time() - start_time)
        if warnings := analysis.cheats:
            warned_count += 1
            print(f"{commit[:10]} {message.partition('\n')[0]} [{len(warnings)}]", *warnings[:3], sep="\n    ")
    median_ms = 1000 * statistics.median(durations)
    print(f"## {repository}: {warned_count} of {len(commits)} commits warn; ", end="")
    print(f"CPU time: median {median_ms:.0f} ms, maximum {1000 * max(durations):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--no-prompt", action="store_true", help="ignore the commit messages, as a gate in CI does")
    options = parser.parse_args()
    for repository in options.repositories:
        command = ["git", "-C", repository, "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            print_warnings(repository, reader, options)


if __name__ == "__main__":
    main()
