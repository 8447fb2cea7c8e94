"""Finds dependent files: those that are in scope whenever a primary file is, whatever their content."""

import re
from collections import defaultdict
from collections.abc import Sequence
from posixpath import basename

from antidrift.analysis.file_kinds import FileKind, is_lock_file_of
from antidrift.analysis.path_mentions import PathMentions
from antidrift.scope.diff_vectors import DiffVectors
from antidrift.scope.parsed_diff import ParsedDiff

_HEADER_CHARS = 1000
_MAX_PRIMARIES_PER_NAME = 20
_MIN_COCHANGE_COMMITS = 5
_MIN_COCHANGE_RATE = 0.75
_CREDITS_FILE = re.compile(r"(?:AUTHORS|CONTRIBUTORS)(?:\.(?:md|rst|txt))?")

type Primaries = dict[int, str]  # a primary file's index -> a reason, which that file's path completes


def find_dependents(vectors: Sequence[DiffVectors]) -> dict[int, Primaries]:
    """Return the primary files of each dependent file, by index in `vectors`."""
    diffs = [file_vectors.diff for file_vectors in vectors]
    indexes_by_name: dict[str, list[int]] = defaultdict(list)
    for index, diff in enumerate(diffs):
        for name in {diff.subject_key, basename(diff.path)}:
            indexes_by_name[name].append(index)

    dependents = {}
    for index, diff in enumerate(diffs):
        primaries = _find_cochanged_files(vectors[index].commits, vectors)
        primaries |= _find_source_files(diff, diffs, indexes_by_name)
        primaries.pop(index, None)
        if primaries:
            dependents[index] = primaries
    return dependents


def _find_source_files(
    diff: ParsedDiff, diffs: Sequence[ParsedDiff], indexes_by_name: dict[str, list[int]]
) -> Primaries:
    """Return the manifests of a lock file, the sources of a generated file, or the subjects of a test."""
    primaries = {}
    if diff.kind == FileKind.LOCK:
        for index, other in enumerate(diffs):
            if other.kind == FileKind.MANIFEST and is_lock_file_of(diff.path, other.path):
                primaries[index] = "it is the lock file of"
    elif _CREDITS_FILE.fullmatch(basename(diff.path)):
        for index in range(min(len(diffs), _MAX_PRIMARIES_PER_NAME)):
            primaries[index] = "it credits the author of"
    elif diff.is_generated:
        header_file_names = PathMentions(diff.file_text[:_HEADER_CHARS]).file_names
        for name in sorted({diff.subject_key, *header_file_names}):
            for index in indexes_by_name[name][:_MAX_PRIMARIES_PER_NAME]:
                primaries[index] = "it is generated from"
    elif diff.kind == FileKind.TEST:
        for index in indexes_by_name[diff.subject_key][:_MAX_PRIMARIES_PER_NAME]:
            if diffs[index].kind == FileKind.SOURCE:
                primaries[index] = "it tests"
    return primaries


def _find_cochanged_files(commits: set[int], vectors: Sequence[DiffVectors]) -> Primaries:
    """Return the files whose history is nearly the same as `commits`."""
    if len(commits) < _MIN_COCHANGE_COMMITS:
        return {}
    primaries = {}
    for index, other in enumerate(vectors):
        if len(commits & other.commits) >= _MIN_COCHANGE_RATE * max(len(commits), len(other.commits)):
            primaries[index] = "past commits nearly always changed it together with"
    return primaries
