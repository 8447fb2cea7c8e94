"""Reads the instruction files of a version from a work tree or a commit, and restores them."""

import hashlib
import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from antidrift.errors import AntidriftError
from antidrift.regression.path_lists import include_link_targets, is_instruction_path, list_instruction_paths
from antidrift.tree.git import Git
from antidrift.util.files import write_atomically
from antidrift.util.globs import is_within
from antidrift.workspace import Workspace, files

FileType = Literal["file", "executable", "link"]

_FILE_TYPES_BY_GIT_MODE: dict[str, FileType] = {"100644": "file", "100755": "executable", "120000": "link"}
_EXECUTE_BITS = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


class StoredFile(Struct, frozen=True):
    """An instruction file. The encoded field names are part of `Version.hash`, so they must never change."""

    content: bytes  # for a symlink, its target
    file_type: FileType = field(default="file", name="form")


class Version(Struct, frozen=True, kw_only=True):
    """Instruction files and a model. A path that matches `patterns` and is not in `files` did not exist."""

    name: str
    note: str
    timestamp: str = field(name="at")
    model: str
    patterns: tuple[str, ...]
    files: dict[str, StoredFile]
    hash: str

    @property
    def short_hash(self) -> str:
        return self.hash[:12]

    def matches_path(self, path: str) -> bool:
        return is_instruction_path(path, self.patterns)


def compute_hash(stored_files: dict[str, StoredFile], model: str) -> str:
    return hashlib.sha256(msgspec.json.encode([stored_files, model], order="sorted")).hexdigest()


def read_work_tree_files(workspace: Workspace, patterns: Sequence[str]) -> dict[str, StoredFile]:
    """Return the files of the work tree that match `patterns`, and the targets of the symlinks among them."""
    root = workspace.root
    stored_files = {}
    for path in include_link_targets(root, list_instruction_paths(root, patterns)):
        stored_file = _read_file(root / path)
        if stored_file is None:
            continue
        if stored_file.file_type == "link":
            _resolve_link_target(path, stored_file)  # raises for a target outside the work tree
        stored_files[path] = stored_file
    return stored_files


def read_revision_files(workspace: Workspace, patterns: Sequence[str], revision: str) -> dict[str, StoredFile]:
    """Return the files of `revision` that match `patterns`, and the targets of the symlinks among them."""
    git = Git(workspace.root)
    headers_by_path = {}
    for entry in git.run_fields("ls-tree", "-r", "-z", "--end-of-options", revision):
        header, _, path = entry.partition("\t")
        headers_by_path[path] = header

    stored_files: dict[str, StoredFile] = {}
    pending_paths = [path for path in headers_by_path if is_instruction_path(path, patterns)]
    while pending_paths:
        path = pending_paths.pop()
        git_mode, _, blob_id = headers_by_path[path].split()
        if path in stored_files or git_mode not in _FILE_TYPES_BY_GIT_MODE:
            continue
        stored_file = StoredFile(git.run("cat-file", "blob", blob_id), _FILE_TYPES_BY_GIT_MODE[git_mode])
        stored_files[path] = stored_file
        if stored_file.file_type == "link":
            target = _resolve_link_target(path, stored_file)
            pending_paths.extend(candidate for candidate in headers_by_path if is_within(candidate, target))
    return stored_files


def find_differences(workspace: Workspace, version: Version) -> dict[str, StoredFile | None]:
    """Return the current file, or None for a missing one, at each path where the work tree differs from `version`."""
    differences = {}
    for path in sorted({*list_instruction_paths(workspace.root, version.patterns), *version.files}):
        current_file = _read_file(workspace.root / path)
        if current_file != version.files.get(path):
            differences[path] = current_file
    return differences


def find_unregistered_paths(differences: dict[str, StoredFile | None], versions: Iterable[Version]) -> list[str]:
    """Return the paths in `differences` whose current content is in none of `versions`.

    Each file is checked separately, so that an interrupted switch, which mixes two versions, can be run again.
    """
    registered_contents = set()
    for version in versions:
        for path, stored_file in version.files.items():
            registered_contents.add((path, stored_file.content))
    unregistered_paths = []
    for path, current_file in differences.items():
        if current_file is not None and (path, current_file.content) not in registered_contents:
            unregistered_paths.append(path)
    return unregistered_paths


def restore_files(workspace: Workspace, version: Version, differences: dict[str, StoredFile | None]) -> None:
    """Atomically replace each path in `differences` with the file of `version`, unless it has changed since."""
    for path in differences:
        file = workspace.root / path
        real_directory = files.resolve_inside_work_tree(workspace, os.path.dirname(path))
        if real_directory != file.parent or file.is_dir(follow_symlinks=False):
            raise AntidriftError(f"{path} is now a directory, or is below a symlink; move that first")
    for path, current_file in differences.items():
        if not _replace_file(workspace.root / path, current_file, version.files.get(path)):
            raise AntidriftError(f"{path} was edited concurrently and was not replaced; register the edit, then retry")


def _replace_file(file: Path, expected: StoredFile | None, replacement: StoredFile | None) -> bool:
    """Replace `file`, or delete it if `replacement` is None. Return False if it no longer equals `expected`."""

    def is_unchanged() -> bool:
        return _read_file(file) == expected

    if replacement is None:
        if not is_unchanged():
            return False
        file.unlink()
        return True

    file.parent.mkdir(parents=True, exist_ok=True)
    if replacement.file_type == "link":
        return write_atomically(file, replacement.content, mode=stat.S_IFLNK, precondition=is_unchanged)
    previous_mode = file.stat().st_mode if file.is_file() else None
    if not write_atomically(file, replacement.content, mode=previous_mode, precondition=is_unchanged):
        return False
    if replacement.file_type == "executable":
        file.chmod(file.stat().st_mode | stat.S_IXUSR)
    else:
        file.chmod(file.stat().st_mode & ~_EXECUTE_BITS)
    return True


def _resolve_link_target(path: str, link: StoredFile) -> str:
    """Return the target of the symlink at `path`, relative to the work tree. Raise if it is outside."""
    target = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(link.content)))
    if os.path.isabs(target) or target.split("/")[0] in ("..", ".git"):
        raise AntidriftError(f"{path} links outside the work tree, so it cannot be part of a version")
    return target


def _read_file(file: Path) -> StoredFile | None:
    if file.is_symlink():
        target = os.readlink(file)
        if os.path.isabs(target):  # in a temporary copy, it would point to the original work tree
            target = os.path.relpath(os.path.realpath(file), file.parent)
        return StoredFile(os.fsencode(target), "link")
    if not file.is_file():
        return None
    if file.stat().st_mode & stat.S_IXUSR:
        return StoredFile(file.read_bytes(), "executable")
    return StoredFile(file.read_bytes(), "file")
