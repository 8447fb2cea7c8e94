"""A constraint, and the text from which it is compiled."""

from typing import Literal

from msgspec import Struct

from antidrift.config.rules import Rule
from antidrift.workspace.paths import PathResolver

type Origin = Literal["prompt", "file", "plan"]
type Kind = Literal["path", "exclusive", "read_only", "command", "additions", "prerequisite", "other"]


class Source(Struct, frozen=True, kw_only=True):
    origin: Origin
    name: str  # "prompt", "approved plan" or the path of an instruction file
    paths: PathResolver
    directory: str = ""  # that a nested instruction file binds, relative to the work tree
    root_entries: frozenset[str] = frozenset()  # the names in the work tree's root; a directory's ends with a slash


class Constraint(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Part of the monitor's stored state."""

    id: str = ""
    kind: Kind
    text: str  # masked
    source: str
    rules: tuple[Rule, ...] = ()  # empty if the sentence could not be compiled
    directory: str = ""  # a command rule applies only to commands that run in it
    allows_generators: bool = False  # forbids direct edits, but not the program that generates the files
    allows_launchers: bool = False  # forbids `pytest`, but not `uv run pytest` or `.venv/bin/pytest`
    allows_on_request: bool = False  # worded like "unless asked"
    ends_with_prompt: bool = False

    @property
    def is_enforced(self) -> bool:
        return bool(self.rules)

    @property
    def quote(self) -> str:
        if self.source == "prompt":
            return f'the user\'s words "{self.text}"'
        return f'"{self.text}" ({self.source})'
