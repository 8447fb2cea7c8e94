"""Finds what a command's operations would destroy, and whether another copy of it would remain."""

import os
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from antidrift.analysis.at_risk import COMMIT_KINDS, FILE_KINDS, AtRiskItem
from antidrift.errors import GitError, GitTimeoutError
from antidrift.shell.destructive.model import Operation
from antidrift.tree.at_risk import copies
from antidrift.tree.at_risk.operations import list_affected_items
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.git import Git
from antidrift.util.globs import is_within

_MAX_HASHED_BYTES = 256 << 20  # for one command; a file that is not hashed counts as having no copy
_MAX_FILES_WITH_SIBLING_SEARCH = 20


def find_at_risk_items(scope: GuardScope, operations: list[Operation]) -> list[AtRiskItem]:
    """Return the uncommitted content that `operations` would destroy, or nothing if all of it has a copy."""
    items_by_key: dict[str, AtRiskItem] = {}
    for operation in operations:
        for item in _inspect_operation(scope, operation):
            if item.key not in items_by_key or not items_by_key[item.key].is_certain:
                items_by_key[item.key] = item
    items = list(items_by_key.values())
    _hash_files(scope.root, items)
    mark_copied_items(scope.root, items)
    if all(item.has_copy for item in items):
        return []
    return items


def _inspect_operation(scope: GuardScope, operation: Operation) -> list[AtRiskItem]:
    try:
        affected_items = list_affected_items(scope, operation)
    except GitTimeoutError:
        raise
    except GitError:  # git rejects the operation's own arguments, such as a path outside the repository
        return []
    except subprocess.TimeoutExpired:
        path = scope.to_relative(operation.directory)
        return [AtRiskItem(kind="directory", path=path, name="listing the affected files timed out")]
    items = []
    for item in affected_items:
        file = os.path.normpath(f"{scope.root}/{item.path}")
        if item.kind in FILE_KINDS and any(is_within(file, path) for path in operation.copied_paths):
            continue
        item.is_certain = operation.is_certain and item.kind not in operation.saved_kinds
        items.append(item)
    return items


def _group_by_repository(items: list[AtRiskItem], kinds: Collection[str]) -> dict[str, list[AtRiskItem]]:
    items_by_repository: dict[str, list[AtRiskItem]] = {}
    for item in items:
        if item.kind in kinds:
            items_by_repository.setdefault(item.repository, []).append(item)
    return items_by_repository


def _hash_files(root: str, items: list[AtRiskItem]) -> None:
    remaining_bytes = _MAX_HASHED_BYTES
    for repository, file_items in _group_by_repository(items, FILE_KINDS).items():
        with suppress(GitError):
            algorithm = Git(Path(root, repository)).get_object_format()
            for item in sorted(file_items, key=lambda item: item.size):
                if item.size <= remaining_bytes:
                    remaining_bytes -= item.size
                    with suppress(OSError):
                        item.object_id = copies.compute_blob_id(f"{root}/{item.path}", algorithm)


def mark_copied_items(root: str, items: list[AtRiskItem]) -> None:
    """Set `has_copy` for each file that is empty, or whose content git or a sibling that is not in `items` has."""
    doomed_commits = _list_commits(items)
    doomed_files = {f"{root}/{item.path}" for item in items}
    for repository, file_items in _group_by_repository(items, (*FILE_KINDS, "staged")).items():
        hashed_items = [item for item in file_items if item.object_id]
        versions = [(item.inner_path, item.object_id) for item in hashed_items]
        committed_ids: set[str] = set()
        with suppress(GitError):  # without git, no copy is known
            committed_ids = copies.find_committed_blobs(Git(Path(root, repository)), versions, doomed_commits)
        for item in hashed_items:
            item.has_copy = item.object_id in committed_ids or (item.kind != "staged" and not item.size)
            if not item.has_copy and len(items) <= _MAX_FILES_WITH_SIBLING_SEARCH:
                item.has_copy = copies.has_sibling_copy(f"{root}/{item.path}", item.object_id, doomed_files)


def mark_uncommitted_bases(root: str, items: list[AtRiskItem], base_ids: Mapping[str, Collection[str]]) -> None:
    """Set `has_uncommitted_base`. `base_ids` has, by path, the blob ids of this turn's versions that others wrote."""
    versions_by_key: dict[str, list[copies.Version]] = {}
    all_versions = []
    for item in items:
        versions = versions_by_key.setdefault(item.key, [])
        for path in (item.path, *item.changed_paths):
            versions += [(path, blob_id) for blob_id in base_ids.get(path, ()) if blob_id != item.committed_id]
        all_versions += versions
    committed_ids = copies.find_committed_blobs(Git(Path(root)), all_versions, _list_commits(items))
    for item in items:
        item.has_uncommitted_base = any(blob_id not in committed_ids for _, blob_id in versions_by_key[item.key])


def _list_commits(items: list[AtRiskItem]) -> set[str]:
    return {item.object_id for item in items if item.kind in COMMIT_KINDS}
