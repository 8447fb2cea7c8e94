"""Installs the git hooks that run the pre-commit gate, preserving the user's own hooks."""

import os
import re
from pathlib import Path

from antidrift.install.launchers import GIT_LAUNCHER_PATH, write_git_launcher
from antidrift.tree.git import Git
from antidrift.workspace import Workspace

_HOOK_NAMES = ("pre-commit", "commit-msg")  # the message is available only in commit-msg
_BACKUP_SUFFIX = ".before-antidrift"
_SHEBANG = b"#!/bin/sh\n"
_SHELL_SHEBANG = re.compile(rb"#![^\r\n]*\b(?:ba|da|z|k)?sh\b[^\r\n]*\n")
_MANAGED_BLOCK = re.compile(rb"# antidrift:begin\n.*?# antidrift:end\n", re.DOTALL)
_EXEC_BACKUP_LINE = f'[ ! -x "$0{_BACKUP_SUFFIX}" ] || exec "$0{_BACKUP_SUFFIX}" "$@"\n'.encode()


def install_git_hook(workspace: Workspace) -> list[Path]:
    """Install the launcher and the hooks that call it, and return the paths of the hooks.

    The hooks contain no absolute path, because core.hooksPath may be tracked or shared.
    """
    write_git_launcher(workspace)
    hook_paths = _get_hook_paths(workspace)
    for hook_path in hook_paths:
        _insert_managed_block(hook_path)
    return hook_paths


def remove_git_hook(workspace: Workspace) -> list[Path]:
    """Restore the user's hooks, and return the paths of those that contained antidrift's block."""
    launcher_path = workspace.common_dir / GIT_LAUNCHER_PATH
    if not launcher_path.exists():  # a block in a shared hooks directory then belongs to another repository
        return []
    launcher_path.unlink()
    hook_paths = list(filter(_has_managed_block, _get_hook_paths(workspace)))
    for hook_path in hook_paths:
        _remove_managed_block(hook_path)
    return hook_paths


def list_inactive_git_hooks(workspace: Workspace) -> list[Path]:
    """Return the hooks that do not call the launcher, as after another tool replaced them or set core.hooksPath."""
    return [path for path in _get_hook_paths(workspace) if not (_has_managed_block(path) and os.access(path, os.X_OK))]


def _insert_managed_block(hook_path: Path) -> None:
    hook_path.parent.mkdir(parents=True, exist_ok=True)
    block = _render_managed_block(hook_path.name)
    if not os.path.lexists(hook_path):
        _write_executable(hook_path, _SHEBANG + block)
        return

    if not hook_path.is_symlink() and os.access(hook_path, os.X_OK):
        user_content = _read_user_content(hook_path)
        shebang = _SHELL_SHEBANG.match(user_content)
        if shebang:
            # Edit in place, since many hooks dispatch on their file name. Insert at the top, since many end in
            # `exec` or `exit`.
            hook_path.write_bytes(shebang[0] + block + user_content[shebang.end() :])
            return

    hook_path.rename(_get_backup_path(hook_path))
    _write_executable(hook_path, _SHEBANG + block + _EXEC_BACKUP_LINE)


def _remove_managed_block(hook_path: Path) -> None:
    user_content = _read_user_content(hook_path)
    backup_path = _get_backup_path(hook_path)
    if user_content == _SHEBANG + _EXEC_BACKUP_LINE and os.path.lexists(backup_path):
        backup_path.replace(hook_path)
    elif user_content in (_SHEBANG, _SHEBANG + _EXEC_BACKUP_LINE):
        hook_path.unlink()
    else:
        hook_path.write_bytes(user_content)


def _has_managed_block(hook_path: Path) -> bool:
    return hook_path.is_file() and _MANAGED_BLOCK.search(hook_path.read_bytes()) is not None


def _read_user_content(hook_path: Path) -> bytes:
    return _MANAGED_BLOCK.sub(b"", hook_path.read_bytes())


def _get_backup_path(hook_path: Path) -> Path:
    return Path(f"{hook_path}{_BACKUP_SUFFIX}")


def _get_hook_paths(workspace: Workspace) -> list[Path]:
    output = Git(workspace.root).run("rev-parse", "--git-path", "hooks")
    hooks_directory = (workspace.root / os.fsdecode(output.rstrip(b"\n"))).resolve()
    return [hooks_directory / name for name in _HOOK_NAMES]


def _render_managed_block(hook_name: str) -> bytes:
    return (
        "# antidrift:begin\n"
        f'antidrift_hook="$(git rev-parse --git-common-dir)/{GIT_LAUNCHER_PATH}"\n'
        f'if [ -x "$antidrift_hook" ]; then "$antidrift_hook" {hook_name} "$@" || exit 1; fi\n'
        "# antidrift:end\n"
    ).encode()


def _write_executable(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    path.chmod(0o755)
