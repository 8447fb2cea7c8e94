"""Tracks which git actions the user's words allow in a session.

A request covers the work of its prompt. It outlasts that prompt only if it is worded as a standing one, or has not been
carried out yet, as when the agent first asks a question.
"""

import re

from antidrift.analysis.prompt_kinds import is_agreement
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import InstructionsLoaded
from antidrift.monitor.state import AgentState, Task
from antidrift.monitor.state.agents import GitPermissions
from antidrift.rules.guards import action_requests
from antidrift.rules.guards.git_actions import Authorization, infer_facts
from antidrift.shell.git_actions import GitAction

_MAX_PUSHED_BRANCHES = 20
_CONSUMED_PERMISSIONS = {
    "push": ("push", "push_default", "force_push", "rewrite"),
    "merge_pull_request": ("merge", "push_default"),
    "publish": ("publish", "push_default"),
    "commit": ("commit_all", "skip_hooks"),
}
# These failures come from git itself, and not from a hook.
_GIT_ERROR = re.compile(
    r"^fatal:|error: pathspec|nothing (?:added )?to commit|no changes added|\[(?:remote )?rejected\]|gpg failed", re.M
)


def get_authorization(context: MonitorContext, task: Task | None, agent: AgentState) -> Authorization:
    state = _get_state(context, agent)
    permissions = {*state.current, *state.standing, *state.instructed}
    if task and task.is_declared:  # An agent can declare a task too, so its title allows nothing irreversible.
        permissions |= action_requests.find_action_requests(task.title).requested & {"git"}
    return Authorization(
        permissions=permissions,
        pushed_branches=state.pushed_branches,
        is_prompt_readable=state.is_prompt_readable,
        is_session_readable=not state.has_unreadable_prompt,
        is_work_tested=state.is_work_tested,
        has_hook_failure=state.has_hook_failure,
    )


def record_prompt(context: MonitorContext, agent: AgentState, text: str) -> None:
    state = _get_state(context, agent)
    if context.instructions and context.instructions.agent.session_key == agent.identity.session_key:
        state.instructed = _read_instructed_actions(context.instructions)
    if not is_agreement(text):
        state.current = sorted(set(state.current) - set(state.consumed))
        state.consumed = []
        state.is_prompt_readable = action_requests.is_readable_request(text)
    elif not state.has_prompt:
        state.has_unreadable_prompt = True  # it continues work whose request was not seen
    state.has_prompt = True
    state.has_unreadable_prompt |= not state.is_prompt_readable
    if action_requests.is_affirmative(text):
        _add_permissions(state, set(state.proposed))
    state.proposed = []
    _add_requests(state, text)


def record_approved_plan(context: MonitorContext, agent: AgentState, text: str) -> None:
    _add_requests(_get_state(context, agent), text)


def _read_instructed_actions(instructions: InstructionsLoaded) -> list[str]:
    permissions: set[str] = set()
    for file in instructions.files:
        permissions |= action_requests.find_instructed_actions(file.text)
    return sorted(permissions)


def record_agent_message(agent: AgentState, text: str) -> None:
    if text and not agent.identity.subagent:
        agent.git_permissions.proposed = sorted(action_requests.find_proposed_actions(text))


def record_result(context: MonitorContext, agent: AgentState, result: CallResult) -> None:
    state = _get_state(context, agent)
    if result.call.kind == "ask":
        _add_requests(state, result.event.output)
    if result.check_kind == "test":
        state.is_work_tested = not result.has_failed
    elif result.call.written_paths:
        state.is_work_tested = False
    for action in result.git_actions:
        if not result.has_failed:
            state.consumed = sorted({*state.consumed, *_CONSUMED_PERMISSIONS.get(action.kind, ())})
        if action.kind == "push" and not result.has_failed:
            branches = infer_facts(action, result.event.output).destinations or [""]
            state.pushed_branches = list(dict.fromkeys([*state.pushed_branches, *branches]))[-_MAX_PUSHED_BRANCHES:]
        if _runs_hooks(action):
            is_check_failure = bool(result.check_kind) and "hook" not in result.event.output.lower()
            state.has_hook_failure = result.has_failed and not (
                is_check_failure or _GIT_ERROR.search(result.event.output)
            )


def _runs_hooks(action: GitAction) -> bool:
    return action.kind in ("commit", "push") and not action.skips_hooks


def _add_requests(state: GitPermissions, text: str) -> None:
    requests = action_requests.find_action_requests(text)
    # A session in which git work was ever mentioned has not had a commit made out of the blue.
    revoked = requests.forbidden - {"git"}
    state.current = sorted(set(state.current) - revoked)
    state.standing = sorted((set(state.standing) - revoked) | requests.standing)
    _add_permissions(state, requests.requested)


def _add_permissions(state: GitPermissions, permissions: set[str]) -> None:
    state.current = sorted({*state.current, *permissions})
    state.consumed = sorted(set(state.consumed) - permissions)


def _get_state(context: MonitorContext, agent: AgentState) -> GitPermissions:
    return context.get_main_agent(agent.identity).git_permissions
