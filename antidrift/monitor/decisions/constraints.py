"""Finds the constraints that a call would violate, and words the objection."""

from collections.abc import Collection

from msgspec import structs

from antidrift.events import Agent
from antidrift.monitor import constraints, tasks
from antidrift.monitor.context import MonitorContext
from antidrift.rules.constraints.matching import CallContext, Violation, find_call_violations
from antidrift.rules.constraints.model import Constraint
from antidrift.rules.denial import SoftDenial
from antidrift.rules.effects import CallEffects
from antidrift.util.globs import contains_path

_MAX_QUOTED_VIOLATIONS = 3
_IRREVERSIBLE_ACTIONS = ("git push", "publish", "twine upload", "gh pr merge")


def list_violations(
    context: MonitorContext, agent: Agent, effects: CallEffects, ignored_paths: Collection[str] = ()
) -> list[Violation]:
    session = constraints.get_session(context, agent)
    enforced_constraints = constraints.list_enforced_constraints(context, session)
    if not enforced_constraints:
        return []
    call = CallContext(
        effects=effects,
        paths=context.paths,
        history=session.history,
        last_edit_time=context.state.last_edit_at,
        exempt_paths=_list_reverted_paths(context, agent, effects),
        ignored_paths=ignored_paths,
        new_paths=[path for path in effects.writes if is_new_file(context, path)],
    )
    violations = list(find_call_violations(enforced_constraints, call))
    for other_effects in effects.other_worktrees:
        violated_ids = {violation.constraint_id for violation in violations}
        remaining_constraints = [item for item in enforced_constraints if item.id not in violated_ids]
        violations += _list_worktree_violations(remaining_constraints, call, other_effects)
    return violations


def _list_worktree_violations(
    enforced_constraints: list[Constraint], call: CallContext, effects: CallEffects
) -> list[Violation]:
    """Return the violations in the worktree at `effects.root`. No scan covers it, so only the hook can report them."""
    paths = structs.replace(call.paths, root=effects.root, root_aliases=[])
    outside_paths = [path for path in effects.writes if path.startswith("/")]
    other_call = structs.replace(
        call, effects=effects, paths=paths, exempt_paths=outside_paths, ignored_paths=(), new_paths=()
    )
    violations = []
    for violation in find_call_violations(enforced_constraints, other_call):
        if violation.is_file:
            subject = call.paths.to_relative(f"{effects.root}/{violation.subject}")
            description = f"{violation.description} in the worktree {call.paths.to_relative(effects.root)}"
            violations.append(
                structs.replace(violation, subject=subject, description=description, depends_on_disk=True)
            )
    return violations


def is_new_file(context: MonitorContext, path: str) -> bool:
    """Return whether the journal shows an agent creating `path`."""
    entries = context.state.journal.get(path)
    return bool(entries and not entries[0].change.before and entries[0].attributions)


def build_objection(context: MonitorContext, agent: Agent, violations: list[Violation]) -> SoftDenial | None:
    """Return None if the agent has already insisted on each of the files, so that it is stopped once for a file."""
    passed_keys = constraints.get_session(context, agent).passed_keys
    violations = [item for item in violations if not (item.is_file and item.key in passed_keys)]
    if not violations:
        return None
    reasons = [f"{item.description}, against {item.quote}" for item in violations[:_MAX_QUOTED_VIOLATIONS]]
    is_irreversible = any(map(_is_irreversible, violations))
    remediation = "Go on without it, or ask the user."
    if prerequisites := [f"`{item.prerequisite}`" for item in violations if item.prerequisite]:
        remediation = f"Run {' and '.join(prerequisites)}, then try again."
    if context.config.anti_drift.mode == "steer" and not is_irreversible:
        remediation += " If the user's words do not apply to this call, repeat it; the user then gets a warning."
    evidence_key = " ".join(violation.key for violation in violations)
    return SoftDenial("constraint", "; ".join(reasons), remediation, evidence_key, is_irreversible)


def _is_irreversible(violation: Violation) -> bool:
    """A prerequisite may be impossible to meet, and says nothing against the action itself."""
    if violation.is_file or violation.prerequisite:
        return False
    return any(action in violation.subject for action in _IRREVERSIBLE_ACTIONS)


def _list_reverted_paths(context: MonitorContext, agent: Agent, effects: CallEffects) -> list[str]:
    """Return the paths at which the call only undoes a change of the current work unit."""
    task = tasks.find_task(context, agent)
    if task is None or not (effects.restores or effects.removes):
        return []
    files = task.unit.changes.files
    paths = []
    for path in effects.restores:
        if path in files or any(contains_path(path, changed_path) for changed_path in files):
            paths.append(path)
    for path in effects.removes:
        if path in files and (not files[path].baseline or not context.paths.sees_tree):
            paths.append(path)
    return paths
