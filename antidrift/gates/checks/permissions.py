"""The `permissions` check: `[permissions]` must allow the agent to write the planned files."""

from antidrift.config.permissions import Permissions
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck, Subject

_SUGGESTION = "Leave those files out of the work, or ask the user to change [permissions]."


@define_check("permissions", hard=True)
def check_permissions(context: Context) -> Finding:
    permissions = context.config.permissions
    if not permissions.enabled or permissions == Permissions():
        raise SkipCheck("no permissions are configured")
    return build_finding(_list_denial_reasons(context), "the permissions suffice", _SUGGESTION)


def _list_denial_reasons(context: Context) -> list[str]:
    permissions = context.config.permissions
    agent_names = _get_agent_names(context.subject)
    if not _has_read_only_plan(context.subject) and not permissions.is_allowed(agent_names, "write"):
        agent_name = agent_names[0] if agent_names else "the agent"
        return [f"{agent_name} may only read"]

    # A directory or glob can match both allowed and forbidden files, so those are evaluated at each write.
    planned_files = [pattern for pattern in context.planned_patterns if _is_single_file(context, pattern)]
    reasons = []
    for path in (*planned_files, *context.subject.files):
        reason = permissions.get_write_denial_reason(agent_names, path)
        if reason and reason not in reasons:
            reasons.append(reason)
    return reasons


def _get_agent_names(subject: Subject) -> tuple[str, ...]:
    """Return `subject.agent` as a tuple or, if it is empty, the first agent of the task."""
    if not subject.agent:
        return tuple(subject.task["agents"][:1]) if subject.task else ()
    if isinstance(subject.agent, str):
        return (subject.agent,)
    return subject.agent


def _has_read_only_plan(subject: Subject) -> bool:
    if not subject.task or not subject.task["plan"]:
        return False
    return subject.task["plan"]["read_only"]


def _is_single_file(context: Context, pattern: str) -> bool:
    if pattern.endswith("/") or "*" in pattern or "?" in pattern:
        return False
    return not (context.working_directory / pattern).is_dir()
