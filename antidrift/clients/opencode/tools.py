"""Converts OpenCode's sessions, tool calls and tool results."""

from antidrift.clients.mcp_names import list_mcp_names
from antidrift.clients.opencode.database import Session
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import ToolMap, index_tool_kinds
from antidrift.clients.user_messages import FEEDBACK_PREFIX
from antidrift.events import Agent

CLIENT_NAME = "opencode"
MCP_SEPARATOR = "_"

TOOL_MAP = ToolMap(
    kinds=index_tool_kinds(
        {
            "edit": "write edit apply_patch patch",
            "run": "bash",
            "read": "read grep glob list lsp webfetch websearch codesearch list_mcp_resources "
            "list_mcp_resource_templates read_mcp_resource",
            "spawn": "task",
            "ask": "question plan_exit",
            "note": "todowrite todoread skill plan_enter invalid",
        }
    ),
    path_keys=("filePath",),
    old_text_keys=("oldString",),
    new_text_keys=("newString",),
    content_keys=("content",),
    cwd_keys=("workdir",),
    patch_keys=("patchText",),
    infer_mcp_names=lambda tool: list_mcp_names(tool, MCP_SEPARATOR),
)

USER_REJECTION_PREFIXES = ("The user rejected permission", "The user dismissed")
_DENIED_PREFIXES = (*USER_REJECTION_PREFIXES, "The user has specified a rule", FEEDBACK_PREFIX)
_CANCELLED_PREFIXES = ("Tool execution aborted", "Cancelled")


def build_agent(session: Session) -> Agent:
    if session.id == session.root_id:
        return Agent(CLIENT_NAME, session.id, launch_directory=session.directory)
    return Agent(CLIENT_NAME, session.root_id, session.id, session.role, session.directory)


def parse_output(tool: str, output: str, exit_code: object) -> ToolResult:
    """Parse a call with the status "completed", which a failed command and a call to an unknown tool also have."""
    output = output.partition(f"\n\n{FEEDBACK_PREFIX}")[0]
    if tool == "invalid":
        return ToolResult("error", output)
    if TOOL_MAP.get_kind(tool) != "run":
        return ToolResult("ok", output)
    if isinstance(exit_code, int):
        return ToolResult.from_exit_code(exit_code, output.removeprefix("(no output)"))

    shell_metadata = output.rpartition("<shell_metadata>")[2]
    if "User aborted" in shell_metadata:
        return ToolResult("cancelled", output)
    if "exceeding timeout" in shell_metadata:
        return ToolResult("error", output)
    return ToolResult("ok", output)


def parse_error(tool: str, message: str) -> ToolResult:
    """Parse a call with the status "error"."""
    if message.startswith(_CANCELLED_PREFIXES):
        return ToolResult("cancelled")
    if message.startswith(_DENIED_PREFIXES):
        return ToolResult("denied", message)
    return ToolResult(TOOL_MAP.classify_error(tool, message), message)
