"""The commands with which a user changes the monitor's state. Tags and fields are the CLI's wire format."""

from msgspec import Struct, to_builtins

from antidrift.config import Tier
from antidrift.errors import AntidriftError
from antidrift.monitor import (
    activity,
    alerts,
    approvals,
    constraints,
    plans,
    prompts,
    reverts,
    signals,
    tasks,
    timeline,
)
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import ControlEvent
from antidrift.monitor.state import ChangedFile, Plan, Task
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_list

type CommandResponse = dict[str, object]


class UserCommand(Struct, tag_field="order", kw_only=True):
    def execute(self, context: MonitorContext) -> CommandResponse:
        raise NotImplementedError


class CommandIssued(ControlEvent):
    command: UserCommand
    response: CommandResponse = {}  # set by the monitor


class StartTask(UserCommand, tag="task start", kw_only=True):
    intent: str
    tier: Tier | None = None
    files: list[str] = []
    file_count: int | None = None
    read_only: bool = False
    agent: str | None = None
    after: int | None = None

    def execute(self, context: MonitorContext) -> CommandResponse:
        if not context.config.anti_drift.enabled:
            raise AntidriftError("antidrift is turned off: anti_drift.enabled is false in the config")
        if self.after is not None and not 0 < self.after <= context.state.last_ids.task:
            raise AntidriftError(f"there is no task {self.after}")
        task = tasks.open_declared_task(context, format_excerpt(self.intent, 2000), self.agent or "", self.after)
        prompts.add_outside_paths(task.prompts, context.paths, self.intent)
        for agent in list(context.state.agents.values()):
            if activity.is_working(agent) and tasks.find_task(context, agent.identity) is task:
                tasks.assign_agent(context, task, agent)
        plan = None
        if self.files or self.file_count is not None or self.read_only:
            plan = Plan(paths=self.files, file_count=self.file_count, is_read_only=self.read_only)
        plans.set_user_plan(context, task, plan, self.tier)
        return {
            "task": task.id,
            "tier": task.unit.plan.tier,
            "plan": plans.describe_plan(task.unit.plan),
            "after": task.assignment.predecessor_id,
        }


class TaskCommand(UserCommand, kw_only=True):
    task: int | None = None  # may be omitted if only one task is open

    def select_task(self, context: MonitorContext) -> Task:
        open_tasks = context.state.tasks
        if self.task is None:
            return open_tasks[reverts.choose_task_id([task.id for task in open_tasks.values() if not task.is_waiting])]
        if self.task not in open_tasks:
            raise AntidriftError(f"task {self.task} is not open")
        return open_tasks[self.task]


class ExpandTask(TaskCommand, tag="task expand", kw_only=True):
    files: list[str]
    reason: str

    def execute(self, context: MonitorContext) -> CommandResponse:
        task = self.select_task(context)
        plans.expand_plan(context, task, self.files, self.reason, is_from_agent=False)
        return {"task": task.id}


class FinishTask(TaskCommand, tag="task done", kw_only=True):
    def execute(self, context: MonitorContext) -> CommandResponse:
        task = self.select_task(context)
        tasks.close_task(context, task)
        return {"task": task.id, "warnings": [mistake.summary for mistake in task.mistakes]}


class ApprovePlan(TaskCommand, tag="task approve", kw_only=True):
    def execute(self, context: MonitorContext) -> CommandResponse:
        task = self.select_task(context)
        plans.approve_plan(task)
        description = plans.describe_plan(task.unit.plan)
        timeline.record_entry(context, task, "approval", description)
        return {"task": task.id, "plan": description}


class EscalateTask(TaskCommand, tag="task escalate", kw_only=True):
    text: str

    def execute(self, context: MonitorContext) -> CommandResponse:
        task = self.select_task(context)
        timeline.record_entry(context, task, "escalation", format_excerpt(self.text, 500))
        context.signals.append(signals.EscalationRequested(task, None, self.text))
        return {"task": task.id, "alert": alerts.get_next_alert_id(context)}


class PlanRevert(TaskCommand, tag="plan revert", kw_only=True):
    paths: list[str]

    def execute(self, context: MonitorContext) -> CommandResponse:
        task_id = reverts.choose_task_to_revert(context, self.task)
        return {
            "task": task_id,
            "files": to_builtins(reverts.list_revert_candidates(context, task_id, self.paths)),
            "alerted_paths": reverts.list_alerted_paths(context, task_id),
        }


class RecordRevert(UserCommand, tag="note revert", kw_only=True):
    task: int
    paths: list[str]

    def execute(self, context: MonitorContext) -> CommandResponse:
        reverts.record_revert(context, self.task, self.paths)
        if task := context.get_task(self.task):
            timeline.record_entry(context, task, "revert", format_list(self.paths))
        return {}


class RecordUndo(UserCommand, tag="note undo", kw_only=True):
    task: int
    files: dict[str, ChangedFile]  # the files of the task's alerts whose revert was undone

    def execute(self, context: MonitorContext) -> CommandResponse:
        reverts.record_undo(context, self.task, self.files)
        return {}


class RecordRestore(UserCommand, tag="note restore", kw_only=True):
    """All that the backup of an alert contains has been restored."""

    alert: int

    def execute(self, context: MonitorContext) -> CommandResponse:
        for key, alert in list(context.state.alerts.items()):
            if alert.id == self.alert and alert.detection.backup_id:
                alerts.resolve_alert(context, key)
        return {}


class AcknowledgeAlerts(UserCommand, tag="ack", kw_only=True):
    ids: list[int] = []  # empty means all open alerts
    false_alarm: bool = False

    def execute(self, context: MonitorContext) -> CommandResponse:
        for alert_id in self.ids:
            if not 0 < alert_id <= context.state.last_ids.alert:
                raise AntidriftError(f"there is no alert {alert_id}")
        acknowledged_ids = []
        for alert in context.state.alerts.values():
            is_named = alert.id in self.ids
            if (is_named and self.false_alarm) or (alert.is_open and (is_named or not self.ids)):
                alerts.acknowledge_alert(context, alert, is_false_alarm=self.false_alarm)
                acknowledged_ids.append(alert.id)
        return {"acknowledged": acknowledged_ids}


class ApproveCall(UserCommand, tag="approve", kw_only=True):
    id: int

    def execute(self, context: MonitorContext) -> CommandResponse:
        approval = approvals.grant_approval(context, self.id)
        return {"approved": approval.id, "call": approval.label, "rule": approval.rule}


class DropConstraint(UserCommand, tag="constraints drop", kw_only=True):
    id: str

    def execute(self, context: MonitorContext) -> CommandResponse:
        constraints.drop_constraint(context.state.constraints, self.id)
        return {}


AnyUserCommand = (
    StartTask
    | ExpandTask
    | FinishTask
    | ApprovePlan
    | EscalateTask
    | PlanRevert
    | RecordRevert
    | RecordUndo
    | RecordRestore
    | AcknowledgeAlerts
    | ApproveCall
    | DropConstraint
)
