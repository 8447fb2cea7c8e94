"""Run by hook.py if no daemon responded. Starts one, and responds by itself unless only a daemon can."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from antidrift import hook_client, shell
from antidrift.clients.hooks import HookResponse
from antidrift.config import load_config
from antidrift.daemon import agent_locations, server
from antidrift.daemon.config_manager import load_active_config
from antidrift.daemon.hooks import delivery
from antidrift.daemon.hooks.briefings import delete_pending_briefing, record_pending_briefing
from antidrift.daemon.hooks.delivery import Failure
from antidrift.daemon.hooks.duplicates import claim_event_without_daemon
from antidrift.daemon.hooks.request import (
    EMPTY_RESPONSE,
    REDIRECT_PREFIX,
    HookRequest,
    attach_verdict,
    decode_request,
    locate_moved_agent,
    resolve_workspace,
)
from antidrift.daemon.opt_out import cache_opt_out
from antidrift.errors import ConfigError, GitError
from antidrift.events import Agent, AttemptEnded, Call
from antidrift.install import client_hooks, user_hooks
from antidrift.outputs.decision_documents import build_decision_document
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.rules.policy import Policy
from antidrift.util.text import format_line
from antidrift.workspace import Workspace


class _Verdict(NamedTuple):
    denial: Denial | None = None
    event: object = None  # the `CallDecided`, if the monitor has run


def handle_request(root: str, error_name: str, raw_request: bytes) -> bytes:
    """Return the response to `raw_request`. `error_name` is the type of the exception that hook.py caught."""
    request = decode_request(*server.split_request(raw_request), time.time())
    if request is None or request.invocation.phase == "end":
        return EMPTY_RESPONSE
    workspace = _find_watched_workspace(root, request)
    if workspace is None:
        return EMPTY_RESPONSE
    invocation = request.invocation
    if not claim_event_without_daemon(workspace, request):
        return request.encode_response(_build_duplicate_response(workspace, request))
    if invocation.phase == "start":
        record_pending_briefing(workspace, invocation.agent)  # A daemon that responds deletes the record.
    can_respond = _can_respond_before_daemon(workspace, request)
    failure = delivery.start_daemon(workspace, root, error_name, raw_request)
    verdict = None
    if can_respond and not failure:
        verdict = _decide_before_daemon(workspace, request)
    if verdict:
        failure = delivery.post_request(
            workspace, attach_verdict(raw_request, verdict.event, is_denied=bool(verdict.denial))
        )
    elif not failure:
        result = delivery.send_request(workspace, raw_request)
        if isinstance(result, bytes) and result.startswith(REDIRECT_PREFIX):
            delete_pending_briefing(workspace, invocation.agent)
            other_root = os.fsdecode(result.partition(b"\0")[2])
            return handle_request(other_root, error_name, hook_client.mark_as_redirected(raw_request))
        if isinstance(result, bytes):
            return result
        failure = result

    workspace = locate_moved_agent(workspace, invocation) or workspace
    verdict = verdict or _decide_without_daemon(workspace, request)
    return request.encode_response(_build_response(workspace, request, verdict.denial, failure))


def _build_response(
    workspace: Workspace, request: HookRequest, denial: Denial | None, failure: Failure | None
) -> HookResponse:
    invocation = request.invocation
    response = HookResponse(block_reason=denial.text if denial else "")
    if invocation.phase == "start" and invocation.can_add_context:
        response.agent_context = _take_plan_instructions(workspace, invocation.agent)
    if invocation.call:
        with suppress(OSError), workspace.decision_spool.open("a") as spool:
            document = build_decision_document(request.timestamp, _get_agent_names(request)[0], invocation.call, denial)
            print(json.dumps(document), file=spool)
    if failure and request.can_add_message(response):
        response.user_message = _take_failure_message(workspace, failure, invocation.call)
    return response


def _find_watched_workspace(root: str, request: HookRequest) -> Workspace | None:
    """Return None if the hook must do nothing. A running client retains hooks that have been uninstalled."""
    if not request.is_user_level:
        try:
            workspace = Workspace.find(Path(root))
        except GitError:  # the repository has been moved
            workspace = Workspace.find(Path(request.invocation.cwd))
        return None if workspace.uninstalled_marker.exists() else workspace

    if request.level == "user" and not user_hooks.is_installed(request.installed_client):
        return None
    try:
        workspace = Workspace.find(Path(root))
    except GitError:  # git rejects the repository
        return None
    if cache_opt_out(workspace):
        return None
    with suppress(OSError):
        workspace.create_state_directory()
        workspace.user_hook_marker.touch()
    return workspace


def _can_respond_before_daemon(workspace: Workspace, request: HookRequest) -> bool:
    """Return whether the agent can continue while the daemon starts, which would otherwise delay it by a second."""
    invocation = request.invocation
    if invocation.phase == "stop" or invocation.may_change_work_tree or workspace.failed_start_marker.exists():
        return False
    agent = invocation.agent
    is_moving = invocation.new_work_tree or agent_locations.get_snapshot_file(workspace, agent).exists()
    is_elsewhere = agent_locations.is_elsewhere(workspace, agent)
    if is_moving or is_elsewhere or resolve_workspace(workspace, invocation.cwd) != workspace:
        return False  # Only a daemon redirects a request, or passes on an agent's state.
    try:
        # Only the daemon can tell whether an agent changed the config.
        return load_config(workspace.config_file) == load_active_config(workspace)
    except ConfigError:
        return False


def _decide_before_daemon(workspace: Workspace, request: HookRequest) -> _Verdict | None:
    """Return None if the hook must wait for the daemon that is starting."""
    call = request.invocation.call
    if call is None:
        if request.invocation.phase == "prompt":
            _record_events(workspace, request)
        return _Verdict()
    if denial := _evaluate_rules(workspace, request, call):
        return _Verdict(denial) if _is_final(denial) else None
    return _run_monitor(workspace, request, call, can_defer=True)


def _decide_without_daemon(workspace: Workspace, request: HookRequest) -> _Verdict:
    call = request.invocation.call
    if call is None:
        _record_events(workspace, request)
        return _Verdict()
    denial = _evaluate_rules(workspace, request, call)
    if denial is None:
        return _run_monitor(workspace, request, call, can_defer=False) or _Verdict()
    if not _is_final(denial):
        denial.remediation = (
            "The monitor's daemon is down, so this cannot be cleared. Ask the user to run `antidrift doctor`."
        )
    return _Verdict(denial)


def _record_events(workspace: Workspace, request: HookRequest) -> None:
    if any(not isinstance(event, AttemptEnded) for event in request.invocation.events):
        from antidrift.daemon.hooks import offline  # The monitor is a slow import.

        offline.record_events(workspace, _load_policy(workspace), request)


def _run_monitor(workspace: Workspace, request: HookRequest, call: Call, *, can_defer: bool) -> _Verdict | None:
    if call.kind == "read":  # Only a rule can deny it.
        return _Verdict()
    from antidrift.daemon.hooks import offline

    decision = offline.decide_offline(workspace, _load_policy(workspace), request, call, can_defer=can_defer)
    if decision is None:
        return None
    return _Verdict(decision.denial, decision.event)


def _build_duplicate_response(workspace: Workspace, request: HookRequest) -> HookResponse:
    """The rules are checked again, since the first hook's claim does not prove that the client got its denial."""
    call = request.invocation.call
    if call and (denial := _evaluate_rules(workspace, request, call)) and _is_final(denial):
        return HookResponse(block_reason=denial.text)
    return HookResponse()


def _is_final(denial: Denial) -> bool:
    """Return whether nothing that only the daemon knows could lift `denial`."""
    return not (denial.is_approvable or denial.prerequisite)


def _take_plan_instructions(workspace: Workspace, agent: Agent) -> str:
    """Return the part of the briefing that needs no daemon, since the agent needs it before its first edit."""
    from antidrift.monitor.feedback import PLAN_INSTRUCTIONS

    settings = load_active_config(workspace).anti_drift
    if not settings.enabled or settings.mode == "observe":
        return ""
    record_pending_briefing(workspace, agent, PLAN_INSTRUCTIONS)
    return PLAN_INSTRUCTIONS


def _take_failure_message(workspace: Workspace, failure: Failure, call: Call | None) -> str:
    """Return the message for the user, or "" if one was shown recently. A commit that skips its gate always has one."""
    marker = workspace.state_directory / f"{failure.kind}-reported"
    if delivery.is_recent(marker) and not _is_commit(workspace, call):
        return ""
    with suppress(OSError):
        marker.touch()
    reason = format_line(failure.reason).rstrip(".")
    return f"antidrift cannot watch for drift: {reason}. Rules are still checked, but no gate runs."


def _is_commit(workspace: Workspace, call: Call | None) -> bool:
    if call is None:
        return False
    return any(map(shell.is_commit, _compute_effects(workspace, call).script.commands))


def _compute_effects(workspace: Workspace, call: Call) -> CallEffects:
    return CallEffects(call, str(workspace.root), str(Path.home()))


def _load_policy(workspace: Workspace) -> Policy:
    return Policy(load_active_config(workspace), client_hooks.get_protected_settings(workspace))


def _get_agent_names(request: HookRequest) -> tuple[str, ...]:
    agent = request.invocation.agent
    return tuple(filter(None, (agent.role, request.agent_name, agent.client)))


def _evaluate_rules(workspace: Workspace, request: HookRequest, call: Call) -> Denial | None:
    return _load_policy(workspace).evaluate_call(_compute_effects(workspace, call), _get_agent_names(request), None)


def main() -> None:
    os.write(1, handle_request(sys.argv[1], sys.argv[2], sys.stdin.buffer.read()))
    os._exit(0)  # Interpreter shutdown would add to the agent's wait.
