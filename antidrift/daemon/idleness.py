"""Chooses how long a daemon that a hook started stays after the last activity."""

import threading

from antidrift.daemon.core import Daemon
from antidrift.daemon.gate_scheduler import GATE_THREAD_NAME
from antidrift.daemon.lifetime import IDLE_TIMEOUT_SECONDS

OPEN_SESSION_TIMEOUT_SECONDS = 600.0
NO_SESSION_TIMEOUT_SECONDS = 30.0


def get_idle_timeout(daemon: Daemon) -> float:
    state = daemon.monitor.state
    has_running_gate = any(thread.name == GATE_THREAD_NAME for thread in threading.enumerate())
    if state.tasks or has_running_gate or daemon.recorder.notifier.has_pending_alerts:
        return IDLE_TIMEOUT_SECONDS
    for agent in state.agents.values():
        is_open = not agent.identity.subagent and agent.activity.session_ended_at < agent.activity.last_hook_at
        if is_open and daemon.now() - agent.activity.last_hook_at < OPEN_SESSION_TIMEOUT_SECONDS:
            return OPEN_SESSION_TIMEOUT_SECONDS
    return NO_SESSION_TIMEOUT_SECONDS
