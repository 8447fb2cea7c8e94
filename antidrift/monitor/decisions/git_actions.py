"""Decides whether a call makes a commit, push, merge or publication that the user did not ask for."""

import os
import re

from msgspec import structs

from antidrift.monitor import authorizations, turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, Task
from antidrift.rules.denial import SoftDenial
from antidrift.rules.guards.git_actions import ActionFacts, UnrequestedAction, find_unrequested_action
from antidrift.shell.git_actions import GitAction

type InspectedAction = tuple[GitAction, ActionFacts]


def is_guard_enabled(context: MonitorContext) -> bool:
    return context.config.anti_drift.enabled and context.config.anti_drift.guards.git_actions


def evaluate_actions(
    context: MonitorContext, task: Task | None, agent: AgentState, actions: list[InspectedAction]
) -> UnrequestedAction | None:
    """Return the first of `actions` that nobody asked for; an irreversible one takes precedence."""
    violations = []
    for action, facts in actions:
        if action.kind == "merge" and task and _is_named_by_user(task, action.operands):
            continue
        facts = structs.replace(facts, foreign_paths=_list_foreign_paths(context, task, agent, facts.committed_paths))
        if violation := find_unrequested_action(action, facts, authorizations.get_authorization(context, task, agent)):
            violations.append(violation)
    return max(violations, key=lambda violation: violation.is_irreversible, default=None)


def build_objection(violation: UnrequestedAction | None) -> SoftDenial | None:
    if violation is None:
        return None
    reason = f"this {violation.description}, and no prompt or instruction file asked for that"
    remediation = "Go on without it. If the user did ask for it, repeat this call; the user then gets a warning."
    if violation.paths:
        remediation = "Commit only your own changes, by path. If the user asked for these too, repeat this call."
    return SoftDenial("git_actions", reason, remediation, violation.description, violation.is_irreversible)


def _is_named_by_user(task: Task, branches: tuple[str, ...]) -> bool:
    """A request such as "bring in the side branch" asks for its merge in other words."""
    prompts = "\n".join(turns.list_current_prompts(task))
    return any(re.search(rf"(?<![\w/-]){re.escape(branch)}(?![\w/-])", prompts) for branch in branches)


def _list_foreign_paths(context: MonitorContext, task: Task | None, agent: AgentState, paths: list[str]) -> list[str]:
    """Return those of the committed `paths` that the session has not changed, and that its prompts do not name.

    A commit with no change of the session is not an accident of `git add -A`, so none of its paths is foreign.
    """
    if not paths:
        return []
    written_paths = context.get_main_agent(agent.identity).history.written_at
    prompts = "\n".join(turns.list_current_prompts(task)) if task else ""
    foreign_paths = []
    has_own_change = False
    for path in paths:
        if path in written_paths or _has_author_in_session(context, path, agent.identity.parent_key):
            has_own_change = True
        elif not context.paths.is_managed(path) and os.path.basename(path) not in prompts:
            foreign_paths.append(path)
    return foreign_paths if has_own_change else []


def _has_author_in_session(context: MonitorContext, path: str, main_agent_key: str) -> bool:
    """An uncertain author counts, so that the agent is never told to leave out its own change."""
    for entry in context.state.journal.get(path, []):
        if any(author.agent_key.startswith(main_agent_key) for author in entry.attributions.values()):
            return True
    return False
