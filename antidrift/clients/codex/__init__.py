"""Codex: `<CODEX_HOME>/sessions/YYYY/MM/DD/rollout-*.jsonl`, shared by all projects."""

from collections.abc import Mapping
from pathlib import Path

from antidrift.clients.base import Client, LogAdapter
from antidrift.clients.codex.hooks import HOOK_ADAPTER, get_config_directory
from antidrift.clients.codex.log import CodexDecoder
from antidrift.clients.codex.tools import CLIENT_NAME
from antidrift.clients.fields import JsonObject


def _is_client_record(record: JsonObject) -> bool:
    return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record


def _get_log_directory(root: Path, environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "sessions"


def _is_candidate_path(root: Path, parts: tuple[str, ...]) -> bool:
    return True  # Only the log's first record names the launch directory.


CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(
        CodexDecoder,
        _is_client_record,
        _get_log_directory,
        _is_candidate_path,
        archive_directory_name="archived_sessions",
    ),
    HOOK_ADAPTER,
    resume_command="codex resume {session}",
)
