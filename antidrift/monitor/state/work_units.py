from msgspec import field

from antidrift.config import Tier
from antidrift.events import StagedChange
from antidrift.monitor.state.base import DetectorStateOwner, StoredStruct


class Plan(StoredStruct, kw_only=True):
    paths: list[str] = []
    file_count: int | None = None  # the number of files allowed in addition to `paths`
    is_read_only: bool = False
    base_directory: str = ""  # an agent launched in a subdirectory may give paths relative to it


class Expansion(StoredStruct):
    timestamp: float
    paths: list[str]
    reason: str
    is_from_agent: bool = False  # declared in a message, and not by `task expand`


class PlanState(StoredStruct, kw_only=True):
    """Written by `monitor.plans`."""

    declared: Plan | None = None
    declared_in_unit: int = 0
    tier: Tier = "MODERATE"
    expansions: list[Expansion] = []
    is_approved: bool = False
    requested_paths: list[str] = []  # the files that the request names, which count as planned

    @property
    def is_read_only(self) -> bool:
        return self.declared is not None and self.declared.is_read_only


class ActiveTimer(StoredStruct, kw_only=True):
    """Written by `monitor.timer`."""

    seconds: float = 0
    counted_until: float = 0


class ChangedFile(StoredStruct, kw_only=True):
    """A file that the task's agents have left different from its baseline."""

    baseline: str  # a file version, like `content` and `first_content`
    content: str
    first_content: str = ""
    first_changed_at: float = 0
    call_ids: list[str] = []
    is_formatting_only: bool = False
    agent_keys: list[str] = []  # the agents that changed it, or may have
    confirmation_reason: str = ""  # set if a revert needs the user's confirmation
    requires_force: bool = False  # it may have content that the task did not write, so naming it is no confirmation
    may_have_user_edit: bool = False  # the user may have saved it during a call, so its directory does not confirm it
    unmixed_versions: list[str] = []  # with `requires_force`, the versions that only the task wrote
    is_baseline_exact: bool = False  # see `FileChange.has_exact_versions`
    staged_baseline: StagedChange | None = None
    has_baseline: bool = True  # False if the content before the task is uncertain
    has_ambiguous_author: bool = False  # more than one agent could have made one of the changes
    existing_directory: str = ""  # an ancestor that was an empty directory before the work unit
    rename_partner: str = ""  # the other path of a rename
    source_paths: list[str] = []  # the changed files from which its content was moved


class ChangeSet(StoredStruct, kw_only=True):
    """Written by `monitor.change_sets`."""

    files: dict[str, ChangedFile] = {}
    uncertain_files: dict[str, ChangedFile] = {}  # the other files that the agents may have changed
    moves: dict[str, str] = {}  # destination by source
    has_write_call: bool = False
    permitted_paths: list[str] = []  # guarded by a rule, and allowed by an approval or a prerequisite
    # Derived from `files` and the plan. A rename counts once, under its new path.
    paths: list[str] = []
    unplanned_paths: list[str] = []
    formatted_paths: list[str] = []  # outside the plan, and changed only by a formatter


class GateProgress(StoredStruct, kw_only=True):
    """Written by `monitor.gate_results`."""

    has_passed_pre_execute: bool = False
    has_reported_conflict: bool = False
    post_execute_checksum: int = 0  # of the changed files, when the post-execute gate last ran


class WorkUnit(DetectorStateOwner, kw_only=True):
    """The work that has one timer and one scope count: that of one prompt, or all of a declared task."""

    number: int = 1
    started_at: float
    failure_count: int = 0
    plan: PlanState = field(default_factory=PlanState)
    timer: ActiveTimer = field(default_factory=ActiveTimer)
    changes: ChangeSet = field(default_factory=ChangeSet)
    gates: GateProgress = field(default_factory=GateProgress)
    passing_runs: dict[str, float] = {}  # the start time by check key; written by `monitor.passing_runs`
