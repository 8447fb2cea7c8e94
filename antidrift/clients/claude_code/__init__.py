"""Claude Code: `<config directory>/projects/<launch directory slug>/<session>.jsonl`, with subagent logs below."""

import re
from collections.abc import Mapping
from pathlib import Path

from antidrift.clients.base import Client, LogAdapter
from antidrift.clients.claude_code.hooks import HOOK_ADAPTER, get_config_directory
from antidrift.clients.claude_code.log import METADATA_TYPES, ClaudeDecoder
from antidrift.clients.claude_code.tools import CLIENT_NAME
from antidrift.clients.fields import JsonObject

_MAX_SLUG_CHARS = 200
_ASTRAL_CHARACTER = re.compile(r"[\U00010000-\U0010FFFF]")
_NON_ALPHANUMERIC = re.compile("[^A-Za-z0-9]")


def _compute_slug(directory: Path) -> str:
    # In JavaScript, a character outside the Basic Multilingual Plane is two code units.
    slug = _ASTRAL_CHARACTER.sub("--", str(directory))
    return _NON_ALPHANUMERIC.sub("-", slug)[:_MAX_SLUG_CHARS]


def _is_client_record(record: JsonObject) -> bool:
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    if "sessionId" in record:
        return True
    return record.get("type") in METADATA_TYPES and record.keys().isdisjoint(("payload", "time"))


def _get_log_directory(root: Path, environment: Mapping[str, str]) -> Path:
    return get_config_directory(environment) / "projects"


def _is_candidate_path(root: Path, parts: tuple[str, ...]) -> bool:
    # A launch from a subdirectory extends the slug. Slugs are lossy, so the log's own `cwd` decides.
    # A directory that CLAUDE_CODE_PROJECT_DIR_NAME names is no slug of an absolute path, and may belong to any project.
    if parts[0].startswith("-") and not parts[0].startswith(_compute_slug(root)):
        return False
    return len(parts) < 3 or parts[2] == "subagents"


def _is_project_path(root: Path, parts: tuple[str, ...]) -> bool:
    return parts[0] == _compute_slug(root)


CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(ClaudeDecoder, _is_client_record, _get_log_directory, _is_candidate_path, _is_project_path),
    HOOK_ADAPTER,
    resume_command="claude --resume {session}",
)
