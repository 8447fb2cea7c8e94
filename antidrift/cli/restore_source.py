"""Finds the worktree to which `restore` writes, and the state directory that has the lost content."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from antidrift.cli.common import find_current_workspace
from antidrift.cli.worktrees import find_workspace, find_worktree
from antidrift.errors import AntidriftError, GitError
from antidrift.workspace import Workspace

if TYPE_CHECKING:
    from antidrift.recovery.saves import FileReplacement


class RestoreSource(NamedTuple):
    workspace: Workspace
    state_directory: Path
    is_removed: bool = False  # `state_directory` is that of a removed worktree, and `workspace` takes its place

    def protect_existing_files(self, replacements: list[FileReplacement]) -> list[FileReplacement]:
        """Require `--force` to overwrite a file of a worktree other than the one that lost it."""
        protected_replacements = []
        for replacement in replacements:
            if self.is_removed and replacement.current:
                reason = "it was lost in another worktree"
                replacement = replacement._replace(confirmation_reason=reason, requires_force=True)
            protected_replacements.append(replacement)
        return protected_replacements


def find_restore_source(worktree_name: str) -> RestoreSource:
    """What a removed worktree lost is restored to the current one, which must belong to the same repository."""
    if not worktree_name or (worktree := find_worktree(worktree_name)).workspace:
        workspace = find_workspace(worktree_name)
        return RestoreSource(workspace, workspace.state_directory)
    with suppress(GitError):
        workspace = find_current_workspace()
        if workspace.common_dir == worktree.common_dir:
            workspace.create_state_directory()
            return RestoreSource(workspace, worktree.state_directory, is_removed=True)
    raise AntidriftError(
        f"the worktree {worktree_name} was removed; run this in the worktree of {worktree.common_dir} to restore to"
    )
