"""The monitor's stored state, one module for each aggregate.

It is stored as JSON. A new field needs a default; a renamed, moved or deleted one needs a conversion in
`antidrift.store.upgrades`.
"""

from antidrift.monitor.state.agents import AgentState, RunningCall
from antidrift.monitor.state.alerts import Alert, AlertLevel, Detection
from antidrift.monitor.state.journal import Attribution, JournalEntry, WriteWindow
from antidrift.monitor.state.root import Approval, ClosedTask, State
from antidrift.monitor.state.tasks import FailingRun, Mistake, Task
from antidrift.monitor.state.work_units import ChangedFile, ChangeSet, Expansion, Plan, PlanState, WorkUnit

__all__ = [
    "AgentState",
    "Alert",
    "AlertLevel",
    "Approval",
    "Attribution",
    "ChangeSet",
    "ChangedFile",
    "ClosedTask",
    "Detection",
    "Expansion",
    "FailingRun",
    "JournalEntry",
    "Mistake",
    "Plan",
    "PlanState",
    "RunningCall",
    "State",
    "Task",
    "WorkUnit",
    "WriteWindow",
]
