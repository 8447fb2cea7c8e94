"""Adds and removes antidrift's entries in a JSON settings file of the form `{"hooks": {event: [entry, ...]}}`."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from antidrift.clients.fields import JsonObject, get_array, get_object
from antidrift.clients.hooks import HookPhase, HookProblem
from antidrift.hook_client import HOOK_MARKER
from antidrift.util.json_edits import replace_json_value

PLUGIN_ID = "antidrift@antidrift"  # the plugin's name and its marketplace's

_PROGRAM_NAME = "antidrift"
_COMMAND_KEYS = ("command", "args", "bash")
_DEFAULT_TIMEOUT_SECONDS = 30
_GATE_TIMEOUT_SECONDS = 600
_DEFAULT_INDENT = "  "


def get_hook_timeout(phase: HookPhase) -> int:
    """Return the timeout in seconds. A hook that waits for a gate also enforces a shorter deadline of its own."""
    if phase in ("before", "stop"):
        return _GATE_TIMEOUT_SECONDS
    return _DEFAULT_TIMEOUT_SECONDS


def read_settings(file: Path) -> JsonObject:
    """Return the settings in `file`, which may contain comments. An unreadable or invalid file has no settings."""
    with suppress(OSError, ValueError):
        content = file.read_bytes()
        with suppress(ValueError):
            return _parse_json_settings(content)
        import json5  # It takes about 20 ms for a hooks file.

        return _validate_settings(json5.loads(content.decode("utf-8-sig")))
    return {}


def has_enabled_plugin(file: Path) -> bool:
    """Return whether the settings in `file` enable antidrift's plugin."""
    return get_object(read_settings(file), "enabledPlugins").get(PLUGIN_ID) is True


def build_disabled_problem(description: str) -> HookProblem:
    """Return the problem for a setting that disables hooks."""
    return HookProblem(description, "Remove that setting.")


def has_installed_hooks(relative_path: str, cwd: str) -> bool:
    """Return whether the file at `relative_path`, in the work tree that contains `cwd`, has managed entries."""
    for directory in (Path(cwd), *Path(cwd).parents):
        if os.path.exists(directory / ".git"):
            return has_hook_marker(read_settings(directory / relative_path))
    return False


def has_hook_marker(value: object) -> bool:
    """Return whether the JSON value `value` contains a command that antidrift installed."""
    return HOOK_MARKER in json.dumps(value)


def set_managed_entries(
    content: bytes | None, entries: Mapping[str, JsonObject], defaults: JsonObject | None = None
) -> bytes:
    """Return `content` with `entries`, which are keyed by event, as its only managed entries.

    An entry that is already correct keeps its index, since Codex trusts a hook by its index. `defaults` are top-level
    settings to add if they are missing. Raises ValueError if `content` is not plain JSON of the expected form.
    """
    settings = (defaults or {}) | _parse_json_settings(content)
    hooks = dict(settings.get("hooks", {}))
    for event in dict.fromkeys([*hooks, *entries]):
        current_entries = hooks.get(event, [])
        expected_entries = [entries[event]] if event in entries else []
        if not isinstance(current_entries, list):
            if expected_entries:
                raise ValueError(f"hooks.{event} is not a list")
            continue
        if list(filter(has_hook_marker, current_entries)) == expected_entries:
            continue
        hooks[event] = _remove_entries(current_entries, has_hook_marker) + expected_entries
        if not hooks[event]:
            del hooks[event]
    return _serialize_settings(settings | {"hooks": hooks}, content)


def remove_managed_entries(content: bytes, defaults: JsonObject | None = None) -> bytes | None:
    """Return `content` without its managed entries, or None if nothing but `defaults` would remain."""
    if HOOK_MARKER.encode() not in content:
        return content
    settings = _parse_json_settings(set_managed_entries(content, {}))
    if not settings["hooks"]:
        del settings["hooks"]
    if settings in ({}, defaults):
        return None
    return _serialize_settings(settings, content)


def remove_antidrift_commands(content: bytes) -> bytes | None:
    """Return `content` without any hook or status line that runs antidrift, including those that the user wrote.

    Return None if `content` mentions antidrift and is not a JSON object, so that it cannot be edited.
    """
    if _PROGRAM_NAME.encode() not in content:
        return content
    try:
        settings = json.loads(content.decode("utf-8-sig", "replace"))
    except ValueError:
        return None
    if not isinstance(settings, dict):
        return None

    retained_settings = dict(settings)
    if _has_antidrift_command(settings.get("statusLine")):
        del retained_settings["statusLine"]
    if hooks := get_object(settings, "hooks"):
        retained_settings["hooks"] = dict(hooks)
        for event, entries in hooks.items():
            if isinstance(entries, list):
                retained_settings["hooks"][event] = _remove_entries(entries, _has_antidrift_command)
    if retained_settings == settings:
        return content
    return (json.dumps(retained_settings, indent=_DEFAULT_INDENT) + "\n").encode()


def _has_antidrift_command(entry: object) -> bool:
    """Return whether `entry`, or a hook in the group `entry`, runs antidrift."""
    if not isinstance(entry, dict):
        return False
    for key in _COMMAND_KEYS:
        if _PROGRAM_NAME in str(entry.get(key)):
            return True
    return any(map(_has_antidrift_command, get_array(entry, "hooks")))


def _remove_entries(entries: list[Any], should_remove: Callable[[object], bool]) -> list[Any]:
    """Return `entries` without those that match `should_remove`. A group keeps the hooks that the user added to it."""
    retained_entries = []
    for entry in entries:
        if not should_remove(entry):
            retained_entries.append(entry)
        elif isinstance(entry, dict):
            external_hooks = _remove_entries(get_array(entry, "hooks"), should_remove)
            if external_hooks:
                retained_entries.append(entry | {"hooks": external_hooks})
    return retained_entries


def _parse_json_settings(content: bytes | None) -> JsonObject:
    text = (content or b"").decode("utf-8-sig")
    if not text.strip():
        return {}
    return _validate_settings(json.loads(text))


def _validate_settings(settings: object) -> JsonObject:
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError('expected an object, with an object as its "hooks"')
    return settings


def _serialize_settings(settings: JsonObject, original_content: bytes | None) -> bytes:
    """Serialize `settings`. The values that `original_content` already has keep their bytes."""
    return replace_json_value((original_content or b"").decode("utf-8-sig"), settings).encode(
        "utf-8", "backslashreplace"
    )
