"""Routes each hook request to its workspace, and to the exchange for its phase."""

import os
from contextlib import suppress
from functools import partial

from antidrift.daemon import agent_locations
from antidrift.daemon.core import Daemon
from antidrift.daemon.gate_scheduler import GateScheduler
from antidrift.daemon.hooks.call_exchange import CallExchange
from antidrift.daemon.hooks.duplicates import DuplicateFilter
from antidrift.daemon.hooks.event_exchange import EventExchange
from antidrift.daemon.hooks.request import (
    EMPTY_RESPONSE,
    REDIRECT_PREFIX,
    HookRequest,
    decode_request,
    locate_moved_agent,
    resolve_workspace,
)
from antidrift.daemon.hooks.startup import StartupQueue
from antidrift.daemon.opt_out import cache_opt_out
from antidrift.daemon.server import ClientConnection
from antidrift.util.bounded import insert_with_eviction
from antidrift.workspace import Workspace


class HookHandler:
    """Runs on the request's thread."""

    def __init__(self, daemon: Daemon, startup_queue: StartupQueue) -> None:
        self.last_request_at = 0.0  # A daemon that only redirects hooks is not idle.
        self._daemon = daemon
        self._duplicate_filter = DuplicateFilter(daemon.workspace)
        self._opt_out_marker = str(daemon.workspace.opt_out_marker)
        self._has_user_hook_marker = False
        self._startup_queue = startup_queue
        self._gate_scheduler = GateScheduler(daemon)
        self._workspaces: dict[str, Workspace] = {}  # by agent key
        self._known_environments: dict[str, None] = {}

    def handle_request(self, header_fields: list[str], body: bytes, connection: ClientConnection) -> None:
        request = decode_request(header_fields, body, self._daemon.now() - connection.age_seconds)
        if request is None:
            connection.send_response(EMPTY_RESPONSE)
            return
        self.last_request_at = request.timestamp
        workspace = self._get_workspace(request, connection)
        if workspace != self._daemon.workspace:
            connection.send_response(REDIRECT_PREFIX + os.fsencode(f"{workspace.state_directory}\0{workspace.root}"))
            return
        if request.is_user_level and self._has_opted_out():
            connection.send_response(EMPTY_RESPONSE)
            return
        with self._duplicate_filter.claim_event(request) as is_first_report:
            if is_first_report:
                self._run_exchange(request, connection)
            else:
                connection.send_response(EMPTY_RESPONSE)

    def _has_opted_out(self) -> bool:
        workspace = self._daemon.workspace
        if not self._has_user_hook_marker:
            self._has_user_hook_marker = True
            with suppress(OSError):
                workspace.user_hook_marker.touch()
        if self._daemon.config_manager.config.anti_drift.enabled and not os.path.exists(self._opt_out_marker):
            return False
        return cache_opt_out(workspace)

    def _run_exchange(self, request: HookRequest, connection: ClientConnection) -> None:
        self._add_environment(request)
        if not self._startup_queue.admit_request(request, connection):
            return
        self._transfer_agent(request)
        if call := request.invocation.call:
            CallExchange(self._daemon, self._gate_scheduler, request, connection).run(call)
        else:
            EventExchange(self._daemon, self._gate_scheduler, request, connection).run()

    def _get_workspace(self, request: HookRequest, connection: ClientConnection) -> Workspace:
        """Unless a tool moves the agent, its workspace is resolved once, since the agent may `cd` anywhere later."""
        if request.invocation.new_work_tree and not self._has_snapshot(request):
            # The hook before the move was not answered, since this daemon was still starting.
            self._startup_queue.wait_until_released(connection)
            self._daemon.loop.call_and_wait(partial(self._export_agent, request))
        if location := locate_moved_agent(self._daemon.workspace, request.invocation):
            return location
        agent_key = request.invocation.agent.key
        if agent_key in self._daemon.monitor.state.agents:
            return self._daemon.workspace
        workspace = self._workspaces.get(agent_key)
        if workspace is None:
            workspace = resolve_workspace(self._daemon.workspace, request.invocation.cwd)
            insert_with_eviction(self._workspaces, agent_key, workspace)
            if request.invocation.agent.subagent and workspace != self._daemon.workspace:
                self._daemon.loop.call_and_wait(partial(self._export_agent, request))
                agent_locations.record_location(self._daemon.workspace, request.invocation.agent, workspace)
        return workspace

    def _transfer_agent(self, request: HookRequest) -> None:
        """Take the state of an agent that has moved here, and offer that of one that may move away."""
        daemon = self._daemon
        invocation = request.invocation
        if self._has_snapshot(request):
            daemon.loop.call_and_wait(partial(self._import_agent, request))
        # A session that has moved before may be resumed in another worktree.
        is_end_of_moved_session = invocation.phase == "end" and locate_moved_agent(daemon.workspace, invocation)
        if invocation.may_change_work_tree or is_end_of_moved_session:
            daemon.loop.call_and_wait(partial(self._export_agent, request))

    def _has_snapshot(self, request: HookRequest) -> bool:
        return agent_locations.get_snapshot_file(self._daemon.workspace, request.invocation.agent).exists()

    def _import_agent(self, request: HookRequest) -> None:
        self._daemon.transfers.import_agent(request.invocation.agent, request.timestamp)
        self._daemon.read_logs()

    def _export_agent(self, request: HookRequest) -> None:
        self._daemon.logs.poll(request.timestamp)
        self._daemon.logs.check_file(request.invocation.log_path)
        self._daemon.read_logs()
        self._daemon.transfers.export_agent(request.invocation.agent)

    def _add_environment(self, request: HookRequest) -> None:
        key = repr(request.environment)
        if key not in self._known_environments:
            insert_with_eviction(self._known_environments, key, None)
            self._daemon.loop.call_soon(partial(self._daemon.add_environment, request.environment))
            self._daemon.loop.call_soon(partial(self._daemon.logs.poll, request.timestamp))
