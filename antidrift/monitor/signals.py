"""What the monitor reports to detectors after it has updated the state. A detector can also subscribe to any event."""

from msgspec import Struct

from antidrift.events import Call
from antidrift.monitor.blocks import Block
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.state import AgentState, Task, WorkUnit


class PromptReceived(Struct):
    task: Task
    agent: AgentState


class MessageReceived(Struct):
    task: Task
    agent: AgentState
    text: str


class CheckpointAnswered(Struct):
    task: Task
    agent: AgentState
    block: Block


class EscalationRequested(Struct):
    task: Task
    agent: AgentState | None  # None for `task escalate`
    reason: str


class CallBegun(Struct):
    task: Task
    agent: AgentState
    call: Call


class CallFinished(Struct):
    """A call ended or moved to the background. Detectors receive it after the `ScopeChanged` that it caused."""

    task: Task
    agent: AgentState
    result: CallResult


class AgentActive(Struct):
    """The agent sent a prompt, message or call event."""

    task: Task
    agent: AgentState


class TurnFinished(Struct):
    """The main agent of a session ended its turn."""

    task: Task


class AgentsChanged(Struct):
    """An agent may have started or stopped working."""


class UsageRecorded(Struct):
    task: Task


class TimerAdvanced(Struct):
    task: Task


class ScopeChanged(Struct):
    """The task's changed files were recomputed."""

    task: Task
    paths: set[str]  # whose content or author may have changed
    has_new_settings: bool  # the plan or the config may have changed


class JournalChanged(Struct):
    """Follows the `ScopeChanged` signals, and is sent even if no task is open."""


class UnitEnded(Struct):
    """A prompt started a new work unit. `unit` is the one that ended."""

    task: Task
    unit: WorkUnit


class TaskClosed(Struct):
    task: Task
    agents: list[AgentState]
