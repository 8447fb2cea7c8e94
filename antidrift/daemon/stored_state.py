"""Loads the monitor's state: the daemon's, and the copy that hooks advance while no daemon responds."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import structs

from antidrift.errors import AntidriftError
from antidrift.monitor.state import JournalEntry, State
from antidrift.store.sections import load_section
from antidrift.util.files import write_atomically
from antidrift.workspace import Workspace


def load_state(database: Path) -> State:
    state = msgspec.convert(load_section(database, "monitor").get("state", {}), State, str_keys=True)
    state.journal = _load_journal(database)
    return state


@contextmanager
def lock_offline_state(workspace: Workspace) -> Iterator[State]:
    """Yield the newest state that can be read. Other hooks wait meanwhile, so that none overwrites another's update."""
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(workspace.state_directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        state = read_offline_state(workspace)
        with suppress(AntidriftError):  # The database may be the reason that no daemon starts.
            if state is None:
                state = load_state(workspace.database)
            else:
                state.journal = _load_journal(workspace.database)
        yield state or State()


def read_offline_state(workspace: Workspace) -> State | None:
    """Return None if every hook since the daemon's last tick had a response. The result has no journal."""
    try:
        return msgspec.convert(json.loads(workspace.offline_state_file.read_bytes()), State, str_keys=True)
    except OSError, ValueError:
        return None


def write_offline_state(workspace: Workspace, state: State) -> None:
    # `json` also encodes a path that is not UTF-8.
    content = json.dumps(msgspec.to_builtins(structs.replace(state, journal={})))
    with suppress(OSError):  # A full disk must not stop the hook from checking rules.
        write_atomically(workspace.offline_state_file, content.encode(), mode=0o600)


def _load_journal(database: Path) -> dict[str, list[JournalEntry]]:
    journal = msgspec.convert(load_section(database, "journal"), dict[str, list[JournalEntry]])
    return dict(sorted(journal.items(), key=lambda item: item[1][-1].recorded_at))
