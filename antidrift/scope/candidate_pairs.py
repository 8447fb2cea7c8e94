"""Selects the pairs of changed files to compare, so that the cost is linear in the number of files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from antidrift.scope.diff_vectors import DiffVectors

_MAX_FILES_FOR_ALL_PAIRS = 40
_MAX_FILES_FOR_FULL_DEGREE = 200
_MAX_TERMS_PER_FILE = 20
_MAX_FILES_PER_TERM = 6


def select_pairs(vectors: Sequence[DiffVectors], relevance: Sequence[float]) -> set[tuple[int, int]]:
    """Return pairs of indexes, the lower first.

    Above _MAX_FILES_FOR_ALL_PAIRS, a file is paired only with the most relevant files and with those that share its
    rarest terms.
    """
    indexes = range(len(vectors))
    if len(indexes) <= _MAX_FILES_FOR_ALL_PAIRS:
        return set(combinations(indexes, 2))

    ranked_indexes = sorted(indexes, key=lambda index: -relevance[index])
    terms_by_file = list(map(_list_distinctive_terms, vectors))
    files_by_term: dict[str, list[int]] = defaultdict(list)
    for index in ranked_indexes:
        for term in terms_by_file[index]:
            files_by_term[term].append(index)

    relevant_count, similar_count = (2, 3) if len(indexes) <= _MAX_FILES_FOR_FULL_DEGREE else (1, 2)
    pairs = set()
    for index in indexes:
        shared_term_counts: Counter[int] = Counter()
        for term in terms_by_file[index]:
            shared_term_counts.update(files_by_term[term][:_MAX_FILES_PER_TERM])
        del shared_term_counts[index]
        similar_indexes = [other for other, _ in shared_term_counts.most_common(similar_count)]
        for other in ranked_indexes[:relevant_count] + similar_indexes:
            if other != index:
                pairs.add((min(index, other), max(index, other)))
    return pairs


def _list_distinctive_terms(vectors: DiffVectors) -> list[str]:
    """Return the file's subject, twice for extra weight, its directory and its rarest identifiers."""
    diff = vectors.diff
    rarest = vectors.identifiers.sort_terms()[:_MAX_TERMS_PER_FILE]
    return [diff.subject_key, diff.subject_key, f"{diff.directory}/", *rarest]
