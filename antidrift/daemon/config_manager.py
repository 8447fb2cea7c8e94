"""Tracks the active config: a copy of the last config file that was valid and not written by an agent."""

from contextlib import suppress
from typing import NamedTuple

from antidrift.config import Config, parse_config, read_config_bytes, read_user_defaults, trust
from antidrift.errors import ConfigError
from antidrift.workspace import CONFIG_PATH, Workspace, files
from antidrift.workspace.user_directories import get_held_user_config_file, get_user_config_file

_NEVER_LOADED = object()  # Differs from every stat signature, including that of a missing file.


def load_active_config(workspace: Workspace) -> Config:
    """Return the config that the daemon last activated or, if it has never run, the one in the config file."""
    path = workspace.active_config_file
    if not path.exists():
        path = workspace.config_file
    return parse_config(read_config_bytes(path), path, _load_user_defaults(workspace).content)


class _UserDefaults(NamedTuple):
    content: bytes
    error_message: str = ""


def _load_user_defaults(workspace: Workspace) -> _UserDefaults:
    """Return the user-level config or, if that is invalid, the last valid one that the daemon has loaded."""
    try:
        return _UserDefaults(read_user_defaults())
    except ConfigError as error:
        content = files.read_optional(workspace.active_user_config_file)
        consequence = "its last good version stays in force" if content else "it is ignored"
        return _UserDefaults(content or b"", f"{error} ({consequence})")


class ConfigManager:
    """Activates changes to the config file. An invalid file or an agent's change leaves the active config as it is.

    Attributes:
        config: The active config.
        untrusted_keys: The keys in `config` that have no effect until the user accepts them.
        has_pending_change: Whether the config file contains an agent's change that the user has not accepted.
        is_user_config_held: Whether the same is true of the user-level config.
        error_message: The reason that the config file is invalid; empty if it is valid.
        notices: Messages about changes that are valid but may be unintended.
    """

    def __init__(self, workspace: Workspace) -> None:
        _inherit_pending_change(workspace)
        try:
            self.config = load_active_config(workspace)
        except ConfigError:
            self.config = Config()
        self.untrusted_keys = trust.get_untrusted_keys(workspace, self.config)
        self.has_pending_change = workspace.pending_config_marker.exists()
        self.error_message = ""
        self.notices: list[str] = []
        self._workspace = workspace
        self._follows_pending_change = False
        self.is_user_config_held = False
        self._stat_signature = _NEVER_LOADED
        self._previous_content: bytes | None = None
        self._user_defaults = _UserDefaults(b"")

    @property
    def is_stale(self) -> bool:
        """Whether either config file has changed since the last call of `reload_config`."""
        return self._read_stat_signatures() != self._stat_signature

    @property
    def problems(self) -> list[str]:
        problems = list(filter(None, (self.error_message, self._user_defaults.error_message)))
        if self.has_pending_change:
            problems.append(
                f"an agent changed {CONFIG_PATH}; the old one stays in force until you run `antidrift config accept`"
            )
        elif self._follows_pending_change:
            problems.append(
                f"an agent changed the main worktree's {CONFIG_PATH}; the old one stays in force until you accept it"
                " there"
            )
        if self.is_user_config_held:
            problems.append(
                f"an agent changed {get_user_config_file()}; the old one stays in force until you run"
                " `antidrift config accept`"
            )
        if self.untrusted_keys:
            keys = ", ".join(self.untrusted_keys)
            problems.append(f"{keys}: not run until you have seen it in `antidrift config accept`")
        return problems

    def reload_config(self, *, changed_by_agent: bool) -> bool:
        """Read the config file and return whether it is invalid or differs from the config that was active."""
        path = self._workspace.config_file
        self._follows_pending_change = path == self._workspace.main_worktree.active_config_file
        self._stat_signature = self._read_stat_signatures()
        self._reload_user_defaults()
        self.error_message = ""
        has_active_config = self._workspace.active_config_file.exists()
        requires_acceptance = self.has_pending_change or (changed_by_agent and has_active_config)
        try:
            content = read_config_bytes(path)
            has_changed = self._parse_config(content) != self.config
        except ConfigError as error:
            if has_active_config:
                self.error_message = f"{error} (the last good config stays in force)"
            else:
                self.error_message = f"{error} (only the defaults are in force)"
            self._previous_content = None
            self._set_pending_change(is_pending=requires_acceptance)
            return True
        self._set_pending_change(is_pending=has_changed and requires_acceptance)
        if path.exists():
            self.notices = []
        elif has_changed and not self.has_pending_change:  # `git clean` and `git checkout` can delete the file.
            self.notices = [f"{CONFIG_PATH} was deleted, so its rules and settings no longer apply"]
        if not self.has_pending_change:
            self._activate_config(content)
        return has_changed

    def reload_trust(self) -> None:
        self.untrusted_keys = trust.get_untrusted_keys(self._workspace, self.config)

    def roll_back_change(self) -> None:
        """Reactivate the previous config, after a delayed log record shows that an agent made the last change."""
        if self._previous_content is not None:
            self._activate_config(self._previous_content)
        self._set_pending_change(is_pending=True)

    def accept_config(self, content: bytes) -> None:
        """Trust and activate `content`, the config that the user has reviewed."""
        trust.accept_config(self._workspace, self._parse_config(content))
        self._activate_config(content)
        self._set_pending_change(is_pending=False)

    def _read_stat_signatures(self) -> object:
        config_files = (self._workspace.config_file, get_user_config_file(), get_held_user_config_file())
        return list(map(files.get_stat_signature, config_files))

    def _parse_config(self, content: bytes) -> Config:
        return parse_config(content, self._workspace.config_file, self._user_defaults.content)

    def _reload_user_defaults(self) -> None:
        """Apply the user-level config to the active one, so that only the repository's can count as a change."""
        self._user_defaults = _load_user_defaults(self._workspace)
        self.is_user_config_held = get_held_user_config_file().exists()
        copy_file = self._workspace.active_user_config_file
        copied_content = files.read_optional(copy_file)
        if self._user_defaults.content != (copied_content or b""):
            files.replace_if_unchanged(copy_file, self._user_defaults.content, copied_content)
        with suppress(ConfigError):
            self.config = self._parse_config(read_config_bytes(self._workspace.active_config_file))
        self.reload_trust()

    def _activate_config(self, content: bytes) -> None:
        path = self._workspace.active_config_file
        self.config = self._parse_config(content)
        self._previous_content = files.read_optional(path)
        self.reload_trust()
        if content != self._previous_content:
            files.replace_if_unchanged(path, content, self._previous_content)

    def _set_pending_change(self, *, is_pending: bool) -> None:
        self.has_pending_change = is_pending
        if is_pending:
            self._workspace.pending_config_marker.touch()
        else:
            self._workspace.pending_config_marker.unlink(missing_ok=True)


def _inherit_pending_change(workspace: Workspace) -> None:
    """A new worktree that uses the main worktree's config file must not activate an agent's change to that file."""
    main = workspace.main_worktree
    is_new = not workspace.active_config_file.exists()
    if is_new and workspace.config_file == main.config_file and main.pending_config_marker.exists():
        files.replace_if_unchanged(
            workspace.active_config_file, files.read_optional(main.active_config_file) or b"", None
        )
        workspace.pending_config_marker.touch()
