"""Statistics of a repository: its paths, the rarity of its terms, and which files change together."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import chain, repeat
from math import log
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from antidrift.analysis.file_kinds import FileKind, classify_path, get_subject_name
from antidrift.scope.tokenizer import (
    clear_term_caches,
    decode_content,
    extract_tokens,
    extract_words,
    normalize_identifier,
    stem_tokens,
)
from antidrift.tree.diffs import read_blob_ids, read_blob_sizes
from antidrift.tree.git import Git

MAX_HISTORY_COMMITS = 400

_MAX_SAMPLED_PATHS = 1000
_MAX_SAMPLED_FILES = 120
_MAX_SAMPLED_FILE_BYTES = 300_000
_SAMPLE_CHARS = 8000
_MAX_FILES_PER_COMMIT = 30  # a larger commit is weak evidence about any two of its files


class Commit(NamedTuple):
    title: str
    paths: list[str]


class TermStatistics:
    """The number of files that contain each word and identifier, in a sample of files."""

    def __init__(self, terms_by_file: list[set[str]]) -> None:
        sample_size = len(terms_by_file)
        self.is_empty = not terms_by_file
        self.file_counts = Counter(chain.from_iterable(terms_by_file))
        self.total_count = self.file_counts.total()
        rarity_by_count = [_compute_rarity(count, sample_size) for count in range(sample_size + 1)]
        self.rarities = {term: rarity_by_count[count] for term, count in self.file_counts.items()}
        self.squared_rarities = {term: rarity**2 for term, rarity in self.rarities.items()}


class RepositoryIndex:
    """Commits are identified by their index in the history."""

    def __init__(self, paths: list[str], terms: TermStatistics, history: list[Commit]) -> None:
        self.paths = paths
        self.terms = terms

        sampled_paths = _sample_evenly(paths, _MAX_SAMPLED_PATHS)
        self._sampled_path_count = len(sampled_paths)
        self._path_counts = Counter(chain.from_iterable(map(_extract_cached_words, sampled_paths)))

        commits = [commit for commit in history if len(commit.paths) <= _MAX_FILES_PER_COMMIT]
        self.commit_count = len(commits)
        # Near 1 if the history is too short to be evidence for or against a file.
        self.history_sparsity = 10 / (10 + len(commits))
        self._commits_by_path: dict[str, set[int]] = {}
        self._commits_by_title_word: dict[str, set[int]] = {}
        for index, commit in enumerate(commits):
            for path in commit.paths:
                self._commits_by_path.setdefault(path, set()).add(index)
            for word in _extract_cached_words(commit.title):
                self._commits_by_title_word.setdefault(word, set()).add(index)
        self.commits_by_kind = self._group_commits(classify_path)
        self.commits_by_directory = self._group_commits(dirname)

        self.paths_by_subject: dict[str, list[str]] = {}
        for path in paths:
            self.paths_by_subject.setdefault(normalize_identifier(get_subject_name(path)), []).append(path)

    def get_rarity(self, term: str) -> float:
        """Return a value from 0, for a word or identifier that is in every file, to 1, for one that is in none."""
        return self.terms.rarities.get(term, 1)

    def list_squared_rarities(self, terms: Iterable[str]) -> list[float]:
        return list(map(self.terms.squared_rarities.get, terms, repeat(1.0)))

    def get_path_rarity(self, word: str) -> float:
        return _compute_rarity(self._path_counts[word], self._sampled_path_count)

    def get_title_rarity(self, word: str) -> float:
        return _compute_rarity(len(self.get_commits_with_title_word(word)), self.commit_count)

    def get_commits_with_title_word(self, word: str) -> set[int]:
        return self._commits_by_title_word.get(word, set())

    def get_commits_changing(self, paths: list[str]) -> set[int]:
        commits: set[int] = set()
        for path in paths:
            commits.update(self._commits_by_path.get(path, ()))
        return commits

    def compute_chance_match_rate(self, terms: Iterable[str]) -> float:
        """Return the fraction of an arbitrary file's terms that is expected to be among `terms`."""
        # Without smoothing, every match in a repository of three files would look like chance.
        return sum(self.terms.file_counts[term] for term in terms) / (self.terms.total_count + 2000)

    def compute_single_file_rate(self, commits: set[int]) -> float:
        """Return the smoothed fraction of `commits` that changed only one file."""
        return (len(commits & self._single_file_commits) + 0.5) / (len(commits) + 2)

    @cached_property
    def _single_file_commits(self) -> set[int]:
        file_counts = Counter(chain.from_iterable(self._commits_by_path.values()))
        return {commit for commit, file_count in file_counts.items() if file_count == 1}

    def _group_commits(self, get_group: Callable[[str], str]) -> dict[str, set[int]]:
        commits_by_group: dict[str, set[int]] = defaultdict(set)
        for path, commits in self._commits_by_path.items():
            commits_by_group[get_group(path)] |= commits
        return commits_by_group


def create_empty_index() -> RepositoryIndex:
    return RepositoryIndex([], TermStatistics([]), [])


def load_head_index(git: Git) -> RepositoryIndex:
    """Return the index of HEAD, which is cached until HEAD moves."""
    head = git.resolve_revision()
    if not head:
        return create_empty_index()
    return _build_cached_index(git.root, head)


def clear_caches() -> None:
    """Delete the cached indexes and terms, which grow with the repository and with the changed code."""
    for function in (_build_cached_index, _extract_cached_words, classify_path):
        function.cache_clear()
    clear_term_caches()


def build_index(git: Git, commit: str) -> RepositoryIndex:
    with ThreadPoolExecutor(1) as pool:
        history = pool.submit(read_history, git, commit)
        blob_ids = read_blob_ids(git, commit)
        return RepositoryIndex(list(blob_ids), sample_terms(git, blob_ids), history.result())


def sample_terms(git: Git, blob_ids: dict[str, str]) -> TermStatistics:
    """Count the words and identifiers in an evenly spaced sample of `blob_ids` (path -> id)."""
    paths = _sample_evenly(list(blob_ids), _MAX_SAMPLED_FILES)
    sizes = read_blob_sizes(git, [blob_ids[path] for path in paths if classify_path(path) != FileKind.LOCK])
    small_ids = [blob_id for blob_id, size in sizes.items() if size < _MAX_SAMPLED_FILE_BYTES]
    sampled_terms = []
    for content in git.read_blobs(small_ids):
        text = decode_content(content)[:_SAMPLE_CHARS]
        if text:
            tokens = extract_tokens(text)
            sampled_terms.append(stem_tokens(tokens) | set(map(normalize_identifier, tokens)))
    return TermStatistics(sampled_terms)


def read_history(git: Git, commit: str) -> list[Commit]:
    """Return the commits up to `commit`, newest first. In a partial clone the list may end early."""
    options = ["--no-merges", "--no-renames", "--no-show-signature", "--name-only", "-z", "--format=%x00%x00%s"]
    # With showRoot off, the root commit lists no files. In a shallow clone it would list every file.
    output = git.run(
        "-c",
        "log.showRoot=false",
        "log",
        f"-{MAX_HISTORY_COMMITS}",
        *options,
        commit,
        "--",
        accepted_exit_codes=(0, 128),
    )
    history = []
    for entry in os.fsdecode(output).split("\0\0\0"):
        title, _, paths = entry.strip("\0").partition("\0\n")
        if paths:
            history.append(Commit(title, paths.split("\0")))
    return history


@lru_cache(maxsize=2)
def _build_cached_index(root: Path, commit: str) -> RepositoryIndex:
    return build_index(Git(root), commit)


@lru_cache(maxsize=2 * (_MAX_SAMPLED_PATHS + MAX_HISTORY_COMMITS))
def _extract_cached_words(text: str) -> frozenset[str]:
    """Cached because the indexes of consecutive commits share nearly all paths and titles."""
    return frozenset(extract_words(text))


def _sample_evenly(items: list[str], max_count: int) -> list[str]:
    return items[:: len(items) // max_count + 1]


def _compute_rarity(count: int, total: int) -> float:
    # Without smoothing, every word in a repository of three files would be common.
    return 1 - log(count + 1) / log(total + 10)
