"""The values that sources produce, and the result of discovery."""

import hashlib
import json
import shlex
from typing import NamedTuple

from msgspec import Struct

# The usual names of a script, target or task for each role, in order of preference.
TASK_NAMES = {
    "build": ("build", "compile"),
    "lint": ("lint", "lint:check", "lint-check", "check:lint", "check-lint", "test:lint", "eslint", "clippy"),
    "format": (
        *("format:check", "format-check", "fmt:check", "fmt-check", "check:format", "check-format", "check-fmt"),
        *("test:format", "prettier:check", "lint:format"),
    ),
    "types": (
        *("typecheck", "type-check", "type:check", "check-types", "check:types", "types:check", "test:types"),
        *("check:type", "type-tests", "lint:types", "types", "typing", "type", "tsc", "mypy", "pyright"),
    ),
    "test": ("test", "tests", "test:run", "test:unit", "test-unit", "unit", "unittest", "test:ci", "pytest"),
}


class Candidate(NamedTuple):
    """A command that a source proposes for one directory."""

    role: str  # a key of TASK_NAMES
    command: str
    source: str  # the path of the file that defines it


class Recipe(NamedTuple):
    """What a task runner would execute for one task. A dependency is a line that invokes the runner again."""

    name: str
    directory: str
    lines: list[str]


class DetectedCheck(Struct, frozen=True, kw_only=True):
    role: str
    local_command: str  # runs in `directory`
    source: str
    directory: str = ""  # of the package, relative to the work tree
    recipe_lines: tuple[str, ...] = ()  # the lines of the tasks that the command runs, transitively
    ecosystems: frozenset[str] = frozenset()  # empty if no tool is recognised

    @property
    def name(self) -> str:
        if self.directory:
            return f"{self.directory}:{self.role}"
        return self.role

    @property
    def kind(self) -> str:
        """The gate check that runs this command."""
        return "lint" if self.role == "format" else self.role

    @property
    def command(self) -> str:
        """The command line that runs at the root of the work tree."""
        if not self.directory:
            return self.local_command
        prefix = "./" if self.directory.startswith("-") else ""
        return f"cd {shlex.quote(prefix + self.directory)} && {self.local_command}"

    @property
    def fingerprint(self) -> str:
        """Identifies what the user accepts: the command, and the recipes behind it."""
        return hashlib.sha256(json.dumps([self.command, self.recipe_lines]).encode()).hexdigest()
