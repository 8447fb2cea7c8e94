"""Distinguishes the user's prompts from the other text that Claude Code records in the user role."""

import re

from antidrift.clients.user_messages import FEEDBACK_PREFIX
from antidrift.events import Agent, AgentEvent, CallEnded, ContextCleared, Prompt, SessionEnded, TurnEnded, TurnStarted

_INJECTED_TAG = re.compile(r"<(?P<slash>/?)(?P<name>ide_\w+|system-reminder)>")
_EXIT_CODE = re.compile(r"(?:exit code |<exit_code>|\(exit )(\d+)")
# Text with one of these prefixes does not start a turn.
_LOCAL_COMMAND_PREFIXES = (
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-memory-input>",
    "Caveat: ",
)
# Text with one of these prefixes starts a turn, but the user did not write it.
_GENERATED_PREFIXES = (
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "Stop hook feedback:",
    "This session is being continued from",
    FEEDBACK_PREFIX,
)


def decode_user_text(timestamp: float, agent: Agent, text: str) -> list[AgentEvent]:
    text = _remove_injected_context(text).strip()
    if not text or text.startswith(_LOCAL_COMMAND_PREFIXES):
        return []
    if text.startswith("[Request interrupted"):
        return [TurnEnded(timestamp, agent)]
    if agent.subagent or text.startswith(_GENERATED_PREFIXES):
        return decode_generated_text(timestamp, agent, text)
    if text.startswith("<command-name>"):  # a slash command that the client executes itself
        command = _extract_tag("command-name", text).lstrip("/")
        if command in ("clear", "reset", "new"):
            return [ContextCleared(timestamp, agent)]
        if command in ("exit", "quit"):
            return [SessionEnded(timestamp, agent)]
        return []
    if text.startswith("<command-message>"):  # a slash command that expands to a prompt
        text = f"{_extract_tag('command-name', text)} {_extract_tag('command-args', text)}".strip()
    return [Prompt(timestamp, agent, text)]


def decode_generated_text(timestamp: float, agent: Agent, text: str) -> list[AgentEvent]:
    """Decode `text`, which starts a turn and which the user did not write."""
    return [*decode_task_notification(timestamp, agent, text), TurnStarted(timestamp, agent)]


def decode_task_notification(timestamp: float, agent: Agent, text: str) -> list[AgentEvent]:
    """Return the final result of a background command, if `text` is a notification of one."""
    if not text.startswith("<task-notification>"):
        return []
    call_id = _extract_tag("tool-use-id", text)
    return decode_background_status(timestamp, agent, call_id, report=text, output=_extract_tag("summary", text))


def decode_background_status(
    timestamp: float, agent: Agent, call_id: str, *, report: str, output: str
) -> list[AgentEvent]:
    """Return the end of the background command `call_id`, if the `<status>` in `report` is final."""
    status = _extract_tag("status", report)
    if not call_id or status in ("", "running"):
        return []
    if status not in ("completed", "failed"):
        return [CallEnded(timestamp, agent, call_id, "cancelled")]
    exit_code = None
    if exit_code_match := _EXIT_CODE.search(report):
        exit_code = int(exit_code_match[1])
    if status == "failed" or exit_code:
        return [CallEnded(timestamp, agent, call_id, "error", output, exit_code)]
    return [CallEnded(timestamp, agent, call_id, "ok", output, exit_code)]


def _extract_tag(tag: str, text: str) -> str:
    """Return the content of the first `<tag>` element in `text`, or an empty string."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _remove_injected_context(text: str) -> str:
    """Remove each element that the client adds to a prompt. A tag that is never closed is the user's text."""
    tags = list(_INJECTED_TAG.finditer(text))
    last_closing_offsets = {tag["name"]: tag.start() for tag in tags if tag["slash"]}
    parts = []
    offset = 0
    open_name = ""
    for tag in tags:
        if tag["slash"] and tag["name"] == open_name:
            offset = tag.end()
            open_name = ""
        elif not tag["slash"] and not open_name and last_closing_offsets.get(tag["name"], 0) > tag.start():
            parts.append(text[offset : tag.start()])
            open_name = tag["name"]
    return "".join(parts) + text[offset:]
