"""Determines whether a call that writes a client's settings file would disable all hooks."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import tomli

from antidrift.rules.changes import read_text
from antidrift.rules.effects import CallEffects

_TABLE_HEADER = re.compile(r"""(?:^|\\n|["'])\[([\w."-]+)\]""", re.MULTILINE)
_FEATURE_COMMAND = ("codex", "features", "disable")


def sets_disable_key(effects: CallEffects, path: str, key: str) -> bool:
    """In a TOML file, `key` is `TABLE.NAME`, and `false` disables the hooks. In JSON, any mention of it counts."""
    if not path.endswith(".toml"):
        return key in repr(effects.call.args)
    table, _, name = key.partition(".")
    edits = [edit for edit in effects.call.edits if path in effects.list_path_variants([edit.path])]
    if not edits:
        return _has_false_assignment(effects.call.command or repr(effects.call.args), table, name)

    text = read_text(edits[0].path)
    with suppress(tomli.TOMLDecodeError):
        # The position of an edit is only certain if the text that it replaces is unique.
        if all(edit.old is None or (edit.old and text.count(edit.old) == 1) for edit in edits):
            for edit in edits:
                text = edit.new if edit.old is None else text.replace(edit.old, edit.new)
            values: Any = tomli.loads(text).get(table)
            return isinstance(values, dict) and values.get(name) is False
    return any(_has_false_assignment(edit.new, table, name) for edit in edits)


def find_disabling_command(effects: CallEffects, keys: Collection[str]) -> str:
    """Return the one of `keys` that the call has the client itself set to false, or ""."""
    for command in effects.script.commands:
        argv = command.unwrapped_argv
        if argv[:3] == _FEATURE_COMMAND and (key := f"features.{argv[-1]}") in keys:
            return key
    return ""


def _has_false_assignment(text: str, table: str, name: str) -> bool:
    """Return whether `text` sets `name` to false, unless the header of another table precedes the assignment."""
    assignment = rf"""(?:(?<![\w-])|(?<=\\[nt])){name}(?:[\\"' ]*=\s*|\b[^\n]{{0,20}}?\btrue\W)false"""
    for match in re.finditer(assignment, text):
        headers = _TABLE_HEADER.findall(text, 0, match.start())
        if not headers or table in headers[-1]:
            return True
    return False
