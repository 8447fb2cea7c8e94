"""Stages files in a temporary index and object directory, so that git itself computes the content of a commit."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from antidrift.shell.words import MARKER
from antidrift.tree.diffs import FileDiff, read_staged_diffs, read_work_tree_file
from antidrift.tree.git import Git
from antidrift.util.globs import is_within, matches_plan_pattern
from antidrift.workspace import Workspace

ROOT_PATHSPEC = ":/"  # matches the entire work tree, from any directory

_TOLERATED_EXIT_CODES = (0, 1, 128)  # a command that fails here also fails when the agent runs it
_GIT_CONFIG = {
    "core.splitIndex": "false",  # the shared index would be written beside the user's index
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.looseCompression": "0",
    "core.fsync": "none",
}


class _IsolatedGit(Git):
    """Runs git in `directory`, with the index and new objects in `storage_directory`."""

    def __init__(self, directory: Path, storage_directory: Path) -> None:
        super().__init__(directory)
        environment = {
            "GIT_INDEX_FILE": str(storage_directory / "index"),
            "GIT_OBJECT_DIRECTORY": str(storage_directory / "objects"),
            "GIT_LITERAL_PATHSPECS": "0",
            "GIT_CONFIG_COUNT": str(len(_GIT_CONFIG)),
        }
        for index, (key, value) in enumerate(_GIT_CONFIG.items()):
            environment[f"GIT_CONFIG_KEY_{index}"] = key
            environment[f"GIT_CONFIG_VALUE_{index}"] = value
        self._git.update_environment(**environment)

    def try_run(self, *args: str) -> None:
        self.run(*args, accepted_exit_codes=_TOLERATED_EXIT_CODES)

    def remove_cached(self, *pathspecs: str) -> None:
        self.try_run("rm", "--cached", "-rfq", "--ignore-unmatch", "--", *pathspecs)


class TemporaryIndex:
    """A copy of the index, with an in-memory overlay of the file writes that a command line has yet to make."""

    def __init__(self, workspace: Workspace, storage_directory: Path) -> None:
        self._root = workspace.root
        self._storage_directory = storage_directory
        self._root_git = _IsolatedGit(workspace.root, storage_directory)
        self._current_git = self._root_git
        self._current_directory = str(workspace.root)
        self._overlay: dict[str, bytes | None] = {}  # by absolute path; None for a removed path

        (storage_directory / "objects/info").mkdir(parents=True)
        (storage_directory / "objects/info/alternates").write_bytes(os.fsencode(workspace.common_dir / "objects"))
        with suppress(FileNotFoundError):
            # copy2 preserves the index's mtime, which git compares with those of the files.
            shutil.copy2(workspace.git_dir / "index", storage_directory / "index")

    @classmethod
    @contextmanager
    def create(cls, workspace: Workspace) -> Iterator[Self]:
        with tempfile.TemporaryDirectory(prefix="antidrift-") as storage_directory:
            yield cls(workspace, Path(storage_directory))

    def change_directory(self, directory: str) -> None:
        """Resolve later pathspecs against `directory`, which may not exist yet."""
        self._current_directory = directory
        if os.path.isdir(directory):
            self._current_git = _IsolatedGit(Path(directory), self._storage_directory)
        else:
            self._current_git = self._root_git

    def read_file(self, path: str) -> bytes | None:
        """Return the content of `path` from the overlay or the disk, or None if the path is missing or unresolved."""
        if not path or MARKER in path:
            return None
        path = _resolve_parent(path)
        if path in self._overlay:
            return self._overlay[path]
        return read_work_tree_file(Path(path))

    def write_file(self, path: str, content: bytes | None) -> None:
        """Write `content` to the overlay. Unknown content (None) becomes an empty file."""
        if path and not os.path.isdir(path):
            self._overlay[_resolve_parent(path)] = content or b""

    def remove_path(self, path: str) -> None:
        """Mark the file or directory `path` as removed in the overlay."""
        if not path:
            return
        removed_path = _resolve_parent(path)
        for overlay_path in list(self._overlay):
            if is_within(overlay_path, removed_path):
                del self._overlay[overlay_path]
        self._overlay[removed_path] = None

    def stage_paths(self, pathspecs: tuple[str, ...], *, tracked_only: bool, force: bool) -> None:
        """Apply `git add` to the work tree and the overlay."""
        tracked_paths: set[str] = set()
        if self._overlay:
            tracked_paths.update(self._root_git.run_fields("ls-files", "-z"))

        # If one pathspec matches no file on disk, `git add` stages nothing.
        disk_pathspecs = [pathspec for pathspec in pathspecs if not self._is_only_in_overlay(pathspec)]
        if disk_pathspecs:
            flags = ["--update" if tracked_only else "--all"]
            if force:
                flags.append("--force")
            self._current_git.try_run("add", *flags, "--", *disk_pathspecs)
        if self._overlay:
            self._stage_overlay(pathspecs, tracked_paths, tracked_only=tracked_only, force=force)

    def untrack_paths(self, pathspecs: tuple[str, ...]) -> None:
        if pathspecs:
            self._current_git.remove_cached(*pathspecs)

    def unstage_paths(self, pathspecs: tuple[str, ...]) -> None:
        if pathspecs:  # without a pathspec, `git reset` would write ORIG_HEAD and the reflog
            self._current_git.try_run("reset", "-q", "--", *pathspecs)

    def read_staged_diffs(self, pathspecs: tuple[str, ...]) -> list[FileDiff]:
        return read_staged_diffs(self._current_git, pathspecs)

    def _resolve_pathspec(self, pathspec: str) -> str:
        if pathspec.startswith(ROOT_PATHSPEC):
            return _resolve_parent(os.path.join(self._root, pathspec.removeprefix(ROOT_PATHSPEC)))
        return _resolve_parent(os.path.join(self._current_directory, pathspec))

    def _is_only_in_overlay(self, pathspec: str) -> bool:
        path = self._resolve_pathspec(pathspec)
        if os.path.lexists(path):
            return False
        for overlay_path, content in self._overlay.items():
            if content is not None and is_within(overlay_path, path):
                return True
        return False

    def _stage_overlay(
        self, pathspecs: tuple[str, ...], tracked_paths: set[str], *, tracked_only: bool, force: bool
    ) -> None:
        matching_files = self._match_overlay(pathspecs)
        ignored_paths: set[str] = set()
        if not force:
            ignored_paths = Git(self._root).find_ignored(list(matching_files))

        for path, content in matching_files.items():
            if content is None:
                self._root_git.remove_cached(path)
            elif path in tracked_paths or not (tracked_only or path in ignored_paths):
                blob_id = self._root_git.run("hash-object", "-w", "--stdin", stdin=content).decode().strip()
                self._root_git.try_run("update-index", "--add", "--cacheinfo", f"100644,{blob_id},{path}")

        ignore_rules = self._overlay.get(str(self._root / ".gitignore"))
        if ignore_rules and not force:
            self._unstage_newly_ignored(ignore_rules, tracked_paths)

    def _match_overlay(self, pathspecs: tuple[str, ...]) -> dict[str, bytes | None]:
        """Return the overlay entries that `pathspecs` match, by path relative to the root."""
        patterns = [os.path.relpath(self._resolve_pathspec(pathspec), self._root) for pathspec in pathspecs]
        matching_files = {}
        for absolute_path, content in self._overlay.items():
            path = os.path.relpath(absolute_path, self._root)
            if any(matches_plan_pattern(pattern, path) for pattern in patterns):
                matching_files[path] = content
        return matching_files

    def _unstage_newly_ignored(self, ignore_rules: bytes, tracked_paths: set[str]) -> None:
        """Apply a pending .gitignore, since a blocked agent tries `echo .env >> .gitignore && git add -A`."""
        rules_file = self._storage_directory / "ignore"
        rules_file.write_bytes(ignore_rules)
        ignored_paths = self._root_git.run_fields(
            "ls-files", "-z", "--cached", "--ignored", f"--exclude-from={rules_file}"
        )
        path_list = "".join(f"{path}\0" for path in ignored_paths if path not in tracked_paths)
        self._root_git.run("update-index", "-z", "--force-remove", "--stdin", stdin=os.fsencode(path_list))


def _resolve_parent(path: str) -> str:
    """Resolve the symlinks in the directory of `path`, but not its last component."""
    directory, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(directory), name)
