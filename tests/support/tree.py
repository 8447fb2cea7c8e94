"""Captures a work tree's content for comparison."""

import os
import stat

_MANAGED_PREFIXES = (".git", ".agents", ".claude", "ACTIVE_TASKS.md", "MISTAKES.md")
_TEMPORARY_FILE_PREFIX = ".antidrift-partial-"


def snapshot_tree(root):
    """Map each path, except antidrift's and git's, to a file's content and mode or to a symlink's target."""
    snapshot = {}
    for path in root.rglob("*"):
        relative_path = str(path.relative_to(root))
        if relative_path.startswith(_MANAGED_PREFIXES) or path.name.startswith(_TEMPORARY_FILE_PREFIX):
            continue
        if path.is_symlink():
            snapshot[relative_path] = os.readlink(path)
        elif path.is_file():
            snapshot[relative_path] = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return snapshot
