"""Lists the active constraints from the stored state. Starts no daemon and stores nothing."""

import os
import time
from typing import TypedDict

from antidrift.clients.instructions import INSTRUCTION_LOCATIONS
from antidrift.daemon.explain import load_monitor
from antidrift.daemon.instructions import InstructionReader
from antidrift.events import Agent
from antidrift.monitor import constraints
from antidrift.monitor.core import Monitor
from antidrift.monitor.state.constraints import SessionConstraints
from antidrift.workspace import Workspace


class ConstraintDocument(TypedDict):
    id: str
    kind: str
    text: str
    source: str
    enforced: bool


def list_constraint_documents(workspace: Workspace) -> tuple[list[ConstraintDocument], list[str]]:
    """Return the constraints, and the notes on what was not read.

    They are those of the sessions with an open task. If there is none, they are those of the last session, which may
    be resumed, and those that the instruction files would give a new session.
    """
    monitor = load_monitor(workspace)
    state = monitor.state.constraints
    active_keys = {agent.identity.session_key for agent in monitor.state.agents.values() if agent.task_id is not None}
    sessions = [session for key, session in state.sessions.items() if key in active_keys]
    notes = constraints.list_notes(state)
    if not sessions:
        sessions = [SessionConstraints(stated=session.stated) for session in list(state.sessions.values())[-1:]]
        notes = []
        reader = InstructionReader(workspace)
        for client in INSTRUCTION_LOCATIONS:
            sessions.append(_load_files(monitor, reader, client))
            notes += constraints.list_notes(state)

    is_enabled = monitor.context.config.anti_drift.guards.constraints
    documents = {}
    for session in sessions:
        for item in constraints.list_constraints(state, session):
            documents[item.id] = ConstraintDocument(
                id=item.id, kind=item.kind, text=item.text, source=item.source, enforced=is_enabled and item.is_enforced
            )
    return list(documents.values()), list(dict.fromkeys(notes))


def _load_files(monitor: Monitor, reader: InstructionReader, client: str) -> SessionConstraints:
    agent = Agent(client, "")
    monitor.apply(reader.build_event(time.time(), agent, os.environ))
    return SessionConstraints(file_keys=constraints.get_session(monitor.context, agent).file_keys)
