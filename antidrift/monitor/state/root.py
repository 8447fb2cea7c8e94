from msgspec import field

from antidrift.monitor.state.agents import AgentState
from antidrift.monitor.state.alerts import Alert
from antidrift.monitor.state.base import StoredStruct
from antidrift.monitor.state.constraints import ConstraintState
from antidrift.monitor.state.journal import JournalEntry, WriteWindow
from antidrift.monitor.state.tasks import Task
from antidrift.monitor.state.work_units import ChangedFile


class Approval(StoredStruct):
    """A call that a rule denies until the user approves it."""

    id: int
    requested_at: float
    label: str
    rule: str
    is_granted: bool = False


class ClosedTask(StoredStruct):
    """What `task revert --task` needs after the task has closed. Written by `monitor.reverts`."""

    closed_at: float
    files: dict[str, ChangedFile]
    unplanned_paths: list[str]


class LastIds(StoredStruct):
    task: int = 0
    alert: int = 0
    approval: int = 0
    prompt: int = 0


class State(StoredStruct):
    last_ids: LastIds = field(default_factory=LastIds)
    tasks: dict[int, Task] = {}
    closed_tasks: dict[int, ClosedTask] = {}
    agents: dict[str, AgentState] = {}
    alerts: dict[str, Alert] = {}  # by alert key; an alert stays here until its cause ends, even if acknowledged
    write_windows: dict[str, WriteWindow] = {}
    approvals: dict[str, Approval] = {}  # by approval key
    last_edit_at: float = 0
    unknown_tools: dict[str, str] = {}  # the client, by the name of each tool that its adapter does not know
    constraints: ConstraintState = field(default_factory=ConstraintState)
    journal: dict[str, list[JournalEntry]] = {}  # by path, ordered by the time of the last change
