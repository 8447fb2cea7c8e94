"""Converts the items in which newer Codex versions log each completed command, file change and MCP call."""

from urllib.parse import unquote

from antidrift.clients.codex import tools
from antidrift.clients.codex.records import Item
from antidrift.clients.results import ToolResult
from antidrift.events import Call
from antidrift.rules.tool_names import format_mcp_name


def build_call(item: Item, cwd: str) -> Call:
    if item.type == "CommandExecution":
        item_cwd = unquote(item.cwd.removeprefix("file://"), errors="surrogateescape")
        return tools.build_call(item.id, "exec_command", {"cmd": tools.format_command(item.command)}, item_cwd or cwd)
    if item.type == "McpToolCall":
        args = item.arguments if isinstance(item.arguments, dict) else {}
        return tools.build_call(item.id, format_mcp_name(item.server, item.tool), args, cwd)
    return tools.build_call(item.id, "apply_patch", {"input": _format_patch(item)}, cwd)


def build_result(item: Item) -> ToolResult:
    if item.status == "declined":
        return ToolResult("denied")
    output = item.aggregated_output or item.stderr or ""
    if item.status == "failed":
        return ToolResult("error", output, item.exit_code)
    return ToolResult("ok", output, item.exit_code)


def _format_patch(item: Item) -> str:
    """Return the file changes of `item` in the input format of `apply_patch`."""
    lines = []
    for path, change in item.changes.items():
        lines.append(f"*** {change.type.title() or 'Update'} File: {path}")
        if change.move_path:
            lines.append(f"*** Move to: {change.move_path}")
        lines.append(change.unified_diff)
        prefix = "-" if change.type == "delete" else "+"
        for line in change.content.splitlines():
            lines.append(prefix + line)
    return "\n".join(lines)
