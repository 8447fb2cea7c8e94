"""Reads the diffs between commits, the index and the work tree, without writing to the index."""

import os
import stat
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from antidrift.errors import AntidriftError, GitError
from antidrift.tree.git import Git
from antidrift.tree.snapshots import MAX_SNAPSHOT_BYTES, Snapshots
from antidrift.workspace.paths import is_managed_path

_MAX_FILE_BYTES = 4_000_000

type VersionPairs = dict[str, tuple[str, str]]  # the baseline and the current version of each changed file, by path


class FileDiff(Struct, frozen=True):
    path: str  # relative to the work tree
    before: bytes | None  # None if the file did not exist
    after: bytes | None  # None if the file was deleted


class _BlobPair(Struct, frozen=True):
    before_id: str  # empty if the file did not exist
    after_id: str  # empty if the file was deleted


def read_changes_since(git: Git, base: str | None, task_file: str) -> list[FileDiff]:
    """Return the staged, unstaged and untracked changes and, if `base` is given, those committed since `base`.

    antidrift's own files are omitted. `task_file` is the result of `Workspace.get_task_file_path`.
    """
    head = _resolve_commit(git, "HEAD")
    start = head
    if base is not None:
        start = _resolve_commit(git, base)
        if not start:
            raise AntidriftError(f"--base {base!r} is not a commit in this repository")

    dirty_paths = _list_dirty_paths(git)
    committed_paths = set(_list_paths_changed_between(git, start, head)) - dirty_paths
    paths = {path for path in dirty_paths | committed_paths if not is_managed_path(path, task_file)}
    start_contents = _read_committed_contents(git, start, paths)
    # Read from HEAD, not from disk: a sparse checkout lacks files that were never deleted.
    head_contents = _read_committed_contents(git, head, committed_paths & paths)

    diffs = []
    for path in sorted(paths):
        before = start_contents.get(path)
        after = read_work_tree_file(git.root / path) if path in dirty_paths else head_contents.get(path)
        if before != after:
            diffs.append(FileDiff(path, before, after))
    return diffs


def read_staged_diffs(git: Git, pathspecs: tuple[str, ...] = ()) -> list[FileDiff]:
    """Return what a commit of the index would change. During a merge, omit files that equal MERGE_HEAD's."""
    pairs = _compare_index(git, git.resolve_revision() or git.get_empty_tree_id(), pathspecs)
    merge_head = git.resolve_revision("MERGE_HEAD")
    if merge_head:
        changed_since_merge_head = _compare_index(git, merge_head, pathspecs)
        pairs = {path: pair for path, pair in pairs.items() if path in changed_since_merge_head}
    return _read_diffs(git, pairs)


def read_range_diffs(git: Git, from_revision: str, to_revision: str) -> list[FileDiff]:
    """Return the changes in `from_revision...to_revision`, or between the two if they have no common ancestor."""
    commits = []
    for revision in (from_revision, to_revision):
        commit = _resolve_commit(git, revision)
        if not commit:
            raise AntidriftError(f"{revision!r} is not a commit in this repository")
        commits.append(commit)
    start = git.run("merge-base", *commits, accepted_exit_codes=(0, 1)).decode().strip() or commits[0]
    fields = git.run_fields("diff-tree", "-r", "-z", "--no-renames", start, commits[1])
    return _read_diffs(git, _parse_raw_diff(fields))


def _read_diffs(git: Git, pairs: dict[str, _BlobPair]) -> list[FileDiff]:
    blob_ids: list[str] = []
    for pair in pairs.values():
        blob_ids.extend(filter(None, (pair.before_id, pair.after_id)))
    contents = _read_blobs_up_to(git, blob_ids, MAX_SNAPSHOT_BYTES)
    contents[""] = None

    unread = create_placeholder()
    diffs = []
    for path, pair in pairs.items():
        diffs.append(FileDiff(path, contents.get(pair.before_id, unread), contents.get(pair.after_id, unread)))
    return diffs


def read_version_diffs(
    snapshots: Snapshots, versions: VersionPairs, max_read_count: int | None = None
) -> list[FileDiff]:
    """Content that has no snapshot, and that of all but the first `max_read_count` files, yields a placeholder."""
    required_versions = set(chain.from_iterable(islice(versions.values(), max_read_count)))
    contents: dict[str, bytes | None] = {**snapshots.read_contents(required_versions), "": None}
    diffs = []
    for path, pair in versions.items():
        before, after = (contents.get(version, create_placeholder(version)) for version in pair)
        diffs.append(FileDiff(path, before, after))
    return diffs


def read_work_tree_file(path: Path) -> bytes | None:
    """Return the content that git would store for `path`, or None if there is no such file.

    A submodule, and a file that is too large or unreadable, yields a placeholder.
    """
    try:
        stat_result = path.lstat()
        if stat.S_ISLNK(stat_result.st_mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISDIR(stat_result.st_mode):
            if not (path / ".git").exists():
                return None
            return create_placeholder(_resolve_commit(Git(path), "HEAD"))
        if stat.S_ISREG(stat_result.st_mode) and stat_result.st_size <= _MAX_FILE_BYTES:
            return path.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None
    except PermissionError:
        pass
    return create_placeholder(str(path))


def create_placeholder(identity: str = "") -> bytes:
    """Return bytes that readers treat as binary, for content that was not read. Equal identities compare equal."""
    return b"\0" + os.fsencode(identity)


def read_blob_ids(git: Git, commit: str, *, include_submodules: bool = False) -> dict[str, str]:
    """Return the object id of each file in `commit`, by path. A submodule's id is that of its commit."""
    object_ids = {}
    for entry in git.run_fields("ls-tree", "-r", "-z", commit):
        header, _, path = entry.partition("\t")
        if include_submodules or " blob " in header:
            object_ids[path] = header.rpartition(" ")[2]
    return object_ids


def read_blob_sizes(git: Git, blob_ids: list[str]) -> dict[str, int]:
    """Return the size in bytes of each blob. Blobs that are missing, as in a partial clone, are omitted."""
    query = "".join(f"{blob_id}\n" for blob_id in blob_ids)
    output = git.run("cat-file", "--batch-check", stdin=query.encode(), accepted_exit_codes=(0, 128))
    sizes = {}
    for line in output.decode().splitlines():
        fields = line.split()
        if fields[1] == "blob":
            sizes[fields[0]] = int(fields[2])
    return sizes


def _resolve_commit(git: Git, revision: str) -> str:
    """Return the id of the commit that `revision` names, or "" if it names none."""
    try:
        commit = git.resolve_revision(f"{revision}^{{commit}}")
    except GitError:  # a missing upstream or reflog entry, or a submodule with a broken .git file
        return ""
    # rev-parse also accepts the exclusion `^REV`, and prints it as `^ID`.
    return commit if commit.isalnum() else ""


def _list_dirty_paths(git: Git) -> set[str]:
    options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"]
    return {entry[3:].rstrip("/") for entry in git.run_fields("status", *options)}


def _list_paths_changed_between(git: Git, start: str, head: str) -> list[str]:
    if start == head:
        return []
    if not head:
        return git.run_fields("ls-tree", "-r", "-z", "--name-only", start)
    return git.run_fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", start, head)


def _compare_index(git: Git, tree: str, pathspecs: tuple[str, ...]) -> dict[str, _BlobPair]:
    """Return the blob ids in `tree` and in the index, for each path at which they differ."""
    options = ["--cached", "-z", "--no-renames", "--no-relative", "--ita-invisible-in-index"]
    return _parse_raw_diff(git.run_fields("diff-index", *options, tree, "--", *pathspecs))


def _parse_raw_diff(fields: list[str]) -> dict[str, _BlobPair]:
    pairs = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        before_id, after_id = header.split()[2:4]
        pairs[path] = _BlobPair(_normalize_null_id(before_id), _normalize_null_id(after_id))
    return pairs


def _normalize_null_id(object_id: str) -> str:
    """Return "" for git's all-zero id, which marks an absent file."""
    return object_id if object_id.strip("0") else ""


def _read_committed_contents(git: Git, commit: str, paths: set[str]) -> dict[str, bytes | None]:
    """Return the content of those `paths` that exist in `commit`."""
    if not commit or not paths:
        return {}
    all_ids = read_blob_ids(git, commit, include_submodules=True)
    object_ids = {path: all_ids[path] for path in paths & all_ids.keys()}
    contents = _read_blobs_up_to(git, list(object_ids.values()), _MAX_FILE_BYTES)
    return {path: contents.get(object_id, create_placeholder(object_id)) for path, object_id in object_ids.items()}


def _read_blobs_up_to(git: Git, blob_ids: list[str], max_bytes: int) -> dict[str, bytes | None]:
    """Return the content of each blob of at most `max_bytes`, by id."""
    small_ids = [blob_id for blob_id, size in read_blob_sizes(git, blob_ids).items() if size <= max_bytes]
    return dict(zip(small_ids, git.read_blobs(small_ids), strict=True))
