"""The record of the user-level hooks. `status` reads it, so this does not import the client registry."""

from pathlib import Path

import msgspec
from msgspec import Struct

from antidrift.install.records import HookInstallation
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace, files
from antidrift.workspace.user_directories import get_user_state_directory


class UserInstallation(Struct):
    client: str
    hooks: HookInstallation  # Its `settings_path` is absolute.
    # The file before the installation, only if removing the entries would not give it back, as for `{}`.
    original_content: bytes | None = None

    @property
    def file(self) -> Path:
        return Path(self.hooks.settings_path)


class UserRecords(Struct):
    installations: list[UserInstallation] = []  # A client has one for each of its config directories.
    created_directories: list[str] = []


def get_user_records_file() -> Path:
    return get_user_state_directory() / "installed.json"


def read_user_records() -> UserRecords:
    """An invalid file counts as empty."""
    try:
        return msgspec.json.decode(files.read_optional(get_user_records_file()) or b"{}", type=UserRecords)
    except ValueError:
        return UserRecords()


def write_user_records(records: UserRecords) -> None:
    write_atomically(get_user_records_file(), msgspec.json.encode(records), mode=0o600)


def has_user_level_hooks(workspace: Workspace) -> bool:
    """Return whether `init --global` or a plugin covers `workspace`, whatever its config says."""
    if workspace.opt_out_marker.exists() or workspace.root == Path.home().resolve():
        return False
    return get_user_records_file().exists() or workspace.user_hook_marker.exists()
