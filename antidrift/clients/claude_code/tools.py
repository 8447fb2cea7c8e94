"""Converts Claude Code's tool calls and tool results."""

import re

from antidrift.clients.fields import JsonObject, get_objects, get_string
from antidrift.clients.paths import resolve_path
from antidrift.clients.tool_map import EXPLORATORY_KINDS, index_tool_kinds
from antidrift.events import Agent, Call, CallEnded, CallKind, Edit, Outcome
from antidrift.rules.unknown_tools import inspect_arguments

CLIENT_NAME = "claude-code"

_TOOL_KINDS = index_tool_kinds(
    {
        "edit": "Edit MultiEdit Write NotebookEdit",
        "run": "Bash PowerShell Monitor EnterWorktree ExitWorktree",
        "read": "Read Grep Glob LS LSP NotebookRead WebFetch WebSearch ToolSearch ListMcpResourcesTool "
        "ReadMcpResourceTool",
        "spawn": "Agent Task Workflow",
        "ask": "AskUserQuestion ExitPlanMode",
        "poll": "BashOutput TaskOutput",
        "note": "TodoWrite TodoRead TaskCreate TaskUpdate TaskList TaskGet TaskStop KillShell KillBash Skill "
        "SlashCommand EnterPlanMode SendMessage ListAgents ScheduleWakeup CronCreate CronDelete CronList "
        "ReportFindings StructuredOutput",
    }
)

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d+)\n?")
_BACKGROUND = re.compile(r"Command (?:running in|was manually|did not complete).{0,80}?background.{0,20}?ID: (\w+)")
_MONITOR_STARTED = re.compile(r"Monitor started \(task (\w+)")
_CANCELLED = re.compile(r"Sibling tool call errored|Cancelled: parallel|\[Request interrupted|^Interrupted by user")
_DENIED = re.compile(
    r"user doesn't want|requires? approval|requested permissions|Permission (?:to use|for this)|hook error|"
    r"was blocked|[Bb]locked(?::| by)|denied by|^antidrift"
)
_NOT_FOUND = re.compile(r"does not exist|EISDIR|ENOENT|exceeds maximum|status code 404|is not running|No .* found")
_ERROR_KEYWORD = re.compile(
    r"(?i)error|fail|fatal|cannot|can't|unable|invalid|not |no such|timed out|matches|deleted|denied|refused|modified"
)
_MAX_DENIAL_LINES = 5
_INTERRUPT_SEARCH_CHARS = 200
_FIRST_LINE_SEARCH_CHARS = 300
_ERROR_KEYWORD_SEARCH_CHARS = 2000


def build_call(call_id: str, tool: str, args: JsonObject, cwd: str, batch_id: str = "") -> Call:
    kind = _TOOL_KINDS.get(tool, "other")
    if kind == "other":
        return inspect_arguments(Call(call_id, tool, kind, args, cwd, batch_id=batch_id))
    if tool == "ExitWorktree" and args.get("action") == "remove":
        if args.get("discard_changes"):
            return Call(call_id, tool, kind, args, cwd, batch_id=batch_id, worktree_removal="forced")
        return Call(call_id, tool, kind, args, cwd, batch_id=batch_id, worktree_removal="plain")
    if kind == "run":
        return Call(call_id, tool, kind, args, cwd, command=get_string(args, "command"), batch_id=batch_id)
    if tool in ("TodoWrite", "TaskCreate"):
        return Call(call_id, tool, kind, args, cwd, batch_id=batch_id, todo_items=_extract_todo_items(args))
    path = get_string(args, "file_path", "notebook_path")
    if kind not in ("edit", "read") or not path:
        return Call(call_id, tool, kind, args, cwd, batch_id=batch_id)
    path = resolve_path(path, cwd)
    if kind == "read":
        return Call(call_id, tool, kind, args, cwd, paths=(path,), batch_id=batch_id)
    return Call(call_id, tool, kind, args, cwd, paths=(path,), batch_id=batch_id, edits=_extract_edits(path, args))


def build_result(timestamp: float, agent: Agent, call_id: str, tool: str, text: str, is_error: bool) -> CallEnded:
    """Return the end of the call `call_id`, given its result `text` and the client's `is_error` flag."""
    kind = _TOOL_KINDS.get(tool, "other")
    if not is_error:
        if kind != "run":
            return CallEnded(timestamp, agent, call_id, "ok", text)
        if parse_background_shell_id(text):
            return CallEnded(timestamp, agent, call_id, "background")
        return CallEnded(timestamp, agent, call_id, "ok", text, exit_code=0)

    if exit_code_match := _EXIT_CODE.match(text):
        output = text[exit_code_match.end() :]
        exit_code = int(exit_code_match[1])
        if "[Request interrupted by user" in text[:_INTERRUPT_SEARCH_CHARS]:
            return CallEnded(timestamp, agent, call_id, "cancelled", output, exit_code)
        return CallEnded(timestamp, agent, call_id, "error", output, exit_code)

    message = text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    outcome = _classify_error(kind, message, has_error_tag=message != text)
    return CallEnded(timestamp, agent, call_id, outcome, message)


def parse_background_shell_id(result_text: str) -> str:
    """Return the id of the background shell that `result_text` announces, or an empty string."""
    if background_match := _BACKGROUND.match(result_text) or _MONITOR_STARTED.match(result_text):
        return background_match[1]
    return ""


def _extract_edits(path: str, args: JsonObject) -> tuple[Edit, ...]:
    if "content" in args:
        return (Edit(path, None, get_string(args, "content")),)
    edits = []
    for item in _get_items(args, "edits"):
        edits.append(Edit(path, get_string(item, "old_string"), get_string(item, "new_string")))
    return tuple(edits)


def _extract_todo_items(args: JsonObject) -> tuple[str, ...]:
    todo_items = []
    for item in _get_items(args, "todos"):
        todo_items.append(f"{get_string(item, 'content', 'subject')} {get_string(item, 'description')}")
    return tuple(todo_items)


def _get_items(args: JsonObject, key: str) -> list[JsonObject]:
    """Return the array at `key`, or `[args]` for a tool that takes a single item, as Edit does and MultiEdit not."""
    if isinstance(args.get(key), list):
        return get_objects(args, key)
    return [args]


def _classify_error(kind: CallKind, message: str, *, has_error_tag: bool) -> Outcome:
    first_line = message.partition("\n")[0][:_FIRST_LINE_SEARCH_CHARS]
    if _CANCELLED.search(first_line):
        return "cancelled"
    if _DENIED.search(first_line):
        return "denied"
    if kind in EXPLORATORY_KINDS and _NOT_FOUND.search(first_line):
        return "answer"
    if has_error_tag or kind not in ("edit", "run", "ask"):
        return "error"

    # Older versions log a denial by the user or a hook as its bare reason, and a command's output with no exit code.
    is_command_output = kind == "run" and message.count("\n") >= _MAX_DENIAL_LINES
    if is_command_output or _ERROR_KEYWORD.search(message[:_ERROR_KEYWORD_SEARCH_CHARS]):
        return "error"
    return "denied"
