"""`[anti_drift.gates]`."""

import json
import re
from itertools import chain
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, field

from antidrift.config.base import NonNegativeInt, PositiveInt, Table, Timeout
from antidrift.config.check_registry import BUILT_IN_CHECKS, Phase
from antidrift.config.validation import format_suggestion
from antidrift.util.globs import compile_patterns

Format = Literal["json", "markdown", "code", "list"]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Url = Annotated[str, Meta(pattern=r"^https?://\S+$")]

_RESERVED_SET_NAMES = {*get_args(Phase), "run", "stats", "review"}  # the subcommands of `antidrift gate`


class Commands(Table, frozen=True):
    build: str = ""
    lint: str = ""
    types: str = ""
    test: str = ""


class Resources(Table, frozen=True):
    files: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()


class Intent(Table, frozen=True):
    method: Literal["keywords", "embeddings", "judge"] = "keywords"
    threshold: Fraction | None = None  # the default depends on `method`
    model: str = ""
    base_url: Url | None = None

    @property
    def is_risky(self) -> bool:
        """Whether the method sends code to a model, or downloads and runs a configured embedding model."""
        return self.method == "judge" or (self.method == "embeddings" and bool(self.model))


class Output(Table, frozen=True):
    min_length: NonNegativeInt = 1
    max_length: PositiveInt | None = None
    format: Format | None = None
    schema: str = ""
    confidence: Fraction = 0.7
    confidence_margin: Fraction = 0.1
    confidence_step: Annotated[float, Meta(ge=-1, le=1)] = 0


class Webhook(Table, frozen=True):
    url: Url
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    body: str = ""
    headers: dict[str, str] = {}
    status: Annotated[int, Meta(ge=100, le=599)] | None = None  # None accepts any success status
    contains: str = ""


class Deploy(Table, frozen=True):
    urls: tuple[Url, ...] = ()
    webhooks: tuple[Webhook, ...] = ()
    browser: str = ""
    phone_width: Annotated[int, Meta(ge=100, le=5000)] = 375
    wait: Annotated[float, Meta(ge=0, le=86_400)] = 0


class CustomCheck(Table, frozen=True):
    command: str = ""
    callable: str = ""
    phases: tuple[Phase, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.callable):
            raise ValueError("a check needs either command or callable")
        if self.callable and not re.fullmatch(r"[\w.]+:[\w.]+", self.callable):
            raise ValueError(f'callable must have the form "module:function", not {self.callable!r}')


class Gates(Table, frozen=True):
    pre_execute: bool = True
    post_execute: bool = True
    pre_commit: bool = True
    post_deploy: bool = True
    timeout: Timeout = 600
    wait: Annotated[float, Meta(ge=0, le=500)] = 30
    required: tuple[str, ...] = ()
    advisory: tuple[str, ...] = ()
    off: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    commands: Commands = field(default_factory=Commands)
    resources: Resources = field(default_factory=Resources)
    intent: Intent = field(default_factory=Intent)
    output: Output = field(default_factory=Output)
    deploy: Deploy = field(default_factory=Deploy)
    checks: dict[str, CustomCheck] = {}
    sets: dict[str, tuple[str, ...]] = {}

    def __post_init__(self) -> None:
        self._validate_check_names()
        conflicting_names = (self.checks.keys() & BUILT_IN_CHECKS) | (self.sets.keys() & _RESERVED_SET_NAMES)
        if conflicting_names:
            raise ValueError(f"the name {min(conflicting_names)} is taken; choose another")
        if self.ignore:
            compile_patterns(self.ignore)

    def _validate_check_names(self) -> None:
        known_names = {*BUILT_IN_CHECKS, *self.checks}
        overridden_names = (*self.required, *self.advisory, *self.off)
        for name in chain(overridden_names, *self.sets.values()):
            if name not in known_names:
                raise ValueError(f"unknown check {name!r}{format_suggestion(name, known_names)}")
            if overridden_names.count(name) > 1:
                raise ValueError(f"{name} is listed more than once in required, advisory and off")

    def is_enabled(self, phase: str) -> bool:
        return bool(getattr(self, phase.replace("-", "_")))

    def get_trust_requirements(self) -> dict[str, str]:
        """Return the configured keys that run a command or send data, with their values as text."""
        values: dict[str, object] = {}
        for key, command in msgspec.structs.asdict(self.commands).items():
            values[f"commands.{key}"] = command
        for name, check in self.checks.items():
            values[f"checks.{name}.command"] = check.command
            values[f"checks.{name}.callable"] = check.callable
        if self.intent.is_risky:
            for key, value in msgspec.structs.asdict(self.intent).items():
                if key != "threshold":
                    values[f"intent.{key}"] = value
        values["deploy.urls"] = self.deploy.urls
        values["deploy.webhooks"] = self.deploy.webhooks
        values["deploy.browser"] = self.deploy.browser
        return {f"anti_drift.gates.{key}": _format_value(value) for key, value in values.items() if value}


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(msgspec.to_builtins(value))
