"""Restores the content of a backup: files, staged versions, stashes and branches."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from antidrift.analysis.at_risk import FILE_KINDS, AtRiskItem
from antidrift.errors import AntidriftError
from antidrift.recovery import disk
from antidrift.recovery.backups import BackupStore
from antidrift.recovery.baselines import Plan, plan_recovery
from antidrift.recovery.disk import FileState
from antidrift.tree.at_risk import commits
from antidrift.tree.git import Git
from antidrift.workspace import Workspace


class BackupRestore:
    """The restoration of the items of one backup for whose path `is_selected` is true."""

    def __init__(
        self,
        workspace: Workspace,
        backup_id: str,
        is_selected: Callable[[str], bool],
        state_directory: Path | None = None,
    ) -> None:
        self._workspace = workspace
        self._store = BackupStore(workspace, state_directory=state_directory)
        self._backup = self._store.get_lost_backup(backup_id)
        self._losses = [loss for loss in self._backup.losses if is_selected(loss.item.path)]
        self.git_items: list[AtRiskItem] = []  # the items that are not files
        for loss in self._losses:
            if loss.item.kind not in FILE_KINDS and not loss.backup_error:
                self.git_items.append(loss.item)

    @property
    def is_empty(self) -> bool:
        return not self._losses

    def plan_files(self) -> Plan:
        plan = Plan([], {})
        for loss in self._losses:
            item = loss.item
            if loss.backup_error:
                plan.refusals[item.label] = f"it has no backup: {loss.backup_error}"
            elif item.kind in FILE_KINDS:
                try:
                    replacement = plan_recovery(self._workspace, item.path, self._load_file(item), self._backup.lost_at)
                except (AntidriftError, OSError) as error:
                    plan.refusals[item.path] = disk.format_error(error)
                    continue
                if replacement.current != replacement.target:
                    plan.replacements.append(replacement)
        return plan

    def restore_git_items(self) -> tuple[list[str], dict[str, str]]:
        """Call this after the files are restored. Return a line for each change, and each failure by label."""
        self._repair_git_directories()
        lines = []
        failures = {}
        for item in reversed(self.git_items):  # the oldest stash first, so that the order is retained
            try:
                lines.append(self._restore_git_item(item))
            except (AntidriftError, OSError) as error:
                failures[item.label] = disk.format_error(error)
        return list(filter(None, lines)), failures

    def _load_file(self, item: AtRiskItem) -> FileState:
        content_file = self._store.get_content_file(self._backup.id, item)
        if stat.S_ISLNK(item.mode):
            return FileState(content_file.read_bytes(), stat.S_IFLNK)
        return FileState(content_file, item.mode)

    def _repair_git_directories(self) -> None:
        """A backup has no empty directories, but git recognises a nested repository only if `refs` exists."""
        for loss in self._losses:
            head_file = self._workspace.root / loss.item.path
            if head_file.match(".git/HEAD") and head_file.exists():
                head_file.with_name("refs").mkdir(exist_ok=True)

    def _restore_git_item(self, item: AtRiskItem) -> str:
        content = self._store.get_content_file(self._backup.id, item).read_bytes()
        repository = self._workspace.root / item.repository
        if not os.path.lexists(repository / ".git"):
            if item.kind != "staged":
                raise AntidriftError(f"{item.repository} is no longer a repository")
            return _write_staged_copy(self._workspace.root, item, content)
        git = Git(repository)
        if item.kind == "staged":
            return _restore_staged_version(git, item, content)
        git.run("unpack-objects", "-q", stdin=content)
        if item.kind == "stash":
            return _restore_stash(git, item)
        return _restore_branch(git, item)


def _restore_staged_version(git: Git, item: AtRiskItem, content: bytes) -> str:
    index_id = git.resolve_revision(f":0:{item.inner_path}")
    if index_id == item.object_id:
        return ""
    if index_id != git.resolve_revision(f"HEAD:{item.inner_path}"):
        raise AntidriftError("another version has been staged since")
    git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
    git.run("update-index", "--add", "--cacheinfo", f"{item.mode:o},{item.object_id},{item.inner_path}")
    return f"staged {item.path} again"


def _write_staged_copy(root: Path, item: AtRiskItem, content: bytes) -> str:
    """The index was removed with its worktree, so the version becomes a file of its own."""
    path = f"{item.path}.staged"
    disk.write_file_state(root, path, FileState(content, item.mode), lambda: not os.path.lexists(root / path))
    return f"the staged version of {item.path} is in {path}"


def _restore_stash(git: Git, item: AtRiskItem) -> str:
    if any(stash.object_id == item.object_id for stash in commits.list_stashes(git)):
        return ""
    git.run("stash", "store", "--message", item.message, item.object_id)
    return f"stashed again: {item.message}"


def _restore_branch(git: Git, item: AtRiskItem) -> str:
    """No existing branch is moved. If the name is taken, the commits get a new one."""
    for name in (item.name, f"{item.name}-restored-{item.object_id[:7]}"):
        commit = git.resolve_revision(f"refs/heads/{name}")
        if commit == item.object_id:
            return ""
        if not commit:
            git.run("branch", "--no-track", "--", name, item.object_id)
            return f"created branch {name} at {item.object_id[:7]}"
    raise AntidriftError("a branch with its name exists")
