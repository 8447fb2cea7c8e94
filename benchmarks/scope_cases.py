"""Builds labelled cases for scope inference from a git history.

A commit's message is the request and its files are in scope. Two later commits supply the out-of-scope files. Those
keep their own before and after content, so that both classes have the same kinds of files. Applying them as patches
would favour new and rarely changed files, and the fit would learn that bias.
"""

import os
import random
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from antidrift.scope.parsed_diff import ParsedDiff, parse_diffs
from antidrift.scope.repository_index import MAX_HISTORY_COMMITS, RepositoryIndex, TermStatistics, sample_terms
from antidrift.scope.repository_index import Commit as HistoryCommit
from antidrift.scope.tokenizer import decode_content
from antidrift.tree.diffs import FileDiff, read_blob_ids
from antidrift.tree.git import Git
from antidrift.util.run_cache import RunCache

COMMITS_PER_CASE = 3
MAX_CHANGED_FILES = 15

_MAX_COMMITS = 700
_MIN_MESSAGE_WORDS = 4
_CASES_PER_TERM_SAMPLE = 30
_SHORT_HISTORY_PROBABILITY = 0.15
_UNRELATED_COMMIT_OFFSETS = slice(15, 120)  # nearer commits often continue the same work
_DONOR_ONLY_COMMIT_COUNT = 40


class Commit(NamedTuple):
    id: str
    message: str
    statuses: dict[str, str]  # path -> git's status letter


class Case(NamedTuple):
    commit_id: str
    repository: RepositoryIndex
    messages: list[str]
    diff_groups: list[list[ParsedDiff]]  # the diffs of the requested commit, then those of each unrelated commit


def generate_cases(git: Git, max_count: int) -> Iterator[Case]:
    """Yield a case for each of `max_count` consecutive commits, so that one parsed commit serves several cases."""
    rng = random.Random(0)
    all_commits = _read_commits(git)
    commits = list(filter(_is_usable, all_commits))[-max_count - _DONOR_ONLY_COMMIT_COUNT :]
    full_history = [HistoryCommit(commit.message.partition("\n")[0], list(commit.statuses)) for commit in all_commits]
    get_diffs = cache(partial(_parse_commit, git))
    terms = TermStatistics([])
    for index, commit in enumerate(commits[:max_count]):
        blob_ids = read_blob_ids(git, f"{commit.id}^")
        if index % _CASES_PER_TERM_SAMPLE == 0:
            terms = sample_terms(git, blob_ids)
        later_commits = commits[index:][_UNRELATED_COMMIT_OFFSETS]
        selected = _select_commits(commit, rng.sample(later_commits, len(later_commits)), set(blob_ids))
        if len(selected) < COMMITS_PER_CASE:
            continue
        history = full_history[: all_commits.index(commit)][::-1][:MAX_HISTORY_COMMITS]
        if rng.random() < _SHORT_HISTORY_PROBABILITY:  # as in a new project or a shallow clone
            history = history[: rng.randrange(5)]
        messages = [selected_commit.message for selected_commit in selected]
        diff_groups = [get_diffs(other.id, tuple(other.statuses)) for other in selected]
        yield Case(commit.id, RepositoryIndex(list(blob_ids), terms, history), messages, diff_groups)


def read_text_at(git: Git, commit_id: str, path: str) -> str:
    return decode_content(git.read_blobs([f"{commit_id}:{path}"])[0])


def _select_commits(requested: Commit, candidates: list[Commit], existing_paths: set[str]) -> list[Commit]:
    """Return `requested` and the first `candidates` that apply to `existing_paths` and share no file."""
    selected = [requested]
    changed_paths = set(requested.statuses)
    for candidate in candidates:
        can_apply = all((path in existing_paths) != (status == "A") for path, status in candidate.statuses.items())
        if can_apply and changed_paths.isdisjoint(candidate.statuses):
            selected.append(candidate)
            changed_paths.update(candidate.statuses)
        if len(selected) == COMMITS_PER_CASE:
            break
    return selected


def _read_commits(git: Git) -> list[Commit]:
    """Return the recent commits, oldest first."""
    options = ["--no-merges", "--min-parents=1", "--no-renames", "--name-status", "--format=%x01%H%x02%B%x02"]
    output = os.fsdecode(git.run("log", f"-{_MAX_COMMITS}", *options))
    commits = []
    for entry in reversed(output.split("\x01")[1:]):
        commit_id, message, status_lines = entry.split("\x02")
        statuses = {line[2:]: line[0] for line in status_lines.strip().splitlines()}
        commits.append(Commit(commit_id, message.strip(), statuses))
    return commits


def _is_usable(commit: Commit) -> bool:
    return 0 < len(commit.statuses) <= MAX_CHANGED_FILES and len(commit.message.split()) >= _MIN_MESSAGE_WORDS


def _parse_commit(git: Git, commit_id: str, paths: tuple[str, ...]) -> list[ParsedDiff]:
    names = []
    for path in paths:
        names += [f"{commit_id}^:{path}", f"{commit_id}:{path}"]
    contents = git.read_blobs(names)
    return parse_diffs(list(map(FileDiff, paths, contents[::2], contents[1::2], strict=True)), RunCache())
