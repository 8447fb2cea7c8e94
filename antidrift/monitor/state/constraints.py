"""Written by `monitor.constraints`. A session's entry outlives its task and its agents, since it may be resumed."""

from msgspec import field

from antidrift.monitor.state.base import StoredStruct
from antidrift.rules.constraints.model import Constraint
from antidrift.rules.history import CallHistory


class CompiledFile(StoredStruct):
    """One version of an instruction file."""

    constraints: list[Constraint] = []
    notes: list[str] = []


class SessionConstraints(StoredStruct, kw_only=True):
    prompted_at: float = 0
    stated: list[Constraint] = []  # by prompts and approved plans
    file_keys: list[str] = []  # the instruction files as of the last prompt
    overrides: dict[str, Constraint | None] = {}  # by id: what remains of a constraint for the last prompt's work
    notes: list[str] = []
    last_message: str = ""  # the end of the agent's last message, masked
    history: CallHistory = field(default_factory=CallHistory)
    passed_keys: list[str] = []  # of the violations that the agent has repeated since the last prompt
    approved_keys: list[str] = []  # of those that the user has approved


class ConstraintState(StoredStruct):
    sessions: dict[str, SessionConstraints] = {}  # by session key, ordered by `prompted_at`
    files: dict[str, CompiledFile] = {}  # by name and checksum
    dropped_ids: list[str] = []  # of instruction files' constraints
