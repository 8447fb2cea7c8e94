"""The top-level tables of the config, with their defaults."""

from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct, field

from antidrift.config.base import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, Table
from antidrift.config.budget import Budget
from antidrift.config.gates import Gates
from antidrift.config.guards import Guards
from antidrift.config.notify import Notify
from antidrift.config.otlp import Otlp
from antidrift.config.permissions import Permissions
from antidrift.config.regress import Regress
from antidrift.config.rules import Rule

Tier = Literal["TRIVIAL", "SIMPLE", "MODERATE", "COMPLEX", "ARCHITECTURAL"]
TIERS: tuple[Tier, ...] = get_args(Tier)


class Signals(Table, frozen=True):
    scope_creep_threshold: NonNegativeInt = 3
    error_cascade_limit: PositiveInt = 2
    time_overrun_factor: PositiveFloat = 2.0


class Tiers(Table, frozen=True):
    """The estimated duration of a task of each tier, in minutes."""

    trivial: PositiveFloat = 2
    simple: PositiveFloat = 10
    moderate: PositiveFloat = 30
    complex: PositiveFloat = 60
    architectural: PositiveFloat = 120

    def get_estimate_seconds(self, tier: Tier) -> float:
        return float(getattr(self, tier.lower())) * 60


class AntiDrift(Table, frozen=True):
    enabled: bool = True
    mode: Literal["observe", "steer", "enforce"] = "steer"
    checkpoint_interval: NonNegativeInt = 5
    checkpoint_min_minutes: NonNegativeFloat = 30
    extra_roots: tuple[str, ...] = ()
    active_tasks_file: str = ""
    max_concurrent_agents: PositiveInt = 4
    max_retries_before_escalate: NonNegativeInt = 3
    require_plan_approval: bool = True
    signals: Signals = field(default_factory=Signals)
    tiers: Tiers = field(default_factory=Tiers)
    guards: Guards = field(default_factory=Guards)
    gates: Gates = field(default_factory=Gates)
    regress: Regress = field(default_factory=Regress)
    budget: Budget = field(default_factory=Budget)
    notify: Notify = field(default_factory=Notify)
    otlp: Otlp = field(default_factory=Otlp)
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        path = Path(self.active_tasks_file)
        if path.is_absolute() or {"..", ".git"} & {part.lower() for part in path.parts}:
            raise ValueError("active_tasks_file must be a path inside the work tree")
        if self.active_tasks_file and path.suffix.lower() != ".md":
            raise ValueError("active_tasks_file must end in .md")


class Thresholds(Struct, frozen=True):
    trivial_max_files: NonNegativeInt = 1
    simple_max_files: NonNegativeInt = 2
    moderate_max_files: NonNegativeInt = 5
    complex_max_files: NonNegativeInt = 15

    def get_tier(self, file_count: int) -> Tier:
        for tier, max_files in zip(TIERS, msgspec.structs.astuple(self), strict=False):
            if file_count <= max_files:
                return tier
        return "ARCHITECTURAL"


class Routing(Struct, frozen=True):
    thresholds: Thresholds = field(default_factory=Thresholds)


class Config(Struct, frozen=True):
    anti_drift: AntiDrift = field(default_factory=AntiDrift)
    routing: Routing = field(default_factory=Routing)
    permissions: Permissions = field(default_factory=Permissions)
