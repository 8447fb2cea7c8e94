"""Evaluates a call against `[permissions]`."""

from antidrift.config.permissions import Action, AgentNames, Permissions
from antidrift.rules.effects import CallEffects
from antidrift.rules.paths import find_matching_path


def find_permission_violation(
    permissions: Permissions,
    effects: CallEffects,
    agent_names: AgentNames,
    written_paths: list[str],
    reverted_paths: list[str],
) -> str:
    """Return the reason for denying the call, or "". reverted_paths are exempt, and written_paths excludes them."""
    if not permissions.enabled:
        return ""
    for path in written_paths:
        # A scope applies only within the work tree.
        is_outside_tree = path.startswith("/")
        if is_outside_tree and permissions.is_allowed(agent_names, "write") and not permissions.is_blocked(path):
            continue
        if reason := permissions.get_write_denial_reason(agent_names, path):
            return reason

    if permissions.blocked.patterns:
        read_paths = [path for path in effects.reads if path not in reverted_paths]
        if blocked_path := find_matching_path(permissions.blocked.patterns, read_paths, effects.removes):
            return f"{blocked_path} matches [permissions.blocked]"

    action = _classify_action(effects, is_revert_only=bool(reverted_paths) and not written_paths)
    if not permissions.is_allowed(agent_names, action):
        return f"{agent_names[0]} has the level {permissions.get_level(agent_names)}, which may not {action}"
    return ""


def _classify_action(effects: CallEffects, *, is_revert_only: bool) -> Action:
    call = effects.call
    if call.spawns_subagent:
        return "spawn"
    if call.kind == "edit":
        return "write"
    if call.kind in ("run", "other") and not effects.command_effects.reads_only and not is_revert_only:
        return "run"
    return "read"
