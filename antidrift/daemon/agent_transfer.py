"""Passes an agent's state to the daemon of the worktree that it moves to. Everything runs on the loop.

The snapshot is written before the move, since the move may remove the old worktree and its daemon. It includes the
log cursor, so the next daemon applies exactly the records that the snapshot lacks.
"""

import json
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from antidrift.daemon import agent_locations
from antidrift.daemon.log_watcher import LogWatcher
from antidrift.events import Agent
from antidrift.monitor import transfers
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import AgentArrived, AgentLeft, ControlEvent, SessionSnapshot
from antidrift.workspace import Workspace, files


class _StoredSnapshot(Struct):
    source_git_dir: str
    agent: Agent
    session: SessionSnapshot
    log_cursor: Any  # None if the agent's log has no record yet


class AgentTransfer:
    def __init__(
        self,
        workspace: Workspace,
        context: MonitorContext,
        logs: LogWatcher,
        apply_events: Callable[[Iterable[ControlEvent]], None],
    ) -> None:
        self._workspace = workspace
        self._context = context
        self._logs = logs
        self._apply_events = apply_events

    def export_agent(self, agent: Agent) -> None:
        """Write the snapshot for `agent`, unless another daemon has the current state of its session."""
        main_agent = self._context.state.agents.get(agent.parent_key)
        if main_agent is None or agent_locations.is_elsewhere(self._workspace, main_agent.identity):
            return
        session = transfers.build_snapshot(self._context, main_agent)
        snapshot = _StoredSnapshot(str(self._workspace.git_dir), agent, session, self._logs.find_cursor(agent))
        content = json.dumps(msgspec.to_builtins(snapshot)).encode()  # `json` also encodes a path that is not UTF-8
        try:
            agent_locations.write_file(agent_locations.get_snapshot_file(self._workspace, agent), content)
        except OSError:
            logging.exception("Cannot write the snapshot of %s", agent.key)

    def import_agent(self, agent: Agent, now: float) -> None:
        self._import_file(agent_locations.get_snapshot_file(self._workspace, agent), now)

    def import_arrived_agents(self, now: float) -> None:
        for file in agent_locations.get_directory(self._workspace).glob(f"*{agent_locations.SNAPSHOT_SUFFIX}"):
            self._import_file(file, now)

    def release_departed_agents(self, now: float) -> None:
        """End the turn of each agent that has moved away, since its hooks no longer come here."""
        for agent in list(self._context.state.agents.values()):
            if agent.activity.state != "idle" and agent_locations.is_elsewhere(self._workspace, agent.identity):
                self._apply_events([AgentLeft(now, agent.identity)])

    def _import_file(self, file: Path, now: float) -> None:
        content = files.read_optional(file)
        if content is None:
            return
        try:
            snapshot = msgspec.convert(json.loads(content), _StoredSnapshot, str_keys=True)
        except ValueError:  # written by another version
            file.unlink(missing_ok=True)
            return
        is_own_snapshot = snapshot.source_git_dir == str(self._workspace.git_dir)
        if is_own_snapshot or agent_locations.read_location(self._workspace, snapshot.agent) != self._workspace:
            return
        self._apply_events([AgentArrived(now, snapshot.agent, snapshot.session)])
        if not snapshot.agent.subagent:
            self._logs.adopt_log(snapshot.agent, snapshot.log_cursor)
        file.unlink(missing_ok=True)
