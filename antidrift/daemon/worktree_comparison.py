"""Finds, on a background thread, the lines that agents have changed both here and in another worktree."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.daemon.loop import Loop
from antidrift.errors import GitError
from antidrift.monitor import team
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import WorktreeOverlap, WorktreesCompared
from antidrift.monitor.state import ChangedFile
from antidrift.tree import worktree_changes
from antidrift.tree.worktree_changes import (
    AGENT_CHANGES_FILE,
    AgentChange,
    AgentChanges,
    IncompleteWriteError,
    WorktreeChanges,
)
from antidrift.workspace import Workspace, registry, storage
from antidrift.workspace.files import get_stat_signature
from antidrift.workspace.paths import is_outside

_MAX_FILES_PER_TASK = 2000
_MAX_COMPARED_FILES = 200  # for each other worktree
_PAUSE_FACTOR = 10  # times the duration of the last run, so that the comparison does not delay hooks


class WorktreeComparison:
    """The methods run on the loop unless stated otherwise."""

    def __init__(
        self, workspace: Workspace, loop: Loop, context: MonitorContext, on_result: Callable[[WorktreesCompared], None]
    ) -> None:
        self._workspace = workspace
        self._loop = loop
        self._context = context
        self._on_result = on_result
        self._changes = worktree_changes.read_agent_changes(workspace)
        self._recorded_contents: dict[tuple[int, str], str] = {}  # by task id and path
        self._has_unpublished_changes = False
        self._compared_files: list[Path] = []  # those that the last run read, here and elsewhere
        self._input_signatures: dict[Path, object] | None = None
        self._overlaps: list[WorktreeOverlap] | None = None
        self._is_running = False
        self._next_run_time = 0.0

    def record_changes(self) -> None:
        """Accumulate the changed files, which a task resets with each prompt."""
        contents = {}
        for task in self._context.state.tasks.values():
            for path, changed_file in islice(task.unit.changes.files.items(), _MAX_FILES_PER_TASK):
                contents[task.id, path] = changed_file.content
                if self._recorded_contents.get((task.id, path)) != changed_file.content:
                    self._record_change(path, changed_file)
        self._recorded_contents = contents

    def tick(self) -> None:
        self.record_changes()
        if self._has_unpublished_changes:
            self._changes = worktree_changes.filter_recent_changes(self._changes, self._context.now)
            with suppress(OSError):  # repeated on the next tick
                worktree_changes.write_agent_changes(self._workspace, self._changes)
                self._has_unpublished_changes = False
        if self._is_running or time.monotonic() < self._next_run_time:
            return
        signatures: dict[Path, object] = {file: get_stat_signature(file) for file in self._list_input_files()}
        if signatures == self._input_signatures:
            return
        self._input_signatures = signatures
        if signatures:
            self._is_running = True
            threading.Thread(
                target=self._compare_worktrees, args=(dict(self._changes),), name="worktrees", daemon=True
            ).start()
        else:
            self._finish_run([], [])

    def _record_change(self, path: str, changed_file: ChangedFile) -> None:
        # git follows a rename, and a lock file is regenerated rather than merged.
        is_excluded = changed_file.rename_partner or is_outside(path) or classify_path(path) is FileKind.LOCK
        if is_excluded or changed_file.is_formatting_only:
            return
        earlier_change = self._changes.get(path)
        self._changes[path] = AgentChange(
            baseline=earlier_change.baseline if earlier_change else changed_file.baseline,
            changed_at=self._context.now,
            agent_names=[team.format_agent_label(self._context.state, key) for key in changed_file.agent_keys],
            agent_keys=list(changed_file.agent_keys),
        )
        self._has_unpublished_changes = True

    def _list_input_files(self) -> list[Path]:
        """Return the files on which the result depends, or none if there is nothing to compare."""
        common_dir = self._workspace.common_dir
        if not self._changes or not (linked_git_dirs := storage.list_linked_git_dirs(common_dir)):
            return []
        files = list(self._compared_files)
        for git_dir in (common_dir, *linked_git_dirs):
            # The reflog changes with each commit, merge and checkout, which can move the merge base.
            files += [storage.find_state_directory(git_dir) / AGENT_CHANGES_FILE, git_dir / "logs/HEAD"]
        return files

    def _compare_worktrees(self, changes: AgentChanges) -> None:
        """Runs on the background thread."""
        start_time = time.monotonic()
        overlaps = []
        compared_files = []
        try:
            for sibling in registry.list_existing_siblings(self._workspace):
                assert sibling.workspace is not None
                other = WorktreeChanges(sibling.workspace, worktree_changes.read_agent_changes(sibling.workspace))
                paths = sorted(changes.keys() & other.changes.keys())[:_MAX_COMPARED_FILES]
                for path in paths:
                    compared_files += [self._workspace.root / path, sibling.root / path]
                overlaps += _find_overlaps(WorktreeChanges(self._workspace, changes), other, sibling.name, paths)
        except IncompleteWriteError:
            self._loop.call_soon(self._discard_run)
            return
        except Exception:
            logging.exception("Internal error")
        self._next_run_time = time.monotonic() + _PAUSE_FACTOR * (time.monotonic() - start_time)
        self._loop.call_soon(lambda: self._finish_run(overlaps, compared_files))

    def _discard_run(self) -> None:
        """Retain the previous result, and compare again on the next tick."""
        self._is_running = False
        self._input_signatures = None

    def _finish_run(self, overlaps: list[WorktreeOverlap], compared_files: list[Path]) -> None:
        self._is_running = False
        self._compared_files = compared_files
        if overlaps != self._overlaps:
            self._overlaps = overlaps
            self._on_result(WorktreesCompared(self._context.now, overlaps))


def _find_overlaps(
    own: WorktreeChanges, other: WorktreeChanges, other_name: str, paths: list[str]
) -> list[WorktreeOverlap]:
    if not paths:
        return []
    try:
        line_numbers_by_path = worktree_changes.compare_worktrees(own, other, paths)
    except GitError, OSError:  # the other worktree is being removed
        return []
    overlaps = []
    for path, line_numbers in line_numbers_by_path.items():
        overlap = WorktreeOverlap(
            worktree_name=other_name,
            path=path,
            line_numbers=line_numbers,
            agent_keys=own.changes[path].agent_keys,
            agent_names=own.changes[path].agent_names,
            other_agent_names=other.changes[path].agent_names,
        )
        overlaps.append(overlap)
    return overlaps
