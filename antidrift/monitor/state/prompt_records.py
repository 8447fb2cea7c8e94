"""What `review` shows of a task's current prompt. All text is masked."""

from typing import Literal

from msgspec import field

from antidrift.events import Agent
from antidrift.monitor.state.base import StoredStruct


class CheckRecord(StoredStruct, kw_only=True):
    """The last result of one check."""

    key: str
    kind: str
    command: str
    status: str  # a `CheckStatus`
    runner: Literal["agent", "antidrift"]
    timestamp: float
    message: str = ""
    targets: list[str] = []


class PromptResults(StoredStruct, kw_only=True):
    """Written by `monitor.prompt_results`."""

    checks: dict[str, CheckRecord] = {}  # by runner, key and targets
    commit_intervals: list[tuple[float, float]] = []  # of the calls that may have created commits
    is_stashed: bool = False
    first_changed_at: float = 0  # of a file that can affect a check, like `last_changed_at`
    last_changed_at: float = 0


class Totals(StoredStruct, kw_only=True):
    """A task's cumulative counters."""

    active_seconds: float = 0
    step_count: int = 0
    token_count: int = 0
    cost: float = 0


class PromptRecord(StoredStruct, kw_only=True):
    """Written by `monitor.prompt_records`."""

    id: int
    number: int  # in the task
    text: str
    started_at: float
    first_alert_id: int  # no alert of this prompt has a lower id
    agent: Agent | None = None  # None until a prompt is seen
    constraints: list[str] = []
    initial_totals: Totals = field(default_factory=Totals)
    # A declared task has one change set for all its prompts: each file's baseline and content when this one came.
    initial_versions: dict[str, tuple[str, str]] = {}
    results: PromptResults = field(default_factory=PromptResults)
