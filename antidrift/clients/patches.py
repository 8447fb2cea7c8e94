"""Parses the input of the `apply_patch` tool, which Codex, Copilot CLI and OpenCode share."""

import re
from typing import NamedTuple

from antidrift.clients.paths import resolve_path
from antidrift.events import Edit

_FILE_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)\s*$", re.MULTILINE)
_OLD_LINE = re.compile(r"\n[ -](.*)")
_NEW_LINE = re.compile(r"\n[ +](.*)")


class Patch(NamedTuple):
    paths: tuple[str, ...]
    moves: tuple[tuple[str, str], ...]  # (source, destination)
    edits: tuple[Edit, ...]


def parse_patch(text: str, cwd: str) -> Patch:
    """Return the changes in the patch `text`, with paths resolved against `cwd`."""
    paths: list[str] = []
    moves = []
    edits = []
    parts = _FILE_HEADER.split(text)
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = resolve_path(name, cwd)
        if action == "Move to" and paths:
            moves.append((paths[-1], path))
        paths.append(path)

        old_text, new_text = parse_hunks(body)
        if action == "Delete File" and not old_text:
            edits.append(Edit(path, None, new_text))
        else:
            edits.append(Edit(path, old_text, new_text, is_new_file=action == "Add File"))
    return Patch(tuple(dict.fromkeys(paths)), tuple(moves), tuple(edits))


def parse_hunks(body: str) -> tuple[str, str]:
    """Return the old and the new text of the hunks in `body`, each of whose lines follows a newline."""
    return "\n".join(_OLD_LINE.findall(body)), "\n".join(_NEW_LINE.findall(body))
