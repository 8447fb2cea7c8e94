"""Counts the warnings and failures of the content checks on merged commits, which are assumed to be correct.

python benchmarks/gates_quiet.py REPO...
"""

import sys
from collections import Counter
from pathlib import Path

from gates_intent import sample_commits

from antidrift import gates
from antidrift.gates.model import Commit

_CHECKS = (gates.checks.secrets, gates.checks.syntax, gates.checks.dangerous_calls)
_COMMITS_PER_REPOSITORY = 500


def main() -> None:
    finding_counts: Counter[str] = Counter()
    commit_count = 0
    for root in map(Path, sys.argv[1:]):
        for commit in sample_commits(root, _COMMITS_PER_REPOSITORY):
            commit_count += 1
            report = gates.run(_CHECKS, gates.Subject(commit=Commit(tuple(commit.diffs))))
            for result in (*report.failures, *report.warnings):
                finding_counts[result.name] += 1
                print(f"{root}: {result.name}: {result.message}")
    print(f"{commit_count} commits:", ", ".join(f"{check.name} {finding_counts[check.name]}" for check in _CHECKS))


if __name__ == "__main__":
    main()
