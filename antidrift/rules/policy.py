"""Combines antidrift's self-protection, the permissions and the user's rules into one decision."""

from collections.abc import Collection

from msgspec import Struct

from antidrift.config import Config
from antidrift.config.permissions import AgentNames
from antidrift.rules.denial import Denial
from antidrift.rules.effects import CallEffects
from antidrift.rules.history import CallHistory
from antidrift.rules.permissions import find_permission_violation
from antidrift.rules.protection import ProtectedSettings
from antidrift.rules.user_rules import evaluate_rule
from antidrift.util.globs import contains_path
from antidrift.util.masking import format_excerpt

_MAX_REASON_LENGTH = 400


class Policy(Struct):
    config: Config
    protected: ProtectedSettings | None = None

    def evaluate_call(
        self,
        effects: CallEffects,
        agent_names: AgentNames,
        history: CallHistory | None,
        last_edit_time: float = 0,
        restorable_paths: Collection[str] = (),
    ) -> Denial | None:
        """Return the denial for a call, or None if it may run.

        If history is None, no earlier call satisfies a prerequisite. A call may always revert restorable_paths.
        """
        if not self.config.anti_drift.enabled:
            return None
        denials = self._list_denials(effects, agent_names, history, last_edit_time, restorable_paths)
        for other_effects in effects.other_worktrees:
            denials += self._list_denials(other_effects, agent_names, history, last_edit_time, ())
        # An approval for one rule must not override the unconditional denial of another.
        return min(denials, key=lambda denial: denial.is_approvable, default=None)

    def _list_denials(
        self,
        effects: CallEffects,
        agent_names: AgentNames,
        history: CallHistory | None,
        last_edit_time: float,
        restorable_paths: Collection[str],
    ) -> list[Denial]:
        settings = self.config.anti_drift
        if self.protected and settings.mode != "observe":
            reason = self.protected.find_violation(effects, restorable_paths)
            if reason:
                return [Denial("protection", reason, "If it should be changed or run, ask the user to do it.")]

        reverted_paths = _list_reverted_paths(effects, restorable_paths)
        written_paths = [path for path in effects.writes if path not in reverted_paths]
        reason = find_permission_violation(self.config.permissions, effects, agent_names, written_paths, reverted_paths)
        if reason:
            return [Denial("permissions", format_excerpt(reason, _MAX_REASON_LENGTH))]

        denials = []
        for rule in settings.rules:
            if denial := evaluate_rule(rule, effects, written_paths, history, last_edit_time):
                denials.append(denial)
        return denials

    def depends_on_edit_time(self, effects: CallEffects) -> bool:
        """Return whether the result of `evaluate_call` can depend on its last_edit_time."""
        for rule in self.config.anti_drift.rules:
            if not rule.requires or not rule.requires.command:
                continue
            if evaluate_rule(rule, effects, effects.writes, history=None, last_edit_time=0):
                return True
        return False


def _list_reverted_paths(effects: CallEffects, restorable_paths: Collection[str]) -> list[str]:
    """Return the paths whose removal or restoration reverts a change to one of restorable_paths."""
    if not restorable_paths:
        return []
    reverted_paths = [path for path in effects.removes if path in restorable_paths]
    for path in effects.restores:
        if path in restorable_paths or any(contains_path(path, restorable) for restorable in restorable_paths):
            reverted_paths.append(path)
    return reverted_paths
