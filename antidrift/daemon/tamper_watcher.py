"""Watches the config and the hook settings, and distinguishes the user's changes from an agent's."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from antidrift.clients import HOOK_ADAPTERS
from antidrift.clients.hooks import HookProblem
from antidrift.config import read_config_bytes
from antidrift.daemon.config_manager import ConfigManager
from antidrift.errors import AntidriftError, ConfigError
from antidrift.install import client_hooks, user_hooks
from antidrift.install.user_records import get_user_records_file, has_user_level_hooks
from antidrift.monitor.attribution import find_change_author
from antidrift.monitor.control_events import ConfigChanged, HooksInstalled, ProtectedFileChanged, ProtectedFileCleared
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import Attribution
from antidrift.rules.policy import Policy
from antidrift.util.files import write_atomically
from antidrift.workspace import CONFIG_PATH, Workspace, files
from antidrift.workspace.user_directories import get_held_user_config_file, get_user_config_file

_MAX_LOG_LAG_SECONDS = 15.0  # for this long, a change with no author is matched against new log events


class _ChangeInterval(NamedTuple):
    """The interval in which a file changed."""

    earliest_time: float
    latest_time: float


class _HookFile(NamedTuple):
    """A settings file that has the entries of an installation, or can only disable them."""

    client: str
    name: str  # relative to the work tree or to `~`, or absolute
    find_problems: Callable[[Path, Mapping[str, str]], list[HookProblem]]
    has_entries: Callable[[], bool] = lambda: True
    write_entries: Callable[[], None] = lambda: None


class TamperWatcher:
    def __init__(
        self, workspace: Workspace, config_manager: ConfigManager, monitor: Monitor, started_at: float
    ) -> None:
        self.policy = Policy(config_manager.config)
        self._workspace = workspace
        self._config_manager = config_manager
        self._monitor = monitor
        self._started_at = started_at
        self._user_records_file = get_user_records_file()
        self._user_config_file = get_user_config_file()
        self._user_config_path = monitor.context.paths.to_relative(str(self._user_config_file))
        self._previous_user_config = b""
        self._hook_files: list[_HookFile] = []
        self._stat_signatures: dict[Path, object] = {}
        self._unattributed_changes: dict[str, _ChangeInterval] = {}  # by the file's name in the settings
        self._last_seen_times: dict[Path, float] = {}
        self._reload_installations(started_at)

    def reload_config(self, now: float) -> None:
        self._check_user_config(now)
        manager = self._config_manager
        interval = self._get_change_interval(self._workspace.config_file)
        author = self._find_author(CONFIG_PATH, interval)
        can_roll_back = self._workspace.active_config_file.exists() and not manager.has_pending_change
        self._unattributed_changes.pop(CONFIG_PATH, None)
        has_changed = manager.reload_config(changed_by_agent=author is not None)
        if has_changed and can_roll_back and author is None:
            self._unattributed_changes[CONFIG_PATH] = interval
        if manager.error_message:
            logging.warning("%s", manager.error_message)
        self._publish_config(now, author)

    def accept_config(self, now: float, content: bytes) -> None:
        if content != read_config_bytes(self._workspace.config_file):
            raise AntidriftError(f"{CONFIG_PATH} changed meanwhile; run `antidrift config accept` again")
        if self._config_manager.is_user_config_held or get_held_user_config_file().exists():
            self.reload_config(now)  # The command has accepted the user-level config too.
        self._config_manager.accept_config(content)
        self._unattributed_changes.pop(CONFIG_PATH, None)
        self._publish_config(now, None)

    def check_files(self, now: float, environment: Mapping[str, str]) -> None:
        self._reload_installations(now)
        self._recheck_config_author(now)
        self._hold_user_config(now)
        watched_files = [self._workspace.config_file, self._user_config_file]
        for hook_file in self._hook_files:
            file = self._workspace.root / os.path.expanduser(hook_file.name)
            watched_files.append(file)
            self._check_hook_file(now, hook_file, file, environment)
        for name, interval in list(self._unattributed_changes.items()):
            if now - interval.latest_time >= _MAX_LOG_LAG_SECONDS:
                del self._unattributed_changes[name]
        for file in watched_files:
            if file.exists():
                self._last_seen_times[file] = now

    def _reload_installations(self, now: float) -> None:
        workspace = self._workspace
        changes = list(map(self._update_stat_signature, (workspace.installations_file, self._user_records_file)))
        if not any(changes):
            return
        installed_at = {}
        hook_files = []
        for client, installation in client_hooks.read_installations(workspace).items():
            installed_at[client] = max(installation.installed_at, self._started_at)
            adapter = HOOK_ADAPTERS[client]
            has_entries = partial(client_hooks.has_intact_hooks, workspace, client, installation)
            write_entries = partial(client_hooks.write_hook_entries, workspace, client, installation)
            hook_files.append(_HookFile(client, adapter.file, adapter.find_problems, has_entries, write_entries))
        for record in user_hooks.read_installations() if has_user_level_hooks(workspace) else ():
            installed_at.setdefault(record.client, max(record.hooks.installed_at, self._started_at))
            find_problems = HOOK_ADAPTERS[record.client].user_level.find_problems
            has_entries = partial(user_hooks.has_intact_hooks, record)
            write_entries = partial(user_hooks.write_hook_entries, record)
            hook_files.append(_HookFile(record.client, str(record.file), find_problems, has_entries, write_entries))
        self._hook_files = _add_settings_files(hook_files)
        self._monitor.apply(HooksInstalled(now, installed_at))
        self._rebuild_policy()

    def _rebuild_policy(self) -> None:
        self.policy = Policy(self._config_manager.config, client_hooks.get_protected_settings(self._workspace))

    def _check_user_config(self, now: float) -> None:
        """Call this before the user-level config is loaded, while the copy of its previous version exists."""
        file = self._user_config_file
        held_file = get_held_user_config_file()
        has_changed = self._update_stat_signature(file)
        with suppress(ConfigError, OSError):  # `ConfigManager` reports an unreadable file
            content = read_config_bytes(file)
            if files.read_optional(held_file) == content:  # The file has been put back.
                held_file.unlink()
                has_changed = False
            if held_file.exists():
                return
            self._monitor.apply(ProtectedFileCleared(now, self._user_config_path))
            previous_content = read_config_bytes(self._workspace.active_user_config_file)
            if has_changed and content != previous_content and self._workspace.active_config_file.exists():
                self._previous_user_config = previous_content
                self._unattributed_changes[self._user_config_path] = self._get_change_interval(file)
                self._hold_user_config(now)

    def _hold_user_config(self, now: float) -> None:
        """If an agent made the last change, keep the previous version in force, in every repository."""
        path = self._user_config_path
        interval = self._unattributed_changes.get(path)
        if interval is None or (author := self._find_author(path, interval)) is None:
            return
        del self._unattributed_changes[path]
        held_file = get_held_user_config_file()
        consequence = "The old settings stay in force until a user runs `antidrift config accept`."
        try:
            held_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(held_file, self._previous_user_config, mode=0o600)
        except OSError as error:
            consequence = f"The new settings are in force, since the old ones cannot be stored: {error.strerror}."
        summary = f"An agent changed {self._user_config_file}"
        self._monitor.apply(ProtectedFileChanged(now, path, author, summary, consequence))

    def _recheck_config_author(self, now: float) -> None:
        interval = self._unattributed_changes.get(CONFIG_PATH)
        if interval and (author := self._find_author(CONFIG_PATH, interval)):
            del self._unattributed_changes[CONFIG_PATH]
            self._config_manager.roll_back_change()
            self._publish_config(now, author)

    def _publish_config(self, now: float, author: Attribution | None) -> None:
        if not self._config_manager.has_pending_change:
            self._monitor.apply(ProtectedFileCleared(now, CONFIG_PATH))
        elif author:
            active_config_path = self._monitor.context.paths.to_relative(str(self._workspace.active_config_file))
            consequence = (
                "The old settings stay in force until a user runs `antidrift config accept`."
                f" They are in {active_config_path}."
            )
            summary = f"An agent changed {CONFIG_PATH}"
            self._monitor.apply(ProtectedFileChanged(now, CONFIG_PATH, author, summary, consequence))
        self._rebuild_policy()
        self._monitor.apply(ConfigChanged(now, self._config_manager.config))

    def _check_hook_file(self, now: float, hook_file: _HookFile, file: Path, environment: Mapping[str, str]) -> None:
        name = hook_file.name
        interval = self._unattributed_changes.pop(name, None)
        if self._update_stat_signature(file):
            interval = self._get_change_interval(file)
        if interval is None:
            return
        is_removed = not hook_file.has_entries()
        is_disabled = self._disables_hooks(hook_file, file, environment)
        if not (is_removed or is_disabled):
            return
        path = self._monitor.context.paths.to_relative(str(file))
        author = self._find_author(path, interval)
        if author is None:
            self._unattributed_changes[name] = interval
            return
        consequence = "Nothing steers it, and no rule is checked, until that is undone: see `antidrift doctor`."
        if is_removed and self._restore_hooks(hook_file, file) and not is_disabled:
            consequence = "They have been put back."
        summary = f"An agent {'turned off' if is_disabled else 'removed or changed'} our hooks in {name}"
        self._monitor.apply(ProtectedFileCleared(now, path))
        self._monitor.apply(ProtectedFileChanged(now, path, author, summary, consequence))

    def _disables_hooks(self, hook_file: _HookFile, file: Path, environment: Mapping[str, str]) -> bool:
        adapter = HOOK_ADAPTERS[hook_file.client]
        if not adapter.disable_setting:
            return False
        problems = hook_file.find_problems(self._workspace.root, environment)
        return any(adapter.disable_setting in problem.problem and str(file) in problem.problem for problem in problems)

    def _restore_hooks(self, hook_file: _HookFile, file: Path) -> bool:
        if self._config_manager.config.anti_drift.mode == "observe":
            return False
        with suppress(AntidriftError, OSError):
            hook_file.write_entries()
            self._update_stat_signature(file)
            return True
        return False

    def _find_author(self, path: str, interval: _ChangeInterval) -> Attribution | None:
        return find_change_author(self._monitor.state, path, interval.earliest_time, interval.latest_time)

    def _update_stat_signature(self, file: Path) -> bool:
        """Return whether `file` is new to this watcher, or has changed since the last call."""
        signature = files.get_stat_signature(file)
        has_changed = file not in self._stat_signatures or self._stat_signatures[file] != signature
        self._stat_signatures[file] = signature
        return has_changed

    def _get_change_interval(self, file: Path) -> _ChangeInterval:
        """For a deleted file, its directory gives only an upper bound, since the directory may have changed again."""
        with suppress(OSError):
            changed_at = file.stat().st_ctime
            return _ChangeInterval(changed_at, changed_at)
        for directory in file.parents:
            with suppress(OSError):
                changed_at = directory.stat().st_ctime
                return _ChangeInterval(min(self._last_seen_times.get(file, changed_at), changed_at), changed_at)
        return _ChangeInterval(0, 0)


def _add_settings_files(hook_files: list[_HookFile]) -> list[_HookFile]:
    """Return `hook_files` and the other files that can disable their hooks, each once."""
    files_by_path = {os.path.expanduser(hook_file.name): hook_file for hook_file in hook_files}
    for hook_file in hook_files:
        adapter = HOOK_ADAPTERS[hook_file.client]
        for name in (adapter.file, *adapter.other_settings_files):
            files_by_path.setdefault(
                os.path.expanduser(name), _HookFile(hook_file.client, name, hook_file.find_problems)
            )
    return list(files_by_path.values())
