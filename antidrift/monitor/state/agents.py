from typing import Literal

from msgspec import field

from antidrift.events import Agent, CallKind
from antidrift.monitor.state.base import DetectorStateOwner, StoredStruct
from antidrift.rules.history import CallHistory


class Activity(StoredStruct, kw_only=True):
    """Written by `monitor.activity`."""

    # "unknown" follows a message that may or may not have ended the turn.
    state: Literal["idle", "working", "unknown"] = "idle"
    is_awaiting_permission: bool = False
    working_since: float = 0
    turn_started_at: float = 0
    last_event_at: float = 0
    last_hook_at: float = 0
    subagent_returned_at: float = 0
    session_ended_at: float = 0


class RunningCall(StoredStruct, kw_only=True):
    """A call that has started and not ended. Paths are relative to the work tree."""

    id: str
    tool: str
    mcp_names: list[str] = []
    kind: CallKind
    label: str
    attempt: int
    started_at: float = 0
    command: str = ""  # masked
    directory: str = ""  # in which the command starts
    checksum: int = 0  # of the tool and its arguments
    written_paths: list[str] = []
    reverted_paths: list[str] = []  # removed or restored
    moves: list[tuple[str, str]] = []
    cosmetic_paths: list[str] = []  # in which the edit changes only comments or layout
    edit_checksums: tuple[int, int] | None = None  # of the text that the edit replaces, and of the new text
    is_read_only: bool = False
    is_background: bool = False
    is_wait: bool = False  # a sleep, or a command that waits for something else
    spawns_subagent: bool = False


class FileEdit(StoredStruct, array_like=True):
    timestamp: float
    call_id: str


class RunningCalls(StoredStruct, kw_only=True):
    """Written by `monitor.calls`."""

    by_id: dict[str, RunningCall] = {}
    attempt: int = 0  # the calls of one model response are one attempt
    batch_id: str | None = None
    turn_edits: dict[str, FileEdit] = {}  # by path
    task_file_locked_until: float = 0
    has_failed_since_edit: bool = False

    @property
    def has_foreground_call(self) -> bool:
        return any(not call.is_background for call in self.by_id.values())


class CallRecord(StoredStruct, array_like=True):
    fingerprint: str
    is_in_hook: bool
    is_in_log: bool
    has_ended: bool = False
    log_call_id: str = ""  # set if it differs from the id under which the call is recorded


class TextRecord(StoredStruct, array_like=True):
    event_name: str
    from_hook: bool
    timestamp: float
    checksum: int


class DedupState(StoredStruct, kw_only=True):
    """What a hook or the log has reported, and the other may report again. Written by `monitor.dedup`."""

    last_hook_event_at: float = 0
    calls: dict[str, CallRecord] = {}
    generated_id_count: int = 0
    texts: list[TextRecord] = []


class PendingFeedback(StoredStruct, kw_only=True):
    """Written by `monitor.feedback`."""

    text: str = ""  # for the agent's next context
    needs_briefing: bool = False  # a compaction has dropped it
    was_stop_blocked: bool = False  # since the last prompt
    conflict_paths: list[str] = []  # for which an edit was denied in this turn


class CallInterval(StoredStruct, array_like=True):
    started_at: float
    ended_at: float
    subagent: str


class SessionHistory(StoredStruct, kw_only=True):
    """What the guards need to know of a session. Written by `monitor.turns`."""

    prompted_at: float = 0
    proposal: str = ""  # the agent's message or plan to which the user agreed in this turn; masked
    call_intervals: list[CallInterval] = []  # of the calls since the last prompt that may have written files
    soft_denial_keys: list[str] = []  # since the last prompt
    removed_paths: list[str] = []  # since the last prompt
    written_at: dict[str, float] = {}  # by path


class GitPermissions(StoredStruct, kw_only=True):
    """The git actions that the user's words allow in a session. Written by `monitor.authorizations`."""

    current: list[str] = []
    consumed: list[str] = []  # those of `current` that were carried out, and so end with the prompt
    standing: list[str] = []
    instructed: list[str] = []  # by instruction files
    proposed: list[str] = []  # by the agent's last message
    pushed_branches: list[str] = []  # "" stands for a push whose destination is unknown
    has_prompt: bool = False
    is_prompt_readable: bool = False
    has_unreadable_prompt: bool = False
    is_work_tested: bool = False  # the last test run passed, and no call has written a file since
    has_hook_failure: bool = False  # in the last commit or push that ran git's hooks


class AgentState(DetectorStateOwner, kw_only=True):
    identity: Agent
    task_id: int | None = None
    last_prompt: str = ""
    activity: Activity = field(default_factory=Activity)
    calls: RunningCalls = field(default_factory=RunningCalls)
    dedup: DedupState = field(default_factory=DedupState)
    feedback: PendingFeedback = field(default_factory=PendingFeedback)
    prerequisites: CallHistory = field(default_factory=CallHistory)  # of the session; only on its main agent
    history: SessionHistory = field(default_factory=SessionHistory)  # only on the main agent
    git_permissions: GitPermissions = field(default_factory=GitPermissions)  # only on the main agent

    @property
    def key(self) -> str:
        return self.identity.key

    @property
    def name(self) -> str:
        return self.identity.name
