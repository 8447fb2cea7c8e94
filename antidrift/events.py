"""The events that clients, the tree scanner and the clock send to the monitor. Timestamps are Unix times in seconds."""

from typing import Any, Literal

from msgspec import Struct

CallKind = Literal[
    "read",
    "edit",
    "run",
    "other",  # an unknown tool, such as one from an MCP server; it may change files
    "spawn",  # starts or waits for a subagent
    "ask",  # waits for the user
    "poll",  # waits for a command that is already running
    "script",  # wraps other calls, and does not count as a call
    "note",  # changes only the client's own state, such as a to-do list
]
Outcome = Literal[
    "ok",
    "error",
    "answer",  # flagged as an error by the client, but a valid result, such as "file not found"
    "denied",
    "cancelled",
    "background",  # still running; another CallEnded may follow
]


class Agent(Struct, frozen=True, forbid_unknown_fields=True):
    """The identity of a session's main agent or of one of its subagents."""

    client: str
    session: str
    subagent: str = ""
    role: str = ""
    launch_directory: str = ""

    @property
    def session_key(self) -> str:
        return f"{self.client}:{self.session}"

    @property
    def key(self) -> str:
        return f"{self.client}:{self.session}/{self.subagent}"

    @property
    def parent_key(self) -> str:
        """The key of the session's main agent."""
        return f"{self.client}:{self.session}/"

    @property
    def name(self) -> str:
        if self.role:
            return self.role
        if self.subagent:
            return f"{self.client} subagent"
        return self.client


class Edit(Struct, frozen=True):
    path: str
    old: str | None  # None if the call does not show the text that it replaces
    new: str
    is_new_file: bool = False

    @property
    def replaces_file(self) -> bool:
        return self.old is None or self.is_new_file


class Call(Struct, frozen=True):
    id: str
    tool: str
    kind: CallKind
    args: dict[str, Any] = {}
    cwd: str = ""
    command: str = ""
    paths: tuple[str, ...] = ()  # the absolute paths that an edit writes or a read reads
    moves: tuple[tuple[str, str], ...] = ()  # (source, destination)
    batch_id: str = ""  # identifies the model response; a hook leaves it empty and sends AttemptEnded
    fingerprint: str = ""  # matches a hook's call to the log's, for clients whose hooks have no call id
    edits: tuple[Edit, ...] = ()
    todo_items: tuple[str, ...] = ()
    # `mcp__SERVER__TOOL`, for a client with another format. There are several if that format is ambiguous.
    mcp_names: tuple[str, ...] = ()
    # The tool deletes the current worktree. Unless forced, it refuses if there are uncommitted files or new commits.
    worktree_removal: Literal["", "plain", "forced"] = ""

    @property
    def qualified_tool(self) -> str:
        """The name in which `__` separates an MCP server from its tool, if that boundary is known."""
        if len(self.mcp_names) == 1:
            return self.mcp_names[0]
        return self.tool

    @property
    def spawns_subagent(self) -> bool:
        return self.kind == "spawn" and "wait" not in self.tool


class _EventOrigin(Struct, kw_only=True):
    from_hook: bool = False  # the log may report the same event again


class AgentEvent(_EventOrigin):
    timestamp: float
    agent: Agent


class HookFired(AgentEvent):
    """Sent once for every hook invocation, in addition to the events decoded from its payload."""

    agent_name: str = ""  # ANTIDRIFT_AGENT in the client's environment


class Prompt(AgentEvent):
    """A message from the user."""

    text: str


class TurnStarted(AgentEvent):
    """The agent started a turn without a new prompt."""


class TurnEnded(AgentEvent):
    is_certain: bool = True  # some logs do not distinguish a final message from one that precedes a call


class AgentMessage(AgentEvent):
    text: str


class CallStarted(AgentEvent):
    call: Call


class CallEnded(AgentEvent):
    call_id: str  # the call's fingerprint if the hook has no call id
    outcome: Outcome
    output: str = ""
    exit_code: int | None = None
    duration: float | None = None  # in seconds, excluding a permission prompt


class AttemptEnded(AgentEvent):
    """All calls of one model response have ended."""


class PermissionRequested(AgentEvent):
    """The agent is waiting at a permission prompt."""


class PlanApproved(AgentEvent):
    """The user accepted a plan in the client's plan mode."""

    text: str


class Usage(AgentEvent):
    """The token counts of one model response. `input` excludes cached tokens."""

    model: str = ""
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cost: float | None = None


class SessionEnded(AgentEvent):
    pass


class ContextCleared(AgentEvent):
    """The user ran `/clear`. The session that follows the cleared one may be the one that logs it."""


class ContextCompacted(AgentEvent):
    """The client replaced the conversation with a summary, and runs no hook that could repeat the briefing."""


class StagedChange(Struct, frozen=True, array_like=True):
    """The versions of a file whose index entry differs from HEAD."""

    head_version: str
    index_version: str


class FileChange(Struct, forbid_unknown_fields=True):
    """A change of a file's content. `before` and `after` are file versions; "" means that the file does not exist."""

    path: str
    timestamp: float
    before: str
    after: str
    # If set, the tree was not watched from this time until `timestamp`, so other changes may have been missed.
    unobserved_since: float | None = None
    is_imported: bool = False  # `after` comes from an existing commit
    is_cosmetic: bool = False  # only whitespace differs
    added_dependencies: list[str] = []  # if the file is a manifest
    # If set, `before` was uncommitted since this time, and is in no commit, stash or other file.
    discarded_dirty_since: float | None = None
    is_restored: bool = False  # git reset the file to its version in HEAD, which did not change
    is_before_unknown: bool = False  # the file was ignored until now, so it may have existed
    may_be_moved: bool = False  # `after` may have been moved here from a path that is not scanned
    has_exact_versions: bool = False  # False in format 1, which had the version in git for a clean file
    # If set, this ancestor of a new file was an empty directory from this time.
    empty_directory: tuple[str, float] | None = None
    staged_before: StagedChange | None = None


class TreeChanged(Struct):
    timestamp: float
    changes: list[FileChange]


class ScopeInferred(Struct):
    """The result of scope inference for a work unit that has no plan."""

    timestamp: float
    task_id: int
    unit_number: int
    unplanned: dict[str, str]  # the reason that the prompts do not explain a file, by path
    skip_reason: str = ""  # set if no file was evaluated


class SourceStatus(Struct):
    """Whether a log or the work tree is readable. `problem` is empty if it is."""

    timestamp: float
    source: str
    problem: str = ""


class Tick(Struct):
    timestamp: float
    scanned_at: float = 0  # every tree change before this time has been reported


class ClockJumped(Struct):
    """The machine resumed after sleeping for `seconds`; if `seconds` is negative, its clock was set back."""

    timestamp: float
    seconds: float


Event = AgentEvent | TreeChanged | ScopeInferred | SourceStatus | Tick | ClockJumped


type CheckStatus = Literal["passed", "failed", "preexisting", "inconclusive", "not_started"]


class CheckOutcome(Struct, frozen=True):
    """The result of one of the project's check commands, which a gate reports to the monitor. All text is masked."""

    name: str
    kind: str  # the gate check that ran it
    command: str
    status: CheckStatus  # "inconclusive" if it was aborted, and its baseline run too
    headline: str
    failing_lines: list[str]
