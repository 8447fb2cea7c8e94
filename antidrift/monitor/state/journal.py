"""The file changes and the calls that may have made them. Written by `monitor.attribution`."""

from enum import IntEnum

from msgspec import Struct

from antidrift.events import FileChange
from antidrift.monitor.state.base import StoredStruct


class Strength(IntEnum):
    """The strength of the evidence that a call made a change."""

    UNATTENDED = 0  # no call explains the change, but no user is present
    BACKGROUND = 1  # a background command was running
    COMMAND = 2  # a command that may write any file was running
    NEAR = 3  # the call names the file, and ran shortly before or after the change
    NAMED = 4  # the call names the file, and was running


class Attribution(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Evidence that a call made a change."""

    task_id: int
    call_id: str
    agent_key: str = ""
    strength: Strength
    is_formatter: bool = False
    is_import: bool = False
    is_passive: bool = False
    is_uncertain: bool = False  # the command ran for so long that the user may equally have made the change
    is_conclusive: bool = False  # the call names this very file, and a save by the user is implausible at that time

    @property
    def is_certain(self) -> bool:
        return self.strength != Strength.BACKGROUND and not self.is_uncertain


class WriteWindow(StoredStruct, kw_only=True):
    """The interval during which a call may have changed files."""

    task_id: int
    call_id: str
    agent_key: str = ""  # empty for the window that `UserAbsent` opens
    started_at: float
    ended_at: float | None = None
    background_since: float | None = None
    paths: list[str] = []
    may_write_any_file: bool = False
    is_formatter: bool = False
    is_import: bool = False  # the call checks out existing commits
    is_passive: bool = False  # the call only checks or waits
    is_paused: bool = False  # at a permission prompt
    is_bulk_write: bool = False  # more files changed during the call than a user edits


class JournalEntry(StoredStruct):
    change: FileChange
    recorded_at: float
    attributions: dict[str, Attribution] = {}  # by the key of the write window
    has_mixed_authors: bool = False  # the entry merges changes that had different authors
