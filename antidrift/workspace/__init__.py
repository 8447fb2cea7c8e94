"""The locations of one work tree's files. Every command imports this module, so it has no slow imports."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from antidrift.errors import GitError
from antidrift.workspace import storage

# Relative to the work tree.
CONFIG_PATH = ".agents/config.toml"
ALERTS_DIRECTORY = ".agents/alerts"
LOGS_DIRECTORY = ".agents/logs"
REGRESSION_REPORT_PATH = "regression_report.json"
DEFAULT_TASK_FILE = "ACTIVE_TASKS.md"
_SHARED_TASK_FILE = "memory/ACTIVE_TASKS.md"

# Relative to the state directory.
DATABASE_FILE = "antidrift.db"
LOCK_FILE = "lock"
SOCKET_FILE = "socket"


class Workspace(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked worktree

    @classmethod
    def find(cls, directory: Path) -> Self:
        """Return the workspace that contains `directory`, or raise GitError."""
        query = ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"]
        try:
            process = subprocess.run(["git", "-C", directory, *query], capture_output=True, check=False)
        except FileNotFoundError:
            raise GitError("git is not installed, or not on PATH") from None
        if process.returncode:
            reason = os.fsdecode(process.stderr).partition("\n")[0].removeprefix("fatal: ")
            raise GitError(f"{directory.absolute()} is not inside a git work tree ({reason})")
        paths = [Path(directory, os.fsdecode(line)).resolve() for line in process.stdout.splitlines()]
        return cls(*paths)

    @property
    def is_linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def main_worktree(self) -> Self:
        """If the git directory is bare or separate, its `root` is merely the parent of that."""
        if not self.is_linked:
            return self
        return self._replace(root=self.common_dir.parent, git_dir=self.common_dir)

    @property
    def config_file(self) -> Path:
        """A linked worktree without a config file uses the main worktree's, so an untracked config applies to it.

        While an agent's change to that file awaits `config accept`, it uses the copy that is active there.
        """
        local_file = self.root / CONFIG_PATH
        if not self.is_linked or local_file.exists():
            return local_file
        main_worktree = self.main_worktree
        if main_worktree.pending_config_marker.exists():
            return main_worktree.active_config_file
        if main_worktree.config_file.exists():
            return main_worktree.config_file
        return local_file

    @property
    def state_directory(self) -> Path:
        if self.is_linked:
            return storage.find_state_directory(self.git_dir)
        return self.state_entry

    @property
    def state_entry(self) -> Path:
        """The state directory or, in a linked worktree, the one that points to it. Installed hooks have this path."""
        return self.git_dir / storage.STATE_DIRECTORY_NAME

    @property
    def common_state_directory(self) -> Path:
        """The main worktree's state directory, which also contains those of the linked worktrees."""
        return self.common_dir / storage.STATE_DIRECTORY_NAME

    @property
    def database(self) -> Path:
        return self.state_directory / DATABASE_FILE

    @property
    def daemon_log(self) -> Path:
        return self.state_directory / "daemon.log"

    @property
    def active_config_file(self) -> Path:
        return self.state_directory / "config-in-force.toml"

    @property
    def active_user_config_file(self) -> Path:
        """The copy of the user-level config that this work tree's daemon last loaded, unless that was empty."""
        return self.state_directory / "user-config-in-force.toml"

    @property
    def pending_config_marker(self) -> Path:
        """The file that exists while an agent's change to the config awaits `config accept`."""
        return self.state_directory / "config-held"

    @property
    def accepted_file(self) -> Path:
        return self.state_directory / "accepted.json"

    @property
    def accepted_checks_file(self) -> Path:
        return self.accepted_file.with_name("accepted-checks.json")

    @property
    def installations_file(self) -> Path:
        return self.state_directory / "installed.json"

    @property
    def decision_spool(self) -> Path:
        """The file of the decisions that hooks made while no daemon responded."""
        return self.state_directory / "decisions.jsonl"

    @property
    def offline_state_file(self) -> Path:
        """The monitor's state as hooks have advanced it while no daemon responded, until a daemon's next tick."""
        return self.state_directory / "offline-state.json"

    @property
    def uninstalled_marker(self) -> Path:
        """The file that exists from `uninstall` until `init`, while a running client may still have the old hooks."""
        return self.state_directory / "uninstalled"

    @property
    def opt_out_marker(self) -> Path:
        """The file that makes user-level hooks skip every worktree of the repository, from `uninstall` until `init`."""
        return self.common_dir / "antidrift/opted-out"

    @property
    def user_hook_marker(self) -> Path:
        """The file that exists once a user-level or plugin hook has run in this work tree."""
        return self.state_directory / "user-level-hooks"

    @property
    def failed_start_marker(self) -> Path:
        """The file that contains the error of a daemon that a hook could not start, until a daemon runs."""
        return self.state_directory / "failed-start"

    def list_worktrees(self) -> list[Self]:
        """Return every existing work tree of this repository, this one first."""
        command = ["git", "-C", str(self.root), "worktree", "list", "--porcelain"]  # -z requires git 2.36
        worktrees = [self]
        for field in os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout).split("\n"):
            if field.startswith("worktree "):
                with suppress(GitError):  # a bare repository, or a deleted directory
                    worktrees.append(self.find(Path(field.removeprefix("worktree "))))
        return [worktree for worktree in dict.fromkeys(worktrees) if worktree.common_dir == self.common_dir]

    def list_shared_files(self, file: Path) -> list[Path]:
        """Return the path that the state file `file` has in each worktree of the repository, including removed ones."""
        return [directory / file.name for directory in storage.list_state_directories(self.common_dir)]

    def get_task_file_path(self, configured_path: str) -> str:
        """Return the task file's path relative to the work tree. `configured_path` is `active_tasks_file`."""
        if configured_path:
            return os.path.normpath(configured_path)
        if (self.root / _SHARED_TASK_FILE).exists():
            return _SHARED_TASK_FILE
        return DEFAULT_TASK_FILE

    def create_state_directory(self) -> None:
        if self.is_linked:
            storage.link_state_directory(self.git_dir, self.common_dir)
        self.state_directory.mkdir(mode=0o700, exist_ok=True)
        self.state_directory.chmod(0o700)

    def contains_directory(self, directory: str) -> bool:
        """Return whether `directory` is in this work tree, and not in a repository or worktree nested inside it."""
        path = Path(directory).resolve()
        if not path.is_relative_to(self.root):
            return False
        while path != self.root:
            if (path / ".git").exists():
                return False
            path = path.parent
        return True

    def find_root_alias(self, directory: str) -> str:
        """Return the prefix of `directory` that resolves to `root` through a symlink, or "" if there is none."""
        path = Path(directory)
        for ancestor in (path, *path.parents):
            if ancestor != self.root and ancestor.resolve() == self.root:
                return str(ancestor)
        return ""
