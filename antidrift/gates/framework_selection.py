"""Determines what a run of the pre-commit framework has selected. It stages nothing, and only passes file names."""

from collections.abc import Mapping
from typing import NamedTuple

from antidrift.tree.diffs import FileDiff, read_range_diffs, read_staged_diffs, read_work_tree_file
from antidrift.tree.git import Git

_CONTENT_CHECKS = ("env-files", "secrets")
_RANGE_CHECKS = (*_CONTENT_CHECKS, "cheats")


class Selection(NamedTuple):
    diffs: list[FileDiff]
    check_names: tuple[str, ...] | None  # the built-in checks that apply; None for a pending commit, to which all do


def read_selection(git: Git, paths: tuple[str, ...], environment: Mapping[str, str]) -> Selection:
    """Return the changes to `paths` in the selected range or in the index, or else their entire content."""
    from_revision = environment.get("PRE_COMMIT_FROM_REF")
    to_revision = environment.get("PRE_COMMIT_TO_REF")
    if from_revision and to_revision:
        return Selection(_filter_diffs(read_range_diffs(git, from_revision, to_revision), paths), _RANGE_CHECKS)

    staged_diffs = read_staged_diffs(git)
    # During a merge, the framework also passes the conflicted files, which may equal the version of either parent.
    if not paths or git.resolve_revision("MERGE_HEAD"):
        return Selection(staged_diffs, None)
    if {diff.path for diff in staged_diffs}.issuperset(paths):
        return Selection(_filter_diffs(staged_diffs, paths), None)
    return Selection([FileDiff(path, None, read_work_tree_file(git.root / path)) for path in paths], _CONTENT_CHECKS)


def _filter_diffs(diffs: list[FileDiff], paths: tuple[str, ...]) -> list[FileDiff]:
    """Deletions are retained, since the framework never passes a deleted file."""
    selected_paths = set(paths)
    return [diff for diff in diffs if diff.path in selected_paths or diff.after is None]
