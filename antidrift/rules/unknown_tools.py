"""Finds the command and the paths in the arguments of a tool that no client adapter knows, such as an MCP tool."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import structs

from antidrift.events import Call
from antidrift.rules import tool_names
from antidrift.rules.tool_names import split_words
from antidrift.shell.options import parse_name_set
from antidrift.shell.writers import Change, ChangeKind, parse_any_patch

_MAX_NESTING_DEPTH = 4
_MAX_PATH_LENGTH = 999
# An argument's name is compared in lower case, without separators.
_COMMAND_NAME = re.compile(r"(?:shell|bash|terminal)?(?:command|cmd)(?:s|line|string)?|(?:shell|bash)script|argv")
_ARGUMENT_LIST_NAMES = ("args", "arguments", "argv")
_SCRIPT_NAMES = ("script", "code", "input")
_SHELL_WORDS = parse_name_set("shell sh bash zsh terminal powershell")
_CWD_NAME = re.compile(r"cwd|workdir|(?:working|exec|repo|repository|project|workspace)(?:dir|directory|path|root)")
_DIRECTORY_NAMES = ("dir", "dirpath", "directory")
_OPERATION_NAMES = ("command", "action", "operation")
_PATCH_NAMES = ("patch", "patchtext", "diff", "input")
_PATH_NAME = re.compile(r".*(?:path|(?<!pro)file|filename|dir|directory|folder)s?|glob")
_AMBIGUOUS_PATH_NAMES = parse_name_set("source destination target dest dst src output uri")
_SOURCE_NAME = re.compile(r"source|src|from|old")
_PATH_LIKE_VALUE = re.compile(r"(?=.*[./])[^\s(]+")
_SINGLE_WORD = re.compile(r"\w+")
_FILE_NOUNS = parse_name_set("file files dir directory directories folder path fs item recursive or")
_REMOVING_VERBS = parse_name_set("delete remove rm rmdir unlink trash purge erase")
_MOVING_VERBS = parse_name_set("move mv rename")
_TRANSFER_VERBS = _MOVING_VERBS | {"copy"}


class PathArgument(NamedTuple):
    name: str
    path: str


def inspect_arguments(call: Call) -> Call:
    """Return `call` with the command and the working directory that an unknown tool's arguments contain."""
    if call.kind != "other":
        return call
    command = "\n".join(_iterate_commands(call))
    cwd = call.cwd
    for key, value in call.args.items():
        name = _normalize_name(key)
        if isinstance(value, str) and (_CWD_NAME.fullmatch(name) or (command and name in _DIRECTORY_NAMES)):
            cwd = os.path.normpath(os.path.join(call.cwd, value))
    return structs.replace(call, command=command, cwd=cwd)


def list_path_arguments(call: Call) -> list[PathArgument]:
    """Return the arguments, at any depth, that name a file or a directory other than the working directory."""
    arguments = []
    is_transfer = not _TRANSFER_VERBS.isdisjoint(split_words(_get_operation(call)))
    for name, value, _ in _iterate_arguments(call.args):
        if _CWD_NAME.fullmatch(name) or (call.command and name in _DIRECTORY_NAMES):
            continue
        for text in _list_strings(value):
            if path := _parse_path(name, text, is_transfer=is_transfer):
                arguments.append(PathArgument(name, path))
    return arguments


def list_changes(call: Call) -> list[Change]:
    """Return the changes that an unknown tool may make. It writes its paths unless its name says otherwise."""
    operation = _get_operation(call)
    if call.kind != "other" or tool_names.is_inspecting_operation(operation):
        return []
    changes = []
    for name, value, _ in _iterate_arguments(call.args):
        if name in _PATCH_NAMES and isinstance(value, str):
            changes += parse_any_patch(value)

    verbs = set(split_words(operation)) - _FILE_NOUNS
    arguments = list_path_arguments(call)
    sources = [argument for argument in arguments if _SOURCE_NAME.match(argument.name)]
    targets = [argument for argument in arguments if argument not in sources]
    if verbs and verbs <= _MOVING_VERBS and len(sources) == len(targets) == 1:
        return [Change("move", targets[0].path, sources[0].path)]
    if targets and "copy" in verbs:
        arguments = targets
    kind: ChangeKind = "write"
    if verbs and verbs <= _REMOVING_VERBS:
        kind = "remove"
    return changes + [Change(kind, argument.path) for argument in arguments]


def has_declared_changes(call: Call) -> bool:
    """Return whether the tool's name says that it changes something, so that a `path` is unlikely to be a URL's."""
    return tool_names.is_changing_operation(_get_operation(call))


def format_removal_command(call: Call) -> str:
    """Return the command that removes what an unknown tool would, or "" if it removes nothing."""
    paths = [change.path for change in list_changes(call) if change.kind == "remove"]
    if not paths:
        return ""
    return shlex.join(["rm", "-rf", "--", *paths])


def _get_operation(call: Call) -> str:
    """Return the argument that selects a multi-purpose tool's operation, or else the tool's name without its server."""
    for name in _OPERATION_NAMES:
        if _is_operation(call.args.get(name)):
            return str(call.args[name])
    return tool_names.parse_mcp_name(call.qualified_tool)[1]


def _is_operation(value: object) -> bool:
    return isinstance(value, str) and bool(_SINGLE_WORD.fullmatch(value)) and tool_names.is_file_operation(value)


def _iterate_commands(call: Call) -> Iterator[str]:
    tool_words = split_words(tool_names.parse_mcp_name(call.qualified_tool)[1])
    for name, value, siblings in _iterate_arguments(call.args):
        is_script = name in _SCRIPT_NAMES and _is_shell_script(name, tool_words, siblings)
        words = _list_strings(value)
        if not words or _is_operation(value) or not (is_script or _COMMAND_NAME.fullmatch(name)):
            continue
        if isinstance(value, str):
            yield _append_argument_list(value, siblings)
        elif name.endswith("s"):
            yield from words
        else:
            yield shlex.join(words)


def _is_shell_script(name: str, tool_words: list[str], siblings: Mapping[str, Any]) -> bool:
    if "language" in siblings:
        return str(siblings["language"]).lower() in _SHELL_WORDS
    return not _SHELL_WORDS.isdisjoint(tool_words) or (name == "script" and tool_words == ["run", "script"])


def _append_argument_list(command: str, siblings: Mapping[str, Any]) -> str:
    for name in _ARGUMENT_LIST_NAMES:
        value = siblings.get(name)
        if value and isinstance(value, str):
            return f"{command} {value}"
        if words := _list_strings(value):
            return f"{command} {shlex.join(words)}"
    return command


def _iterate_arguments(value: object, depth: int = 0) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    """Yield the normalized name, the value and the enclosing object of every argument."""
    if depth > _MAX_NESTING_DEPTH:
        return
    if isinstance(value, list):
        for element in value:
            yield from _iterate_arguments(element, depth + 1)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield _normalize_name(key), member, value
            yield from _iterate_arguments(member, depth + 1)


def _normalize_name(key: object) -> str:
    return str(key).lower().replace("_", "").replace("-", "")


def _list_strings(value: object) -> list[str]:
    if isinstance(value, list):
        return [element for element in value if isinstance(element, str)]
    if value and isinstance(value, str):
        return [value]
    return []


def _parse_path(name: str, value: str, *, is_transfer: bool) -> str:
    """Return "" unless the argument is a local path."""
    if len(value) > _MAX_PATH_LENGTH or "\n" in value or name in ("xpath", "jsonpath"):
        return ""
    if value.startswith("file:///"):
        return unquote(value.removeprefix("file://"))
    if "://" in value:
        return ""
    if _PATH_NAME.fullmatch(name):
        return value
    if name in _AMBIGUOUS_PATH_NAMES and (is_transfer or _PATH_LIKE_VALUE.fullmatch(value)):
        return value
    return ""
