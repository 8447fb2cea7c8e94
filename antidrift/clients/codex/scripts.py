"""Parses code mode calls, in which the model passes one tool a JavaScript program that calls the real tools."""

import json
import re

from antidrift.clients.codex import tools
from antidrift.clients.fields import get_string, parse_json_object
from antidrift.clients.results import ToolResult
from antidrift.events import Call

_STRING_LITERAL = r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_COMMAND = re.compile(rf"""\bcmd["']?\s*:\s*{_STRING_LITERAL}""", re.DOTALL)
_WORKDIR = re.compile(rf"""\bworkdir["']?\s*:\s*{_STRING_LITERAL}""")
_PATCH = re.compile(rf"""(?=["'`]\*\*\* Begin Patch){_STRING_LITERAL}""", re.DOTALL)
_TOOL_NAME = re.compile(r"\btools\.(\w+)")
_PROCESS_ID = re.compile(r"""\bsession_id["']?\s*:\s*(\d+)""")
_RUNNING_CELL = re.compile(r"Script running with cell ID (\w+)")
_ESCAPE_OR_QUOTE = re.compile(r"""\\(?P<javascript_escape>['`$])|(?P<json_escape>\\.)|\"""")


def extract_commands(source: str) -> list[str]:
    return list(map(_parse_string_literal, _COMMAND.findall(source)))


def extract_process_ids(source: str) -> list[str]:
    """Return the ids of the processes that the program `source` polls."""
    return _PROCESS_ID.findall(source)


def build_call(call_id: str, source: str, cwd: str, batch_id: str) -> Call:
    """Represent the program `source` as one call, for a log that has no items for the calls that it made."""
    tool_names = _TOOL_NAME.findall(source)
    if "apply_patch" in tool_names:
        patch = "\n".join(map(_parse_string_literal, _PATCH.findall(source)))
        return tools.build_call(call_id, "apply_patch", {"input": patch}, cwd, batch_id)
    if "exec_command" in tool_names:
        args = {"cmd": "\n".join(extract_commands(source)), "workdir": ""}
        if workdir_match := _WORKDIR.search(source):
            args["workdir"] = _parse_string_literal(workdir_match[1])
        return tools.build_call(call_id, "exec_command", args, cwd, batch_id)
    if tool_names:
        return tools.build_call(call_id, tool_names[0], {"source": source}, cwd, batch_id)
    return Call(call_id, "exec", "note", {"source": source}, cwd, batch_id=batch_id)


def parse_running_cell_id(output_parts: list[str]) -> str | None:
    """Return the id of the program's cell, if `output_parts` reports that it is still running."""
    if not output_parts:
        return None
    if cell_match := _RUNNING_CELL.match(output_parts[0]):
        return cell_match[1]
    return None


def parse_failure(output_parts: list[str]) -> ToolResult | None:
    """Return the result of a program that threw an exception or was denied.

    The status "Script completed" implies nothing about the commands that the program ran.
    """
    text = "\n".join(output_parts)
    if text.startswith("Script failed"):
        error_message = text.rpartition("Script error:\n")[2]
        return tools.parse_denial(error_message) or ToolResult("error", error_message)
    if text.startswith("Script "):
        return None
    return tools.parse_denial(text)


def parse_results(output_parts: list[str]) -> list[ToolResult]:
    """Return one result for each value that the program printed. The first part is the status header."""
    return list(map(_parse_printed_value, output_parts[1:]))


def merge_results(results: list[ToolResult]) -> ToolResult:
    """Return one result with the output of all `results`, and the outcome of the first that failed."""
    output = "\n".join(result.output for result in results)
    for result in results:
        if result.exit_code:
            return result._replace(output=output)
    if any(result.process_id for result in results):
        return ToolResult("background", output)
    if results and all(result.exit_code == 0 for result in results):
        return ToolResult("ok", output, exit_code=0)
    return ToolResult("ok", output)


def _parse_printed_value(text: str) -> ToolResult:
    """Parse `text`, which is either a command's full result as JSON or only its output."""
    if not text.startswith("{") or '"output"' not in text:
        return ToolResult("ok", text)
    fields = parse_json_object(text)
    output = get_string(fields, "output")
    exit_code = fields.get("exit_code")
    if isinstance(exit_code, int):
        return ToolResult.from_exit_code(exit_code, output)
    if "output" not in fields:
        return ToolResult("ok", text)
    if "session_id" in fields:
        return ToolResult("background", output, process_id=str(fields["session_id"]))
    return ToolResult("ok", output)


def _parse_string_literal(literal: str) -> str:
    """Return the value of the JavaScript string `literal`."""
    body = literal[1:-1]
    json_body = _ESCAPE_OR_QUOTE.sub(_convert_to_json_escape, body)
    try:
        return str(json.loads(f'"{json_body}"', strict=False))
    except ValueError:  # The literal has an escape sequence that JSON lacks.
        return body


def _convert_to_json_escape(match: re.Match[str]) -> str:
    return match["javascript_escape"] or match["json_escape"] or '\\"'
