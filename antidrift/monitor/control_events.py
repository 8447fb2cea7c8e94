"""The events with which the daemon, `replay` and the regression gate change the monitor's state."""

from msgspec import Struct

from antidrift.analysis.cheats.model import Analysis
from antidrift.config import Config
from antidrift.events import Agent, CheckOutcome
from antidrift.monitor.state import AgentState, Attribution, Task
from antidrift.monitor.state.constraints import ConstraintState
from antidrift.rules.constraints.matching import Violation
from antidrift.rules.guards.git_actions import UnrequestedAction
from antidrift.workspace.paths import PathResolver


class ControlEvent(Struct):
    timestamp: float


class ClockAdvanced(ControlEvent):
    """Counts active time up to `timestamp`. Unlike `Tick`, it deletes no expired state."""


class LogsDrained(ControlEvent):
    """Every log has been read to its current end."""


class ConfigChanged(ControlEvent):
    config: Config


class PathsChanged(ControlEvent):
    paths: PathResolver


class HooksInstalled(ControlEvent):
    installed_at: dict[str, float]  # by client: the time from which its hooks are expected to fire


class InstructionFile(Struct, frozen=True):
    name: str
    directory: str  # that the file binds, relative to the work tree
    text: str


class InstructionsLoaded(ControlEvent, kw_only=True):
    """Precedes each prompt, and the first event of a session that has had none."""

    agent: Agent
    files: list[InstructionFile] = []
    notes: list[str] = []  # on the files that were not read
    root_entries: frozenset[str] = frozenset()
    command_text: str = ""  # of the slash command that the prompt invokes


class ConstraintsRecovered(ControlEvent):
    """`constraints` includes the prompts that hooks saw while no daemon responded."""

    constraints: ConstraintState


class SessionSnapshot(Struct):
    agent: AgentState  # the main agent
    task: Task | None
    constraints: ConstraintState


class AgentArrived(ControlEvent):
    """`agent` has moved here from another worktree."""

    agent: Agent
    snapshot: SessionSnapshot


class AgentLeft(ControlEvent):
    """`agent` has moved to another worktree. Its task stays open until it times out, since the agent may return."""

    agent: Agent


class UserAbsent(ControlEvent):
    """No user edits the work tree from now on, so a change that no call explains belongs to the newest task."""


class ProtectedFileChanged(ControlEvent):
    """An agent changed the config or the hook settings."""

    path: str
    author: Attribution
    summary: str
    consequence: str


class ProtectedFileCleared(ControlEvent):
    """The last `ProtectedFileChanged` for `path` no longer applies."""

    path: str


class StopRequested(ControlEvent):
    """An agent is about to end its turn, and its changes have been scanned."""

    agent: Agent


class CheatsAnalyzed(ControlEvent):
    """The result of the analysis of cheated checks for one work unit."""

    task_id: int
    unit_number: int
    analysis: Analysis


class WorktreeOverlap(Struct, kw_only=True):
    """Agents have changed the same lines of `path` here and in the worktree `worktree_name`."""

    worktree_name: str
    path: str
    line_numbers: list[int]  # in this worktree's file
    agent_keys: list[str]
    agent_names: list[str]
    other_agent_names: list[str]


class WorktreesCompared(ControlEvent):
    """`overlaps` replaces those of the previous event."""

    overlaps: list[WorktreeOverlap]


class GateRequest(Struct, frozen=True):
    phase: str
    task_id: int | None
    input_checksum: int = 0  # of the plan or the changed files that the gate evaluates
    files: tuple[str, ...] = ()


class GateWarning(Struct, frozen=True):
    check_name: str
    text: str


class GateResult(Struct, frozen=True):
    request: GateRequest
    summary: str
    failures: dict[str, str]  # the text of each failure, by check name
    warnings: list[GateWarning]
    outcomes: list[CheckOutcome] = []
    is_complete: bool = True  # False if commands are still running, or ran on content that has changed since


class GateStarted(ControlEvent):
    request: GateRequest


class GateFinished(ControlEvent):
    agent: Agent
    result: GateResult


class EditConflict(Struct, frozen=True):
    """Another agent has changed `path` in a turn that is still running."""

    path: str
    other_agent_key: str
    other_call_id: str


class ApprovalRequest(Struct, frozen=True):
    key: str
    label: str
    rule: str


class PassedBackup(Struct, frozen=True):
    """The backup for a call that was allowed to run."""

    id: str
    blob_ids: list[str]
    is_approved: bool


class GitEvaluation(Struct, frozen=True):
    """What the git actions of a call that may run were found to be, given the state of the repository."""

    call_checksum: int
    violation: UnrequestedAction | None


class CallDecided(ControlEvent, kw_only=True):
    """The state changes that follow from one result of `decide_call`."""

    agent: Agent
    call_id: str
    conflict: EditConflict | None = None
    blocking_alert_ids: list[int] = []  # the alerts that the denial quotes
    approval: ApprovalRequest | None = None  # consumes the granted approval, or else requests one
    permitted_paths: list[str] = []
    passed_violations: list[Violation] = []  # of constraints, by a call that may run
    is_approved: bool = False  # the user has approved those violations
    soft_denial_key: str = ""
    backup: PassedBackup | None = None
    git_evaluation: GitEvaluation | None = None


class BackupChecked(ControlEvent, kw_only=True):
    """A call has run, and has destroyed the items in `labels`, if any."""

    agent: Agent
    call_id: str
    backup_id: str
    labels: list[str] = []
    paths: list[str] = []  # of the items that are files
    blob_ids: dict[str, str] = {}  # by path; empty unless every item is a hashed file
    backup_errors: dict[str, str] = {}  # by label, why the backup lacks an item
    is_requested: bool = False
    is_author_uncertain: bool = False


class IgnoredFilesChanged(ControlEvent, kw_only=True):
    """A call has changed or deleted files that it does not name, and that no scan covers."""

    agent: Agent
    call_id: str
    paths: list[str]


class FeedbackDelivered(ControlEvent, kw_only=True):
    """A hook response was sent."""

    agent: Agent
    agent_alert_ids: list[int] = []
    user_alert_ids: list[int] = []
    pending_text: str = ""  # the text that remains for the agent's next context
    has_blocked_stop: bool = False
    has_repeated_briefing: bool = False
