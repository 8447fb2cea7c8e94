"""Converts Copilot CLI's tool calls and tool results."""

import re

from antidrift.clients.fields import JsonObject, get_string, parse_json_object
from antidrift.clients.mcp_names import list_mcp_names
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import ToolMap, index_tool_kinds

CLIENT_NAME = "copilot"
MCP_SEPARATOR = "-"
GENERATED_PREFIXES = ("<system_notification>", "<system_reminder>")

_TODO_INSERT = re.compile(r"(?is)insert\s+(?:or\s+\w+\s+)?into\s+todos\b.{0,400}?\bvalues\b(.*)")
_SQL_ROW = re.compile(r"\(((?:'[^']*'|[^'()])*)\)")
_SQL_STRING = re.compile(r"'((?:[^']|'')*)'")
_HOOK_CONTEXT = re.compile(r'\n\nTool "[^"\n]*" \w+\. Additional guidance from ')
_EXITED_TRAILER = re.compile(
    r"\n?<(?:shellId: (?P<shell_id>\S+) completed|exited) with exit code (?P<exit_code>-?\d+)>\s*\Z"
)
_RUNNING_TRAILER = re.compile(r"\n?<command [^<>]*?shellId: (?P<shell_id>[^\s>]++)[^<>]*+>\s*\Z")
_MAX_TRAILER_CHARS = 1000


def _extract_todo_items(tool: str, args: JsonObject) -> tuple[str, ...]:
    """Return the rows that a call to the `sql` tool inserts into the `todos` table."""
    if tool != "sql":
        return ()
    insert_match = _TODO_INSERT.search(get_string(args, "query"))
    if insert_match is None:
        return ()
    return tuple(" ".join(_SQL_STRING.findall(row)) for row in _SQL_ROW.findall(insert_match[1]))


TOOL_MAP = ToolMap(
    kinds=index_tool_kinds(
        {
            "edit": "create edit apply_patch",
            "run": "bash",
            "read": "view grep rg glob web_fetch web_search fetch_copilot_cli_documentation session_store_sql lsp",
            "spawn": "task",
            "ask": "ask_user exit_plan_mode",
            "poll": "read_bash write_bash read_agent",
            "note": "sql skill stop_bash list_bash list_agents write_agent report_intent update_todo store_memory "
            "task_complete",
        }
    ),
    path_keys=("path",),
    old_text_keys=("old_str",),
    new_text_keys=("new_str",),
    content_keys=("file_text",),
    patch_keys=("input", "patch"),
    extract_todo_items=_extract_todo_items,
    infer_mcp_names=lambda tool: list_mcp_names(tool, MCP_SEPARATOR),
)


def parse_arguments(arguments: object) -> JsonObject:
    """Return `arguments` as an object. A patch is plain text, and older versions pass hooks a JSON string."""
    if isinstance(arguments, dict):
        return arguments
    if isinstance(arguments, str):
        return parse_json_object(arguments) or {"input": arguments}
    return {}


def parse_shell_result(text: str) -> ToolResult:
    """Parse the status in the last line of `text`. The client reports success even if a command failed or runs on."""
    text = _HOOK_CONTEXT.split(text, maxsplit=1)[0]
    search_start = max(len(text) - _MAX_TRAILER_CHARS, 0)
    if trailer := _EXITED_TRAILER.search(text, search_start):
        return ToolResult.from_exit_code(int(trailer["exit_code"]), text[: trailer.start()], trailer["shell_id"] or "")
    if trailer := _RUNNING_TRAILER.search(text, search_start):
        return ToolResult("background", text[: trailer.start()], process_id=trailer["shell_id"])
    return ToolResult("ok", text)
