"""Converts Codex's tool calls and tool results."""

import re
import shlex

from antidrift.clients.fields import JsonObject, get_object, get_objects, get_string, parse_json_object
from antidrift.clients.patches import parse_patch
from antidrift.clients.paths import resolve_path
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import index_tool_kinds
from antidrift.events import Call
from antidrift.rules.unknown_tools import inspect_arguments

CLIENT_NAME = "codex"

_TOOL_KINDS = index_tool_kinds(
    {
        "run": "exec_command shell shell_command local_shell container.exec Bash",
        "edit": "apply_patch",
        "read": "view_image read_file list_dir grep_files web__run webrun list_mcp_resources "
        "list_mcp_resource_templates read_mcp_resource tool_search",
        "poll": "write_stdin wait",
        "spawn": "spawn_agent wait_agent",
        "ask": "request_user_input request_permissions",
        "note": "update_plan close_agent send_input send_message list_agents resume_agent followup_task tool_suggest "
        "request_user_input_async send_message_to_user_async interrupt_agent list_agent_models curr_time sleep "
        "create_goal get_goal update_goal",
    }
)

# A hook joins a namespace and a name without a separator, and a script with two underscores.
_NAMESPACE = re.compile(r"^(?:collaboration|multi_agent_v1|clock|goals|message_user)(?:__)?")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_RUNNING_PROCESS = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_DENIED = re.compile(r"blocked by PreToolUse hook|rejected by user|patch rejected|Rejected\(|action was rejected")
_TOOL_ERROR = re.compile(
    r"[\w/ ]{1,40} failed(?: for|:)|unsupported (?:custom tool )?call|failed to parse|tool call (?:error|failed)"
    r"|failed in sandbox|execution error: "
)
_DENIAL_SEARCH_CHARS = 1000


def build_call(call_id: str, tool: str, args: JsonObject, cwd: str, batch_id: str = "") -> Call:
    kind = _TOOL_KINDS.get(_NAMESPACE.sub("", tool), "other")
    if kind == "other":
        return inspect_arguments(Call(call_id, tool, kind, args, cwd, batch_id=batch_id))
    cwd = resolve_path(get_string(args, "workdir"), cwd)
    if kind == "edit":
        paths, moves, edits = parse_patch(get_string(args, "input", "command", "patch"), cwd)
        return Call(call_id, tool, kind, args, cwd, paths=paths, moves=moves, batch_id=batch_id, edits=edits)
    if kind == "run":
        command = format_command(args.get("cmd") or args.get("command"))
        return Call(call_id, tool, kind, args, cwd, command, batch_id=batch_id)
    if tool == "update_plan":
        todo_items = tuple(get_string(item, "step") for item in get_objects(args, "plan"))
        return Call(call_id, tool, kind, args, cwd, batch_id=batch_id, todo_items=todo_items)
    return Call(call_id, tool, kind, args, cwd, batch_id=batch_id)


def format_command(command: object) -> str:
    """Return `command`, a string or an argument list, as a command line without any `sh -c` wrapper."""
    if isinstance(command, str):
        return command
    if not isinstance(command, list):
        return ""
    arguments = list(map(str, command))
    if len(arguments) == 3 and arguments[1] in ("-c", "-lc"):
        return arguments[2]
    return shlex.join(arguments)


def parse_result(text: str) -> ToolResult:
    """Parse the output of a direct call, in any of the formats that Codex has used."""
    if text.startswith('{"output"') and (fields := parse_json_object(text)):
        exit_code = get_object(fields, "metadata").get("exit_code")
        return ToolResult.from_exit_code(exit_code, get_string(fields, "output"))

    if text.startswith(("Chunk ID:", "Command:", "Wall time:", "Exit code:")):
        header, _, output = text.partition("\nOutput:\n")
        if process_match := _RUNNING_PROCESS.search(header):
            return ToolResult("background", output, process_id=process_match[1])
        if exit_code_match := _EXIT_CODE.search(header):
            return ToolResult.from_exit_code(int(exit_code_match[1]), output)
        return ToolResult("ok", output)

    if denial := parse_denial(text):
        return denial
    if _TOOL_ERROR.match(text):
        return ToolResult("error", text)
    return ToolResult("ok", text)


def parse_denial(text: str) -> ToolResult | None:
    """Return the result if `text` reports that the call was denied or cancelled."""
    if text.startswith("aborted"):
        return ToolResult("cancelled")
    if _DENIED.search(text[:_DENIAL_SEARCH_CHARS]):
        return ToolResult("denied", text)
    return None
