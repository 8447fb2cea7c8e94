"""Takes reverted changes out of git's index, and puts back what was staged before them."""

import os
import stat
import time
from typing import NamedTuple

from antidrift.errors import AntidriftError
from antidrift.monitor.state import ChangedFile
from antidrift.tree import history
from antidrift.tree.git import Git
from antidrift.util.versions import get_blob_id, get_mode
from antidrift.workspace import Workspace

_LOCK_TIMEOUT_SECONDS = 2.0
_LOCK_POLL_SECONDS = 0.02


class IndexUpdate(NamedTuple):
    """Two versions of a file's index entry; "" means that there is none."""

    current: str
    target: str


def plan_index_updates(git: Git, changed_files: dict[str, ChangedFile]) -> dict[str, IndexUpdate]:
    """Return the update for each of `changed_files` whose index entry the task has changed."""
    entries = history.read_index(git, changed_files)
    head_versions = history.read_head_versions(git, changed_files)
    updates = {}
    for path, changed_file in changed_files.items():
        entry = entries.get(path)
        if entry and (entry.is_unmerged or entry.is_hidden):
            continue
        current = entry.version if entry else ""
        target = head_versions.get(path, "")
        staged = changed_file.staged_baseline
        # After a commit of the file, the entry that was staged before it would stage a reversal of that commit.
        if staged and staged.head_version == target and _is_in_git(git, staged.index_version):
            target = staged.index_version
        if current != target and not _may_be_staged_by_user(current, head_versions.get(path, ""), changed_file):
            updates[path] = IndexUpdate(current, target)
    return updates


def _filter_applicable_updates(git: Git, updates: dict[str, IndexUpdate]) -> dict[str, IndexUpdate]:
    """Return the `updates` whose entry still has the `current` version, and whose target git still has."""
    entries = history.read_index(git, updates)
    blob_sizes = git.read_blob_sizes([get_blob_id(update.target) or "none" for update in updates.values()])
    applicable_updates = {}
    for (path, update), blob_size in zip(updates.items(), blob_sizes, strict=True):
        entry = entries.get(path, history.IndexEntry("", is_hidden=False, is_unmerged=False))
        has_target = blob_size is not None or not update.target
        if entry.version == update.current and has_target and not entry.is_unmerged:
            applicable_updates[path] = update
    return applicable_updates


def wait_for_index_lock(workspace: Workspace) -> None:
    """Raise AntidriftError unless git releases the index within _LOCK_TIMEOUT_SECONDS."""
    lock_file = workspace.git_dir / "index.lock"
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while lock_file.exists():
        if time.monotonic() > deadline:
            raise AntidriftError(f"{lock_file} exists, so another git process may be running")
        time.sleep(_LOCK_POLL_SECONDS)


def apply_index_updates(workspace: Workspace, updates: dict[str, IndexUpdate]) -> None:
    if not updates:
        return
    git = Git(workspace.root)
    wait_for_index_lock(workspace)
    removals = []
    additions = []
    for path, update in _filter_applicable_updates(git, updates).items():
        if update.target:
            additions.append(f"{_get_git_mode(update.target):o} {get_blob_id(update.target)}\t{path}\0")
        else:
            removals.append(f"0 {get_blob_id(update.current)}\t{path}\0")
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join([*removals, *additions])))
    # Until it is refreshed, plumbing commands report a new entry as modified.
    git.run("update-index", "-q", "--unmerged", "--refresh", accepted_exit_codes=(0, 1, 128))


def _may_be_staged_by_user(index_version: str, head_version: str, changed_file: ChangedFile) -> bool:
    if index_version == head_version:
        return False
    blob_id = get_blob_id(index_version)
    if changed_file.requires_force:
        return blob_id not in map(get_blob_id, changed_file.unmixed_versions)
    # Format 1 did not record what was staged.
    return not changed_file.is_baseline_exact and index_version != changed_file.content


def _is_in_git(git: Git, version: str) -> bool:
    return not version or git.read_blob_sizes([get_blob_id(version)]) != [None]


def _get_git_mode(version: str) -> int:
    mode = get_mode(version)
    if stat.S_ISLNK(mode):
        return mode
    return 0o100755 if mode & stat.S_IXUSR else 0o100644
