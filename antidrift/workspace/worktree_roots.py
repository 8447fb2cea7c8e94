"""Finds the worktree that contains a path. It starts no process, because every call that writes passes here."""

import os
from contextlib import suppress

_MAX_GIT_FILE_LENGTH = 4096


def find_other_worktree(path: str, root: str) -> str:
    """Return the root of the worktree that contains `path`, if that shares a repository with `root`, or ""."""
    directory = os.path.dirname(path)
    while directory not in (root, "/", ""):
        if os.path.lexists(f"{directory}/.git"):
            return directory if _read_common_dir(directory) == _read_common_dir(root) else ""
        directory = os.path.dirname(directory)
    return ""


def _read_common_dir(root: str) -> str:
    git_dir = os.path.join(root, _read_line(f"{root}/.git").removeprefix("gitdir: ") or ".git")
    return os.path.realpath(os.path.join(git_dir, _read_line(f"{git_dir}/commondir")))


def _read_line(file: str) -> str:
    """Return "" unless `file` is a readable regular file."""
    with suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as stream:
                return os.fsdecode(stream.readline(_MAX_GIT_FILE_LENGTH)).rstrip("\r\n").replace("\0", "")
    return ""
