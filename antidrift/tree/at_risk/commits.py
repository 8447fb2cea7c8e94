"""Finds the stashes and commits that an operation would make unreachable, unless their changes exist elsewhere."""

import os
from collections.abc import Collection

from antidrift.analysis.at_risk import AtRiskItem, is_retained
from antidrift.tree import history
from antidrift.tree.at_risk.copies import read_small_file
from antidrift.tree.git import Git
from antidrift.util.versions import get_blob_id

_MAIN_REVISIONS = ("HEAD", "origin/HEAD", "main", "master", "origin/main", "origin/master")
_MAX_COMPARED_FILES = 200


def list_stashes(git: Git) -> list[AtRiskItem]:
    """Return every stash, newest first, without inspecting its content."""
    options = ["--walk-reflogs", "--no-show-signature", "-z", "--format=%H %ct %gs"]
    entries = git.run_fields("log", *options, "refs/stash", "--", accepted_exit_codes=(0, 128))
    stashes = []
    for index, entry in enumerate(entries):
        commit, timestamp, message = entry.split(" ", 2)
        stash = AtRiskItem(kind="stash", path=".", name=f"stash@{{{index}}}", object_id=commit, message=message)
        stash.changed_at = int(timestamp)
        stashes.append(stash)
    return stashes


def list_branches(git: Git) -> list[AtRiskItem]:
    """Return every local branch, without inspecting its commits."""
    branches = []
    for line in os.fsdecode(git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads")).split("\n")[
        :-1
    ]:
        commit, reference = line.split(" ", 1)
        branches.append(
            AtRiskItem(kind="branch", path=".", name=reference.removeprefix("refs/heads/"), object_id=commit)
        )
    return branches


def inspect_stash(git: Git, stash: AtRiskItem) -> bool:
    """Return whether the work tree lacks changes of `stash`, and list their files in its `changed_paths`."""
    stash.base_commit = git.resolve_revision(f"{stash.object_id}^")
    changes = history.diff_commits(git, stash.base_commit, stash.object_id)
    if untracked_commit := git.resolve_revision(f"{stash.object_id}^3"):
        changes |= history.diff_commits(git, "", untracked_commit)
    stash.changed_paths = [path for path, change in changes.items() if change.after]
    if len(stash.changed_paths) <= _MAX_COMPARED_FILES:
        stash.changed_paths = [path for path in stash.changed_paths if not _is_applied(git, path, changes[path])]
    return bool(stash.changed_paths)


def _is_applied(git: Git, path: str, change: history.VersionChange) -> bool:
    current_content = read_small_file(f"{git.root}/{path}")
    if current_content is None:
        return False
    base_content, stashed_content = git.read_blobs([get_blob_id(change.before), get_blob_id(change.after)])
    if stashed_content is None:
        return False
    return current_content == stashed_content or is_retained(stashed_content, current_content, base_content or b"")


def inspect_branch(git: Git, branch: AtRiskItem, doomed_names: Collection[str], new_commit: str = "") -> bool:
    """Return whether `branch` has commits whose changes no other ref has, and if so, describe them in `branch`.

    The branches in `doomed_names` do not count as other refs. `new_commit` is where the branch would point instead.
    """
    other_refs = [f"--exclude={name}" for name in doomed_names]
    other_refs += ["--branches", "--remotes", "--tags", *filter(None, [new_commit])]
    options = ["--topo-order", "--boundary", "--no-show-signature", "--format=%at %m%H"]
    output = git.run("log", *options, branch.object_id, "--not", *other_refs, "--")
    timestamps = []
    base_commit = ""
    for line in output.decode().splitlines():
        timestamp, commit = line.split()
        if not commit.startswith("-"):
            timestamps.append(int(timestamp))
        elif not base_commit:
            base_commit = commit.removeprefix("-")
    if not timestamps:
        return False
    branch.changed_at = min(timestamps)
    branch.base_commit = base_commit
    changed_paths = history.diff_commits(git, base_commit, branch.object_id).keys()
    branch.changed_paths = list(changed_paths)
    main_commits = {git.resolve_revision(name) for name in _MAIN_REVISIONS if name not in doomed_names}
    for commit in {*main_commits, new_commit} - {"", branch.object_id}:
        if _is_merged_by_content(git, branch, commit):
            return False
    return True


def _is_merged_by_content(git: Git, branch: AtRiskItem, commit: str) -> bool:
    """Return whether `commit` has the changes of `branch` through a squash, a rebase or cherry-picks."""
    if history.diff_commits(git, commit, branch.object_id).keys().isdisjoint(branch.changed_paths):
        return True
    return not git.run("rev-list", "-n1", "--cherry-pick", "--right-only", f"{commit}...{branch.object_id}")


def has_unpushed_commits(git: Git) -> bool:
    return bool(git.run("rev-list", "-n1", "--exclude=refs/tags/*", "--all", "--not", "--remotes"))
