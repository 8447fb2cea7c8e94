"""GitHub Copilot CLI: `<COPILOT_HOME>/session-state/<session>/events.jsonl`, shared by all projects."""

from collections.abc import Mapping
from pathlib import Path

from antidrift.clients.base import Client, LogAdapter
from antidrift.clients.copilot.hooks import HOOK_ADAPTER
from antidrift.clients.copilot.log import CopilotDecoder
from antidrift.clients.copilot.settings import LOG_FILE_NAME, get_sessions_directory
from antidrift.clients.copilot.tools import CLIENT_NAME
from antidrift.clients.fields import JsonObject


def _is_client_record(record: JsonObject) -> bool:
    return record.get("type") in ("session.start", "user.message", "assistant.message") and "data" in record


def _get_log_directory(root: Path, environment: Mapping[str, str]) -> Path:
    return get_sessions_directory(environment)


def _is_candidate_path(root: Path, parts: tuple[str, ...]) -> bool:
    return parts[1:] in ((), (LOG_FILE_NAME,))  # Only the log's first record names the launch directory.


CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(CopilotDecoder, _is_client_record, _get_log_directory, _is_candidate_path),
    HOOK_ADAPTER,
    resume_command="copilot --resume={session}",
)
