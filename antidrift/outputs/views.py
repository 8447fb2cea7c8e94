"""Synchronizes the Markdown files with the monitor's state."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from antidrift.errors import AntidriftError
from antidrift.monitor import team
from antidrift.monitor.state import Alert, State, Task
from antidrift.outputs import mistakes, task_file
from antidrift.outputs.alert_files import write_alert_files
from antidrift.tree.git import Git
from antidrift.workspace import ALERTS_DIRECTORY, LOGS_DIRECTORY, Workspace, excludes, files, shared_file
from antidrift.workspace.paths import PathResolver


class _TrackingStatus(NamedTuple):
    """Whether git tracks a path. Valid while the stat signature of git's index is `index_signature`."""

    is_tracked: bool
    index_signature: object


class Views:
    """The alert files, the task file and the mistakes file.

    A failure to write one of them is recorded in `problems` under its path, and does not block the others.
    `is_stale` is true while `write_files` needs to be called again.
    """

    def __init__(self, workspace: Workspace, paths: PathResolver) -> None:
        self.problems: dict[str, str] = {}
        self.is_stale = True
        self._workspace = workspace
        self._paths = paths
        self._git = Git(workspace.root)
        self._tracking_cache: dict[str, _TrackingStatus] = {}
        self._stat_signatures: dict[str, object] = {}
        self._hidden_paths: dict[str, object] = {}  # with the signatures of the files that hide them from git
        with self._record_errors("info/exclude"):
            excludes.exclude_paths(workspace, f"{ALERTS_DIRECTORY}/", f"{LOGS_DIRECTORY}/")

    def write_files(self, state: State, now: float) -> None:
        """Write the alert files and the task file."""
        self.is_stale = False
        open_alerts = [alert for alert in state.alerts.values() if alert.is_open]
        open_alerts.sort(key=attrgetter("id"))
        with self._record_errors(ALERTS_DIRECTORY):
            if not open_alerts or self._may_write(f"{ALERTS_DIRECTORY}/alert.md"):
                write_alert_files(self._workspace, open_alerts)
        self._stat_signatures[ALERTS_DIRECTORY] = self._read_stat_signature(ALERTS_DIRECTORY)

        if any(agent.calls.task_file_locked_until > now for agent in state.agents.values()):
            self.is_stale = True  # An agent is editing the task file.
            return
        with self._record_errors(self._paths.task_file):
            self._write_task_file(state, open_alerts)

    def record_mistakes(self, task: Task) -> bool:
        """Append the entry for `task` to the mistakes file, and return whether that succeeded."""
        path = self._paths.mistakes_file
        with self._record_errors(path):
            file = files.resolve_inside_work_tree(self._workspace, path)
            if not file.exists():
                excludes.exclude_paths(self._workspace, path)
            if self._may_write(path):
                mistakes.append_mistakes_entry(file, mistakes.render_mistakes_entry(task))
        return path not in self.problems

    def check_external_edits(self) -> None:
        """Back up edits by other programs, and set `is_stale` if a file or git's index has changed."""
        for path in (self._paths.task_file, self._paths.mistakes_file):
            if self._has_changed(path):
                self.is_stale = True
                with self._record_errors(path):
                    self._read_and_back_up(path)
        if self._has_changed(ALERTS_DIRECTORY):
            self.is_stale = True

        tracking_status = self._tracking_cache.get(self._paths.task_file)
        if tracking_status and tracking_status.index_signature != self._read_index_signature():
            self.is_stale = True

    def _write_task_file(self, state: State, open_alerts: list[Alert]) -> None:
        path = self._paths.task_file
        file = files.resolve_inside_work_tree(self._workspace, path)
        old_content = self._read_and_back_up(path)
        tasks = list(state.tasks.values())
        has_marker = old_content is not None and b"antidrift:" in old_content
        if not (tasks or open_alerts or has_marker):
            return

        get_agent_label = partial(team.format_agent_label, state)
        block_lines = task_file.render_block(tasks, open_alerts, get_agent_label, is_tracked=self._is_tracked(path))
        content, marker_error = task_file.splice_block(old_content or b"", block_lines, path)
        if old_content is None:
            excludes.exclude_paths(self._workspace, path)
        if content != old_content and (has_marker or self._may_write(path)):
            if shared_file.replace_shared_file(file, content, old_content):
                self._stat_signatures[path] = files.get_stat_signature(file)
            else:
                self._stat_signatures[path] = None
                self.is_stale = True
        if marker_error:
            raise AntidriftError(marker_error)

    def _may_write(self, path: str) -> bool:
        """In a repository that only user-level hooks watch, nothing may appear in `git status`."""
        workspace = self._workspace
        if not workspace.user_hook_marker.exists():
            return True
        if workspace.config_file.exists() and self._is_tracked(path):  # The project shares this file with antidrift.
            return True
        signature = self._read_index_signature(), self._read_stat_signature(".gitignore")
        if self._hidden_paths.get(path) != signature:
            if self._is_tracked(path) or not self._git.find_ignored([path]):
                return workspace.installations_file.exists()
            self._hidden_paths[path] = signature
        return True

    def _read_and_back_up(self, path: str) -> bytes | None:
        """Return the content of `path`, and back it up if it has changed since it was last read or written."""
        signature = self._read_stat_signature(path)
        has_changed = signature != self._stat_signatures.get(path)
        self._stat_signatures[path] = signature
        content = files.read_optional(files.resolve_inside_work_tree(self._workspace, path))
        if content and has_changed:
            files.write_backup(self._workspace, path, content)
        return content

    def _has_changed(self, path: str) -> bool:
        return self._read_stat_signature(path) != self._stat_signatures.get(path)

    def _read_stat_signature(self, path: str) -> object:
        return files.get_stat_signature(self._workspace.root / path)

    def _read_index_signature(self) -> object:
        return files.get_stat_signature(self._workspace.git_dir / "index")

    def _is_tracked(self, path: str) -> bool:
        index_signature = self._read_index_signature()
        status = self._tracking_cache.get(path)
        if status is None or status.index_signature != index_signature:
            real_path = files.resolve_inside_work_tree(self._workspace, path).relative_to(self._workspace.root)
            status = _TrackingStatus(self._git.is_tracked(str(real_path)), index_signature)
            self._tracking_cache[path] = status
        return status.is_tracked

    @contextmanager
    def _record_errors(self, path: str) -> Iterator[None]:
        """Store an error raised in the block in `problems[path]` instead of propagating it."""
        self.problems.pop(path, None)
        try:
            yield
        except AntidriftError as error:
            self.problems[path] = str(error)
        except OSError as error:
            self.problems[path] = f"cannot write {path}: {error.strerror}"
