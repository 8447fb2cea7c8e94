"""Checks, after a command has run, whether it destroyed an item."""

import os
from pathlib import Path

from antidrift.analysis.at_risk import AtRiskItem, is_retained
from antidrift.errors import GitError
from antidrift.tree.at_risk import commits, copies
from antidrift.tree.git import Git


def is_unchanged(root: str, item: AtRiskItem) -> bool:
    """Return whether the file of `item` has not been written since it was inspected."""
    try:
        stat_result = os.lstat(f"{root}/{item.path}")
    except OSError:
        return False
    return (stat_result.st_ino, stat_result.st_size, stat_result.st_ctime) == (item.inode, item.size, item.changed_at)


def is_deleted_or_reset(root: str, item: AtRiskItem) -> bool:
    """Return whether the file of `item` is missing, or has its committed content."""
    file = Path(root, item.path)
    return (
        not os.path.lexists(file)
        or file.is_dir(follow_symlinks=False)
        or copies.has_blob_id(str(file), item.committed_id)
    )


def is_destroyed(root: str, item: AtRiskItem, backup_file: Path | None) -> bool:
    """Return whether the content of `item` is no longer at its path or ref. `backup_file` has a file's old content."""
    git = Git(Path(root, item.repository))
    try:
        match item.kind:
            case "directory":
                return not os.path.lexists(f"{root}/{item.path}")
            case "staged":
                return git.resolve_revision(f":0:{item.inner_path}") != item.object_id
            case "stash":
                exists = any(stash.object_id == item.object_id for stash in commits.list_stashes(git))
                return not exists and commits.inspect_stash(git, item)
            case "branch" | "commits":
                return commits.inspect_branch(git, item, ())
        return _is_file_destroyed(root, git, item, backup_file)
    except GitError:  # its repository was removed
        return True


def _is_file_destroyed(root: str, git: Git, item: AtRiskItem, backup_file: Path | None) -> bool:
    file = f"{root}/{item.path}"
    if is_unchanged(root, item) or copies.has_blob_id(file, item.object_id):
        return False
    if is_deleted_or_reset(root, item) or not os.lstat(file).st_size:
        return True
    if item.is_certain and item.effect != "overwrite":
        return True
    if item.effect == "remove":  # the command was not certain to remove it, and has only changed it
        return False
    old_content = copies.read_small_file(str(backup_file or ""))
    new_content = copies.read_small_file(file)
    if old_content is None or new_content is None:
        return item.is_certain
    (committed_content,) = git.read_blobs([item.committed_id])
    return not is_retained(old_content, new_content, committed_content or b"")
