"""Stores what a revert or a restore is about to overwrite, and plans the replacements that undo it."""

import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from antidrift.errors import AntidriftError
from antidrift.recovery import disk
from antidrift.recovery.disk import FileState
from antidrift.recovery.staging import IndexUpdate
from antidrift.util.files import create_file, write_atomically
from antidrift.workspace import Workspace

_RETENTION_SECONDS = 30 * 86_400
_MANIFEST_FILE = "files.json"  # written last, so a save without a manifest has replaced no file
_CONTEXT_FILE = "context.json"
_PRIVATE_MODE = 0o600


class FileReplacement(NamedTuple):
    path: str
    current: FileState | None
    target: FileState | None
    confirmation_reason: str = ""  # empty if the replacement needs no confirmation by the user
    requires_force: bool = False  # `current` may have content that no agent wrote, so naming it is no confirmation
    required_paths: tuple[str, ...] = ()  # if one of these cannot be replaced, this file is left too
    index_update: IndexUpdate | None = None
    retained_directory: str = ""  # an ancestor that stays even if the deletion leaves it empty

    @property
    def action(self) -> str:
        if self.target is None:
            return "delete"
        if self.current is None:
            return "bring back"
        return "restore"


class Save(NamedTuple):
    directory: Path
    replacements: list[FileReplacement]  # those that undo the save

    def read_context(self) -> Any:
        """Return the `context` that was passed to `create_save`."""
        file = self.directory / _CONTEXT_FILE
        return json.loads(file.read_bytes()) if file.exists() else None

    def mark_undone(self) -> None:
        (self.directory / _MANIFEST_FILE).rename(self.directory / "undone.json")


def create_save(workspace: Workspace, replacements: list[FileReplacement], context: object = None) -> None:
    """Store the current state of `replacements` and the JSON value `context`."""
    directory = workspace.state_directory / "reverts" / f"{time.time_ns():020}"
    directory.mkdir(parents=True)
    try:
        _write_save(directory, replacements, context)
    except OSError as error:
        shutil.rmtree(directory)
        raise AntidriftError(f"nothing was changed, because the files cannot be saved first: {error}") from None
    for save_directory in directory.parent.iterdir():
        if save_directory.stat().st_mtime < time.time() - _RETENTION_SECONDS:
            shutil.rmtree(save_directory)


def find_latest_save(
    workspace: Workspace, is_requested: Callable[[FileReplacement], bool] = lambda replacement: True
) -> Save:
    """Return the newest save that has a replacement for which `is_requested` is true, or otherwise the newest one."""
    manifests = (workspace.state_directory / "reverts").glob(f"*/{_MANIFEST_FILE}")
    directories = sorted((manifest.parent for manifest in manifests), reverse=True)
    if not directories:
        raise AntidriftError("there is no revert to undo")
    for directory in directories:
        replacements = _plan_undo(workspace, directory)
        if any(map(is_requested, replacements)):
            return Save(directory, replacements)
    return Save(directories[0], _plan_undo(workspace, directories[0]))


def _write_save(directory: Path, replacements: list[FileReplacement], context: object) -> None:
    manifest = []
    for index, replacement in enumerate(replacements):
        saved_mode = None
        if replacement.current:
            create_file(directory / str(index), replacement.current.content, mode=_PRIVATE_MODE, fsync=True)
            saved_mode = replacement.current.mode
        record: list[object] = [replacement.path, saved_mode, disk.compute_digest(replacement.target)]
        manifest.append([*record, *(replacement.index_update or ())])
    if context is not None:
        create_file(directory / _CONTEXT_FILE, json.dumps(context).encode(), mode=_PRIVATE_MODE, fsync=True)
    write_atomically(directory / _MANIFEST_FILE, json.dumps(manifest).encode(), mode=_PRIVATE_MODE, fsync=True)


def _plan_undo(workspace: Workspace, directory: Path) -> list[FileReplacement]:
    replacements = []
    manifest = json.loads((directory / _MANIFEST_FILE).read_bytes())
    for index, (path, saved_mode, reverted_digest, *index_versions) in enumerate(manifest):
        saved_state = None
        if saved_mode:
            saved_state = FileState(directory / str(index), saved_mode)
        current_state = disk.read_file_state(workspace.root, path)
        if current_state == saved_state:
            continue
        replacement = FileReplacement(path, current_state, saved_state)
        if index_versions:
            replacement = replacement._replace(index_update=IndexUpdate(*reversed(index_versions)))
        if disk.compute_digest(current_state) != reverted_digest:
            replacement = replacement._replace(confirmation_reason="it has changed since the revert")
        replacements.append(replacement)
    return replacements
