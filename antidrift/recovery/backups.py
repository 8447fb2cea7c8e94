"""Stores the content that a command is about to destroy. The daemon and the hook's fallback write concurrently.

A backup is a directory with one file for each item and a manifest, whose name is the backup's state.
"""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from antidrift.analysis.at_risk import FILE_KINDS, AtRiskItem
from antidrift.config.guards import Guards
from antidrift.errors import AntidriftError
from antidrift.events import Agent
from antidrift.recovery.backup_limits import Budget
from antidrift.recovery.disk import format_error
from antidrift.rules.guards.destruction import Loss
from antidrift.tree.git import Git
from antidrift.util.files import create_file, write_atomically
from antidrift.workspace import Workspace

# pending: the call may still run. unused: it was denied. lost: it destroyed the items.
type BackupState = Literal["pending", "unused", "lost"]
type _FileWriter = Callable[[AtRiskItem, Path], None]

RETENTION_DAYS = 14
_DAY_SECONDS = 86_400
_MAX_UNUSED_BACKUPS = 3
_PRIVATE_MODE = 0o600


class Backup(Struct, kw_only=True):
    id: str = ""
    created_at: float = 0
    lost_at: float = 0  # a file that was written after this time has newer work
    agent: Agent
    call_id: str
    call_key: str = ""  # equal for a repetition of the call
    losses: list[Loss]
    is_author_uncertain: bool = False  # a background command or the user caused the losses


class BackupStore:
    def __init__(
        self, workspace: Workspace, now: Callable[[], float] = time.time, state_directory: Path | None = None
    ) -> None:
        """`state_directory` is that of another worktree, whose backups are then used."""
        self._root = workspace.root
        self._directory = (state_directory or workspace.state_directory) / "destroyed"
        self._git_dir = workspace.git_dir
        self._now = now

    def create_backup(self, backup: Backup, settings: Guards, substitutes: Mapping[str, bytes]) -> None:
        """Store as many of the losses of `backup` as the limits allow, and set `backup_error` for the others.

        `substitutes` has, by path, the content to store instead of a file's current content.
        """

        def write_content(item: AtRiskItem, content_file: Path) -> None:
            if item.path in substitutes:
                create_file(content_file, substitutes[item.path], mode=_PRIVATE_MODE)
            else:
                self._copy_file(item, content_file)

        self._write_backup(backup, settings, "pending", write_content)

    def recover_backup(
        self, backup: Backup, settings: Guards, contents: Mapping[str, bytes], files: Mapping[str, Path]
    ) -> None:
        """Like `create_backup`, for items that are already destroyed.

        A file comes from the backup of a denied call, from `files` by its path, or from `contents` by its blob id.
        """

        def write_content(item: AtRiskItem, content_file: Path) -> None:
            if item.path in files:
                content_file.hardlink_to(files[item.path])
            elif item.object_id in contents:
                create_file(content_file, contents[item.object_id], mode=_PRIVATE_MODE)
            else:
                raise AntidriftError("no command named it, and it was not copied in advance")

        self._write_backup(backup, settings, "lost", write_content)

    def add_file(self, backup: Backup, loss: Loss, file: Path, settings: Guards) -> None:
        """Use `file` as the content of `loss`, and clear its `backup_error`, unless that would exceed a limit."""
        loss.item.is_certain = True
        with suppress(AntidriftError, OSError):
            self._build_budget(settings).reserve_space(loss.item, loss.item.size)
            self.get_content_file(backup.id, loss.item).hardlink_to(file)
            loss.backup_error = ""

    def predict_backup_errors(self, losses: list[Loss], settings: Guards) -> None:
        """Set the `backup_error` that a limit would cause. Stores nothing."""
        budget = self._build_budget(settings)
        for loss in sorted(losses, key=_get_priority):
            try:
                budget.reserve_space(loss.item, self._measure_item(loss.item))
            except AntidriftError as error:
                loss.backup_error = str(error)

    def list_backups(self, state: BackupState) -> list[Backup]:
        """Return the backups in `state`, oldest first."""
        backups = []
        for manifest_file in sorted(self._directory.glob(f"*/{state}.json")):
            with suppress(OSError, ValueError):  # another process may be deleting it
                backups.append(_read_manifest(manifest_file))
        return backups

    def get_lost_backup(self, backup_id: str) -> Backup:
        try:
            return _read_manifest(self._directory / backup_id / "lost.json")
        except FileNotFoundError:
            raise AntidriftError(f"the backup no longer exists; backups expire after {RETENTION_DAYS} days") from None

    def get_content_file(self, backup_id: str, item: AtRiskItem) -> Path:
        """Return the file with the content of `item`, or for commits, with a pack of their objects."""
        identity = f"{item.key} {item.object_id}"
        if item.kind in FILE_KINDS:
            identity = f"{item.key} {item.inode} {item.size} {item.changed_at}"
        return self._directory / backup_id / hashlib.sha256(os.fsencode(identity)).hexdigest()

    def mark_unused(self, backup_id: str) -> None:
        with suppress(OSError):
            (self._directory / backup_id / "pending.json").rename(self._directory / backup_id / "unused.json")

    def mark_lost(self, backup: Backup, lost: list[Loss], *, retains_intact: bool) -> None:
        """Reduce `backup` to the items in `lost`, and delete the backups of the call's denied attempts.

        With `retains_intact`, the items that the call is certain to destroy later are retained too.
        """
        lost_keys = {loss.item.key for loss in lost}
        if retains_intact:
            lost_keys.update(loss.item.key for loss in backup.losses if loss.item.is_certain)
        intact_losses = [loss for loss in backup.losses if loss.item.key not in lost_keys]
        backup.losses = [loss for loss in backup.losses if loss.item.key in lost_keys]
        for loss in intact_losses:
            self.get_content_file(backup.id, loss.item).unlink(missing_ok=True)
        self._write_manifest(backup, "lost")
        (self._directory / backup.id / "pending.json").unlink(missing_ok=True)
        for unused_backup in self.list_backups("unused"):
            if unused_backup.call_key == backup.call_key:
                self.delete_backup(unused_backup.id)

    def delete_backup(self, backup_id: str) -> None:
        shutil.rmtree(self._directory / backup_id, ignore_errors=True)

    def delete_expired_backups(self) -> None:
        """Delete the backups of lost content after RETENTION_DAYS, and unused or incomplete ones after a day."""
        unused_count = 0
        for directory in sorted(self._directory.glob("*"), reverse=True):
            is_needed = (directory / "lost.json").exists() or (directory / "pending.json").exists()
            unused_count += (directory / "unused.json").exists()
            retention_seconds = _DAY_SECONDS * RETENTION_DAYS if is_needed else _DAY_SECONDS
            is_surplus = unused_count > _MAX_UNUSED_BACKUPS and (directory / "unused.json").exists()
            with suppress(FileNotFoundError):
                if is_surplus or self._now() - directory.stat().st_mtime > retention_seconds:
                    self.delete_backup(directory.name)

    def _write_manifest(self, backup: Backup, state: BackupState) -> None:
        if state == "lost":
            backup.lost_at = time.time()
        content = json.dumps(msgspec.to_builtins(backup)).encode()  # unlike msgspec, json accepts non-UTF-8 names
        write_atomically(self._directory / backup.id / f"{state}.json", content, mode=_PRIVATE_MODE, fsync=True)

    def _write_backup(self, backup: Backup, settings: Guards, state: BackupState, write_file: _FileWriter) -> None:
        backup.id = f"{time.time_ns():020}"
        backup.created_at = self._now()
        try:
            self.delete_expired_backups()
            self._directory.mkdir(mode=0o700, exist_ok=True)
            (self._directory / backup.id).mkdir(mode=0o700)
            self._store_losses(backup, self._build_budget(settings), write_file)
            self._write_manifest(backup, state)
        except OSError as error:
            self.delete_backup(backup.id)
            for loss in backup.losses:
                loss.backup_error = format_error(error)

    def _store_losses(self, backup: Backup, budget: Budget, write_file: _FileWriter) -> None:
        unused_ids = [manifest_file.parent.name for manifest_file in self._directory.glob("*/unused.json")]
        for loss in sorted(backup.losses, key=_get_priority):
            item = loss.item
            content_file = self.get_content_file(backup.id, item)
            try:
                budget.reserve_space(item, self._measure_item(item))
                if _link_existing_content(content_file, unused_ids):
                    continue
                if item.kind in FILE_KINDS:
                    write_file(item, content_file)
                else:
                    create_file(content_file, self._read_git_content(item), mode=_PRIVATE_MODE)
            except (AntidriftError, OSError) as error:
                content_file.unlink(missing_ok=True)
                loss.backup_error = format_error(error)

    def _copy_file(self, item: AtRiskItem, content_file: Path) -> None:
        file = self._root / item.path
        if stat.S_ISLNK(item.mode):
            create_file(content_file, os.fsencode(os.readlink(file)), mode=_PRIVATE_MODE)
            return
        create_file(content_file, b"", mode=_PRIVATE_MODE)
        shutil.copyfile(file, content_file)

    def _measure_item(self, item: AtRiskItem) -> int:
        if item.kind in FILE_KINDS:
            return item.size
        if item.kind == "directory":
            raise AntidriftError(item.name)
        git = Git(self._root / item.repository)
        if item.kind == "staged":
            return int(git.run("cat-file", "-s", item.object_id))
        return int(git.run("rev-list", "--objects", "--disk-usage", "--stdin", stdin=_format_revisions(item)))

    def _read_git_content(self, item: AtRiskItem) -> bytes:
        git = Git(self._root / item.repository)
        if item.kind == "staged":
            return git.run("cat-file", "blob", item.object_id)
        return git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin=_format_revisions(item))

    def _build_budget(self, settings: Guards) -> Budget:
        """Unused backups do not count, because the originals exist and their number is limited."""
        stored_bytes = 0
        for directory in self._directory.glob("*"):
            with suppress(FileNotFoundError):
                if not (directory / "unused.json").exists():
                    stored_bytes += sum(entry.stat().st_size for entry in list(os.scandir(directory)))
        return Budget(settings, stored_bytes, shutil.disk_usage(self._git_dir).free)


def _get_priority(loss: Loss) -> tuple[bool, bool, int]:
    return not loss.needs_denial, not loss.item.is_certain, loss.item.size


def _read_manifest(file: Path) -> Backup:
    return msgspec.convert(json.loads(file.read_bytes()), Backup)


def _link_existing_content(content_file: Path, backup_ids: list[str]) -> bool:
    """Reuse the identical content of one of the backups with `backup_ids`. Return whether there is any."""
    for backup_id in backup_ids:
        with suppress(OSError):
            content_file.hardlink_to(content_file.parent.with_name(backup_id) / content_file.name)
            return True
    return False


def _format_revisions(item: AtRiskItem) -> bytes:
    """Return the range of the commits that only `item` reaches."""
    revisions = [item.object_id]
    if item.base_commit:
        revisions.append(f"^{item.base_commit}")
    return "".join(f"{revision}\n" for revision in revisions).encode()
