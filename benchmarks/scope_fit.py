"""Fits the weights of scope inference, and writes them to antidrift/scope/weights.json.

    python benchmarks/scope_fit.py CLONE... [CLONE=LOG_DIRECTORY]...

Requires numpy, which antidrift itself does not. The weights file lists the clones that it was fitted on.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import msgspec
from scope_cases import generate_cases
from scope_network import Example, TrainingOptions, train_network
from scope_samples import Sample, SampleFile, generate_commit_samples, generate_turn_samples
from scope_turns import read_turns_by_clone

from antidrift.scope.feature_table import MAX_INFERRED_RELEVANCE
from antidrift.scope.features import Feature, Weights, compute_log_odds
from antidrift.scope.propagation import (
    CERTAIN_SCORE,
    FileGraph,
    compute_alarm_features,
    compute_neighbor_features,
    propagate_scores,
    raise_dependents,
)
from antidrift.scope.weights import MODEL_PATH, Model
from antidrift.tree.git import Git

_CASES_PER_REPOSITORY = 120
_PROPAGATION_ROUNDS = 3
_MULTI_GROUP_EXAMPLE_WEIGHT = 0.3
_LINEAR_OPTIONS = TrainingOptions(hidden_unit_count=0, step_count=2500, l2_penalty=3e-4)
_RELEVANCE_OPTIONS = TrainingOptions(hidden_unit_count=12, step_count=3000, l2_penalty=1e-3)
_PAIR_OPTIONS = TrainingOptions(hidden_unit_count=8, step_count=4000, l2_penalty=3e-4)

# These features are constrained to weights of at most 0. Features named `is_*` or `*_with_*` are unconstrained. All
# others are constrained to at least 0, so that a shared word or a link never lowers a file's score.
_NEGATIVE_FEATURES = {
    "chance_match_rate",
    "code_change_for_docs_request",
    "competing_coverage",
    "conversation_word_count",
    "diff_word_count",
    "directory_negative_lift",
    "earlier_path_count",
    "excess_request_weight",
    "file_word_count",
    "headline_weight",
    "kind_negative_lift",
    "link_count",
    "max_link_to_explained_file",
    "max_neighbor_score",
    "max_out_of_scope_link",
    "max_word_count",
    "mean_suspect_relevance",
    "min_score",
    "min_word_count",
    "named_file_count",
    "newest_segment_weight",
    "no_cochange",
    "no_shared_word",
    "no_shared_word_in_code",
    "no_shared_word_in_file",
    "other_targets",
    "segment_age",
    "segment_count",
    "single_file_commit_rate",
    "symbol_count",
    "unmatched_symbols",
}

# The number of requested groups -> the groups that are in the work tree -> the relative frequency of that scenario.
_SCENARIO_WEIGHTS = {1: {(0,): 1, (0, 1): 0.6, (0, 1, 2): 0.2, (1,): 0.1}, 2: {(0, 1): 0.3}}


class Scenario(NamedTuple):
    graph: FileGraph
    dependents: dict[int, list[int]]
    labels: list[bool]  # whether each file is in scope
    weight: float


def fit_model(samples: list[Sample], sources: list[str]) -> Model:
    # A file's best segment depends on the weights, so the fit alternates between the two.
    relevance: Weights = {"intercept": [0]}
    for options in (_LINEAR_OPTIONS, _LINEAR_OPTIONS, _RELEVANCE_OPTIONS):
        relevance = train_network(list(_generate_relevance_examples(samples, relevance)), options, _get_sign)
    pair = train_network(list(_generate_pair_examples(samples)), _PAIR_OPTIONS, _get_sign)

    scenarios = []
    for sample in samples:
        scenarios.extend(_generate_scenarios(sample, relevance, pair))

    propagation: list[Weights] = []
    scores = [list(scenario.graph.relevance) for scenario in scenarios]
    for _ in range(_PROPAGATION_ROUNDS):
        round_weights = train_network(list(_generate_neighbor_examples(scenarios, scores)), _LINEAR_OPTIONS, _get_sign)
        propagation.append(round_weights)
        for index, scenario in enumerate(scenarios):
            scores[index] = propagate_scores(scenario.graph, [round_weights], scores[index])
    alarm = train_network(list(_generate_alarm_examples(scenarios, scores)), _LINEAR_OPTIONS, _get_sign)
    return Model(sources, relevance, pair, propagation, alarm)


def _get_sign(name: str) -> int:
    if name.startswith("is_") or "_with_" in name:
        return 0
    return -1 if name in _NEGATIVE_FEATURES else 1


def _select_best_features(file: SampleFile, weights: Weights) -> list[Feature]:
    return max(file.features_by_segment, key=lambda features: compute_log_odds(features, weights))


def _compute_relevance(file: SampleFile, weights: Weights) -> float:
    if file.is_mentioned:
        return CERTAIN_SCORE
    return min(
        max(compute_log_odds(features, weights) for features in file.features_by_segment), MAX_INFERRED_RELEVANCE
    )


def _generate_scenarios(sample: Sample, relevance_weights: Weights, pair_weights: Weights) -> Iterator[Scenario]:
    """Yield the graphs of work trees that each contain only some of the groups of `sample`."""
    relevance = [_compute_relevance(file, relevance_weights) for file in sample.files]
    link_scores = {pair: compute_log_odds(features, pair_weights) for pair, features in sample.pair_features.items()}
    for groups, weight in _SCENARIO_WEIGHTS[sample.requested_group_count].items():
        if max(groups) > sample.files[-1].group:
            continue
        indexes = [index for index, file in enumerate(sample.files) if file.group in groups]
        links: list[dict[int, float]] = [{} for _ in indexes]
        for left, right in combinations(range(len(indexes)), 2):
            links[left][right] = links[right][left] = link_scores[indexes[left], indexes[right]]
        dependents = {}
        for position, index in enumerate(indexes):
            primaries = sample.dependents.get(index, ())
            dependents[position] = [indexes.index(primary) for primary in primaries if primary in indexes]
        files = [sample.files[index] for index in indexes]
        is_conversation = len(files[0].features_by_segment) > 1
        coverage = [file.coverage for file in files]
        graph = FileGraph([relevance[index] for index in indexes], links, coverage, is_conversation)
        labels = [file.group < sample.requested_group_count for file in files]
        yield Scenario(graph, dependents, labels, weight * sample.weight)


def _generate_relevance_examples(samples: list[Sample], weights: Weights) -> Iterator[Example]:
    for sample in samples:
        group_sizes = Counter(file.group for file in sample.files)
        sample_weight = sample.weight
        if sample.requested_group_count > 1:
            sample_weight *= _MULTI_GROUP_EXAMPLE_WEIGHT
        for file in sample.files:
            if not file.is_mentioned:
                features = _select_best_features(file, weights)
                is_in_scope = file.group < sample.requested_group_count
                yield Example(features, is_in_scope, sample_weight / group_sizes[file.group] ** 0.5)


def _generate_pair_examples(samples: list[Sample]) -> Iterator[Example]:
    for sample in samples:
        if sample.requested_group_count != 1:
            continue
        group_sizes = Counter(file.group for file in sample.files)
        for (left, right), features in sample.pair_features.items():
            left_group = sample.files[left].group
            right_group = sample.files[right].group
            weight = sample.weight / (group_sizes[left_group] * group_sizes[right_group]) ** 0.5
            yield Example(features, left_group == right_group, weight)


def _generate_neighbor_examples(scenarios: list[Scenario], scores_by_scenario: list[list[float]]) -> Iterator[Example]:
    for scenario, scores in zip(scenarios, scores_by_scenario, strict=True):
        for index, relevance in enumerate(scenario.graph.relevance):
            if relevance < CERTAIN_SCORE:
                features = compute_neighbor_features(index, scenario.graph, scores)
                yield Example(features, scenario.labels[index], scenario.weight)


def _generate_alarm_examples(scenarios: list[Scenario], scores_by_scenario: list[list[float]]) -> Iterator[Example]:
    for scenario, scores in zip(scenarios, scores_by_scenario, strict=True):
        scores = raise_dependents(scores, scenario.dependents)
        if min(scores) < 0:
            yield Example(compute_alarm_features(scenario.graph, scores), not all(scenario.labels), scenario.weight)


def format_model(model: Model) -> str:
    """Return `model` as JSON, with each row of weights on one line."""
    text = json.dumps(msgspec.to_builtins(model), indent=1)
    return re.sub(r"\[[-\d\s.,]+\]", lambda match: json.dumps(json.loads(match[0])), text) + "\n"


def main(arguments: list[str]) -> None:
    samples: list[Sample] = []
    sources = []
    for argument in arguments:
        if "=" not in argument:
            git = Git(Path(argument).resolve())
            samples.extend(generate_commit_samples(git, generate_cases(git, _CASES_PER_REPOSITORY)))
            sources.append(f"{git.root.name} {git.resolve_revision()[:12]}")
    for git, turns in read_turns_by_clone([argument for argument in arguments if "=" in argument]):
        samples.extend(generate_turn_samples(git, turns))
        sources.append(f"{git.root.name} (agent logs)")
    MODEL_PATH.write_text(format_model(fit_model(samples, sources)))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(__doc__)
    main(sys.argv[1:])
