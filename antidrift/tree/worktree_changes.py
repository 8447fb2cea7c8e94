"""Each daemon publishes the files that its agents have changed, and compares them with those of other worktrees."""

import json
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from antidrift.analysis.line_overlaps import BranchVersions, find_overlapping_lines
from antidrift.tree.diffs import read_work_tree_file
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.util.file_clock import MAX_WRITE_SECONDS
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace

AGENT_CHANGES_FILE = "agent-changes.json"  # in a state directory
_RETENTION_SECONDS = 7 * 86_400  # that of the snapshots of the baselines
_MAX_FILE_BYTES = 1 << 20


class IncompleteWriteError(Exception):
    """A file was truncated so recently that its writer may not have written the content yet."""


class AgentChange(Struct, kw_only=True):
    baseline: str  # the file's version before the first change
    changed_at: float
    agent_names: list[str]
    agent_keys: list[str]


type AgentChanges = dict[str, AgentChange]  # by path


class WorktreeChanges(NamedTuple):
    workspace: Workspace
    changes: AgentChanges


def read_agent_changes(workspace: Workspace) -> AgentChanges:
    try:
        content = (workspace.state_directory / AGENT_CHANGES_FILE).read_bytes()
        changes = msgspec.convert(json.loads(content), dict[str, AgentChange])
    except OSError, ValueError:
        return {}
    return filter_recent_changes(changes, time.time())


def write_agent_changes(workspace: Workspace, changes: AgentChanges) -> None:
    content = json.dumps(msgspec.to_builtins(changes))  # unlike msgspec, json accepts non-UTF-8 names
    write_atomically(workspace.state_directory / AGENT_CHANGES_FILE, content.encode())


def filter_recent_changes(changes: AgentChanges, now: float) -> AgentChanges:
    return {path: change for path, change in changes.items() if now - change.changed_at < _RETENTION_SECONDS}


def compare_worktrees(own: WorktreeChanges, other: WorktreeChanges, paths: list[str]) -> dict[str, list[int]]:
    """Return, by path, the numbers of the lines in `own` that agents have changed in both worktrees."""
    git = Git(own.workspace.root)
    other_head = Git(other.workspace.root).resolve_revision()
    # The exit code is 1 for unrelated histories, and 128 before the first commit.
    merge_base = git.run("merge-base", "HEAD", other_head, accepted_exit_codes=(0, 1, 128)).decode().strip()
    if not merge_base:
        return {}
    base_contents = git.read_blobs(f"{merge_base}:{path}" for path in paths)
    own_baselines = _read_baselines(own, paths, git)
    other_baselines = _read_baselines(other, paths, git)
    overlaps = {}
    for path, optional_base in zip(paths, base_contents, strict=True):
        base = optional_base or b""
        own_versions = BranchVersions(own_baselines.get(path, base), _read_file(own.workspace.root / path))
        other_versions = BranchVersions(other_baselines.get(path, base), _read_file(other.workspace.root / path))
        if not all(map(_is_comparable, (base, *own_versions, *other_versions))):
            continue
        if line_numbers := find_overlapping_lines(base, own_versions, other_versions):
            overlaps[path] = line_numbers
    return overlaps


def _read_baselines(worktree: WorktreeChanges, paths: list[str], git: Git) -> dict[str, bytes]:
    """Omit the paths whose baseline is no longer stored."""
    versions = {path: worktree.changes[path].baseline for path in paths}
    snapshots = Snapshots(worktree.workspace.state_directory / "snapshots", git)
    contents = {"": b"", **snapshots.read_contents(set(versions.values()))}
    return {path: contents[version] for path, version in versions.items() if version in contents}


def _read_file(file: Path) -> bytes:
    content = read_work_tree_file(file)
    if content == b"" and 0 <= time.time() - file.lstat().st_mtime < MAX_WRITE_SECONDS:
        raise IncompleteWriteError
    return content or b""


def _is_comparable(content: bytes) -> bool:
    return len(content) <= _MAX_FILE_BYTES and b"\0" not in content
