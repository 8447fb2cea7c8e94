"""Reads and writes files in a work tree that other processes edit concurrently."""

import os
import subprocess
from pathlib import Path

from antidrift.errors import AntidriftError
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace

_MAX_BACKUPS_PER_FILE = 30


def resolve_inside_work_tree(workspace: Workspace, path: str) -> Path:
    """Resolve the symlinks in `path`, and raise AntidriftError if the result is outside the work tree or in `.git`.

    A symlink in a cloned repository must not redirect antidrift's writes.
    """
    if not workspace.git_dir.exists():  # a write would recreate a deleted or moved directory
        raise AntidriftError(f"{workspace.root} is no longer a repository")
    file = Path(os.path.realpath(workspace.root / path))
    if not file.is_relative_to(workspace.root) or ".git" in file.relative_to(workspace.root).parts:
        raise AntidriftError(f"{path} links outside the work tree, so it is not written")
    return file


def read_optional(file: Path) -> bytes | None:
    """Return the content of `file`, or None if it does not exist."""
    try:
        return file.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None


def get_stat_signature(file: Path) -> tuple[int, int, int] | None:
    """Return a value that changes whenever `file` is written or replaced, or None if `stat` fails."""
    try:
        stat_result = file.stat()
    except OSError:
        return None
    return stat_result.st_ino, stat_result.st_size, stat_result.st_ctime_ns


def replace_if_unchanged(file: Path, content: bytes, expected_content: bytes | None) -> bool:
    """Write `content` atomically if `file` still contains `expected_content`, and return whether it was written.

    An `expected_content` of None means that `file` must not exist. An existing file keeps its mode.
    """
    file.parent.mkdir(parents=".git" not in file.parts, exist_ok=True)  # must not recreate a deleted repository
    mode = None
    if expected_content is not None:
        try:
            mode = file.stat().st_mode
        except FileNotFoundError:
            return False
    return write_atomically(file, content, mode=mode, precondition=lambda: read_optional(file) == expected_content)


def write_backup(workspace: Workspace, name: str, content: bytes) -> None:
    """Store `content` as a backup of the file `name`, and delete that file's oldest backups.

    Git overwrites and cleans excluded files without confirmation, including the text that users added to them.
    """
    directory = workspace.state_directory / "backups"
    directory.mkdir(exist_ok=True)
    prefix = f"{Path(name).stem}."
    _get_backup_file(workspace, name, content).write_bytes(content)
    backups = [backup for backup in directory.iterdir() if backup.name.startswith(prefix)]
    backups.sort(key=lambda backup: backup.stat().st_mtime_ns)
    for backup in backups[:-_MAX_BACKUPS_PER_FILE]:
        backup.unlink()


def has_backup(workspace: Workspace, name: str, content: bytes) -> bool:
    return _get_backup_file(workspace, name, content).exists()


def _get_backup_file(workspace: Workspace, name: str, content: bytes) -> Path:
    import hashlib  # slow, and every command imports this module

    digest = hashlib.sha256(content).hexdigest()[:10]
    return workspace.state_directory / "backups" / f"{Path(name).stem}.{digest}.md"


def list_project_paths(workspace: Workspace) -> list[str]:
    """Return the tracked files, and the untracked ones that git does not ignore."""
    command = ["git", "-C", str(workspace.root), "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    return os.fsdecode(output).split("\0")[:-1]
