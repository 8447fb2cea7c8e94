"""Reads and refreshes the task documents that gates receive."""

import os
from datetime import datetime
from pathlib import Path

from antidrift.monitor.plans import find_unplanned_paths
from antidrift.store.documents import TaskDocument
from antidrift.tree.diffs import read_changes_since
from antidrift.tree.git import Git
from antidrift.workspace import Workspace


def list_planned_patterns(task: TaskDocument) -> list[str]:
    """Return the path patterns of the plan of `task` and of its expansions."""
    patterns: list[str] = []
    if task["plan"]:
        patterns.extend(task["plan"]["paths"])
    for expansion in task["expansions"]:
        patterns.extend(expansion["files"])
    return patterns


def refresh_task_changes(workspace: Workspace, task: TaskDocument, task_file_path: str) -> TaskDocument:
    """Return a copy of `task` with the files that changed after it opened, while no daemon was running."""
    opened_at = datetime.fromisoformat(task["opened"]).timestamp()
    recorded_paths = {*task["touched"], *task["formatted"]}
    missed_paths = []
    for diff in read_changes_since(Git(workspace.root), None, task_file_path):
        if diff.path not in recorded_paths and _get_change_time(workspace.root / diff.path) >= opened_at:
            missed_paths.append(diff.path)

    refreshed = task.copy()
    refreshed["touched"] = [*task["touched"], *missed_paths]
    if task["plan"]:
        refreshed["unplanned"] = [*task["unplanned"], *find_unplanned_paths(missed_paths, list_planned_patterns(task))]
    return refreshed


def _get_change_time(path: Path) -> float:
    """Return the ctime of `path` or, if it was deleted, that of its nearest existing parent."""
    while not os.path.lexists(path):
        path = path.parent
    return path.lstat().st_ctime
