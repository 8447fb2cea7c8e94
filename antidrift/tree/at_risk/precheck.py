"""Recognises common operations that destroy nothing, without the cost of having git parse its index.

Every fact is read at the time of the call. If they prove nothing, the full inspection follows.
"""

import glob
import os
import stat
from collections.abc import Iterable

from antidrift.analysis.regenerable import is_build_output
from antidrift.errors import GitError
from antidrift.shell.destructive.model import Discard, Operation, Overwrite, Remove
from antidrift.tree.at_risk.copies import has_blob_id
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.at_risk.status import find_repository
from antidrift.tree.git import Git
from antidrift.tree.index_search import may_be_tracked

_MAX_PATHS = 200
_MAX_HASHED_BYTES = 2 << 20


def is_harmless(scope: GuardScope, operation: Operation) -> bool:
    """Return True only if `operation` changes nothing but ignored build output, and files that HEAD has."""
    paths = _list_changed_paths(operation)
    if not paths or len(paths) > _MAX_PATHS:
        return False
    for path in paths:
        if not path.startswith(f"{scope.root}/") or find_repository(path) != scope.root:
            return False
    git = Git(scope.workspace.root)
    relative_paths = set(map(scope.to_relative, paths))
    output_paths = []
    for path in relative_paths:
        if is_build_output(os.path.basename(path)) and not may_be_tracked(scope.workspace.git_dir, path):
            output_paths.append(path)
    try:
        return _are_in_head(git, relative_paths - git.find_ignored(output_paths))
    except GitError:
        return False


def _list_changed_paths(operation: Operation) -> list[str]:
    """Return the absolute paths of an operation that changes only those paths of the work tree, and not the index."""
    if isinstance(operation, Overwrite) or (isinstance(operation, Remove) and not operation.is_tracked_only):
        return list(operation.paths)
    if not isinstance(operation, Discard) or operation.revision or operation.writes_index:
        return []
    if operation.may_start_with_revision and len(operation.paths) > 1:
        return []
    if any(path.startswith(":") or "\\" in path or glob.has_magic(path) for path in operation.paths):
        return []
    return [os.path.normpath(os.path.join(operation.directory, path)) for path in operation.paths]


def _are_in_head(git: Git, paths: set[str]) -> bool:
    if not paths:
        return True
    files = _list_files(str(git.root), paths)
    if files is None:
        return False
    blob_ids = {}
    for entry in git.run_fields("ls-tree", "-r", "-z", "HEAD", "--", *paths, accepted_exit_codes=(0, 128)):
        header, _, path = entry.partition("\t")
        blob_ids[path] = header.split(" ")[2]
    return all(has_blob_id(f"{git.root}/{path}", blob_ids.get(path, "")) for path in files)


def _list_files(root: str, paths: Iterable[str]) -> list[str] | None:
    """Return the files at or below the relative `paths`, or None if one is unreadable or they exceed the limits."""
    pending_paths = list(paths)
    files = []
    remaining_bytes = _MAX_HASHED_BYTES
    try:
        for path in pending_paths:
            stat_result = os.lstat(f"{root}/{path}")
            remaining_bytes -= stat_result.st_size
            if stat.S_ISDIR(stat_result.st_mode):
                pending_paths += [f"{path}/{name}" for name in os.listdir(f"{root}/{path}")]
            else:
                files.append(path)
            if remaining_bytes < 0 or len(pending_paths) > _MAX_PATHS:
                return None
    except OSError:
        return None
    return files
