"""The detected checks that the user has accepted. As with a config key, a check that changes must be accepted again."""

from contextlib import suppress

import msgspec

from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace

type Fingerprints = dict[str, str]  # the name of each check, by its fingerprint


def read_accepted_checks(workspace: Workspace) -> Fingerprints:
    """Return the checks that were accepted in any worktree of the repository."""
    fingerprints: Fingerprints = {}
    for file in workspace.list_shared_files(workspace.accepted_checks_file):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            fingerprints |= msgspec.json.decode(file.read_bytes(), type=dict[str, str])
    return fingerprints


def accept_checks(workspace: Workspace, fingerprints: Fingerprints) -> None:
    """Earlier acceptances stay, so that switching between branches requires no new one."""
    workspace.create_state_directory()
    content = msgspec.json.encode(read_accepted_checks(workspace) | fingerprints)
    write_atomically(workspace.accepted_checks_file, content)
