"""antidrift's entries in `info/exclude`, which hides files from `git status` without a change to `.gitignore`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from antidrift.util.files import PARTIAL_FILE_PREFIX
from antidrift.workspace import Workspace, files

_HEADING = b"# antidrift"
_PARTIAL_FILE_PATTERN = f"{PARTIAL_FILE_PREFIX}*".encode()


def exclude_paths(workspace: Workspace, *paths: str) -> None:
    """Exclude `paths`, which are relative to the work tree. The path of a directory ends in a slash."""
    file = _get_exclude_file(workspace)
    content = files.read_optional(file) or b""
    existing_lines = content.splitlines()
    required_lines = [_HEADING, _PARTIAL_FILE_PATTERN, *map(_format_pattern, paths)]
    addition = b"".join(line + b"\n" for line in required_lines if line not in existing_lines)
    if not addition:
        return
    # The user's own entries may follow the heading too, so only this record identifies antidrift's.
    record_file = _get_record_file(workspace)
    record_file.parent.mkdir(mode=0o700, exist_ok=True)
    with record_file.open("ab") as stream:
        stream.write(addition)
    if content and not content.endswith(b"\n"):
        addition = b"\n" + addition
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as stream:
        stream.write(addition)


def list_recorded_paths(workspace: Workspace) -> list[str]:
    """Return the paths that `exclude_paths` has added."""
    return _parse_paths((files.read_optional(_get_record_file(workspace)) or b"").splitlines())


def list_section_paths(workspace: Workspace) -> list[str]:
    """Return the paths of the entries that follow antidrift's heading."""
    content = files.read_optional(_get_exclude_file(workspace)) or b""
    return _parse_paths(content.partition(_HEADING)[2].splitlines())


def remove_section_entries(workspace: Workspace, paths: Iterable[str]) -> None:
    """Remove the entries for `paths` that follow the heading, and the heading unless a recorded entry remains."""
    file = _get_exclude_file(workspace)
    content = files.read_optional(file) or b""
    lines = content.splitlines(keepends=True)
    stripped_lines = content.splitlines()
    if _HEADING not in stripped_lines:
        return
    heading_index = stripped_lines.index(_HEADING)
    removed_patterns = {_PARTIAL_FILE_PATTERN, *map(_format_pattern, paths)}
    section_lines = [line for line in lines[heading_index + 1 :] if line.rstrip(b"\r\n") not in removed_patterns]
    if set(_parse_paths(section_lines)).isdisjoint(list_recorded_paths(workspace)):
        _get_record_file(workspace).unlink(missing_ok=True)
    else:
        section_lines.insert(0, lines[heading_index])
    files.replace_if_unchanged(file.resolve(), b"".join(lines[:heading_index] + section_lines), content)


def _format_pattern(path: str) -> bytes:
    return os.fsencode("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path))


def _parse_paths(lines: list[bytes]) -> list[str]:
    paths = []
    for line in lines:
        if line.startswith(b"/"):
            paths.append(re.sub(r"\\(.)", r"\1", os.fsdecode(line[1:].rstrip(b"\r\n"))))
    return paths


def _get_exclude_file(workspace: Workspace) -> Path:
    return workspace.common_dir / "info/exclude"


def _get_record_file(workspace: Workspace) -> Path:
    return workspace.common_dir / "antidrift/excluded"
