"""Converts the monitor's changed and lost files to the replacements that restore them."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from antidrift.errors import AntidriftError, GitError
from antidrift.monitor.state import ChangedFile
from antidrift.recovery import disk, staging
from antidrift.recovery.disk import FileState
from antidrift.recovery.saves import FileReplacement
from antidrift.tree.git import Git
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES, Snapshots
from antidrift.util.text import format_line
from antidrift.util.versions import SMUDGED, get_blob_id, get_mode, get_mode_flags
from antidrift.workspace import Workspace

_UNKNOWN_BASELINE_MESSAGE = "its content at the start of the task is unknown"


class Plan(NamedTuple):
    replacements: list[FileReplacement]
    refusals: dict[str, str]  # the reason for each file that cannot be restored, by path


def plan_recovery(
    workspace: Workspace, path: str, target: FileState, lost_at: float, is_unchanged: bool = False
) -> FileReplacement:
    """Return the replacement that gives `path` the `target` that it lost at the time `lost_at`.

    It needs confirmation if the file has content that was written after `lost_at`, unless `is_unchanged`.
    """
    current_state = disk.read_file_state(workspace.root, path)
    replacement = FileReplacement(path, current_state, target)
    if current_state is None or is_unchanged:
        return replacement
    stat_result = (workspace.root / path).lstat()
    if stat_result.st_size and stat_result.st_ctime > lost_at:
        return replacement._replace(confirmation_reason="it has newer work", requires_force=True)
    return replacement


class Baselines:
    def __init__(self, workspace: Workspace, state_directory: Path | None = None) -> None:
        """`state_directory` is that of another worktree, whose snapshots are then used."""
        self._workspace = workspace
        self._root = workspace.root
        self._git = Git(workspace.root)
        self._snapshots = Snapshots((state_directory or workspace.state_directory) / "snapshots", self._git)
        self._contents: dict[str, bytes] = {}  # by version
        self._large_files: dict[str, FileState] = {}  # by blob id; they have no snapshot, but may have been moved

    def plan_replacements(self, changed_files: dict[str, ChangedFile]) -> Plan:
        """Return the plan that restores the baselines of `changed_files`."""
        self._contents = self._snapshots.read_contents({file.baseline for file in changed_files.values()})
        refusals = {}
        current_files = {}
        for path, changed_file in changed_files.items():
            try:
                if not changed_file.has_baseline:
                    raise AntidriftError(_UNKNOWN_BASELINE_MESSAGE)
                current_files[path] = self._read_current_file(path)
            except (AntidriftError, OSError) as error:
                refusals[path] = disk.format_error(error)
        index_updates = staging.plan_index_updates(self._git, {path: changed_files[path] for path in current_files})
        replacements = {}
        for path, (current_state, current_version) in current_files.items():
            try:
                replacement = self._plan_replacement(path, changed_files[path], current_state, current_version)
            except AntidriftError as error:
                refusals[path] = str(error)
                continue
            replacements[path] = replacement._replace(index_update=index_updates.get(path))
        while _propagate_to_destinations(replacements, refusals):
            pass
        return Plan(list(filter(_has_effect, replacements.values())), refusals)

    def plan_restore(
        self, lost_versions: Mapping[str, str], post_loss_versions: Mapping[str, str], lost_at: float
    ) -> Plan:
        """Return the plan that restores `lost_versions`. `lost_at` applies to a file with no post-loss version."""
        self._contents = self._snapshots.read_contents(set(lost_versions.values()))
        plan = Plan([], {})
        for path, version in lost_versions.items():
            try:
                is_unchanged = self._read_current_file(path)[1] == post_loss_versions.get(path)
                target = self._load_version(path, version)
                earliest_time = 0 if path in post_loss_versions else lost_at
                replacement = plan_recovery(self._workspace, path, target, earliest_time, is_unchanged)
            except (AntidriftError, OSError) as error:
                plan.refusals[path] = disk.format_error(error)
                continue
            if _has_effect(replacement):
                plan.replacements.append(replacement)
        return plan

    def _read_current_file(self, path: str) -> tuple[FileState | None, str]:
        """Return the state and the version of `path`."""
        state = disk.read_file_state(self._root, path)
        if state is None:
            return None, ""
        file = self._root / path
        stat_result = file.lstat()
        version = self._snapshots.take_snapshot(file, stat_result)
        if stat_result.st_size > MAX_SNAPSHOT_BYTES:
            self._large_files[get_blob_id(version)] = state
        return state, version

    def _plan_replacement(
        self, path: str, changed_file: ChangedFile, current_state: FileState | None, current_version: str
    ) -> FileReplacement:
        target = None
        if changed_file.baseline:
            target = self._load_version(path, changed_file.baseline)
        is_modified = current_version != changed_file.content
        if not changed_file.is_baseline_exact:
            is_modified = get_blob_id(current_version) != get_blob_id(changed_file.content)
            target = self._verify_inexact_baseline(path, changed_file.baseline, target, current_state)
        replacement = FileReplacement(
            path,
            current_state,
            target,
            changed_file.confirmation_reason,
            changed_file.requires_force,
            required_paths=tuple(changed_file.source_paths),
            retained_directory=changed_file.existing_directory,
        )
        if not changed_file.baseline and changed_file.rename_partner:
            required_paths = {changed_file.rename_partner, *changed_file.source_paths}
            replacement = replacement._replace(required_paths=tuple(sorted(required_paths)))
        if is_modified and not changed_file.requires_force:
            return _require_force(replacement, "it was modified after the agent's last change")
        return replacement

    def _load_version(self, path: str, version: str) -> FileState:
        blob_id = get_blob_id(version)
        mode = get_mode(version)
        if SMUDGED not in get_mode_flags(version) and version in self._contents:
            return FileState(self._contents[version], mode)
        if blob_id in self._large_files:
            return FileState(self._large_files[blob_id].content, mode)
        args = ["--filters", f"--path={path}"] if SMUDGED in get_mode_flags(version) else ["blob"]
        try:
            return FileState(self._git.run("cat-file", *args, blob_id), mode)
        except GitError:
            raise AntidriftError("its earlier content is in neither a snapshot nor git") from None

    def _verify_inexact_baseline(
        self, path: str, version: str, target: FileState | None, current_state: FileState | None
    ) -> FileState | None:
        """Format 1 recorded git's version of a clean file, which has neither its converted bytes nor its mode."""
        if target is None or not stat.S_ISREG(target.mode) or self._snapshots.has_version(version):
            return target
        checkout_content = self._git.run("cat-file", "--filters", f"--path={path}", get_blob_id(version))
        if checkout_content != target.content or self._git.read_attributes([path], ["filter"]):
            raise AntidriftError(_UNKNOWN_BASELINE_MESSAGE)
        if current_state and stat.S_ISREG(current_state.mode) and not current_state.mode & 0o044:
            return FileState(target.content, target.mode & ~0o077)
        return target


def _has_effect(replacement: FileReplacement) -> bool:
    return replacement.current != replacement.target


def _require_force(replacement: FileReplacement, reason: str) -> FileReplacement:
    return replacement._replace(confirmation_reason=reason, requires_force=True)


def _propagate_to_destinations(replacements: dict[str, FileReplacement], refusals: dict[str, str]) -> bool:
    """Give each file the restrictions of the paths that its content was moved from. Return whether any changed."""
    has_changed = False
    for path, replacement in list(replacements.items()):
        for source_path in replacement.required_paths:
            source = replacements.get(source_path)
            if source and not _has_effect(source):
                continue
            prefix = f"its content was moved from {format_line(source_path)}"
            if source_path in refusals:
                refusals[path] = f"{prefix}, which cannot be restored"
                del replacements[path]
                has_changed = True
                break
            if (source is None or source.requires_force) and not replacement.requires_force:
                replacement = _require_force(replacement, f"{prefix}, which is not restored")
            elif source and source.confirmation_reason and not replacement.confirmation_reason:
                replacement = replacement._replace(confirmation_reason=source.confirmation_reason)
            else:
                continue
            replacements[path] = replacement
            has_changed = True
    return has_changed
