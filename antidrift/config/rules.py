"""`[[anti_drift.rules]]`."""

import math
import shlex
from typing import Annotated, Literal

from msgspec import Meta

from antidrift.config.base import Table
from antidrift.util.globs import compile_patterns

NonBlankText = Annotated[str, Meta(pattern=r"\S")]
ChangeKind = Literal["create", "modify", "delete", "stage", "add_dependency"]


class Condition(Table, frozen=True):
    arg: NonBlankText  # a dotted path selects a nested argument
    above: float | None = None
    below: float | None = None
    equals: str | bool | float | None = None

    def __post_init__(self) -> None:
        if self.above is None and self.below is None and self.equals is None:
            raise ValueError("needs above, below or equals")
        for bound in (self.above, self.below):
            if bound is not None and not math.isfinite(bound):
                raise ValueError(f"above and below must be finite numbers, not {bound}")


class Prerequisite(Table, frozen=True):
    tool: NonBlankText | None = None
    command: NonBlankText | None = None

    def __post_init__(self) -> None:
        if (self.tool is None) == (self.command is None):
            raise ValueError("needs either tool or command")
        _validate_command(self.command)


class Rule(Table, frozen=True, omit_defaults=True):
    name: NonBlankText
    tool: NonBlankText | None = None
    command: NonBlankText | tuple[NonBlankText, ...] | None = None
    path: NonBlankText | tuple[NonBlankText, ...] = ()
    when: Condition | None = None
    requires: Prerequisite | None = None
    action: Literal["deny", "approve"] = "deny"
    reason: str = ""
    exempt: tuple[NonBlankText, ...] = ()  # patterns that `path` does not match
    change: ChangeKind | None = None  # limits `path` to one kind of change; for a dependency, it matches the name
    branch: tuple[NonBlankText, ...] = ()  # limits `command` to these checked-out branches

    def __post_init__(self) -> None:
        if not (self.tool or self.command or self.path):
            raise ValueError(f"rule {self.name!r} needs a tool, a command or a path")
        if (self.change or self.exempt) and not self.path:
            raise ValueError(f"rule {self.name!r} needs a path for its change or exempt")
        if self.branch and not self.command:
            raise ValueError(f"rule {self.name!r} needs a command for its branch")
        for command in self.commands:
            _validate_command(command)
        for patterns in filter(None, (self.paths, self.exempt)):
            compile_patterns(patterns)

    @property
    def commands(self) -> tuple[str, ...]:
        return (self.command,) if isinstance(self.command, str) else self.command or ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path


def _validate_command(command: str | None) -> None:
    if {"&&", "||", "|", ";"} & set(shlex.split(command or "")):
        raise ValueError("command must be the leading words of one command, with no shell operators")
