"""Defines, loads and validates cases.

The field names are the keys of a case file, and they are part of the stored fingerprint of a comparison.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import UNSET, Struct, field

from antidrift.config.base import Timeout
from antidrift.config.reading import parse_toml
from antidrift.config.validation import explain_validation_error
from antidrift.errors import ConfigError
from antidrift.monitor.detectors import ALERT_KINDS
from antidrift.regression.json_values import validate_shape
from antidrift.workspace import files

CASES_DIRECTORY = ".agents/cases"

if TYPE_CHECKING:
    AlertKind = str
else:
    AlertKind = Literal[ALERT_KINDS]  # msgspec then rejects a kind that no detector reports


class ExpectedCall(Struct, frozen=True, forbid_unknown_fields=True):
    """A call that the agent must make. An argument that is in neither `args` nor `arg_shapes` may have any value."""

    tool: str
    args: dict[str, Any] = {}
    arg_shapes: dict[str, Any] = {}
    command: str | None = None
    result: Any = UNSET
    result_shape: Any = UNSET
    failed: bool | None = None

    def __post_init__(self) -> None:
        validate_shape(self.arg_shapes)
        if self.result_shape is not UNSET:
            validate_shape(self.result_shape)


class Expect(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The expectations of a case. `tools`, `files` and `alerts` are exhaustive, so an empty list expects none."""

    tools: list[str] | None = None
    tools_include: list[str] = []
    tools_exclude: list[str] = []
    calls: list[ExpectedCall] = []
    files: list[str] | None = None
    files_include: list[str] = []
    files_exclude: list[str] = []
    alerts: list[AlertKind] | None = None
    alerts_include: list[AlertKind] = []
    alerts_exclude: list[AlertKind] = []
    reply: str | None = None


class Case(Struct, frozen=True, forbid_unknown_fields=True):
    """A prompt and the behaviour that is expected of the agent. `log` or `script` replaces the configured agent."""

    name: str
    prompt: str = ""
    expect: Expect = field(default_factory=Expect)
    timeout: Timeout | None = None
    log: str = ""
    script: str = ""


def load_cases(root: Path) -> list[Case]:
    case_files = sorted((root / CASES_DIRECTORY).rglob("*.toml"))
    return [parse_case(file.read_bytes(), file.relative_to(root)) for file in case_files]


def parse_case(content: bytes, path: Path) -> Case:
    return validate_case({"name": path.stem, **parse_toml(content, path)}, str(path))


def validate_case(value: Case | dict[str, Any], source: str) -> Case:
    """Return `value` as a Case that contains only JSON types, or raise a ConfigError that names `source`.

    A Case that Python code constructed is subject to the same rules as a case file.
    """
    try:
        case = msgspec.convert(msgspec.to_builtins(value), Case)
        case = msgspec.json.decode(msgspec.json.encode(case), type=Case)  # converts dates and tuples
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{source}: {explain_validation_error(error, Case)}") from None
    if not case.name.isprintable() or "=" in case.name:
        raise ConfigError(f"{source}: the name must be one printable line, without =")
    if not case.name.strip():
        raise ConfigError(f"{source}: the name is empty")
    if not case.prompt.strip() and not case.log:
        raise ConfigError(f"{source}: the prompt is missing")
    if case.log and case.script:
        raise ConfigError(f"{source}: a case has a log or a script, not both")
    if case.expect == Expect():
        raise ConfigError(f"{source}: the case expects nothing, so it could never fail; add an [expect] table")
    return case


def validate_suite(cases: Sequence[Case]) -> None:
    """Raise ConfigError if `cases` is empty or has a duplicate name."""
    if not cases:
        raise ConfigError(
            f"no cases: write one as {CASES_DIRECTORY}/NAME.toml, or draft one with `antidrift regress record LOG`"
        )
    name, count = Counter(case.name for case in cases).most_common(1)[0]
    if count > 1:
        raise ConfigError(f"{count} cases are named {name}")


def compute_fingerprint(root: Path, cases: Sequence[Case]) -> str:
    """Return a hash of `cases` and of their logs and scripts, independent of their order and formatting."""
    digest = hashlib.sha256()
    for case in sorted(cases, key=lambda case: case.name):
        source_content: bytes | str | None = ""
        if source_path := case.log or case.script:
            source_content = files.read_optional(root / source_path)
        digest.update(msgspec.json.encode([case, source_content], order="sorted"))
    return digest.hexdigest()
