"""The term vectors and the history of one diff, computed once for all the pairs that it is in."""

from collections.abc import Iterable
from math import fsum, sqrt
from operator import mul

from antidrift.scope.parsed_diff import ParsedDiff
from antidrift.scope.repository_index import RepositoryIndex

_NORM_SMOOTHING = 0.1


class TermVector:
    """`terms`, each weighted by its squared rarity."""

    def __init__(self, terms: set[str], repository: RepositoryIndex) -> None:
        self.terms = terms
        self._repository = repository
        self.norm = sqrt(self.compute_squared_norm(terms) + _NORM_SMOOTHING)

    def compute_squared_norm(self, terms: Iterable[str]) -> float:
        weights = self._repository.list_squared_rarities(terms)
        return fsum(map(mul, weights, weights, strict=True))

    def sort_terms(self) -> list[str]:
        """Return the terms by descending weight, then alphabetically."""
        return sorted(sorted(self.terms), key=self._repository.get_rarity, reverse=True)


class DiffVectors:
    def __init__(self, diff: ParsedDiff, repository: RepositoryIndex) -> None:
        self.diff = diff
        self.commits = repository.get_commits_changing(diff.paths)
        self.single_file_rate = repository.compute_single_file_rate(self.commits)
        self.words = TermVector(diff.words | diff.subject_words, repository)
        self.edited_words = TermVector(diff.edited_words, repository)
        self.identifiers = TermVector(set(diff.identifiers), repository)
        self.novel_words = TermVector(diff.novel_words, repository)
        self.context_words = TermVector(diff.context_words | diff.subject_words, repository)
