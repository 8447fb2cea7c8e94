"""Propagates scores along the links between changed files. All scores are log-odds."""

from collections.abc import Iterable, Mapping, Sequence
from math import exp, fsum, log1p
from typing import NamedTuple

from antidrift.scope.features import Feature, Weights, compute_log_odds

CERTAIN_SCORE = 8.0
_MAX_FEATURE_SCORE = 6
_MAX_FILE_COUNT = 12

type Links = Mapping[int, float]  # another file's index -> the log-odds that both files are one unit of work


class FileGraph(NamedTuple):
    """Each field has one item per changed file."""

    relevance: Sequence[float]  # the log-odds that the file is in scope, from the request alone
    links: Sequence[Links]
    coverage: Sequence[Mapping[str, float]]  # the request's words in the file -> their fraction of its total weight
    is_conversation: bool  # whether the request has several segments, which together match more files by chance


def propagate_scores(
    graph: FileGraph, round_weights: Iterable[Weights], initial_scores: Sequence[float] | None = None
) -> list[float]:
    """Return the log-odds that each file is in scope. Each round propagates a score one link further."""
    scores = list(graph.relevance if initial_scores is None else initial_scores)
    for weights in round_weights:
        scores = [_update_score(index, graph, scores, weights) for index in range(len(scores))]
    return scores


def compute_neighbor_features(index: int, graph: FileGraph, scores: Sequence[float]) -> list[Feature]:
    """Return the features that the file at `index` derives from the current `scores` of the files linked to it."""
    score = scores[index]
    max_neighbor_score = -3.0
    max_in_scope_link = -4.0
    max_out_of_scope_link = -4.0
    in_scope_count = 0.0
    link_count = 0.0
    in_scope_link_count = 0.0
    unlinked_out_of_scope_count = 0.0
    linked_relevance = _clamp(graph.relevance[index])
    competing_coverage: dict[str, float] = {}
    for neighbor, link_score in graph.links[index].items():
        neighbor_score = scores[neighbor]
        max_neighbor_score = max(max_neighbor_score, neighbor_score)
        max_in_scope_link = max(max_in_scope_link, min(neighbor_score, link_score))
        max_out_of_scope_link = max(max_out_of_scope_link, min(-neighbor_score, link_score))

        in_scope_probability = _to_probability(neighbor_score)
        link_probability = _to_probability(link_score)
        in_scope_count += in_scope_probability
        link_count += link_probability
        in_scope_link_count += in_scope_probability * link_probability
        unlinked_out_of_scope_count += (1 - in_scope_probability) * (1 - link_probability)
        linked_relevance += link_probability * _clamp(graph.relevance[neighbor])

        # A word shared with the request is weaker evidence if an unrelated file with a higher score also has it.
        if link_score < 0 and neighbor_score > score:
            competing_coverage.update(graph.coverage[neighbor])

    coverage = graph.coverage[index]
    exclusive_coverage = fsum(coverage[word] for word in coverage.keys() - competing_coverage.keys())
    return [
        Feature("relevance", _clamp(graph.relevance[index])),
        Feature("previous_score", _clamp(score)),
        Feature("mean_linked_relevance", linked_relevance / (1 + link_count)),
        Feature("max_in_scope_link", _clamp(max_in_scope_link)),
        Feature("max_out_of_scope_link", _clamp(max_out_of_scope_link)),
        Feature("max_neighbor_score", _clamp(max_neighbor_score)),
        _create_count_feature("in_scope_count", in_scope_count),
        _create_count_feature("link_count", link_count),
        _create_count_feature("in_scope_link_count", in_scope_link_count),
        _create_count_feature("unlinked_out_of_scope_count", unlinked_out_of_scope_count),
        Feature("competing_coverage", fsum(competing_coverage.values())),
        Feature("exclusive_coverage", exclusive_coverage),
        Feature("is_conversation", graph.is_conversation),
    ]


def compute_alarm_features(graph: FileGraph, scores: Sequence[float]) -> list[Feature]:
    """Return the features of the files with a negative score as a group, of which there must be at least one."""
    suspects = [index for index, score in enumerate(scores) if score < 0]
    max_link = -5.0
    for index in suspects:
        for neighbor, link_score in graph.links[index].items():
            if scores[neighbor] >= 0:
                max_link = max(max_link, link_score)
    return [
        Feature("min_score", _clamp(min(scores))),
        Feature("mean_suspect_relevance", fsum(_clamp(graph.relevance[index]) for index in suspects) / len(suspects)),
        Feature("max_link_to_explained_file", _clamp(max_link)),
        Feature("is_nothing_explained", len(suspects) == len(scores)),
        Feature("is_conversation", graph.is_conversation),
    ]


def raise_dependents(scores: Sequence[float], dependents: Mapping[int, Iterable[int]]) -> list[float]:
    """Return `scores` with that of each dependent file raised to those of its primary files."""
    raised_scores = list(scores)
    for index, primaries in dependents.items():
        for primary in primaries:
            raised_scores[index] = max(raised_scores[index], raised_scores[primary])
    return raised_scores


def _update_score(index: int, graph: FileGraph, scores: Sequence[float], weights: Weights) -> float:
    if graph.relevance[index] >= CERTAIN_SCORE:
        return CERTAIN_SCORE
    return compute_log_odds(compute_neighbor_features(index, graph, scores), weights)


def _to_probability(log_odds: float) -> float:
    return 1 / (1 + exp(-max(log_odds, -30)))


def _create_count_feature(name: str, count: float) -> Feature:
    return Feature(name, log1p(min(count, _MAX_FILE_COUNT)))


def _clamp(score: float) -> float:
    return min(max(score, -_MAX_FEATURE_SCORE), _MAX_FEATURE_SCORE)
