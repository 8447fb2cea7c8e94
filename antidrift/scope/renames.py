"""Merges a deleted file and a new file with similar content, so that a rename counts as one change."""

from collections.abc import Sequence
from itertools import chain, product
from posixpath import basename
from typing import NamedTuple

from antidrift.tree.diffs import FileDiff

_MAX_COMPARISONS = 2500
_MIN_SIMILARITY = 0.5


class MergedDiff(NamedTuple):
    diff: FileDiff
    old_path: str  # empty if the file was not renamed


class _Rename(NamedTuple):
    score: float
    old_path: str
    new_path: str


def merge_renames(diffs: Sequence[FileDiff]) -> list[MergedDiff]:
    deleted_files = {}
    new_files = {}
    for diff in diffs:
        if diff.after is None and diff.before is not None:
            deleted_files[diff.path] = diff.before
        elif diff.before is None and diff.after is not None:
            new_files[diff.path] = diff.after

    old_paths = _match_renames(deleted_files, new_files)
    renamed_paths = set(old_paths.values())
    merged_diffs = []
    for diff in diffs:
        if diff.path in old_paths:
            old_path = old_paths[diff.path]
            merged_diffs.append(MergedDiff(FileDiff(diff.path, deleted_files[old_path], diff.after), old_path))
        elif diff.path not in renamed_paths:
            merged_diffs.append(MergedDiff(diff, ""))
    return merged_diffs


def _match_renames(deleted_files: dict[str, bytes], new_files: dict[str, bytes]) -> dict[str, str]:
    """Map new paths to old paths, one to one, taking the highest scores first."""
    old_paths: dict[str, str] = {}
    matched_old_paths: set[str] = set()
    for rename in sorted(_score_candidates(deleted_files, new_files), reverse=True):
        if rename.new_path not in old_paths and rename.old_path not in matched_old_paths:
            old_paths[rename.new_path] = rename.old_path
            matched_old_paths.add(rename.old_path)
    return old_paths


def _score_candidates(deleted_files: dict[str, bytes], new_files: dict[str, bytes]) -> list[_Rename]:
    candidates = _list_candidates(deleted_files, new_files)
    contents = deleted_files | new_files
    lines_by_path = {path: set(contents[path].splitlines()) for path in set(chain.from_iterable(candidates))}
    renames = []
    for old_path, new_path in candidates:
        old_lines = lines_by_path[old_path]
        new_lines = lines_by_path[new_path]
        similarity = len(old_lines & new_lines) / max(len(old_lines), len(new_lines), 1)
        has_same_name = basename(old_path) == basename(new_path)
        # An empty file has no lines to compare.
        if similarity >= _MIN_SIMILARITY or (has_same_name and contents[old_path] == contents[new_path]):
            name_bonus = 1 if has_same_name else 0
            renames.append(_Rename(similarity + name_bonus, old_path, new_path))
    return renames


def _list_candidates(deleted_files: dict[str, bytes], new_files: dict[str, bytes]) -> set[tuple[str, str]]:
    """Return every (old path, new path). Above _MAX_COMPARISONS, return only those with equal content or name."""
    if len(deleted_files) * len(new_files) <= _MAX_COMPARISONS:
        return set(product(deleted_files, new_files))

    old_paths: dict[bytes | str, str] = {}
    for old_path, content in deleted_files.items():
        old_paths[content] = old_path
        old_paths[basename(old_path)] = old_path
    candidates = set()
    for new_path, content in new_files.items():
        for key in (content, basename(new_path)):
            if key in old_paths:
                candidates.add((old_paths[key], new_path))
    return candidates
