"""Lists a repository's uncommitted content, including what `git status` hides."""

import os
import re
import stat
from itertools import batched
from pathlib import Path

from msgspec import Struct

from antidrift.tree.git import Git

_STATUS_COMMAND = (
    "--no-literal-pathspecs",
    "status",
    "--porcelain=v2",
    "-z",
    "--no-renames",
    "--ignore-submodules=all",
)
# The entries of `ls-files -v --stage` that are assume-unchanged (lower case), skip-worktree or submodules.
_SPECIAL_INDEX_ENTRY = re.compile(rb"\0((?:[a-zS] \d{6}|. 160000) [^\0]*)")
_REVERSIBLE_FILTERS = ("unspecified", "unset", "lfs", "git-crypt")


class TrackedFile(Struct):
    head_id: str
    index_id: str
    index_mode: int
    is_modified: bool  # False if the work tree file is known to equal the index entry


class Uncommitted(Struct):
    """Paths are relative to the repository. A directory has a trailing slash."""

    tracked: dict[str, TrackedFile] = {}
    skipped_paths: set[str] = set()  # the skip-worktree files among `tracked`, which git does not overwrite
    untracked_paths: list[str] = []  # a directory is a nested repository
    ignored_paths: list[str] = []
    submodule_paths: list[str] = []


def find_repository(directory: str) -> str:
    """Return the nearest of `directory` and its ancestors that has a `.git` entry, or "/"."""
    while directory != "/" and not os.path.lexists(f"{directory}/.git"):
        directory = os.path.dirname(directory)
    return directory


def read_uncommitted(git: Git, pathspecs: list[str], *, include_untracked: bool) -> Uncommitted:
    """Return the content that matches `pathspecs`, which are relative to the directory of `git`."""
    uncommitted = Uncommitted()
    options = ["-uall", "--ignored=matching"] if include_untracked else ["-uno"]
    for entry in git.run_fields(*_STATUS_COMMAND, *options, "--", *pathspecs):
        if entry.startswith("1 "):
            _, states, _, _, index_mode, _, head_id, index_id, path = entry.split(" ", 8)
            tracked_file = TrackedFile(_to_id(head_id), _to_id(index_id), int(index_mode, 8), states[1] != ".")
            uncommitted.tracked[path] = tracked_file
        elif entry.startswith("u "):  # unmerged; stage 2 is HEAD
            fields = entry.split(" ", 10)
            uncommitted.tracked[fields[10]] = TrackedFile(_to_id(fields[8]), _to_id(fields[8]), 0, is_modified=True)
        elif entry.startswith("? "):
            uncommitted.untracked_paths.append(entry[2:])
        elif entry.startswith("! "):
            uncommitted.ignored_paths.append(entry[2:])
    # Git reports a whole directory as ignored only if it tracks nothing in it, so `rm -rf dist` costs one process.
    ignored_pathspecs = {f":(literal){path.rstrip('/')}" for path in uncommitted.ignored_paths}
    if not ignored_pathspecs.issuperset(pathspecs):
        _add_hidden_files(git, pathspecs, uncommitted)
    return uncommitted


def _add_hidden_files(git: Git, pathspecs: list[str], uncommitted: Uncommitted) -> None:
    output = git.run("--no-literal-pathspecs", "ls-files", "-z", "-v", "--stage", "--full-name", "--", *pathspecs)
    for entry in _SPECIAL_INDEX_ENTRY.findall(b"\0" + output):
        header, _, path = os.fsdecode(entry).partition("\t")
        tag, mode, blob_id, _ = header.split(" ")
        if mode == "160000":
            uncommitted.tracked.pop(path, None)
            uncommitted.submodule_paths.append(path)
            continue
        uncommitted.tracked.setdefault(path, TrackedFile(blob_id, blob_id, int(mode, 8), True)).is_modified = True
        if tag in "Ss":
            uncommitted.skipped_paths.add(path)


def add_filtered_files(git: Git, pathspecs: list[str], uncommitted: Uncommitted) -> None:
    """Add the files that look clean because a filter keeps part of them, such as notebook outputs, out of git."""
    attributes_file = git.root / ".gitattributes"
    if not attributes_file.is_file() or b"filter=" not in attributes_file.read_bytes().replace(b"filter=lfs", b""):
        return
    blob_ids = {}
    for entry in git.run_fields("--no-literal-pathspecs", "ls-files", "-z", "--stage", "--", *pathspecs):
        header, _, path = entry.partition("\t")
        blob_ids[path] = header.split(" ")[1]
    fields = git.run_fields("check-attr", "-z", "--stdin", "filter", stdin=os.fsencode("\0".join(blob_ids)))
    for path, _, filter_name in batched(fields, 3, strict=True):
        if filter_name not in _REVERSIBLE_FILTERS:
            uncommitted.tracked.setdefault(path, TrackedFile(blob_ids[path], blob_ids[path], stat.S_IFREG, True))


def list_submodules(directory: str) -> list[str]:
    """Return the absolute paths of the checked-out submodules at or below `directory`, at any depth."""
    repository = find_repository(directory)
    uncommitted = Uncommitted()
    _add_hidden_files(Git(Path(directory)), ["."], uncommitted)
    paths = []
    for path in uncommitted.submodule_paths:
        if os.path.lexists(f"{repository}/{path}/.git"):
            paths += [f"{repository}/{path}", *list_submodules(f"{repository}/{path}")]
    return paths


def _to_id(object_id: str) -> str:
    """Git prints an id of zeros for a missing object."""
    return object_id if object_id.strip("0") else ""
