"""Measures the intent matchers on real commit messages, each against its own diff and against other diffs.

    python benchmarks/gates_intent.py [--method keywords] --tune REPO... --test REPO...

The tuned threshold is the highest that rejects at most 1% of the tuning repositories' own diffs.
"""

import argparse
import math
import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from antidrift.gates.intent.embeddings import EmbeddingMatcher
from antidrift.gates.intent.excerpts import build_diff_excerpt
from antidrift.gates.intent.keywords import KeywordMatcher
from antidrift.gates.intent.matcher import Matcher
from antidrift.gates.model import SkipCheck
from antidrift.tree.diffs import FileDiff
from antidrift.tree.git import Git

_MATCHER_CLASSES = {"keywords": KeywordMatcher, "embeddings": EmbeddingMatcher}
_RECENT_COMMIT_COUNT = 1000
_MAX_FILE_COUNT = 15
_MAX_FALSE_ALARM_RATE = 0.01
_MATCH_TIMEOUT_SECONDS = 60
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|pr-url|refs?|fixes|closes):? .*$")


class LogEntry(NamedTuple):
    commit_id: str
    author: str
    message: str
    path_list: str


class SampledCommit(NamedTuple):
    message: str
    diffs: list[FileDiff]


def sample_commits(root: Path, max_count: int) -> Iterator[SampledCommit]:
    """Yield a seeded sample of the recent commits that are not by a bot and change at most 15 files."""
    git = Git(root)
    options = ["--no-merges", "--min-parents=1", "--no-renames", "--name-only", "--format=%x01%H%x02%an%x02%B%x02"]
    log_text = os.fsdecode(git.run("log", f"-{_RECENT_COMMIT_COUNT}", *options))
    entries = []
    for record in log_text.split("\x01")[1:]:
        entry = LogEntry(*record.split("\x02"))
        if "[bot]" not in entry.author and 0 < len(entry.path_list.split()) <= _MAX_FILE_COUNT:
            entries.append(entry)

    for entry in random.Random(0).sample(entries, min(max_count, len(entries))):
        paths = entry.path_list.strip().splitlines()
        old_contents = git.read_blobs(f"{entry.commit_id}^:{path}" for path in paths)
        new_contents = git.read_blobs(f"{entry.commit_id}:{path}" for path in paths)
        diffs = list(map(FileDiff, paths, old_contents, new_contents, strict=True))
        yield SampledCommit(_TRAILER.sub("", entry.message).strip(), diffs)


def collect_scores(
    matcher: Matcher, roots: list[Path], commit_count: int, *, subject_only: bool
) -> dict[str, list[float]]:
    """Return the score of every sampled message against three diffs, grouped by the origin of the diff."""
    samples = [list(sample_commits(root, commit_count)) for root in roots]
    generator = random.Random(0)
    scores = defaultdict(list)
    for sample in samples:
        external_commits = []
        for other_sample in samples:
            if other_sample is not sample:
                external_commits.extend(other_sample)
        for commit in sample:
            intent = commit.message.partition("\n")[0] if subject_only else commit.message
            sibling_commits = [sibling for sibling in sample if sibling is not commit]
            scores["own"].append(compute_score(matcher, intent, commit))
            scores["same repository"].append(compute_score(matcher, intent, generator.choice(sibling_commits)))
            scores["other repository"].append(compute_score(matcher, intent, generator.choice(external_commits)))
    return scores


def compute_score(matcher: Matcher, intent: str, commit: SampledCommit) -> float:
    """Return infinity for a pair that the check would skip, so that it is counted but never rejected."""
    try:
        match = matcher.match(intent, list(map(build_diff_excerpt, commit.diffs)), _MATCH_TIMEOUT_SECONDS)
    except SkipCheck:
        return math.inf
    if not match.is_certain:
        return math.inf
    return match.score


def print_rejection_rates(split_name: str, scores: dict[str, list[float]], thresholds: dict[str, float]) -> None:
    message_count = len(scores["own"])
    skipped_count = scores["own"].count(math.inf)
    print(f"{split_name}: {message_count} messages, {skipped_count} with too small a diff or message to be rejected")
    for label, threshold in thresholds.items():
        rates = []
        for origin, origin_scores in scores.items():
            rejected_count = sum(score < threshold for score in origin_scores)
            rates.append(f"{origin} {rejected_count} ({rejected_count / message_count:.1%})")
        print(f"  {label} threshold {threshold}: rejects {', '.join(rates)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=_MATCHER_CLASSES, default="keywords")
    parser.add_argument("--tune", nargs="+", type=Path, required=True, help="two or more repositories")
    parser.add_argument("--test", nargs="+", type=Path, default=[], help="two or more other repositories")
    parser.add_argument("--commits", type=int, default=150, help="the sample size for each repository")
    parser.add_argument("--subject-only", action="store_true", help="omit the body of each message")
    args = parser.parse_args()

    matcher = _MATCHER_CLASSES[args.method]()
    tuning_scores = collect_scores(matcher, args.tune, args.commits, subject_only=args.subject_only)
    own_scores = sorted(tuning_scores["own"])
    thresholds = {"shipped": matcher.threshold, "tuned": own_scores[int(len(own_scores) * _MAX_FALSE_ALARM_RATE)]}
    print_rejection_rates("tune", tuning_scores, thresholds)
    if args.test:
        test_scores = collect_scores(matcher, args.test, args.commits, subject_only=args.subject_only)
        print_rejection_rates("test", test_scores, thresholds)


if __name__ == "__main__":
    main()
