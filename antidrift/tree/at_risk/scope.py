"""Selects the operations that touch the guarded work trees. It starts no process, because every command passes here."""

import glob
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import structs

from antidrift.analysis.at_risk import is_retained
from antidrift.analysis.regenerable import is_build_output, is_generated
from antidrift.events import Edit
from antidrift.shell.destructive import list_operations
from antidrift.shell.destructive.files import split_find_arguments
from antidrift.shell.destructive.model import Discard, Operation, Overwrite, Remove, RemoveWorktree, RunScript
from antidrift.tree.at_risk.copies import read_small_file
from antidrift.tree.at_risk.scripts import read_script
from antidrift.util.globs import is_within
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver

_MAX_SCRIPT_DEPTH = 2


class GuardScope:
    """The watched work tree and the other worktrees of its repository, less antidrift's own files."""

    def __init__(self, workspace: Workspace, paths: PathResolver, excluded_paths: Collection[str] = ()) -> None:
        self.workspace = workspace
        self.root = str(workspace.root)
        self._paths = paths
        self._excluded_paths = excluded_paths

    @cached_property
    def worktree_roots(self) -> list[str]:
        roots = [self.root]
        common_dir = self.workspace.common_dir
        if common_dir.name == ".git":
            roots.append(str(common_dir.parent))
        for link_file in common_dir.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                git_file = link_file.parent / os.fsdecode(link_file.read_bytes()).rstrip("\n")
                roots.append(os.path.realpath(git_file.parent))
        return list(dict.fromkeys(roots))

    def to_relative(self, path: str) -> str:
        return (
            path.removeprefix(f"{self.root}/") if path.startswith(f"{self.root}/") else os.path.relpath(path, self.root)
        )

    def find_inner_path(self, path: str) -> str | None:
        """Return the absolute `path` relative to the worktree that contains it, or None if none does."""
        if is_within(path, self.root):
            return self.to_relative(path)
        for root in self.worktree_roots:
            if is_within(path, root):
                return os.path.relpath(path, root)
        return None

    def is_excluded(self, inner_path: str) -> bool:
        return self._paths.is_managed(inner_path) or inner_path in self._excluded_paths

    def select_operations(self, command: str, cwd: str, depth: int = 0) -> list[Operation]:
        """Return the operations of `command` that need inspection. A file operation gets existing, absolute paths."""
        selected = []
        for operation in list_operations(command, cwd, self._paths.home):
            if operation.fallback_directory and not os.path.isdir(operation.directory):
                operation.directory = operation.fallback_directory
            if isinstance(operation, RunScript):
                selected += self._select_script_operations(operation, depth)
            elif isinstance(operation, Remove | RemoveWorktree) and not operation.is_in_submodules:
                selected += self._select_removal(operation)
            elif isinstance(operation, Overwrite):
                selected += self._select_overwrites(operation)
            elif self._is_git_operation_relevant(operation):
                selected.append(operation)
        return selected

    def select_edit_operations(self, edits: Iterable[Edit], may_be_ignored: Callable[[str], bool]) -> list[Operation]:
        """Return an operation for each edit that replaces most of a file that git may ignore, which has no snapshot."""
        selected = []
        for edit in edits:
            if not edit.replaces_file or "\0" in edit.path:
                continue
            overwrite = Overwrite(paths=(glob.escape(edit.path),), text=edit.new, is_ignored_only=True)
            for operation in self._select_overwrites(overwrite):
                if not may_be_ignored(self.to_relative(operation.paths[0])):
                    continue
                old_content = read_small_file(operation.paths[0])
                if old_content is None or not is_retained(old_content, edit.new.encode(errors="replace"), b""):
                    selected.append(operation)
        return selected

    def _select_script_operations(self, script: RunScript, depth: int) -> list[Operation]:
        """A script's control flow is not followed, so its operations are uncertain."""
        if not script.paths or depth >= _MAX_SCRIPT_DEPTH:
            return []
        code = read_script(Path(script.directory, script.paths[0]), script.target)
        if not code:
            return []
        selected = []
        for operation in self.select_operations(code, script.directory, depth + 1):
            operation.is_certain = False
            if isinstance(operation, Remove) and not operation.listing:
                # Most build scripts delete their output first, and running one must not cost a git process.
                paths = [path for path in operation.paths if not is_build_output(self.to_relative(path))]
                if not paths:
                    continue
                operation.paths = tuple(paths)
            if not operation.has_unknown_target and not isinstance(operation, Overwrite):
                selected.append(operation)
        return selected

    def _select_removal(self, operation: Remove | RemoveWorktree) -> list[Operation]:
        paths = _expand_globs(operation.paths, operation.directory)
        if isinstance(operation, RemoveWorktree) and operation.has_unknown_target:
            paths = self.worktree_roots[1:]
        elif isinstance(operation, RemoveWorktree) and not paths:  # git also accepts the end of a worktree's path
            suffixes = tuple(f"/{path}" for path in operation.paths)
            paths = [root for root in self.worktree_roots if root.endswith(suffixes)]
        is_recursive = not isinstance(operation, Remove) or operation.is_recursive
        operation.paths = self.select_removed_paths(paths, is_recursive=is_recursive)
        if operation.listing and not self._is_listing_relevant(operation):
            operation.listing = ()
        if operation.paths or operation.listing:
            return [operation]
        return []

    def select_removed_paths(self, paths: Iterable[str], *, is_recursive: bool) -> tuple[str, ...]:
        """Return the existing, guarded files and directories that the removal of the absolute `paths` deletes."""
        selected = []
        for path in paths:
            # A symlink is removed itself, unless a trailing slash makes the command follow it.
            directory, name = os.path.split(path)
            real_path = os.path.normpath(os.path.join(os.path.realpath(directory), name))
            if not os.path.lexists(real_path):
                continue
            if os.path.isdir(real_path) and not os.path.islink(real_path) and not is_recursive:
                continue
            inner_path = self.find_inner_path(real_path)
            if inner_path is None:
                selected += [root for root in self.worktree_roots if is_within(root, real_path)]
            elif inner_path == ".git" or not (is_generated(inner_path) or self.is_excluded(inner_path)):
                selected.append(real_path)
        return tuple(dict.fromkeys(selected))

    def _is_listing_relevant(self, operation: Operation) -> bool:
        if operation.listing[0] != "find":
            return self.find_inner_path(os.path.realpath(operation.directory)) is not None
        roots, expression = split_find_arguments(operation.listing)
        if _matches_only_generated_names(expression):
            return False
        return bool(self.select_removed_paths(_expand_globs(roots, operation.directory), is_recursive=True))

    def _select_overwrites(self, operation: Overwrite) -> list[Operation]:
        """Return one operation for each existing target, with the file that replaces it as its source."""
        selected: list[Operation] = []
        for target in _expand_globs(operation.paths, operation.directory):
            pairs = [("", target)]
            if operation.source:
                pairs = _list_copies(operation, target)
            for source, path in pairs:
                paths = self.select_removed_paths([os.path.realpath(path)], is_recursive=False)
                if paths and os.path.isfile(path):
                    selected.append(structs.replace(operation, paths=paths, source=source))
        return selected

    def _is_git_operation_relevant(self, operation: Operation) -> bool:
        operation.directory = os.path.realpath(operation.directory)
        if self.find_inner_path(operation.directory) is None or not os.path.isdir(operation.directory):
            return False
        if not isinstance(operation, Discard):
            return True
        if operation.may_start_with_revision and len(operation.paths) == 1:  # `git checkout main` changes no file
            path = operation.paths[0]
            return path.startswith(":") or glob.has_magic(path) or os.path.lexists(f"{operation.directory}/{path}")
        return bool(operation.paths or operation.listing)


def _expand_globs(patterns: Iterable[str], directory: str) -> list[str]:
    """Return the existing paths that `patterns` name. Quotes are not known, so an existing name is not a glob."""
    paths = []
    for pattern in filter(None, patterns):
        path = os.path.join(directory, pattern)
        if os.path.lexists(path):
            paths.append(path)
        elif glob.has_magic(pattern):
            paths += [os.path.join(directory, match) for match in glob.glob(pattern, root_dir=directory)]
    return paths


def _list_copies(operation: Overwrite, target: str) -> list[tuple[str, str]]:
    """Return the source and the destination of each file that is copied or moved to `target`."""
    sources = _expand_globs([operation.source], operation.directory)
    if not os.path.isdir(target):
        return [(source, target) for source in sources] or [("", target)]
    copies = []
    for source in sources:
        destination = os.path.join(target, os.path.basename(source.rstrip("/")))
        if not os.path.isdir(source):
            copies.append((source, destination))
        elif os.path.isdir(destination):
            copies += _list_directory_copies(source, destination)
    return copies


def _list_directory_copies(source: str, destination: str) -> list[tuple[str, str]]:
    copies = []
    for directory, subdirectories, names in os.walk(source):
        parallel_directory = os.path.join(destination, os.path.relpath(directory, source))
        subdirectories[:] = [
            name for name in subdirectories if not is_generated(name) and os.path.isdir(f"{parallel_directory}/{name}")
        ]
        copies += [(f"{directory}/{name}", f"{parallel_directory}/{name}") for name in names]
    return copies


def _matches_only_generated_names(expression: tuple[str, ...]) -> bool:
    """Return whether each alternative of a `find` expression selects by a name that `is_generated` accepts."""
    for alternative in " ".join(expression).replace(" -or ", " -o ").split(" -o "):
        words = alternative.split()
        has_generated_name = False
        for index, word in enumerate(words[:-1]):
            is_negated = "!" in words[:index] or "-not" in words[:index]
            has_generated_name |= word == "-name" and not is_negated and is_generated(words[index + 1])
        if not has_generated_name:
            return False
    return True
