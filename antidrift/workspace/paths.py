"""Converts paths, and classifies them as managed by antidrift, inside the work tree, or outside it."""

import os
import re
from collections.abc import Iterable

from msgspec import Struct

from antidrift.util.files import PARTIAL_FILE_PREFIX
from antidrift.util.globs import is_within
from antidrift.workspace import ALERTS_DIRECTORY, CONFIG_PATH, DEFAULT_TASK_FILE, LOGS_DIRECTORY, REGRESSION_REPORT_PATH

_SYSTEM_TEMPORARY_DIRECTORIES = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders", "/dev")
_MANAGED_PATHS = frozenset({CONFIG_PATH, ALERTS_DIRECTORY, LOGS_DIRECTORY, REGRESSION_REPORT_PATH, ".git"})
_MANAGED_PREFIXES = (f"{ALERTS_DIRECTORY}/", f"{LOGS_DIRECTORY}/", ".git/")
_PATH_IN_PROSE = re.compile(r"""(?<![\w:/.])(?:~/|\.\./|/)[^\s"'`,;()<>]+""")


def get_mistakes_file_path(task_file: str) -> str:
    return os.path.join(os.path.dirname(task_file), "MISTAKES.md")


def is_managed_path(path: str, task_file: str) -> bool:
    """Return whether `path` belongs to antidrift or to git, so that a change to it is not part of any task.

    Both paths are relative to the work tree. `task_file` is the result of `Workspace.get_task_file_path`.
    """
    return (
        path in _MANAGED_PATHS
        or path.startswith(_MANAGED_PREFIXES)
        or PARTIAL_FILE_PREFIX in path
        or path in (task_file, get_mistakes_file_path(task_file))
    )


def is_output_path(path: str) -> bool:
    """Return whether the relative `path` is in antidrift's alerts or logs directory, a subset of the managed paths."""
    return is_within(path, ALERTS_DIRECTORY) or is_within(path, LOGS_DIRECTORY)


def is_outside(path: str) -> bool:
    """Return whether `path`, which is relative to the work tree, is outside it."""
    return path.startswith("../")


class PathResolver(Struct):
    root: str
    home: str
    sees_tree: bool  # False in a replay, where changed files are derived from tool calls alone
    task_file: str = DEFAULT_TASK_FILE
    client_directories: list[str] = []
    temporary_directories: list[str] = []
    root_aliases: list[str] = []  # paths that resolve to `root` through symlinks

    @property
    def mistakes_file(self) -> str:
        return get_mistakes_file_path(self.task_file)

    def to_relative(self, path: str) -> str:
        for root in (self.root, *self.root_aliases):
            if path.startswith(root + "/"):
                return path[len(root) + 1 :]
        if os.path.isabs(path):
            return os.path.relpath(path, self.root)
        return path

    def to_absolute(self, path: str) -> str:
        if path.startswith("~/"):
            path = self.home + path[1:]
        return os.path.normpath(os.path.join(self.root, path))

    def is_managed(self, path: str) -> bool:
        return is_managed_path(path, self.task_file)

    def is_allowed_outside_path(self, path: str, allowed_directories: Iterable[str]) -> bool:
        """Return whether agents may write to `path`, which is outside the work tree, without declaring it."""
        absolute_path = self.to_absolute(path)
        for directory in (*self.client_directories, *allowed_directories):
            if is_within(absolute_path, self.to_absolute(directory)):
                return True
        for directory in (*_SYSTEM_TEMPORARY_DIRECTORIES, *self.temporary_directories):
            if self._is_temporary_file(absolute_path, directory):
                return True
        return False

    def _is_temporary_file(self, path: str, temporary_directory: str) -> bool:
        if not is_within(path, temporary_directory):
            return False
        root_parent = os.path.dirname(self.root)
        if not is_within(root_parent, temporary_directory):
            return True
        # The work tree is itself in the temporary directory, and its siblings are not temporary files.
        return is_within(temporary_directory, os.path.commonpath([path, root_parent]))

    def find_outside_paths(self, prompt: str) -> list[str]:
        """Return the paths outside the work tree that `prompt` names, as absolute paths."""
        outside_paths = []
        for match in _PATH_IN_PROSE.findall(prompt):
            path = self.to_absolute(match.rstrip(".:!?"))
            if path != "/" and not is_within(path, self.root):
                outside_paths.append(path)
        return outside_paths
