"""Converts the log cursors in the `logs` section from format 1 to format 2."""

from collections.abc import Mapping
from typing import Any

_CURSOR_KEYS = {"mark": "checksum", "last_at": "last_event_at", "tally": "stats"}
_STATS_KEYS = {
    "unreadable": "unreadable_count",
    "unknown": "unknown_count",
    "events": "event_count",
    "missed_in_a_row": "consecutive_failure_count",
    "blind": "is_blind",
}
_COMMON_DECODER_KEYS = {"origin": "record_key"}
_DECODER_KEYS_BY_CLIENT = {
    "claude-code": {"last_at": "latest_timestamp", "shells": "call_ids_by_shell"},
    "codex": {"thread": "thread_id", "forked": "is_fork", "copying": "is_in_copied_history"},
    "copilot": {
        "session": "session_id",
        "moved_to": "changed_cwd",
        "batches": "batch_ids",
        "open_calls": "open_call_tools",
        "shells": "background_shells",
    },
    "gemini-cli": {"session": "session_id", "subagent": "subagent_id", "told": "is_complete_by_id"},
    "opencode": {
        "told": "is_complete_by_id",
        "prompted_at": "prompted_at_ms",
        "summary": "summary_message_id",
        "calling": "tool_call_message_id",
    },
    "custom": {},
}
_AGENT_KEYS = {"folder": "launch_directory"}
_CODEX_CALLS_KEYS = {
    "batch": "batch_id",
    "direct": "direct_calls",
    "cells": "call_ids_by_cell",
    "processes": "call_ids_by_process",
    "output": "partial_outputs",
    "unlogged": "script_ids_by_command",
}
_CODEX_SCRIPT_KEYS = {"at": "started_at", "batch": "batch_id", "logged": "item_count"}


def upgrade_log_cursor(old_cursor: dict[str, Any]) -> dict[str, Any]:
    cursor = _rename_keys(old_cursor, _CURSOR_KEYS)
    cursor["stats"] = _rename_keys(cursor["stats"], _STATS_KEYS)
    cursor["decoder"] = _upgrade_decoder(cursor["client"], cursor["decoder"])
    return cursor


def _upgrade_decoder(client: str, old_decoder: dict[str, Any]) -> dict[str, Any]:
    decoder = _rename_keys(old_decoder, _COMMON_DECODER_KEYS | _DECODER_KEYS_BY_CLIENT[client])
    if decoder.get("agent"):
        decoder["agent"] = _rename_keys(decoder["agent"], _AGENT_KEYS)
    if client == "claude-code":
        decoder["open_calls"] = _convert_tuples_to_objects(decoder["open_calls"], ("tool", "polled_shell_id"))
    elif client == "copilot":
        shells = decoder["background_shells"]
        decoder["background_shells"] = _convert_tuples_to_objects(shells, ("call_id", "exit_code"))
    elif client == "codex":
        calls = _rename_keys(decoder["calls"], _CODEX_CALLS_KEYS)
        scripts = calls["scripts"]
        calls["scripts"] = {call_id: _rename_keys(script, _CODEX_SCRIPT_KEYS) for call_id, script in scripts.items()}
        decoder["calls"] = calls
    return decoder


def _rename_keys(fields: Mapping[str, Any], new_keys: Mapping[str, str]) -> dict[str, Any]:
    return {new_keys.get(key, key): value for key, value in fields.items()}


def _convert_tuples_to_objects(tuples: Mapping[str, list[Any]], field_names: tuple[str, ...]) -> dict[str, Any]:
    return {key: dict(zip(field_names, values, strict=True)) for key, values in tuples.items()}
