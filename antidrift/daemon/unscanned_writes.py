"""Reports the writes of a call that `git status` cannot show: those in a submodule, or through a symlink to outside."""

import os
from collections.abc import Collection

from antidrift.events import FileChange
from antidrift.tree.git import Git
from antidrift.util.globs import list_ancestors
from antidrift.workspace.paths import PathResolver, is_outside

_UNKNOWN_VERSION = "?"


def find_unscanned_writes(
    git: Git, paths: PathResolver, written_paths: Collection[str], call_id: str, timestamp: float
) -> list[FileChange]:
    """Return a change, with an unknown baseline and `call_id` as its version, for each such path of `written_paths`."""
    changes = []
    for path in written_paths:
        boundary = _find_boundary(paths, path)
        if boundary and git.is_tracked(boundary):
            changes.append(FileChange(path, timestamp, _UNKNOWN_VERSION, call_id, is_before_unknown=True))
    return changes


def _find_boundary(paths: PathResolver, path: str) -> str:
    """Return the ancestor of `path` that is another repository or that links to outside the work tree, or ""."""
    for ancestor in list_ancestors(path):
        directory = f"{paths.root}/{ancestor}"
        if os.path.islink(directory):
            return ancestor if is_outside(paths.to_relative(os.path.realpath(directory))) else ""
        if os.path.lexists(f"{directory}/.git"):
            return ancestor
    return ""
