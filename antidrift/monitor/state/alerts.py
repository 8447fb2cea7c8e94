"""Every part of an alert is written by `monitor.alerts`."""

from typing import Literal

from msgspec import Struct, field

from antidrift.monitor.state.base import StoredStruct
from antidrift.monitor.state.work_units import ChangedFile

AlertLevel = Literal["notice", "warning", "escalated"]


class Detection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a detector reports."""

    kind: str
    summary: str
    level: AlertLevel = "warning"
    title: str = ""  # derived from `kind` if empty
    evidence: list[str] = []  # may quote logs
    # What each reader should do. Neither quotes logs. The user's text may contain {alert_id} and {task_id}.
    advice: list[str] = []
    user_advice: str = "Read the evidence, and tell the agent how to continue."
    files: list[str] = []
    call_ids: list[str] = []
    audience: list[str] | None = None  # the keys of the agents to notify; None means all agents of the task
    lost_versions: dict[str, str] = {}  # the version of each discarded file, by path
    is_inferred: bool = False  # `files` are an estimate, so `task revert` does not select them
    backup_id: str = ""  # the backup of what a call destroyed
    answer: dict[str, str] = {}  # the fields of the agent's checkpoint block
    # Packaging tools ship the files in the work tree, so those show only text that is declared public: text that
    # quotes no prompt, message, command or output.
    is_public: bool = False  # whether `summary` and `evidence` are public
    public_lines: list[str] = []  # otherwise, a public summary followed by public evidence

    @property
    def public_summary(self) -> str:
        if self.is_public:
            return self.summary
        return next(iter(self.public_lines), "")

    @property
    def public_evidence(self) -> list[str]:
        if self.is_public:
            return self.evidence
        return self.public_lines[1:]


class AlertStatus(StoredStruct, kw_only=True):
    state: Literal["open", "acknowledged", "resolved"] = "open"
    expires_at: float | None = None
    is_false_alarm: bool = False
    has_expired: bool = False  # while it was open


class Delivery(StoredStruct, kw_only=True):
    agent_levels: dict[str, AlertLevel] = {}  # the level at which each agent last received the alert
    user_level: AlertLevel | None = None
    blocked_agents: list[str] = []  # the agents that had an edit denied because of the alert


class Alert(StoredStruct, kw_only=True):
    id: int
    timestamp: float
    task_id: int | None = None
    agent_name: str | None = None
    detection: Detection
    status: AlertStatus = field(default_factory=AlertStatus)
    delivery: Delivery = field(default_factory=Delivery)
    revertible_files: dict[str, ChangedFile] = {}  # what `task revert` needs after the work unit has ended
    post_loss_versions: dict[str, str] = {}  # for each lost file, the version that the discarding call left

    @property
    def kind(self) -> str:
        return self.detection.kind

    @property
    def level(self) -> AlertLevel:
        return self.detection.level

    @property
    def user_advice(self) -> str:
        return self.detection.user_advice.replace("{alert_id}", str(self.id)).replace("{task_id}", str(self.task_id))

    @property
    def is_open(self) -> bool:
        return self.status.state == "open"

    @property
    def is_warning(self) -> bool:
        """Whether the level is "warning" or "escalated"."""
        return self.detection.level != "notice"

    @property
    def is_progress_notice(self) -> bool:
        """Whether the alert only describes a turn in progress, and reports no drift."""
        return not self.is_warning and self.kind in ("checkpoint", "stalled")
