"""Decides which changed files a request explains, or that the request is too vague to tell."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from antidrift.analysis.file_kinds import FileKind
from antidrift.scope.feature_table import FeatureTable
from antidrift.scope.features import compute_log_odds
from antidrift.scope.model import Request, ScopeResult, TextReader
from antidrift.scope.parsed_diff import parse_diffs
from antidrift.scope.parsed_request import ParsedRequest
from antidrift.scope.prompt_classifier import get_skip_reason
from antidrift.scope.propagation import (
    CERTAIN_SCORE,
    FileGraph,
    compute_alarm_features,
    propagate_scores,
    raise_dependents,
)
from antidrift.scope.reasons import format_in_scope_reason, format_out_of_scope_reason
from antidrift.scope.repository_index import RepositoryIndex, load_head_index
from antidrift.scope.tokenizer import MAX_TEXT_BYTES, decode_content, extract_tokens
from antidrift.scope.weights import MODEL
from antidrift.tree.diffs import FileDiff, VersionPairs, read_version_diffs
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.util.run_cache import RunCache

# A false alarm costs more than a miss, so nothing is flagged until the log-odds of any drift exceed this.
_ALARM_THRESHOLD = 0.6
# The fit has no project this small. In a larger one, a short edit that matches nothing is more often a side effect.
_MAX_SMALL_PROJECT_FILES = 30
_SMALL_PROJECT_ALARM_THRESHOLD = 0.0


def infer_scope(
    git: Git, request: Request, diffs: Sequence[FileDiff], *, explain: bool = True, cache: RunCache | None = None
) -> ScopeResult:
    """Call `evaluate_scope` with the history of HEAD and the files of the work tree."""
    # `read_text` is part of the cache's keys, so a new one keeps `cache` from returning an outdated text.
    read_text = partial(_read_work_tree_text, git.root)
    return evaluate_scope(request, diffs, load_head_index(git), git.root, read_text, explain=explain, cache=cache)


def find_unplanned_versions(
    git: Git, request: Request, versions: VersionPairs, snapshots: Snapshots, cache: RunCache | None = None
) -> ScopeResult:
    """Call `infer_scope` on the content of `versions`. The result's `explained` is empty."""
    return infer_scope(git, request, read_version_diffs(snapshots, versions), explain=False, cache=cache)


def evaluate_scope(
    request: Request,
    diffs: Sequence[FileDiff],
    repository: RepositoryIndex,
    root: Path,
    read_text: TextReader,
    *,
    explain: bool = True,
    cache: RunCache | None = None,
) -> ScopeResult:
    """Evaluate `diffs` against `request`. All file access goes through `read_text`, with paths relative to `root`.

    Unless `explain` is true, the result's `explained` is empty. Calls that share a `cache` parse and compare only what
    has changed; `read_text` must then return the same text each time.
    """
    skip_reason = get_skip_reason(request.prompts[-1] if request.prompts else "")
    if skip_reason:
        return ScopeResult({}, {}, skip_reason)
    cache = cache or RunCache()
    cache.start_run()
    parsed_request = ParsedRequest(request, {diff.path for diff in diffs}, repository, root, read_text, cache)
    if not parsed_request.segments:
        return ScopeResult({}, {}, "the request does not say what to change")

    table = FeatureTable(parse_diffs(diffs, cache), parsed_request, repository, MODEL.relevance, cache)
    graph = table.build_graph(MODEL.pair)
    in_scope = _select_in_scope(graph, _compute_scores(table, graph), _get_alarm_threshold(repository))
    if table.files and not in_scope and not any(segment.targets for segment in parsed_request.segments):
        return ScopeResult({}, {}, "the request matches no changed file, and points at no other")

    unplanned = {}
    explained = {}
    for index, file in enumerate(table.files):
        if index not in in_scope:
            unplanned[file.diff.path] = format_out_of_scope_reason(table, index, graph.links[index], in_scope)
        elif explain:
            explained[file.diff.path] = format_in_scope_reason(table, index, graph.links[index], in_scope)
    return ScopeResult(unplanned, explained)


def _compute_scores(table: FeatureTable, graph: FileGraph) -> list[float]:
    """Return the log-odds that each file is in scope."""
    scores = propagate_scores(graph, MODEL.propagation)
    for index, file in enumerate(table.files):
        # A changelog fragment that is named after the request's issue is in scope whatever its text.
        if file.diff.kind == FileKind.CHANGELOG and file.best_segment.issue_numbers & extract_tokens(file.diff.path):
            scores[index] = CERTAIN_SCORE
    return raise_dependents(scores, table.dependents)


def _get_alarm_threshold(repository: RepositoryIndex) -> float:
    if 0 < len(repository.paths) <= _MAX_SMALL_PROJECT_FILES:
        return _SMALL_PROJECT_ALARM_THRESHOLD
    return _ALARM_THRESHOLD


def _select_in_scope(graph: FileGraph, scores: list[float], alarm_threshold: float) -> set[int]:
    in_scope = {index for index, score in enumerate(scores) if score >= 0}
    if len(in_scope) == len(scores):
        return in_scope
    if compute_log_odds(compute_alarm_features(graph, scores), MODEL.alarm) <= alarm_threshold:
        return set(range(len(scores)))
    return in_scope


def _read_work_tree_text(root: Path, path: str) -> str:
    """Return the text of the regular file at `path`, or "" if it is unreadable or resolves outside `root`."""
    file = root / path
    try:
        if not file.resolve().is_relative_to(root.resolve()) or not file.is_file():
            return ""
        with file.open("rb") as stream:
            return decode_content(stream.read(MAX_TEXT_BYTES))
    except OSError, ValueError:  # ValueError: a NUL in a path from a prompt
        return ""
