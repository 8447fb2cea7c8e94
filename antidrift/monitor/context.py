"""The state and settings that every handler and detector receives."""

from typing import TYPE_CHECKING

from msgspec import Struct

from antidrift.config import Config
from antidrift.events import Agent, Call
from antidrift.monitor.logged_edits import LoggedEdits
from antidrift.monitor.state import AgentState, Alert, State, Task
from antidrift.workspace.paths import PathResolver

if TYPE_CHECKING:
    from antidrift.monitor.control_events import InstructionsLoaded
    from antidrift.monitor.prompt_records import PromptSummary
    from antidrift.monitor.timeline import TimelineEntry


class Outbox(Struct):
    """What has changed since the caller last took the outbox."""

    timeline: list[TimelineEntry] = []
    alerts: dict[int, Alert] = {}
    closed_tasks: list[Task] = []
    ended_prompts: list[PromptSummary] = []  # those that another prompt of their task has followed
    failed_call_ids: list[str] = []
    journal_paths: set[str] = set()


class MonitorContext:
    """Only `state` is stored. The methods are queries, and change nothing."""

    def __init__(self, state: State, config: Config, paths: PathResolver, *, records_timeline: bool) -> None:
        self.state = state
        self.config = config
        self.paths = paths
        self.records_timeline = records_timeline
        self.now = 0.0
        self.timers_advanced_at = 0.0
        self.hooks_installed_at: dict[str, float] = {}  # by client
        self.instructions: InstructionsLoaded | None = None  # the last ones that were read
        self.outbox = Outbox()
        self.signals: list[object] = []  # for the detectors, in order
        self.stale_paths: set[str] = set()  # whose `ChangedFile` must be recomputed
        self.stale_task_ids: set[int] = set()  # whose plan or config has changed
        self.unmatched_windows: set[str] = set()
        # A late log line can move files from one call to the next. That must not open a second alert.
        self.recently_resolved: dict[str, Alert] = {}
        # Masking can change how a command parses, and the stored command is masked.
        self.unmasked_commands: dict[str, str] = {}
        # Only filled if the tree is not scanned, where the state is never stored.
        self.writing_calls: dict[str, Call] = {}
        self.logged_edits: dict[tuple[int, int], LoggedEdits] = {}  # by task id and work unit number

    def get_task(self, task_id: int | None) -> Task | None:
        """Return the task with `task_id` if it is open."""
        if task_id is None:
            return None
        return self.state.tasks.get(task_id)

    def get_agent(self, identity: Agent) -> AgentState:
        """Return the agent's state, or a blank state that is not stored if the agent is unknown."""
        return self.state.agents.get(identity.key) or AgentState(identity=identity)

    def get_main_agent(self, identity: Agent) -> AgentState:
        """Return the state of the session's main agent, like `get_agent`."""
        main_agent = self.state.agents.get(identity.parent_key)
        return main_agent or AgentState(identity=Agent(identity.client, identity.session))

    def get_agent_names(self, identity: Agent) -> tuple[str, ...]:
        """Return the names by which permissions match an agent: its role, its main agent's role, and its client."""
        names = (identity.role, self.get_main_agent(identity).identity.role, identity.client)
        return tuple(dict.fromkeys(filter(None, names)))

    def list_agents(self, task: Task) -> list[AgentState]:
        return [agent for agent in self.state.agents.values() if agent.task_id == task.id]

    def list_open_alerts(self, task: Task) -> list[Alert]:
        return [alert for alert in self.state.alerts.values() if alert.task_id == task.id and alert.is_open]

    def list_open_warnings(self, task: Task) -> list[Alert]:
        return [alert for alert in self.list_open_alerts(task) if alert.is_warning]
