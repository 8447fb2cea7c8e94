"""`installed.json`, which records the hooks that were installed for each client."""

import msgspec
from msgspec import Struct, field

from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace, files


class HookInstallation(Struct):
    installed_at: float = field(name="at")
    command: str
    # Each runs if the command before it fails. The first release installed none.
    fallback_commands: list[str] = []
    settings_path: str = ""  # relative to the work tree

    @property
    def commands(self) -> list[str]:
        return [self.command, *self.fallback_commands]


def read_records(workspace: Workspace) -> dict[str, HookInstallation]:
    """Return the installations by client. An invalid file counts as empty."""
    content = files.read_optional(workspace.installations_file) or b"{}"
    try:
        return msgspec.json.decode(content, type=dict[str, HookInstallation])
    except ValueError:
        return {}


def write_records(workspace: Workspace, installations: dict[str, HookInstallation]) -> None:
    write_atomically(workspace.installations_file, msgspec.json.encode(installations))
