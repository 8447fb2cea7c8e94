"""`[anti_drift.regress]`."""

import re
from pathlib import PurePosixPath
from typing import Literal

from antidrift.config.base import Table, Timeout

BuiltInAgent = Literal["claude-code", "codex"]


class Regress(Table, frozen=True):
    agent: BuiltInAgent | None = None
    args: tuple[str, ...] = ()  # appended to the command of a built-in agent
    command: tuple[str, ...] = ()
    model: str = ""
    instructions: tuple[str, ...] = ("**/CLAUDE.md", "**/AGENTS.md", ".claude/rules")
    copy_ignored: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    timeout: Timeout = 600

    def __post_init__(self) -> None:
        if self.command and (self.agent or self.args):
            raise ValueError("command is a complete command line, so it cannot be combined with agent or args")
        for argument in (*self.command, *self.args):
            # Inside a longer argument, such as that of `sh -c`, the prompt would be interpreted as code.
            if "{prompt}" in argument and not re.fullmatch(r"(--[\w-]+=)?\{prompt\}", argument):
                raise ValueError('{prompt} must be an argument of its own; in a shell, use "$ANTIDRIFT_PROMPT"')
        for pattern in (*self.instructions, *self.copy_ignored):
            path = PurePosixPath(pattern.lower())
            if not path.parts or path.is_absolute() or {"..", ".git"} & set(path.parts):
                raise ValueError(f"{pattern!r} is not a path inside the work tree")
