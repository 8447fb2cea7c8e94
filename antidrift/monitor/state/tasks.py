from msgspec import field

from antidrift.monitor.state.base import DetectorStateOwner, StoredStruct
from antidrift.monitor.state.prompt_records import PromptRecord
from antidrift.monitor.state.work_units import WorkUnit


class PromptHistory(StoredStruct, kw_only=True):
    """Written by `monitor.prompts`. All text is masked."""

    texts: list[str] = []
    context: list[str] = []  # the proposal that the user answered, and the agent's to-do items
    outside_paths: list[str] = []  # the paths outside the work tree that a prompt names
    last_agent_message: str = ""

    @property
    def latest_text(self) -> str:
        return next(reversed(self.texts), "")


class Assignment(StoredStruct, kw_only=True):
    """Written by `monitor.tasks`."""

    agent_names: list[str] = []
    requested_agent: str = ""  # `task start --agent`
    coordinator_key: str = ""  # the agent that may expand the plan
    predecessor_id: int | None = None  # the task that must close before this one starts


class UsageTotals(StoredStruct, kw_only=True):
    """Written by `monitor.usage`."""

    step_count: int = 0
    token_count: int = 0
    cost: float = 0
    unpriced_model: str = ""


class FailingRun(StoredStruct, kw_only=True):
    """A test run that failed."""

    call_id: str
    timestamp: float
    label: str
    error: str
    problems: str  # the failing tests and files that its output names
    targets: list[str]
    fixed_at: float | None = None  # the time of the passing run that covered it


class TestRuns(StoredStruct, kw_only=True):
    """Written by `monitor.test_runs`."""

    failing: list[FailingRun] = []


class GateState(StoredStruct, kw_only=True):
    """Written by `monitor.gate_results`."""

    failure_summary: str = ""
    failed_baselines: dict[str, str] = {}  # of the files that failed post-execute, which later turns check again
    delivered_warnings: list[int] = []  # checksums
    has_unchecked_push: bool = False


class HistoryEntry(StoredStruct):
    timestamp: float
    kind: str
    text: str


class Mistake(StoredStruct):
    title: str
    summary: str
    public_summary: str = ""  # see `Detection`


class Task(DetectorStateOwner, kw_only=True):
    id: int
    title: str
    session_key: str = ""  # the session whose prompts the task follows; empty for `task start`
    opened_at: float
    last_active_at: float = 0
    closed_at: float | None = None
    unit: WorkUnit
    has_fixed_tier: bool = False
    last_call_label: str = ""
    history: list[HistoryEntry] = []
    resolved_escalations: list[Mistake] = []
    mistakes: list[Mistake] = []  # filled when the task closes
    prompts: PromptHistory = field(default_factory=PromptHistory)
    prompt_record: PromptRecord | None = None  # only if the tree is scanned
    assignment: Assignment = field(default_factory=Assignment)
    usage: UsageTotals = field(default_factory=UsageTotals)
    test_runs: TestRuns = field(default_factory=TestRuns)
    gates: GateState = field(default_factory=GateState)

    @property
    def is_declared(self) -> bool:
        """Whether `task start` opened the task."""
        return not self.session_key

    @property
    def is_waiting(self) -> bool:
        return self.assignment.predecessor_id is not None

    @property
    def intent(self) -> str:
        if self.title:
            return "\n".join([self.title, *self.prompts.texts])
        return "\n".join(self.prompts.texts)
