"""Converts Gemini CLI's tool calls, tool results and user messages."""

import re

from antidrift.clients.fields import JsonObject
from antidrift.clients.mcp_names import list_mcp_names
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import ToolMap, compute_fingerprint, index_tool_kinds
from antidrift.clients.user_messages import decode_user_message
from antidrift.events import Agent, AgentEvent, CallEnded, PlanApproved

CLIENT_NAME = "gemini-cli"


def _infer_mcp_names(tool: str) -> tuple[str, ...]:
    if tool.startswith("mcp_"):
        return list_mcp_names(tool.removeprefix("mcp_"), "_")
    return ()


TOOL_MAP = ToolMap(
    kinds=index_tool_kinds(
        {
            "edit": "write_file replace",
            "run": "run_shell_command",
            "read": "read_file read_many_files list_directory glob grep_search search_file_content google_web_search "
            "web_fetch get_internal_docs read_mcp_resource list_mcp_resources",
            "spawn": "invoke_agent",
            "ask": "ask_user exit_plan_mode",
            "poll": "read_background_output list_background_processes",
            "note": "write_todos activate_skill enter_plan_mode update_topic complete_task save_memory "
            "tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency "
            "tracker_visualize",
        }
    ),
    path_keys=("file_path",),
    old_text_keys=("old_string",),
    new_text_keys=("new_string",),
    content_keys=("content",),
    cwd_keys=("dir_path",),
    infer_mcp_names=_infer_mcp_names,
)

_FINGERPRINT_KEYS = ("command", "pattern", "content", "old_string", "new_string")
# The client escapes any `<` in the content.
_HOOK_CONTEXT = re.compile(r"(?:(?<!\s)\s++)?<hook_context>[^<]*+</hook_context>\s*")
_GENERATED_PREFIXES = ("Please continue.", "System: ")
_SUMMARY = re.compile(r"^<state_snapshot>|</state_snapshot>\W*\Z")  # of a compaction; it may follow other text
_DENIED_PREFIXES = (
    "Tool execution blocked:",
    "Tool execution denied",
    "Tool execution for ",
    "Agent execution stopped",
)
_BACKGROUND_PREFIXES = ("Command is running in background", "Command moved to background")
_TRAILER = re.compile(
    r"(?:\nExit Code: (?P<exit_code>-?\d+))?(?P<signal>\nSignal: \w+)?"
    r"(?:\nBackground PIDs: [\d, ]+)?(?:\nProcess Group PGID: \d+)?\Z"
)
_MAX_TRAILER_CHARS = 300


def compute_call_fingerprint(tool: str, args: JsonObject) -> str:
    """Return a fingerprint that is equal in the hook and the log.

    It covers only some of `args`, since the client rewrites paths and adds defaults before it runs a hook.
    """
    file_name = None
    path = args.get("file_path")
    if isinstance(path, str):
        file_name = path.rpartition("/")[2]
    return compute_fingerprint(tool, file_name, [args.get(key) for key in _FINGERPRINT_KEYS])


def decode_user_text(timestamp: float, agent: Agent, text: str) -> list[AgentEvent]:
    text = _HOOK_CONTEXT.sub("", text).partition("--- Content from referenced files ---")[0]
    if text.startswith("<session_context>") or _SUMMARY.search(text):
        return []
    return [decode_user_message(timestamp, agent, text, _GENERATED_PREFIXES)]


def decode_result(
    timestamp: float, agent: Agent, call_id: str, tool: str, text: str, *, is_error: bool
) -> list[AgentEvent]:
    if is_error and text.startswith(_DENIED_PREFIXES):
        return [CallEnded(timestamp, agent, call_id, "denied", text)]
    if is_error:
        return [CallEnded(timestamp, agent, call_id, TOOL_MAP.classify_error(tool, text), text)]
    if TOOL_MAP.get_kind(tool) == "run":
        return [_parse_command_result(text).to_event(timestamp, agent, call_id)]
    events: list[AgentEvent] = [CallEnded(timestamp, agent, call_id, "ok", text)]
    if tool == "exit_plan_mode" and text.startswith("Plan app"):
        events.append(PlanApproved(timestamp, agent, ""))
    return events


def _parse_command_result(text: str) -> ToolResult:
    """Parse the exit code from `text`. The client reports every command as a success."""
    if text.startswith("<untrusted_context"):
        text = text.partition("\n")[2].rpartition("\n</untrusted_context>")[0]
    else:
        text = _HOOK_CONTEXT.sub("", text)
    if text.startswith(_BACKGROUND_PREFIXES):
        return ToolResult("background")
    if text.startswith("Command was cancelled"):
        return ToolResult("cancelled", text)
    if text.startswith("Command was "):
        return ToolResult("error", text)

    trailer = _TRAILER.search(text, max(len(text) - _MAX_TRAILER_CHARS, 0))
    assert trailer  # Every part of the pattern is optional.
    output = text[: trailer.start()].removeprefix("Output: ")
    if output == "(empty)":
        output = ""
    if trailer["exit_code"]:
        return ToolResult.from_exit_code(int(trailer["exit_code"]), output)
    if trailer["signal"]:
        return ToolResult("error", output)
    return ToolResult("ok", output, exit_code=0)
