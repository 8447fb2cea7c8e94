"""The types of the public JSON documents, which the database stores and `--json` prints.

A timestamp is an ISO 8601 string in UTC. A file version is a string of `antidrift.util.versions`.
"""

from typing import NotRequired, TypedDict


class AlertDocument(TypedDict):
    id: int
    kind: str
    level: str
    state: str  # "open", "acknowledged" or "resolved"
    task: int | None
    agent: str | None
    at: str
    summary: str
    files: list[str]
    calls: list[str]
    title: str
    evidence: list[str]
    advice: list[str]  # for the agent
    user_advice: NotRequired[str]  # absent in format 1
    answer: dict[str, str] | None
    interrupts: NotRequired[bool]  # only for a checkpoint
    false_alarm: bool
    expired: NotRequired[bool]  # resolved by its age, and not because its cause ended
    backup: NotRequired[str]  # the id of the backup of what a call destroyed
    lost: NotRequired[dict[str, str]]  # the version of each discarded file, by path
    after_loss: NotRequired[dict[str, str]]  # the version that the discarding call left, by path


class AgentDocument(TypedDict):
    name: str
    state: str  # "idle", "working" or "waiting"
    streak: int  # the count of consecutive failed attempts
    files: list[str]
    coordinator: bool


class AuthorsDocument(TypedDict):
    agents: list[str]
    uncertain: bool


class HistoryEntryDocument(TypedDict):
    at: str
    kind: str
    text: str


class InferredScopeDocument(TypedDict):
    reasons: dict[str, str]  # by path
    silence: str  # the reason that no scope was inferred


class PlanDocument(TypedDict):
    paths: list[str]
    count: int | None
    read_only: bool


class ExpansionDocument(TypedDict):
    at: str
    files: list[str]
    reason: str


class TaskDocument(TypedDict):
    id: int
    title: NotRequired[str]  # the current request; absent in format 1
    intent: str
    tier: str
    state: str  # "waiting", "open" or "closed"
    after: int | None  # the id of the task that this task waits for
    estimate_seconds: float
    workers: list[AgentDocument]
    authors: dict[str, AuthorsDocument]  # by path
    history: list[HistoryEntryDocument]
    failed_gate: str | None
    active_seconds: float
    touched: list[str]
    unplanned: list[str]
    inferred: InferredScopeDocument | None
    formatted: list[str]
    plan: PlanDocument | None
    plan_summary: str
    expansions: list[ExpansionDocument]
    approved: bool
    baselines: dict[str, str]  # the version of each file before the task changed it, by path
    tokens: int
    cost: float
    agents: list[str]
    steps: int
    opened: str
    closed: str | None
    mistakes: list[str]


class FileStatDocument(TypedDict):
    added: int | None  # None, like `removed`, for a binary file, or if the lines have not been counted
    removed: int | None
    before: str | None  # a file version, like `after`; None if format 1 did not store it
    after: str | None
    renamed_from: NotRequired[str]
    reason: NotRequired[str]  # why the file is unplanned


class CommitDocument(TypedDict):
    id: str
    subject: str


class PromptCheckDocument(TypedDict):
    key: str  # equal for two runs of the same check
    kind: str
    command: str
    result: str  # a `CheckStatus`
    outdated: bool  # it passed before the prompt's last change, or failed before its first
    runner: str  # "agent" or "antidrift"
    message: str
    targets: list[str]
    at: str


class PromptDocument(TypedDict):
    id: int  # 0 if the document was derived from a task of format 1
    task: int
    number: int  # in the task
    prompt: str
    at: str
    until: str  # the last activity
    state: str  # "working", "waiting" or "done"; a reader sets "unknown" if the daemon stopped first
    agent: str | None
    directory: str  # in which the agent was launched; empty if unknown
    resume: str | None  # the command that resumes the session in `directory`
    file_count: int | None  # `diffstat` may have fewer; None if format 1 did not store the files
    diffstat: dict[str, FileStatDocument]  # by path
    scope_note: str  # the reason that no scope was inferred
    commits: list[CommitDocument]
    checks: list[PromptCheckDocument]
    constraints: list[str]
    active_seconds: float | None
    steps: int | None
    tokens: int | None
    cost: float | None
    first_alert: int  # no alert of the prompt has a lower id


class DecisionDocument(TypedDict):
    id: NotRequired[int]  # assigned when the decision is stored
    at: str
    verdict: str
    agent: str
    call: str
    tool: str
    what: str
    rule: str | None
    reason: str | None


class TimelineDocument(TypedDict):
    id: NotRequired[int]  # assigned when the entry is stored
    task: int
    agent: str
    kind: str
    label: str
    at: str
    until: str
    outcome: str
    error: str
    call: str


class CheckResultDocument(TypedDict):
    name: str
    result: str
    message: str
    seconds: float


class GateResultDocument(CheckResultDocument):
    """A row of the `gate_results` table."""

    id: int
    at: str
    task: int | None
    gate: str


class DailyCountDocument(TypedDict):
    """The number of times that the check `name` had `result` on the UTC date `day`."""

    name: str
    day: str
    result: str
    count: int


class ReviewDocument(TypedDict):
    """A row of the `reviews` table."""

    id: int
    at: str
    task: int | None
    head: str
    reviewer: str
    note: str


class SourceDocument(TypedDict):
    kind: str  # "tree" or "log"; only a log has the optional keys
    client: NotRequired[str]
    path: str
    state: str
    unreadable_lines: NotRequired[int]
    unknown_lines: NotRequired[int]


class ApprovalDocument(TypedDict):
    id: int
    call: str
    rule: str


class HealthDocument(TypedDict):
    enabled: bool
    mode: str
    sources: list[SourceDocument]
    problems: list[str]
    notes: list[str]  # on the parts of prompts and instruction files that were not read
    notifies: list[str]
    hooks_fired: list[str]
    unknown_tools: NotRequired[dict[str, str]]  # the client, by tool name; absent in an earlier release
    approvals: list[ApprovalDocument]


def get_task_title(task: TaskDocument) -> str:
    return task.get("title") or task["intent"].partition("\n")[0]
