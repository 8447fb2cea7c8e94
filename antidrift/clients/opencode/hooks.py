"""OpenCode has no hook commands, so plugin.js runs antidrift's. Tool errors run no hook, and are read from the log."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from antidrift.clients.fields import JsonObject, get_object, get_objects, get_string
from antidrift.clients.hooks import (
    CommandBuilder,
    HookAdapter,
    HookCommandContext,
    HookInvocation,
    HookPhase,
    HookProblem,
    HookResponse,
    UserHookAdapter,
)
from antidrift.clients.mcp_names import list_mcp_names, list_project_files, read_server_names
from antidrift.clients.opencode import database, tools
from antidrift.clients.paths import resolve_home_directory
from antidrift.clients.user_messages import FEEDBACK_PREFIX, decode_user_message
from antidrift.events import AttemptEnded, CallStarted, PermissionRequested, TurnEnded
from antidrift.hook_client import HOOK_MARKER

# Installed copies are compared with this file byte for byte, so any edit to it makes them look tampered with.
_PLUGIN_TEMPLATE = Path(__file__).with_name("plugin.js")
_CONFIG_FILE_NAMES = ("opencode.json", "opencode.jsonc")
_DISABLING_VARIABLES = ("OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG")
_PHASES: dict[str, HookPhase] = {
    "prompt": "prompt",
    "before": "before",
    "after": "after",
    "request": "after",  # precedes each request to the model
    "permission.asked": "other",
    "session.idle": "stop",
}


def _decode_payload(payload: JsonObject, timestamp: float, context: HookCommandContext) -> HookInvocation | None:
    event = get_string(payload, "event")
    hook_input = get_object(payload, "input")
    hook_output = get_object(payload, "output")
    session_id = get_string(hook_input, "sessionID")
    if event not in _PHASES or not session_id:
        return None

    database_file = str(database.get_database_path(context.environment))
    session = database.Session(session_id, root_id=session_id, has_messages=True, has_model_response=True)
    with suppress(OSError):  # Only the database identifies a subagent's parent.
        session = database.read_session(database_file, session_id) or session
    agent = tools.build_agent(session)
    invocation = HookInvocation(
        event=event, phase=_PHASES[event], agent=agent, cwd=get_string(payload, "directory"), log_path=database_file
    )
    if event in ("prompt", "request"):
        # A toast that is shown while OpenCode opens a new session's view is drawn underneath the messages.
        invocation.can_show_message = session.has_model_response

    tool = get_string(hook_input, "tool")
    call_id = get_string(hook_input, "callID")
    match event:
        case "prompt":
            _add_prompt_event(invocation, get_objects(hook_output, "parts"), timestamp)
            if not session.has_messages and not agent.subagent:
                invocation.phase = "start"
        case "before":
            args = get_object(hook_output, "args")
            mcp_names = _find_mcp_names(tool, invocation.cwd, context.environment)
            invocation.call = tools.TOOL_MAP.build_call(call_id, tool, args, invocation.cwd, mcp_names=mcp_names)
            invocation.events = [CallStarted(timestamp, agent, invocation.call)]
        # An output that is not a string is an MCP server's raw result, which may still become an error.
        case "after" if isinstance(hook_output.get("output"), str):
            exit_code = get_object(hook_output, "metadata").get("exit")
            result = tools.parse_output(tool, hook_output["output"], exit_code)
            invocation.events = [result.to_event(timestamp, agent, call_id)]
            invocation.can_add_context = True
        case "request":
            invocation.events = [AttemptEnded(timestamp, agent)]
            invocation.is_context_transient = True
            invocation.can_add_context = True
        case "permission.asked":
            invocation.events = [PermissionRequested(timestamp, agent)]
        case "session.idle":
            last_turn = database.Turn()
            with suppress(OSError):
                last_turn = database.read_last_turn(database_file, session_id)
            invocation.events = [TurnEnded(timestamp, agent)]
            invocation.follows_blocked_stop = last_turn.prompt.startswith(FEEDBACK_PREFIX)
            if agent.subagent or not last_turn.is_completed:  # Blocking would restart a turn that the user interrupted.
                invocation.phase = "other"
    return invocation


def _find_mcp_names(tool: str, cwd: str, environment: Mapping[str, str]) -> tuple[str, ...]:
    if tools.TOOL_MAP.get_kind(tool) != "other":
        return ()
    config_directory = resolve_home_directory(environment, "XDG_CONFIG_HOME", ".config") / "opencode"
    files = [config_directory / name for name in _CONFIG_FILE_NAMES]
    files += list_project_files(cwd, (*_CONFIG_FILE_NAMES, *(f".opencode/{name}" for name in _CONFIG_FILE_NAMES)))
    return list_mcp_names(tool, tools.MCP_SEPARATOR, read_server_names(files, "mcp"))


def _add_prompt_event(invocation: HookInvocation, parts: list[JsonObject], timestamp: float) -> None:
    text = ""
    for part in parts:
        if part.get("type") == "text" and not part.get("synthetic"):
            text = get_string(part, "text")
            break
    invocation.events = [decode_user_message(timestamp, invocation.agent, text)]
    last_part_id = max((get_string(part, "id") for part in parts), default="")
    invocation.response_data = last_part_id
    invocation.can_add_context = bool(last_part_id)


def _encode_response(invocation: HookInvocation, response: HookResponse) -> JsonObject:
    """Encode `response` with the keys that plugin.js reads."""
    reply: JsonObject = {}
    if response.user_message:
        reply["toast"] = {"message": response.user_message, "variant": "warning"}
    text = response.block_reason or response.agent_context
    if not text:
        return reply
    match invocation.event:
        case "before":
            reply["refusal"] = text
        case "after":
            reply["appendix"] = f"\n\n{text}"
        case "prompt":  # Parts are ordered by id, so the new id must sort after the last part's.
            reply["part"] = {"type": "text", "text": text, "id": f"{invocation.response_data}a", "synthetic": True}
        case _:
            reply["parts"] = [{"type": "text", "text": text}]
    return reply


def _install_plugin(content: bytes | None, build_command: CommandBuilder) -> bytes:
    if content and HOOK_MARKER.encode() not in content:
        raise ValueError("the file exists and was not written by antidrift")
    plugin = _PLUGIN_TEMPLATE.read_text().replace("__HOOK__", json.dumps(build_command())).encode()
    if content and content.replace(b"\r\n", b"\n") == plugin:
        return content
    return plugin


def _get_user_plugin_file(environment: Mapping[str, str]) -> Path:
    return resolve_home_directory(environment, "XDG_CONFIG_HOME", ".config") / "opencode/plugins/antidrift.js"


def _find_problems(variables: tuple[str, ...], root: Path, environment: Mapping[str, str]) -> list[HookProblem]:
    problems = []
    for variable in variables:
        if environment.get(variable, "").lower() in ("1", "true"):
            problems.append(HookProblem(f"{variable} is set, so OpenCode skips the plugin", "Unset it."))
    return problems


HOOK_ADAPTER = HookAdapter(
    file=".opencode/plugins/antidrift.js",
    program="opencode",
    decode=_decode_payload,
    encode=_encode_response,
    install=_install_plugin,
    remove=lambda content: None,
    find_problems=partial(_find_problems, _DISABLING_VARIABLES),
    user_level=UserHookAdapter(_get_user_plugin_file, partial(_find_problems, ("OPENCODE_PURE",))),
    other_hook_globs=(".opencode/plugins/*.[jt]s", ".opencode/plugin/*.[jt]s"),
)
