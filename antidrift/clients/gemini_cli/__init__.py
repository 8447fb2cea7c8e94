"""Gemini CLI: `~/.gemini/tmp/<slug>/chats/session-*.jsonl`, with subagent logs in `chats/<session>/`."""

from collections.abc import Mapping
from pathlib import Path

from antidrift.clients.base import Client, LogAdapter
from antidrift.clients.fields import JsonObject
from antidrift.clients.gemini_cli.hooks import HOOK_ADAPTER
from antidrift.clients.gemini_cli.log import GeminiDecoder
from antidrift.clients.gemini_cli.settings import get_config_directory
from antidrift.clients.gemini_cli.tools import CLIENT_NAME


def _is_client_record(record: JsonObject) -> bool:
    return record.get("type") in ("user", "gemini") and "id" in record and "content" in record


def _get_log_directory(root: Path, environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "tmp"


def _is_candidate_path(root: Path, parts: tuple[str, ...]) -> bool:
    # Any slug is a candidate, since it names the launch directory, which may be any directory of the work tree.
    return len(parts) < 2 or parts[1] == "chats"


CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(GeminiDecoder, _is_client_record, _get_log_directory, _is_candidate_path),
    HOOK_ADAPTER,
    resume_command="gemini --resume {session}",
)
