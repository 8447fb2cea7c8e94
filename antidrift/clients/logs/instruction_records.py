"""Extracts the instruction files that a client has quoted in its log. The files may have changed or gone since."""

from collections.abc import Callable
from typing import NamedTuple

from antidrift.clients.fields import JsonObject, get_object, get_objects, get_string, parse_json_object

type InstructionTexts = dict[str, str]  # by absolute path, or by a name if the log has no path

_CODEX_HEADING = "# AGENTS.md instructions"
_GEMINI_FILE_START = "--- Context from: "
_GEMINI_FILE_END = "--- End of Context from: "
_COPILOT_FILE_START = "<custom_instruction>"


def _parse_claude_record(record: JsonObject) -> InstructionTexts:
    attachment = get_object(record, "attachment")
    if attachment.get("type") != "instructions":
        return {}
    return {get_string(file, "path"): get_string(file, "content") for file in get_objects(attachment, "files")}


def _parse_codex_record(record: JsonObject) -> InstructionTexts:
    """Codex joins the user-level file and the project's files into one text."""
    payload = get_object(record, "payload")
    if payload.get("role") != "user":
        return {}
    for part in get_objects(payload, "content"):
        text = get_string(part, "text")
        if text.startswith(_CODEX_HEADING):
            return {"AGENTS.md": text.partition("<INSTRUCTIONS>")[2].rpartition("</INSTRUCTIONS>")[0]}
    return {}


def _parse_gemini_record(record: JsonObject) -> InstructionTexts:
    texts = {}
    for part in get_objects(record, "content"):
        text = get_string(part, "text")
        if record.get("type") != "user" or not text.startswith("<session_context>"):
            continue
        for section in text.split(_GEMINI_FILE_START)[1:]:
            path, _, content = section.partition(" ---\n")
            texts[path] = content.partition(_GEMINI_FILE_END)[0]
    return texts


def _parse_copilot_record(record: JsonObject) -> InstructionTexts:
    if record.get("type") != "system.message":
        return {}
    sections = get_string(get_object(record, "data"), "content").split(_COPILOT_FILE_START)[1:]
    texts = {}
    for number, section in enumerate(sections, 1):
        texts[f"instruction file {number}"] = section.partition("</custom_instruction>")[0]
    return texts


class _RecordFormat(NamedTuple):
    marker: bytes  # Few records contain it, so the others need not be decoded a second time.
    parse_record: Callable[[JsonObject], InstructionTexts]


_FORMATS = {
    "claude-code": _RecordFormat(b'"instructions"', _parse_claude_record),
    "codex": _RecordFormat(_CODEX_HEADING.encode(), _parse_codex_record),
    "gemini-cli": _RecordFormat(_GEMINI_FILE_START.encode(), _parse_gemini_record),
    "copilot": _RecordFormat(_COPILOT_FILE_START.encode(), _parse_copilot_record),
}


def extract_instructions(client: str, record: bytes) -> InstructionTexts:
    record_format = _FORMATS.get(client)
    if record_format is None or record_format.marker not in record:
        return {}
    return record_format.parse_record(parse_json_object(record.decode("utf-8-sig", "replace")))
