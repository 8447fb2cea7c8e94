"""Records the sessions whose start no daemon answered, so that a later hook delivers their briefing.

Each has a file in the state directory, which contains the part of the briefing that the agent has already received.
"""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from antidrift.events import Agent
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace, files

_RETENTION_SECONDS = 7 * 24 * 3600


def record_pending_briefing(workspace: Workspace, agent: Agent, delivered_text: str = "") -> None:
    file = _get_file(workspace, agent)
    with suppress(OSError):  # A full disk must not stop the hook from checking rules.
        workspace.create_state_directory()
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, delivered_text.encode())
        for other_file in file.parent.iterdir():
            if time.time() - other_file.stat().st_mtime > _RETENTION_SECONDS:
                other_file.unlink()


def read_pending_briefing(workspace: Workspace, agent: Agent) -> str | None:
    """Return the text that `agent` has already received, or None if it has no pending briefing."""
    content = files.read_optional(_get_file(workspace, agent))
    if content is None:
        return None
    return content.decode()


def delete_pending_briefing(workspace: Workspace, agent: Agent) -> None:
    _get_file(workspace, agent).unlink(missing_ok=True)


def _get_file(workspace: Workspace, agent: Agent) -> Path:
    name = hashlib.sha256(agent.key.encode(errors="replace")).hexdigest()[:16]
    return workspace.state_directory / "briefings" / name
