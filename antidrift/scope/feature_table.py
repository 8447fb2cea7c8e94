"""The features of a set of changed files, against the request and against one another."""

from collections.abc import Sequence

from msgspec import Struct

from antidrift.scope.candidate_pairs import select_pairs
from antidrift.scope.dependents import find_dependents
from antidrift.scope.diff_vectors import DiffVectors
from antidrift.scope.features import Feature, Weights, compute_log_odds
from antidrift.scope.pair_features import compute_pair_features
from antidrift.scope.parsed_diff import ParsedDiff
from antidrift.scope.parsed_request import ParsedRequest
from antidrift.scope.propagation import CERTAIN_SCORE, FileGraph
from antidrift.scope.relevance_features import compute_relevance_features
from antidrift.scope.repository_index import RepositoryIndex
from antidrift.scope.request_segment import RequestSegment
from antidrift.util.run_cache import RunCache

# Only a file that the request names is certainly in scope.
MAX_INFERRED_RELEVANCE = CERTAIN_SCORE - 1


class FileFeatures(Struct, frozen=True):
    diff: ParsedDiff
    mention_reason: str  # where the request names the file; empty if it does not
    features_by_segment: list[list[Feature]]
    best_segment: RequestSegment  # the segment that gives the highest log-odds
    best_features: list[Feature]  # the features for best_segment
    relevance: float  # the log-odds that the file is in scope, from the request alone
    coverage: dict[str, float]  # the newest segment's words in the file -> their fraction of its total weight


class FeatureTable:
    """Files are identified by their index in `files`."""

    def __init__(
        self,
        diffs: Sequence[ParsedDiff],
        request: ParsedRequest,
        repository: RepositoryIndex,
        relevance_weights: Weights,
        cache: RunCache,
    ) -> None:
        self._cache = cache
        self.repository = repository
        self.is_conversation = len(request.segments) > 1
        self.files = [_compute_file_features(diff, request, repository, relevance_weights, cache) for diff in diffs]
        self._vectors = [cache.call(DiffVectors, diff, repository) for diff in diffs]
        self.dependents = find_dependents(self._vectors)

    def compute_pair_features(self, left: int, right: int) -> list[Feature]:
        return self._cache.call(compute_pair_features, self._vectors[left], self._vectors[right], self.repository)

    def build_graph(self, pair_weights: Weights) -> FileGraph:
        relevance = [file.relevance for file in self.files]
        links: list[dict[int, float]] = [{} for _ in self.files]
        for left, right in sorted(select_pairs(self._vectors, relevance)):
            link_score = compute_log_odds(self.compute_pair_features(left, right), pair_weights)
            links[left][right] = link_score
            links[right][left] = link_score
        return FileGraph(relevance, links, [file.coverage for file in self.files], self.is_conversation)


def _compute_file_features(
    diff: ParsedDiff, request: ParsedRequest, repository: RepositoryIndex, weights: Weights, cache: RunCache
) -> FileFeatures:
    features_by_segment = compute_relevance_features(diff, request, repository, cache)
    scores = [compute_log_odds(features, weights) for features in features_by_segment]
    best_index = scores.index(max(scores))
    mention_reason = request.get_mention_reason(diff.paths)
    return FileFeatures(
        diff=diff,
        mention_reason=mention_reason,
        features_by_segment=features_by_segment,
        best_segment=request.segments[best_index],
        best_features=features_by_segment[best_index],
        relevance=CERTAIN_SCORE if mention_reason else min(scores[best_index], MAX_INFERRED_RELEVANCE),
        coverage=request.segments[0].compute_word_coverage(diff.words | diff.path_words),
    )
