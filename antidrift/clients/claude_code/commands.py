"""Reads the text of a custom slash command or skill, which a prompt names but does not contain."""

import re
from contextlib import suppress
from pathlib import Path

_INVOCATION = re.compile(r"/([\w:-]{1,100})(?:\s+(.*))?", re.DOTALL)
_MAX_COMMAND_LENGTH = 8_000


def read_invoked_command(prompt: str, root: Path, home: Path) -> str:
    """Return the text of the project's or the user's command that `prompt` invokes, or "" if there is none."""
    match = _INVOCATION.fullmatch(prompt[:_MAX_COMMAND_LENGTH])
    if match is None:
        return ""
    name = match[1].replace(":", "/")
    for directory in (root, home):
        for path in (f".claude/commands/{name}.md", f".claude/skills/{name}/SKILL.md"):
            with suppress(OSError), (directory / path).open(errors="replace") as stream:
                return stream.read(_MAX_COMMAND_LENGTH).replace("$ARGUMENTS", match[2] or "")
    return ""
