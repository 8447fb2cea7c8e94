"""Records the worktree of each agent that has moved to another one, in files that all daemons of a repository read."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from antidrift.events import Agent
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace, files

SNAPSHOT_SUFFIX = ".json"

_RETENTION_SECONDS = 30 * 86_400


def get_directory(workspace: Workspace) -> Path:
    return workspace.common_state_directory / "moved-agents"


def get_snapshot_file(workspace: Workspace, agent: Agent) -> Path:
    """Return the file in which one daemon passes the agent's state to the next."""
    return _get_location_file(workspace, agent).with_suffix(SNAPSHOT_SUFFIX)


def write_file(file: Path, content: bytes) -> None:
    """Write a location or a snapshot, and delete the expired ones."""
    file.parent.parent.mkdir(mode=0o700, exist_ok=True)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    write_atomically(file, content)
    for other_file in file.parent.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - other_file.stat().st_mtime > _RETENTION_SECONDS:
                other_file.unlink()


def record_location(workspace: Workspace, agent: Agent, location: Workspace) -> None:
    with suppress(OSError):  # A full disk must not stop the hook from checking rules.
        write_file(_get_location_file(workspace, agent), b"\0".join(map(os.fsencode, location)))


def read_location(workspace: Workspace, agent: Agent) -> Workspace | None:
    """Return None if `agent` has never moved. The worktree may have been removed since."""
    content = files.read_optional(_get_location_file(workspace, agent))
    if not content:
        return None
    return Workspace(*map(Path, os.fsdecode(content).split("\0")))


def is_elsewhere(workspace: Workspace, agent: Agent) -> bool:
    return read_location(workspace, agent) not in (None, workspace)


def _get_location_file(workspace: Workspace, agent: Agent) -> Path:
    return get_directory(workspace) / hashlib.sha256(agent.key.encode(errors="replace")).hexdigest()[:16]
