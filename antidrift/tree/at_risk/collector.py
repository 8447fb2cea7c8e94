"""Collects the uncommitted files at given paths, through submodules, nested repositories and ignored directories."""

import os
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from antidrift.analysis.at_risk import AtRiskItem, ItemKind
from antidrift.analysis.regenerable import MARKER_FILE_NAMES, is_build_output, is_generated, is_in_build_directory
from antidrift.errors import GitError
from antidrift.tree.at_risk import commits
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.at_risk.status import Uncommitted, add_filtered_files, find_repository, read_uncommitted
from antidrift.tree.git import Git
from antidrift.tree.timestamps import lstat_optional
from antidrift.util.globs import is_within

MAX_WALKED_FILES = 100_000
_MAX_PATHSPECS = 200
_EXECUTABLE_MAGIC_NUMBERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class FileCollector:
    """Its methods take absolute paths, and append to `items`."""

    def __init__(self, scope: GuardScope, max_walked_files: int = MAX_WALKED_FILES) -> None:
        self.items: list[AtRiskItem] = []
        self._scope = scope
        self._max_walked_files = max_walked_files

    def add_removed_paths(self, paths: Iterable[str], *, includes_index: bool = False) -> None:
        """Add what the recursive removal of `paths` destroys. With `includes_index`, their staged versions go too."""
        paths_by_repository: dict[str, list[str]] = {}
        for path in paths:
            if path == str(self._scope.workspace.common_dir) or path == self._scope.root:
                self._add_directory(path, "it holds the repository and its backups")
            elif os.path.basename(path) == ".git":
                self._add_git_directory(os.path.dirname(path))
            elif os.path.lexists(f"{path}/.git") and not os.path.islink(path):
                self.add_repository(path)
            else:
                paths_by_repository.setdefault(find_repository(os.path.dirname(path)), []).append(path)
        for repository, repository_paths in paths_by_repository.items():
            self.add_repository_paths(repository, repository_paths, includes_index=includes_index)

    def add_repository(self, repository: str) -> None:
        """Add what the removal of a whole submodule, linked worktree or nested repository destroys."""
        if is_within(str(self._scope.workspace.common_dir), repository):
            self._add_directory(repository, "it holds the repository and its backups")
        elif os.path.isdir(f"{repository}/.git") and _may_have_unpushed_commits(repository):
            self._walk_directory("untracked", repository, find_repository(os.path.dirname(repository)))
        else:
            self.add_repository_paths(repository, [repository], includes_index=True)

    def add_repository_paths(self, repository: str, paths: Collection[str], *, includes_index: bool = False) -> None:
        pathspecs = ["."]
        if len(paths) <= _MAX_PATHSPECS:
            pathspecs = [f":(literal){os.path.relpath(path, repository)}" for path in paths]
        git = Git(Path(repository))
        try:
            uncommitted = read_uncommitted(git, pathspecs, include_untracked=True)
            add_filtered_files(git, pathspecs, uncommitted)
        except GitError:  # without git, no file is known to be committed
            for path in paths:
                self._add_path("untracked", path, repository)
            return
        self._add_uncommitted(repository, uncommitted, set(paths), includes_index=includes_index)

    def _add_uncommitted(
        self, repository: str, uncommitted: Uncommitted, targets: set[str], *, includes_index: bool
    ) -> None:
        for path in uncommitted.tracked:
            if _is_targeted(f"{repository}/{path}", targets):
                self.add_tracked_file(repository, uncommitted, path, includes_index=includes_index)
        for path in (*uncommitted.untracked_paths, *uncommitted.submodule_paths):
            absolute_path = f"{repository}/{path.rstrip('/')}"
            if _is_targeted(absolute_path, targets):
                self._add_path("untracked", absolute_path, repository)
        for path in uncommitted.ignored_paths:
            absolute_path = f"{repository}/{path.rstrip('/')}"
            # Git reports a whole ignored directory even for a pathspec inside it.
            affected_paths = [absolute_path]
            if not _is_targeted(absolute_path, targets):
                affected_paths = [target for target in targets if is_within(target, absolute_path)]
            for affected_path in affected_paths:
                inner_path = os.path.relpath(affected_path, os.path.dirname(absolute_path))
                is_output = is_build_output(inner_path) or is_in_build_directory(
                    os.path.relpath(affected_path, repository)
                )
                if not is_output and not _has_marker_file(absolute_path):
                    self._add_path("ignored", affected_path, repository)

    def add_tracked_file(self, repository: str, uncommitted: Uncommitted, path: str, *, includes_index: bool) -> None:
        """Add the file at `path`, which is relative to `repository`."""
        tracked_file = uncommitted.tracked[path]
        file = f"{repository}/{path}"
        is_staged = tracked_file.index_id not in ("", tracked_file.head_id)
        if tracked_file.is_modified or (is_staged and includes_index):
            item = self.add_file("tracked", file, repository)
            if item:
                item.committed_id = tracked_file.head_id
        if tracked_file.is_modified and is_staged and includes_index:
            staged_item = self._build_item("staged", file, repository)
            staged_item.object_id = tracked_file.index_id
            staged_item.committed_id = tracked_file.head_id
            staged_item.mode = tracked_file.index_mode
            self.items.append(staged_item)

    def add_file(self, kind: ItemKind, file: str, repository: str) -> AtRiskItem | None:
        stat_result = lstat_optional(Path(file))
        if stat_result is None:
            return None
        if not stat.S_ISREG(stat_result.st_mode) and not stat.S_ISLNK(stat_result.st_mode):
            return None
        inner_path = file.removeprefix(f"{repository}/")
        if self._scope.is_excluded(inner_path) or (kind != "tracked" and is_generated(inner_path)):
            return None
        if kind == "ignored" and _is_compiled_program(file, stat_result):
            return None
        item = self._build_item(kind, file, repository)
        item.mode = stat_result.st_mode
        item.size = stat_result.st_size
        item.inode = stat_result.st_ino
        item.changed_at = stat_result.st_ctime
        self.items.append(item)
        return item

    def _add_path(self, kind: ItemKind, path: str, repository: str) -> None:
        if os.path.islink(path) or not os.path.isdir(path):
            self.add_file(kind, path, repository)
        elif os.path.lexists(f"{path}/.git") and path != repository:
            self.add_repository(path)
        else:
            self._walk_directory(kind, path, repository)

    def _add_git_directory(self, repository: str) -> None:
        if os.path.isdir(f"{repository}/.git") and _may_have_unpushed_commits(repository):
            self._walk_directory("untracked", f"{repository}/.git", find_repository(os.path.dirname(repository)))

    def _walk_directory(self, kind: ItemKind, top_directory: str, repository: str) -> None:
        is_regenerable = is_build_output if kind == "ignored" else is_generated
        first_index = len(self.items)
        for directory, subdirectories, names in Path(top_directory).walk():
            is_git_data = ".git" in directory.parts
            if not is_git_data and not set(MARKER_FILE_NAMES).isdisjoint([*names, *subdirectories]):
                subdirectories.clear()
                continue
            if not is_git_data and str(directory) != top_directory and ".git" in (*names, *subdirectories):
                subdirectories.clear()
                self.add_repository(str(directory))
                continue
            subdirectories[:] = [name for name in subdirectories if is_git_data or not is_regenerable(name)]
            for name in names:
                if len(self.items) - first_index >= self._max_walked_files:
                    del self.items[first_index:]
                    self._add_directory(top_directory, f"it has more than {self._max_walked_files:,} files")
                    return
                if is_git_data or not is_regenerable(name):
                    self.add_file(kind, f"{directory}/{name}", repository)

    def _add_directory(self, directory: str, reason: str) -> None:
        self.items.append(AtRiskItem(kind="directory", path=self._scope.to_relative(directory), name=reason))

    def _build_item(self, kind: ItemKind, file: str, repository: str) -> AtRiskItem:
        return AtRiskItem(kind=kind, path=self._scope.to_relative(file), repository=self._scope.to_relative(repository))


def _is_targeted(path: str, targets: set[str]) -> bool:
    """Return whether `path` or one of its ancestors is in `targets`."""
    while path and path not in targets:
        path = path.rpartition("/")[0]
    return bool(path)


def _has_marker_file(directory: str) -> bool:
    return any(os.path.lexists(f"{directory}/{name}") for name in MARKER_FILE_NAMES)


def _may_have_unpushed_commits(repository: str) -> bool:
    try:
        return commits.has_unpushed_commits(Git(Path(repository)))
    except GitError:
        return True


def _is_compiled_program(file: str, stat_result: os.stat_result) -> bool:
    if not stat.S_ISREG(stat_result.st_mode) or not stat_result.st_mode & stat.S_IXUSR:
        return False
    try:
        with open(file, "rb") as stream:
            return stream.read(4) in _EXECUTABLE_MAGIC_NUMBERS
    except OSError:
        return False
