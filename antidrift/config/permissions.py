"""`[permissions]`. Other tools share this table, so unknown keys are allowed."""

from typing import Literal

from msgspec import Struct, field

from antidrift.util.globs import compile_patterns

Level = Literal["minimal", "standard", "elevated", "admin"]
Action = Literal["read", "write", "run", "spawn"]
AgentNames = tuple[str, ...]  # the agent's name, followed by the names of its ancestors

_ACTIONS_BY_LEVEL: dict[Level, tuple[Action, ...]] = {
    "minimal": ("read",),
    "standard": ("read", "write", "run"),
    "elevated": ("read", "write", "run", "spawn"),
    "admin": ("read", "write", "run", "spawn"),
}


class BlockedPaths(Struct, frozen=True):
    patterns: tuple[str, ...] = ()


class Permissions(Struct, frozen=True):
    enabled: bool = True
    default_level: Level = "admin"
    agents: dict[str, Level] = {}
    scopes: dict[str, tuple[str, ...]] = {}
    blocked: BlockedPaths = field(default_factory=BlockedPaths)

    def __post_init__(self) -> None:
        for patterns in (self.blocked.patterns, *self.scopes.values()):
            if patterns:
                compile_patterns(patterns)

    def get_level(self, names: AgentNames) -> Level:
        name = names[0] if names else ""
        return self.agents.get(name, self.default_level)

    def is_allowed(self, names: AgentNames, action: Action) -> bool:
        return not self.enabled or action in _ACTIONS_BY_LEVEL[self.get_level(names)]

    def is_blocked(self, path: str) -> bool:
        if not self.enabled or not self.blocked.patterns:
            return False
        return compile_patterns(self.blocked.patterns)(path)

    def get_write_denial_reason(self, names: AgentNames, path: str) -> str:
        """Return the reason that the agent may not write `path`, or "" if it may."""
        if not self.enabled:
            return ""
        if self.is_blocked(path):
            return f"{path} matches [permissions.blocked]"
        if not self.is_allowed(names, "write"):
            name = names[0] if names else "the agent"
            return f"{name} has the level {self.get_level(names)}, which may only read"
        owner = self._find_scope_owner(names)
        if owner is None or compile_patterns(self.scopes[owner])(path):
            return ""
        return f"{path} is outside the scope of {owner} ({', '.join(self.scopes[owner]) or 'no files'})"

    def _find_scope_owner(self, names: AgentNames) -> str | None:
        """Return the first name that has a scope: a subagent without one inherits the scope of its parent."""
        for name in names:
            if name in self.scopes:
                return name
        return None
