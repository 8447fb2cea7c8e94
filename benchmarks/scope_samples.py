"""Reduces cases and turns to the feature values that the fit needs, so that each diff is parsed only once."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from scope_cases import MAX_CHANGED_FILES, Case, read_text_at
from scope_turns import Turn, pair_with_unrelated_turns

from antidrift.scope import Request
from antidrift.scope.feature_table import FeatureTable
from antidrift.scope.features import Feature
from antidrift.scope.model import TextReader
from antidrift.scope.parsed_diff import ParsedDiff, parse_diffs
from antidrift.scope.parsed_request import ParsedRequest
from antidrift.scope.prompt_classifier import get_skip_reason
from antidrift.scope.repository_index import RepositoryIndex, build_index, create_empty_index
from antidrift.tree.git import Git
from antidrift.util.run_cache import RunCache

_CASES_PER_DOUBLE_REQUEST = 3
_CASES_PER_EMPTY_INDEX = 8


class SampleFile(NamedTuple):
    group: int  # the index of the commit or turn that changed the file
    is_mentioned: bool
    features_by_segment: list[list[Feature]]
    coverage: Mapping[str, float]


class Sample(NamedTuple):
    requested_group_count: int  # the request asks for the groups below this index
    weight: float
    files: list[SampleFile]
    pair_features: dict[tuple[int, int], list[Feature]]
    dependents: Mapping[int, Iterable[int]]


class _LabelledRequest(NamedTuple):
    request: Request
    weight: float
    requested_group_count: int = 1


def generate_commit_samples(git: Git, cases: Iterable[Case]) -> Iterator[Sample]:
    for index, case in enumerate(cases):
        request = Request((case.messages[0],))
        requests = [_LabelledRequest(request, 1)]
        if index % _CASES_PER_DOUBLE_REQUEST == 0:
            requests.append(_LabelledRequest(Request(("\n\n".join(case.messages[:2]),)), 1, 2))
        read_text = cache(partial(read_text_at, git, f"{case.commit_id}^"))
        yield from _generate_samples(case.repository, read_text, case.diff_groups, requests)
        if index % _CASES_PER_EMPTY_INDEX == 1:
            yield from _generate_replay_samples(case.diff_groups, _LabelledRequest(request, 0.5))


def generate_turn_samples(git: Git, turns: list[Turn]) -> Iterator[Sample]:
    """Yield each turn with its full request and, alternately, with its prompts alone or with no repository."""
    get_index = cache(partial(build_index, git))
    small_turns = [turn for turn in turns if len(turn.diffs) <= MAX_CHANGED_FILES]
    diffs_by_turn_id = {id(turn): parse_diffs(turn.diffs, RunCache()) for turn in small_turns}
    for turn, unrelated_turns in pair_with_unrelated_turns(small_turns):
        read_text = cache(partial(read_text_at, git, turn.commit_id))
        for index, unrelated_turn in enumerate(unrelated_turns[:2]):
            diff_groups = [diffs_by_turn_id[id(turn)], diffs_by_turn_id[id(unrelated_turn)]]
            requests = [_LabelledRequest(turn.request, 0.7)]
            if index == 0:
                requests.append(_LabelledRequest(Request(turn.request.prompts), 0.4))
            else:
                yield from _generate_replay_samples(diff_groups, _LabelledRequest(turn.request, 0.4))
            yield from _generate_samples(get_index(turn.commit_id), read_text, diff_groups, requests)


def _generate_replay_samples(diff_groups: list[list[ParsedDiff]], request: _LabelledRequest) -> Iterator[Sample]:
    return _generate_samples(create_empty_index(), lambda _: "", diff_groups, [request])


def _generate_samples(
    repository: RepositoryIndex,
    read_text: TextReader,
    diff_groups: list[list[ParsedDiff]],
    requests: list[_LabelledRequest],
) -> Iterator[Sample]:
    group_by_diff: dict[ParsedDiff, int] = {}
    for group, group_diffs in enumerate(diff_groups):
        group_by_diff.update(dict.fromkeys(group_diffs, group))
    diffs = list(group_by_diff)
    changed_paths = {diff.path for diff in diffs}

    pair_features: dict[tuple[int, int], list[Feature]] = {}  # the same for every request
    for request, weight, requested_group_count in requests:
        parsed_request = ParsedRequest(request, changed_paths, repository, Path("/project"), read_text, RunCache())
        if not parsed_request.segments or get_skip_reason(request.prompts[-1]):
            continue
        table = FeatureTable(diffs, parsed_request, repository, {"intercept": [0]}, RunCache())
        if not pair_features:
            for left, right in combinations(range(len(diffs)), 2):
                pair_features[left, right] = _compact_features(table.compute_pair_features(left, right))
        files = []
        for file in table.files:
            features = list(map(_compact_features, file.features_by_segment))
            files.append(SampleFile(group_by_diff[file.diff], bool(file.mention_reason), features, file.coverage))
        yield Sample(requested_group_count, weight, files, pair_features, table.dependents)


def _compact_features(features: list[Feature]) -> list[Feature]:
    """Drop the zero values and the terms, to save memory."""
    return [Feature(feature.name, feature.value) for feature in features if feature.value]
