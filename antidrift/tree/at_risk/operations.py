"""Finds what one operation would destroy, before other copies of that content are considered."""

import codecs
import os
import subprocess
from itertools import batched
from pathlib import Path

from msgspec import structs

from antidrift.analysis.at_risk import AtRiskItem, is_retained
from antidrift.shell.destructive.model import (
    Clean,
    DeleteBranches,
    Discard,
    DropStash,
    Operation,
    Overwrite,
    Remove,
    RemoveWorktree,
)
from antidrift.tree.at_risk import commits
from antidrift.tree.at_risk.collector import FileCollector
from antidrift.tree.at_risk.copies import read_small_file
from antidrift.tree.at_risk.precheck import is_harmless
from antidrift.tree.at_risk.scope import GuardScope
from antidrift.tree.at_risk.status import find_repository, list_submodules, read_uncommitted
from antidrift.tree.git import Git

_LISTING_TIMEOUT_SECONDS = 20
_PATHSPECS_PER_PROCESS = 500
_CLEAN_OUTPUT_PREFIX = b"Would remove "


def list_affected_items(scope: GuardScope, operation: Operation) -> list[AtRiskItem]:
    """Return the uncommitted content that `operation`, a result of `GuardScope.select_operations`, would destroy."""
    if operation.is_in_submodules:
        return _inspect_submodules(scope, operation)
    if operation.listing:
        operation = _run_listing(scope, operation)
    if is_harmless(scope, operation):
        return []
    match operation:
        case Remove():
            return _inspect_removal(scope, operation)
        case Overwrite():
            return _inspect_overwrite(scope, operation)
        case Discard():
            return _inspect_discard(scope, operation)
        case Clean():
            return _inspect_clean(scope, operation)
        case RemoveWorktree():
            return _inspect_worktree_removal(scope, operation)
        case DropStash():
            return _set_repository(scope, operation, _inspect_stash_drop(operation))
        case DeleteBranches():
            return _set_repository(scope, operation, _inspect_branch_deletion(operation))
    return []


def _open_repository(operation: Operation) -> Git:
    return Git(Path(find_repository(operation.directory)))


def _set_repository(scope: GuardScope, operation: Operation, commit_items: list[AtRiskItem]) -> list[AtRiskItem]:
    for item in commit_items:
        item.repository = scope.to_relative(find_repository(operation.directory))
        item.path = item.repository
    return commit_items


def _inspect_submodules(scope: GuardScope, operation: Operation) -> list[AtRiskItem]:
    directories = list_submodules(operation.directory)
    if operation.directory not in scope.worktree_roots and os.path.isfile(f"{operation.directory}/.git"):
        directories.append(operation.directory)  # the command names this submodule
    items = []
    for directory in directories:
        inner_operation = structs.replace(operation, directory=directory, is_in_submodules=False)
        if isinstance(operation, Remove):
            paths = [os.path.join(directory, path) for path in operation.paths]
            inner_operation.paths = scope.select_removed_paths(paths, is_recursive=operation.is_recursive)
        items += list_affected_items(scope, inner_operation)
    return items


def _run_listing(scope: GuardScope, operation: Operation) -> Operation:
    """Return `operation` with the output of its listing added to its paths."""
    output = subprocess.run(
        operation.listing,
        cwd=operation.directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_LISTING_TIMEOUT_SECONDS,
        check=False,
    ).stdout
    paths = tuple(os.fsdecode(output).split("\0")[:-1])
    if isinstance(operation, Remove):
        absolute_paths = [os.path.join(operation.directory, path) for path in paths]
        paths = scope.select_removed_paths(absolute_paths, is_recursive=operation.is_recursive)
    return structs.replace(operation, paths=operation.paths + paths)


def _inspect_removal(scope: GuardScope, operation: Remove) -> list[AtRiskItem]:
    collector = FileCollector(scope)
    if not operation.is_certain and scope.root in operation.paths:
        collector.add_repository_paths(scope.root, [scope.root])
    else:
        collector.add_removed_paths(operation.paths, includes_index=operation.is_tracked_only)
    if operation.is_tracked_only:
        return [item for item in collector.items if item.kind in ("tracked", "staged")]
    return collector.items


def _inspect_overwrite(scope: GuardScope, operation: Overwrite) -> list[AtRiskItem]:
    collector = FileCollector(scope)
    collector.add_removed_paths(operation.paths)
    if not collector.items or (operation.is_ignored_only and collector.items[0].kind != "ignored"):
        return []
    item = collector.items[0]
    item.effect = "overwrite"
    item.is_truncated = operation.text == ""
    new_content = read_small_file(operation.source)
    if operation.text is not None:
        new_content = operation.text.encode(errors="replace")
    old_content = read_small_file(operation.paths[0])
    if old_content is None or new_content is None:
        return [item]
    (committed_content,) = Git(Path(scope.root, item.repository)).read_blobs([item.committed_id])
    if is_retained(old_content, new_content, committed_content or b""):
        return []
    return [item]


def _inspect_discard(scope: GuardScope, operation: Discard) -> list[AtRiskItem]:
    git = Git(Path(operation.directory))
    if operation.may_start_with_revision and operation.paths and _resolve_tree(git, operation.paths[0]):
        operation = structs.replace(
            operation, revision=operation.paths[0], paths=operation.paths[1:], writes_index=True
        )
    source_tree = _resolve_tree(git, operation.revision) if operation.revision else ""
    items = []
    for pathspecs in batched(operation.paths, _PATHSPECS_PER_PROCESS, strict=False):
        items += _list_discarded_files(scope, operation, list(pathspecs), source_tree)
    for item in items:
        item.effect = "discard"
    if operation.moves_head and source_tree:
        items += _set_repository(scope, operation, _inspect_head_move(operation))
    return items


def _resolve_tree(git: Git, revision: str) -> str:
    output = git.run(
        "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{tree}}", accepted_exit_codes=(0, 1, 128)
    )
    return output.decode().strip()


def _list_discarded_files(
    scope: GuardScope, operation: Discard, pathspecs: list[str], source_tree: str
) -> list[AtRiskItem]:
    git = Git(Path(operation.directory))
    repository = find_repository(operation.directory)
    uncommitted = read_uncommitted(git, pathspecs, include_untracked=False)
    status_by_path = {}  # "A" if only the index has the path, "D" if only `source_tree` does
    if source_tree:
        options = ["--cached", "-z", "--name-status", "--no-renames", "--diff-filter=AD"]
        fields = git.run_fields("--no-literal-pathspecs", "diff-index", *options, source_tree, "--", *pathspecs)
        status_by_path = {path: status for status, path in batched(fields, 2, strict=True)}
    collector = FileCollector(scope)
    for path, tracked_file in uncommitted.tracked.items():
        is_retained_by_overlay = operation.is_overlay and status_by_path.get(path) == "A"
        if tracked_file.index_id and path not in uncommitted.skipped_paths and not is_retained_by_overlay:
            collector.add_tracked_file(repository, uncommitted, path, includes_index=operation.writes_index)
    # Git also replaces an untracked file or directory that is in the way of a file of `source_tree`.
    added_files = [f"{repository}/{path}" for path, status in status_by_path.items() if status == "D"]
    collector.add_removed_paths(scope.select_removed_paths(added_files, is_recursive=True))
    if uncommitted.submodule_paths and (operation.recurses_into_submodules or _get_flag(git, "submodule.recurse")):
        for path in uncommitted.submodule_paths:
            if os.path.lexists(f"{repository}/{path}/.git"):
                reset = Discard(directory=f"{repository}/{path}", paths=(".",), revision="HEAD", writes_index=True)
                reset.recurses_into_submodules = True
                collector.items += _inspect_discard(scope, reset)
    return collector.items


def _get_flag(git: Git, key: str, default: str = "false") -> bool:
    return git.run("config", "--type=bool", f"--default={default}", key).strip() == b"true"


def _read_branch_name(git: Git) -> str:
    return os.fsdecode(git.run("branch", "--show-current")).strip()


def _inspect_head_move(operation: Discard) -> list[AtRiskItem]:
    name = _read_branch_name(_open_repository(operation))
    if not name:
        return []
    deletion = DeleteBranches(directory=operation.directory, names=(name,), new_revision=operation.revision)
    return _inspect_branch_deletion(deletion)


def _inspect_clean(scope: GuardScope, operation: Clean) -> list[AtRiskItem]:
    git = Git(Path(operation.directory))
    if "-f" not in operation.options and _get_flag(git, "clean.requireForce", default="true"):
        return []
    output = git.run("--no-literal-pathspecs", "clean", "--dry-run", *operation.options, "--", *operation.paths)
    paths = []
    for line in output.split(b"\n"):
        if line.startswith(_CLEAN_OUTPUT_PREFIX):
            path = line.removeprefix(_CLEAN_OUTPUT_PREFIX)
            if path.startswith(b'"'):  # `git clean` has no -z, and quotes unusual names as C strings
                path = codecs.decode(path[1:-1], "unicode_escape").encode("latin-1")
            paths.append(os.path.join(operation.directory, os.fsdecode(path)))
    collector = FileCollector(scope)
    collector.add_removed_paths(scope.select_removed_paths(paths, is_recursive=True))
    return collector.items


def _inspect_worktree_removal(scope: GuardScope, operation: RemoveWorktree) -> list[AtRiskItem]:
    collector = FileCollector(scope)
    for path in operation.paths:
        if os.path.isfile(f"{path}/.git"):
            collector.add_removed_paths([path])
            collector.items += _inspect_detached_head(scope, path)
            if operation.deletes_branch and (name := _read_branch_name(Git(Path(path)))):
                collector.items += _inspect_branch_deletion(DeleteBranches(directory=scope.root, names=(name,)))
    if not operation.is_forced and any(item.kind in ("tracked", "untracked", "staged") for item in collector.items):
        return []
    return collector.items


def _inspect_detached_head(scope: GuardScope, worktree: str) -> list[AtRiskItem]:
    git = Git(Path(worktree))
    item = AtRiskItem(kind="commits", path=".", name=os.path.basename(worktree), object_id=git.resolve_revision())
    is_same_repository = worktree in scope.worktree_roots
    if is_same_repository and item.object_id and commits.inspect_branch(Git(scope.workspace.root), item, ()):
        return [item]
    return []


def _inspect_stash_drop(operation: DropStash) -> list[AtRiskItem]:
    git = _open_repository(operation)
    stashes = commits.list_stashes(git)
    if operation.reference and stashes:
        commit = git.resolve_revision(operation.reference)
        stashes = [stash for stash in stashes if stash.object_id == commit]
    return [stash for stash in stashes if commits.inspect_stash(git, stash)]


def _inspect_branch_deletion(operation: DeleteBranches) -> list[AtRiskItem]:
    git = _open_repository(operation)
    new_commit = git.resolve_revision(operation.new_revision) if operation.new_revision else ""
    items = []
    for branch in commits.list_branches(git):
        if operation.names and branch.name not in operation.names:
            continue
        if operation.new_revision:
            branch.kind = "commits"
        if commits.inspect_branch(git, branch, operation.names or [branch.name], new_commit):
            items.append(branch)
    return items
