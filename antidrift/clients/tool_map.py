"""Builds `Call`s from a table of a client's tool names and argument names."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from antidrift.clients.fields import JsonObject, get_objects, get_string
from antidrift.clients.patches import parse_patch
from antidrift.clients.paths import resolve_path
from antidrift.events import Call, CallKind, Edit, Outcome
from antidrift.rules.unknown_tools import inspect_arguments

# For calls of these kinds, an error such as "file not found" is information and not a failure.
EXPLORATORY_KINDS = ("read", "note", "poll")

_NOT_FOUND_ERROR = re.compile(
    r"(?i)not found|not exist|no such|no file|ENOENT|EISDIR|is a directory|too large|exceeds|\b404"
)
_ERROR_PREFIX_CHARS = 300


def index_tool_kinds(tools_by_kind: Mapping[CallKind, str]) -> dict[str, CallKind]:
    """Return the kind of each tool. Each value of `tools_by_kind` is a space-separated list of tool names."""
    kinds = {}
    for kind, tools in tools_by_kind.items():
        for tool in tools.split():
            kinds[tool] = kind
    return kinds


def extract_todo_list(tool: str, args: JsonObject) -> tuple[str, ...]:
    """Return the texts of the items in the `todos` argument."""
    return tuple(get_string(item, "content", "description") for item in get_objects(args, "todos"))


def compute_fingerprint(*values: object) -> str:
    """Return a digest of `values`, which may contain secrets. It is stored, so the algorithm must not change."""
    serialized = json.dumps(values, sort_keys=True).encode()
    return hashlib.blake2b(serialized, digest_size=8).hexdigest()


class ToolMap(NamedTuple):
    """A client's tool names. Each `*_keys` field lists the names of the arguments that serve that purpose."""

    kinds: Mapping[str, CallKind]
    path_keys: tuple[str, ...]
    old_text_keys: tuple[str, ...]
    new_text_keys: tuple[str, ...]
    content_keys: tuple[str, ...]
    cwd_keys: tuple[str, ...] = ()
    patch_keys: tuple[str, ...] = ()
    extract_todo_items: Callable[[str, JsonObject], tuple[str, ...]] = extract_todo_list
    infer_mcp_names: Callable[[str], tuple[str, ...]] = lambda tool: ()  # from the name of an unknown tool alone

    def get_kind(self, tool: str) -> CallKind:
        return self.kinds.get(tool, "other")

    def build_call(
        self,
        call_id: str,
        tool: str,
        args: JsonObject,
        cwd: str,
        *,
        batch_id: str = "",
        fingerprint: str = "",
        mcp_names: tuple[str, ...] = (),
    ) -> Call:
        kind = self.get_kind(tool)
        if kind == "other":
            mcp_names = mcp_names or self.infer_mcp_names(tool)
            call = Call(call_id, tool, kind, args, cwd, batch_id=batch_id, fingerprint=fingerprint, mcp_names=mcp_names)
            return inspect_arguments(call)
        command = ""
        paths: tuple[str, ...] = ()
        moves: tuple[tuple[str, str], ...] = ()
        edits: tuple[Edit, ...] = ()
        todo_items: tuple[str, ...] = ()

        patch_text = get_string(args, *self.patch_keys)
        path = get_string(args, *self.path_keys)
        if kind == "run":
            command = get_string(args, "command")
            if directory := get_string(args, *self.cwd_keys):
                cwd = resolve_path(directory, cwd)
        elif kind == "edit" and patch_text:
            paths, moves, edits = parse_patch(patch_text, cwd)
        elif kind == "edit" and path:
            paths = (resolve_path(path, cwd),)
            edits = (self._build_edit(paths[0], args),)
        elif kind == "read" and path:
            paths = (resolve_path(path, cwd),)
        elif kind == "note":
            todo_items = self.extract_todo_items(tool, args)
        return Call(call_id, tool, kind, args, cwd, command, paths, moves, batch_id, fingerprint, edits, todo_items)

    def classify_error(self, tool: str, message: str) -> Outcome:
        """Return the outcome of a call that reported the error `message` and was neither denied nor cancelled."""
        if self.get_kind(tool) in EXPLORATORY_KINDS and _NOT_FOUND_ERROR.search(message[:_ERROR_PREFIX_CHARS]):
            return "answer"
        return "error"

    def _build_edit(self, path: str, args: JsonObject) -> Edit:
        if args.keys().isdisjoint(self.old_text_keys):
            return Edit(path, None, get_string(args, *self.content_keys))
        return Edit(path, get_string(args, *self.old_text_keys), get_string(args, *self.new_text_keys))
