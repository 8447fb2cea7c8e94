"""Converts ATIF actions. Tools have their agent's own names, and version 2 may add a canonical form."""

import re

from msgspec import structs

from antidrift.clients.atif.records import Action, join_text
from antidrift.clients.claude_code import tools as claude_tools
from antidrift.clients.codex import tools as codex_tools
from antidrift.clients.copilot import tools as copilot_tools
from antidrift.clients.fields import JsonObject, get_object, get_string, parse_json_object
from antidrift.clients.gemini_cli import tools as gemini_tools
from antidrift.clients.opencode import tools as opencode_tools
from antidrift.clients.patches import parse_hunks
from antidrift.clients.paths import resolve_path
from antidrift.clients.results import ToolResult
from antidrift.clients.tool_map import EXPLORATORY_KINDS, ToolMap, index_tool_kinds
from antidrift.events import Call, CallKind, Edit

FINISH_TOOLS = ("finish", "submit", "mark_task_complete", "attempt_completion")

_TOOL_MAP = ToolMap(
    kinds={
        **copilot_tools.TOOL_MAP.kinds,
        **gemini_tools.TOOL_MAP.kinds,
        **opencode_tools.TOOL_MAP.kinds,
        **index_tool_kinds(
            {
                "run": "bash_command execute_bash execute_command run_command run_terminal_cmd terminal",
                "edit": "str_replace_editor str_replace_based_edit_tool file_editor edit_file write_to_file",
                "note": f"think task_tracker {' '.join(FINISH_TOOLS)}",
            }
        ),
    },
    path_keys=("file_path", "filePath", "path"),
    old_text_keys=("old_string", "oldString", "old_str"),
    new_text_keys=("new_string", "newString", "new_str"),
    content_keys=("content", "file_text"),
    cwd_keys=("workdir", "cwd", "dir_path"),
    patch_keys=("patchText", "patch"),
)
_CANONICAL_KINDS = index_tool_kinds(
    {
        "read": "file_read file_search file_list search web_fetch resource_discovery skill_reference message_read",
        "spawn": "subagent",
        "ask": "elicitation",
        "poll": "task_status shell_send_input",
        "note": "timer task_list task_stop skill_activate synthetic_context message_send",
    }
)
# How agents state a command's exit code at the start or the end of its output.
_LEADING_EXIT_CODE = re.compile(
    r"(?:Error: )?Exit code (-?\d+)\n?|<returncode>(-?\d+)</returncode>\n?"
    r"|(?:Chunk ID|Command|Wall time|Exit code):(?s:.{0,300}?)(?:Process exited with code|Exit code:) (-?\d+)\n"
    r"|Exit code: (-?\d+)\n"
)
_TRAILING_EXIT_CODE = re.compile(
    r"(?im)^(?:exit code: |\[(?:the )?command \w+ with exit code |<[^<>\n]*exit code )(-?\d+)"
)
_MAX_TRAILER_CHARS = 300


def build_call(action: Action, cwd: str, batch_id: str) -> Call:
    call = _build_named_call(action, cwd, batch_id)
    shell_command = get_object(action.canonical, "shell_command")
    if command := get_string(shell_command, "command"):
        cwd = resolve_path(get_string(shell_command, "cwd"), cwd)
        return Call(call.id, call.tool, "run", call.args, cwd, command, batch_id=batch_id)
    if call.kind != "other" and (call.kind != "edit" or call.paths):
        return call
    return _apply_canonical_form(call, action.canonical)


def parse_result(action: Action, kind: CallKind) -> ToolResult:
    output = join_text(action.output)
    if action.error and not output:
        output = action.error.message
    if action.approval and action.approval.decision in ("rejected", "timeout"):
        return ToolResult("denied", output)
    if action.task_detached:
        return ToolResult("background", output)

    exit_code = None
    if kind == "run":
        exit_code, output = _split_exit_code(output)
        canonical_exit_code = get_object(action.canonical, "shell_command").get("exit_code")
        if isinstance(canonical_exit_code, int):
            exit_code = canonical_exit_code
    has_errored = action.errored or action.error or output.startswith("<tool_use_error>")
    if exit_code or not has_errored:
        return ToolResult.from_exit_code(exit_code, output)
    if kind in EXPLORATORY_KINDS:
        return ToolResult(_TOOL_MAP.classify_error("read", output), output)
    return ToolResult("error", output)


def _build_named_call(action: Action, cwd: str, batch_id: str) -> Call:
    """Return the call as the first client that has a tool of that name would."""
    tool, args = action.name, action.arguments
    for build_client_call in (claude_tools.build_call, codex_tools.build_call):
        call = build_client_call(action.action_id, tool, args, cwd, batch_id)
        if call.kind != "other":
            return call
    call = _TOOL_MAP.build_call(action.action_id, tool, args, cwd, batch_id=batch_id)
    if call.kind == "run":
        return structs.replace(call, command=get_string(args, "command", "cmd", "keystrokes").rstrip("\n"))
    if call.kind == "edit" and args.get("command") == "view":
        return structs.replace(call, kind="read", edits=())
    if call.kind == "edit" and call.paths and args.get("command") == "insert":
        return structs.replace(call, edits=(Edit(call.paths[0], "", get_string(args, "new_str", "insert_text")),))
    return call


def _apply_canonical_form(call: Call, canonical: JsonObject) -> Call:
    file_write = get_object(canonical, "file_write")
    file_move = get_object(canonical, "file_move")
    if path := get_string(file_write, "path"):
        path = resolve_path(path, call.cwd)
        old_text, new_text = parse_hunks(_remove_diff_header(get_string(file_write, "diff")))
        edit = Edit(path, old_text, new_text, is_new_file=file_write.get("operation") == "create")
        return structs.replace(call, kind="edit", paths=(path,), edits=(edit,))
    if path := get_string(get_object(canonical, "file_delete"), "path"):
        path = resolve_path(path, call.cwd)
        return structs.replace(call, kind="edit", paths=(path,), edits=(Edit(path, None, ""),))
    if (source := get_string(file_move, "source")) and (destination := get_string(file_move, "destination")):
        move = (resolve_path(source, call.cwd), resolve_path(destination, call.cwd))
        return structs.replace(call, kind="edit", paths=move, moves=(move,))
    for name in canonical.keys() & _CANONICAL_KINDS.keys():
        return structs.replace(call, kind=_CANONICAL_KINDS[name])
    return call


def _remove_diff_header(diff: str) -> str:
    diff = f"\n{diff}"
    return diff[max(diff.find("\n@@"), 0) :]


def _split_exit_code(output: str) -> tuple[int | None, str]:
    """Return the exit code that `output` states, if any, and the command's own output."""
    if output.startswith("{"):
        fields = parse_json_object(output)
        exit_code = fields.get("returncode", get_object(fields, "metadata").get("exit_code"))
        if isinstance(exit_code, int):
            return exit_code, get_string(fields, "output")
    if match := _LEADING_EXIT_CODE.match(output):
        return int(next(filter(None, match.groups()))), output[match.end() :]
    if match := _TRAILING_EXIT_CODE.search(output, max(len(output) - _MAX_TRAILER_CHARS, 0)):
        return int(match[1]), output[: match.start()]
    return None, output
