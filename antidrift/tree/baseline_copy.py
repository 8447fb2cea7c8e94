"""Copies the work tree as it was before a set of changes, so that a command can run on the old content."""

import os
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.tree.diffs import FileDiff
from antidrift.tree.git import Git
from antidrift.tree.manifest import EXECUTABLE_MODE, SUBMODULE_MODE, Manifest, ManifestEntry

_MAX_COPY_BYTES = 500 << 20
_MAX_IGNORED_ENTRY_BYTES = 20 << 20
_MAX_IGNORED_ENTRY_FILES = 3000
_MAX_IGNORED_BYTES = 200 << 20
# Git ignores these, but commands need them, and they are too large to copy.
_LINKED_NAMES = (".venv", "venv", "vendor", ".yarn")
# These may have been built from the changed files.
_OUTPUT_NAMES = ("dist", "build", "out", "lib", "bin", "target", "coverage")
_NODE_CACHE_NAMES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def copy_baseline(
    git: Git, manifest: Manifest, diffs: Iterable[FileDiff], destination: Path, *, check_deadline: Callable[[], None]
) -> None:
    """Copy the files of `manifest` to `destination` with `diffs` reverted. `check_deadline` raises to abort."""
    previous_contents = {diff.path: diff.before for diff in diffs}
    file_sizes = _read_file_sizes(git.root, manifest.entries)
    if sum(file_sizes.values()) > _MAX_COPY_BYTES:
        raise AntidriftError(f"the work tree exceeds the copy limit of {_MAX_COPY_BYTES} bytes")

    for path in file_sizes.keys() - previous_contents.keys():
        check_deadline()
        target = destination / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if manifest.entries[path].mode == SUBMODULE_MODE:
            _copy_if_small(git.root / path, target, _MAX_IGNORED_ENTRY_BYTES)  # a build may write to it
            if not target.exists():
                target.symlink_to(git.root / path)
        else:
            shutil.copy2(git.root / path, target, follow_symlinks=False)

    for path, content in previous_contents.items():
        if content is not None:
            _write_previous_content(destination, path, content, manifest.entries.get(path))
    _initialize_repository(destination)
    _add_ignored_files(git, destination, previous_contents.keys(), check_deadline)


def _read_file_sizes(root: Path, paths: Iterable[str]) -> dict[str, int]:
    """Return the size of every path that exists on disk."""
    file_sizes = {}
    for path in paths:
        with suppress(OSError):
            file_sizes[path] = (root / path).lstat().st_size
    return file_sizes


def _write_previous_content(destination: Path, path: str, content: bytes, entry: ManifestEntry | None) -> None:
    target = destination / path
    if not target.resolve().is_relative_to(destination):
        raise AntidriftError(f"{path} resolves outside the copy through a symlink")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    if content.startswith(b"#!") or (entry and entry.mode == EXECUTABLE_MODE):
        target.chmod(0o755)
    else:
        target.chmod(0o644)


def _initialize_repository(destination: Path) -> None:
    """Make the copy a repository of its own, since many checks list their files with git."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for args in (["init", "--quiet", "--template="], ["add", "--intent-to-add", "--force", "."]):
        subprocess.run(["git", *args], cwd=destination, env=environment, capture_output=True, check=False)


def _add_ignored_files(
    git: Git, destination: Path, changed_paths: Collection[str], check_deadline: Callable[[], None]
) -> None:
    """Link the installed dependencies, and copy small generated files. Caches are omitted."""
    remaining_bytes = _MAX_IGNORED_BYTES
    for path in git.run_fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        check_deadline()
        source, target = git.root / path, destination / path
        if not target.parent.is_dir() or os.path.lexists(target) or not target.resolve().is_relative_to(destination):
            continue
        if target.name == "node_modules" and source.is_dir():
            _link_node_modules(source, target)
        elif target.name in _LINKED_NAMES:
            target.symlink_to(source)
        elif not _may_be_stale(path, changed_paths):
            remaining_bytes -= _copy_if_small(source, target, min(remaining_bytes, _MAX_IGNORED_ENTRY_BYTES))


def _may_be_stale(ignored_path: str, changed_paths: Collection[str]) -> bool:
    """Return whether `ignored_path`, with a trailing slash for a directory, is a cache or output of changed code."""
    parent, separator, name = ignored_path.rstrip("/").rpartition("/")
    if name in _OUTPUT_NAMES:
        return any(path.startswith(parent + separator) for path in changed_paths)
    if ignored_path.endswith("/"):
        return name.startswith(".") or name == "__pycache__"
    return name.endswith((".pyc", ".tsbuildinfo", "cache"))


def _copy_if_small(source: Path, target: Path, max_bytes: int) -> int:
    """Return the number of bytes that were copied."""
    files = [source]
    if source.is_dir() and not source.is_symlink():
        files = list(islice(source.rglob("*"), _MAX_IGNORED_ENTRY_FILES + 1))
    with suppress(OSError):
        byte_count = sum(file.lstat().st_size for file in files)
        if byte_count > max_bytes or len(files) > _MAX_IGNORED_ENTRY_FILES:
            return 0
        if files == [source]:
            shutil.copy2(source, target, follow_symlinks=False)
        else:
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        return byte_count
    return 0


def _link_node_modules(source: Path, target: Path) -> None:
    """Link each package separately, so that a workspace package's relative link resolves within the copy."""
    target.mkdir()
    for entry in source.iterdir():
        link = target / entry.name
        if entry.is_symlink():
            link.symlink_to(entry.readlink())
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _link_node_modules(entry, link)
        elif source.name == ".bin" and entry.is_file():  # pnpm's launchers locate their package relative to themselves
            shutil.copy2(entry, link)
        elif entry.name not in _NODE_CACHE_NAMES:
            link.symlink_to(entry)
