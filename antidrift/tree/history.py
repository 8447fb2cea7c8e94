"""Queries git for the status of the work tree and for the movements of HEAD."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import batched, pairwise
from pathlib import Path
from typing import NamedTuple

from antidrift.errors import GitError
from antidrift.tree.git import Git
from antidrift.util.versions import format_version

_STATUS_OPTIONS = ("--porcelain=v2", "--branch", "-z", "--no-renames", "--ignore-submodules=dirty", "--no-ahead-behind")
_OPERATIONS_BY_MARKER_FILE = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_OPERATIONS_BY_REF = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_LOCAL_COMMIT_ACTIONS = ("commit:", "commit (amend):", "commit (initial):")
_MAX_PATHSPECS = 100  # for more paths, listing every file is faster
_MAX_REFLOG_ENTRIES = 200
_MAX_COMMIT_REFLOG_ENTRIES = 1000
_FILE_CLOCK_TOLERANCE_SECONDS = 0.02
_COMMIT_CREATION = re.compile(r"commit|cherry-pick|revert|merge .*: Merge made")
_RECENT_HEAD_COUNT = 4
_MAX_STASHES = 10


class Status(NamedTuple):
    head: str  # empty before the first commit
    dirty: dict[str, str]  # the version in HEAD of each dirty file, by path
    staged: dict[str, str]  # the version in the index of each file for which it differs from HEAD
    ignored: list[str]  # the ignored files and directories and the nested repositories, if requested


class IndexEntry(NamedTuple):
    version: str
    is_hidden: bool  # `git status` does not check the file: it has skip-worktree or assume-unchanged set
    is_unmerged: bool


class VersionChange(NamedTuple):
    before: str
    after: str


def read_status(git: Git, paths: list[str], *, include_untracked: bool = True, include_ignored: bool = False) -> Status:
    """Return the status of `paths`, or of the entire work tree if `paths` is empty."""
    args = ["status", *_STATUS_OPTIONS, "-uall" if include_untracked else "-uno"]
    if include_ignored:
        args.append("--ignored=matching")  # does not descend into an ignored directory
    if paths:  # for a few paths, the threads that preload the index cost more than they save
        args = ["-c", "core.preloadIndex=false", *args]
    status = Status("", {}, {}, [])
    for entry in git.run_fields(*args, "--", *paths):
        if entry.startswith("# branch.oid "):
            status = status._replace(head=entry.split()[2].replace("(initial)", ""))
        elif entry.startswith("1 "):  # changed
            fields = entry.split(" ", 8)
            status.dirty[fields[8]] = _to_version(blob_id=fields[6], octal_mode=fields[3])
            if not fields[1].startswith("."):
                status.staged[fields[8]] = _to_version(blob_id=fields[7], octal_mode=fields[4])
        elif entry.startswith("u "):  # unmerged; stage 2 is HEAD
            fields = entry.split(" ", 10)
            status.dirty[fields[10]] = _to_version(blob_id=fields[8], octal_mode=fields[4])
        elif entry.startswith("? ") and not entry.endswith("/"):  # untracked; a directory is a nested repository
            status.dirty.setdefault(entry[2:], "")
        elif include_ignored and entry.startswith(("! ", "? ")):
            status.ignored.append(entry[2:].removesuffix("/"))
    return status


def read_file_status(git: Git, paths: list[str]) -> Status:
    """Return the same result as `read_status`, for `paths` that are not directories.

    This starts more processes, but takes half the time when the index is large.
    """
    head_paths = git.run_fields("ls-tree", "-rz", "--name-only", "HEAD", "--", *paths, accepted_exit_codes=(0, 128))
    if head_paths:
        status = read_status(git, paths, include_untracked=False)
    else:
        status = Status(git.resolve_revision(), {}, {}, [])
    new_paths = [path for path in paths if path not in head_paths and os.path.lexists(git.root / path)]
    if not new_paths:
        return status
    for entry in git.run_fields("ls-files", "-zcot", "--exclude-standard", "--", *new_paths):
        tag, _, path = entry.partition(" ")
        if path not in new_paths:
            continue
        if tag != "?" and path not in status.dirty:  # only `git status` reports what is staged
            return read_status(git, paths)
        status.dirty.setdefault(path, "")
    return status


def read_index(git: Git, paths: Collection[str] | None = None) -> dict[str, IndexEntry]:
    """Return the index entries of the files `paths`, or if it is None, of all files."""
    if paths is not None and not paths:
        return {}
    pathspecs = paths if paths and len(paths) <= _MAX_PATHSPECS else ()
    entries = {}
    for record in git.run_fields("ls-files", "-z", "--stage", "-v", "--", *pathspecs):
        header, _, path = record.partition("\t")
        if paths is None or path in paths:
            tag, octal_mode, blob_id, stage = header.split(" ")
            entries[path] = IndexEntry(_to_version(blob_id, octal_mode), tag != "H", stage != "0")
    return entries


def read_head_versions(git: Git, paths: Collection[str]) -> dict[str, str]:
    """Return the version of each of the files `paths` that is in HEAD."""
    pathspecs = paths if len(paths) <= _MAX_PATHSPECS else ()
    versions = {}
    for record in git.run_fields("ls-tree", "-rz", "HEAD", "--", *pathspecs, accepted_exit_codes=(0, 128)):
        header, _, path = record.partition("\t")
        if path in paths:
            octal_mode, _, blob_id = header.split(" ")
            versions[path] = _to_version(blob_id, octal_mode)
    return versions


def get_operation_in_progress(git: Git, git_dir: Path) -> str:
    """Return the name of the unfinished merge, rebase, cherry-pick or revert, or "" if there is none."""
    for marker_file, operation in _OPERATIONS_BY_MARKER_FILE.items():
        if (git_dir / marker_file).exists():
            return operation
    # In the reftable format a ref has no file. git also writes MERGE_MSG, without which no process is needed.
    should_query_refs = (git_dir / "reftable").exists() and (git_dir / "MERGE_MSG").exists()
    for ref, operation in _OPERATIONS_BY_REF.items():
        if (git_dir / ref).exists() or (should_query_refs and git.resolve_revision(ref)):
            return operation
    return ""


def diff_commits(git: Git, old_commit: str, new_commit: str) -> dict[str, VersionChange]:
    """Return the versions of each file that differs between the commits, by path. The commit "" is the empty tree."""
    old_commit = old_commit or git.get_empty_tree_id()
    new_commit = new_commit or git.get_empty_tree_id()
    try:
        fields = git.run_fields("diff-tree", "-r", "-z", "--no-renames", old_commit, new_commit)
    except GitError:  # `old_commit` was pruned while the daemon was not running
        return {}
    changes = {}
    for header, path in batched(fields, 2, strict=True):
        old_mode, new_mode, old_blob_id, new_blob_id, _ = header.removeprefix(":").split(" ")
        changes[path] = VersionChange(_to_version(old_blob_id, old_mode), _to_version(new_blob_id, new_mode))
    return changes


def find_locally_committed_paths(git: Git, old_head: str) -> set[str] | None:
    """Return the paths in the commits that were created, rather than fetched or checked out, since `old_head`.

    Return None if HEAD has no reflog.
    """
    entries = _read_reflog(git, "%H %gs", _MAX_REFLOG_ENTRIES)
    if not entries:
        return None
    paths: set[str] = set()
    for entry, previous_entry in pairwise([*entries, ""]):
        commit, _, action = entry.partition(" ")
        previous_head = previous_entry.partition(" ")[0]
        if action.startswith(_LOCAL_COMMIT_ACTIONS):
            paths.update(diff_commits(git, previous_head, commit))
        elif action.startswith("commit (merge):"):
            paths.update(_find_paths_edited_in_merge(git, previous_head, commit))
        if previous_head == old_head:
            break
    return paths


def list_created_commits(
    git: Git, common_dir: Path, intervals: Collection[tuple[float, float]]
) -> list[tuple[str, str]]:
    """Return the id and subject of each commit that was created during one of `intervals`, oldest first."""
    options = ["--walk-reflogs", "-z", "--date=unix", "--no-show-signature", "--format=%H%n%gd%n%gs%n%s"]
    entries = git.run_fields(
        "log", *options, f"--max-count={_MAX_COMMIT_REFLOG_ENTRIES}", "HEAD", "--", accepted_exit_codes=(0, 128)
    )
    subjects: dict[str, str] = {}
    previous_head = ""
    for entry in reversed(entries):
        commit, selector, action, subject = entry.split("\n", 3)
        second = int(selector.rpartition("{")[2].removesuffix("}"))
        if _COMMIT_CREATION.match(action) and _is_created_during(common_dir, commit, second, intervals):
            if action.startswith("commit (amend)"):
                subjects.pop(previous_head, None)
            subjects[commit] = subject
        previous_head = commit
    return list(subjects.items())


def get_recent_heads(git: Git) -> set[str]:
    """Return the last few values of HEAD, because one command line can commit on another branch and switch back."""
    return set(_read_reflog(git, "%H", _RECENT_HEAD_COUNT))


def list_stash_commits(git: Git, max_count: int) -> list[str]:
    """Return the ids of the newest stashes. `git stash list` fails if the last stash is dropped while it runs."""
    options = ["--walk-reflogs", f"--max-count={max_count}"]
    return git.run("rev-list", *options, "refs/stash", "--", accepted_exit_codes=(0, 128)).decode().split()


def list_stashed_blobs(git: Git) -> set[tuple[str, str]]:
    """Return the path and the blob id of each file in the newest stashes."""
    blobs = set()
    for stash_id in list_stash_commits(git, _MAX_STASHES):
        options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--include-untracked"]
        fields = git.run_fields("stash", "show", *options, stash_id, accepted_exit_codes=(0, 1, 128))
        for header, path in batched(fields, 2, strict=True):
            blobs.add((path, header.split(" ")[3]))
    return blobs


def _is_created_during(common_dir: Path, commit: str, second: int, intervals: Collection[tuple[float, float]]) -> bool:
    """The reflog has whole seconds, which two prompts can share. A loose object has a more precise time."""
    candidates = [(start, end) for start, end in intervals if int(start) <= second <= end]
    if not candidates:
        return False
    with suppress(FileNotFoundError):
        written_at = (common_dir / "objects" / commit[:2] / commit[2:]).stat().st_mtime
        if int(written_at) == second:
            return any(start - _FILE_CLOCK_TOLERANCE_SECONDS <= written_at <= end for start, end in candidates)
    return True


def _find_paths_edited_in_merge(git: Git, previous_head: str, merge_commit: str) -> set[str]:
    """Return the paths that `merge_commit` changes, but that the merged branch did not change."""
    merged_commit = f"{merge_commit}^2"
    merge_base = git.run("merge-base", previous_head, merged_commit, accepted_exit_codes=(0, 1, 128)).decode().strip()
    return diff_commits(git, previous_head, merge_commit).keys() - diff_commits(git, merge_base, merged_commit).keys()


def _read_reflog(git: Git, entry_format: str, max_entries: int) -> list[str]:
    """Return the entries of HEAD's reflog, newest first."""
    options = ["--walk-reflogs", "-z", f"--max-count={max_entries}", f"--format={entry_format}"]
    return git.run_fields("log", *options, "HEAD", "--", accepted_exit_codes=(0, 128))


def _to_version(blob_id: str, octal_mode: str) -> str:
    if not blob_id.strip("0"):  # git prints an id of zeros for a missing file
        return ""
    return format_version(blob_id, int(octal_mode, 8))
