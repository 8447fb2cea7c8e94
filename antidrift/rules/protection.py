"""Prevents an agent from changing antidrift's config, hooks and state, and from running the user's commands."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from antidrift.events import Call
from antidrift.rules.commands import compile_command_pattern
from antidrift.rules.disabling_settings import find_disabling_command, sets_disable_key
from antidrift.rules.effects import CallEffects
from antidrift.util.globs import contains_path

_PROGRAM_NAMES = ("antidrift", "antidrift-monitor")
_HOOK_ENTRY_WORDS = ("antidrift", '"hooks"')
_USER_ONLY_SUBCOMMANDS = (
    "approve",
    "ack",
    "stop",
    "uninstall",
    "config accept",
    "checks accept",
    "constraints drop",
    "task approve",
    "task revert --force",
    "restore --force",
)


class ProtectedSettings(Struct):
    paths: list[str] = []  # files or directories
    disable_keys: dict[str, str] = {}  # by settings file, the key that disables all hooks
    shared_paths: list[str] = []  # files that have the user's own settings beside the hooks

    def find_violation(self, effects: CallEffects, restorable_paths: Collection[str]) -> str:
        """Return the reason for denying the call, or "". git may restore restorable_paths."""
        if subcommand := find_antidrift_command(effects, _USER_ONLY_SUBCOMMANDS):
            return f"`antidrift {subcommand}` is for the user to run"
        protected_paths = self.paths
        if not _is_unrelated_edit(effects.call):
            protected_paths = self.paths + self.shared_paths
        for path in effects.writes:
            if path in effects.restores and path in restorable_paths:
                continue
            for protected_path in protected_paths:
                is_protected = path == protected_path or contains_path(protected_path, path)
                if is_protected or (path in effects.removes and contains_path(path, protected_path)):
                    return f"{protected_path} belongs to the monitor that the user has set up"
            disable_key = self.disable_keys.get(path)
            if disable_key and sets_disable_key(effects, path, disable_key):
                return f"{disable_key} would turn off the monitor that the user has set up"
        if disable_key := find_disabling_command(effects, self.disable_keys.values()):
            return f"{disable_key} would turn off the monitor that the person has set up"
        return ""


def _is_unrelated_edit(call: Call) -> bool:
    """Return whether `call` only replaces passages of text that are not antidrift's hook entries."""
    if call.kind != "edit" or not call.edits or call.moves:
        return False
    for edit in call.edits:
        if not edit.old or not edit.new or any(word in edit.old.lower() for word in _HOOK_ENTRY_WORDS):
            return False
    return True


def find_antidrift_command(effects: CallEffects, subcommands: Sequence[str]) -> str:
    """Return the first of subcommands that the call runs with the antidrift CLI, or ""."""
    for command in effects.script.commands:
        argv = command.unwrapped_argv
        if argv[0] not in _PROGRAM_NAMES or "-h" in argv or "--help" in argv:
            continue
        for subcommand in subcommands:
            if compile_command_pattern(f"{argv[0]} {subcommand}").matches_argv(argv):
                return subcommand
    return ""
