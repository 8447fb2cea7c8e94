"""Derives from a call's arguments what it may write."""

from antidrift import shell
from antidrift.analysis.code_edits import is_cosmetic_edit
from antidrift.events import Call, CallStarted
from antidrift.monitor.state import RunningCall, WriteWindow
from antidrift.rules.tool_names import is_read_only_tool, is_writing_tool
from antidrift.util.checksums import compute_checksum
from antidrift.util.masking import format_excerpt, mask_secrets
from antidrift.workspace.paths import PathResolver

_MAX_LABEL_LENGTH = 120


def describe_call(
    event: CallStarted, paths: PathResolver, task_id: int, attempt: int
) -> tuple[RunningCall, WriteWindow]:
    call = event.call
    relative_paths = list(map(paths.to_relative, call.paths))
    running_call = RunningCall(
        id=call.id,
        tool=call.tool,
        mcp_names=list(call.mcp_names),
        kind=call.kind,
        label=format_excerpt(call.command or " ".join([call.tool, *relative_paths]), _MAX_LABEL_LENGTH),
        attempt=attempt,
        started_at=event.timestamp,
        checksum=compute_call_checksum(call),
        spawns_subagent=call.spawns_subagent,
    )
    window = WriteWindow(
        task_id=task_id,
        call_id=call.id,
        agent_key=event.agent.key,
        started_at=event.timestamp,
        may_write_any_file=call.kind in ("run", "other", "poll", "script"),
        is_passive=call.kind in ("poll", "script"),
    )
    if call.kind == "other" and not call.command and not is_writing_tool(call.qualified_tool):
        window.may_write_any_file = not is_read_only_tool(call.qualified_tool)
        window.is_passive = True
    moves = call.moves
    if call.kind == "edit":
        running_call.written_paths = relative_paths
        _describe_edits(call, running_call, paths)
    elif call.command:
        effects = shell.compute_effects(call.command, call.cwd or paths.root, paths.home)
        running_call.command = mask_secrets(call.command)
        running_call.directory = paths.to_relative(f"{call.cwd or paths.root}/")
        if call.kind != "other":  # An unknown tool may run its command on another machine.
            _add_command_effects(running_call, window, effects, paths)
            moves = effects.moves
    for source, destination in moves:
        running_call.moves.append((paths.to_relative(source), paths.to_relative(destination)))
    window.paths = running_call.written_paths
    return running_call, window


def compute_call_checksum(call: Call) -> int:
    if call.command and call.kind != "other":
        return compute_checksum(call.command + call.cwd)
    return compute_checksum(f"{call.tool}{call.args}")


def _describe_edits(call: Call, running_call: RunningCall, paths: PathResolver) -> None:
    if not call.edits or any(edit.old is None for edit in call.edits):
        return
    for path in dict.fromkeys(edit.path for edit in call.edits):
        if all(is_cosmetic_edit(path, edit.old or "", edit.new) for edit in call.edits if edit.path == path):
            running_call.cosmetic_paths.append(paths.to_relative(path))
    old_text = "".join(edit.old or "" for edit in call.edits)
    new_text = "".join(edit.new for edit in call.edits)
    running_call.edit_checksums = (compute_checksum(old_text), compute_checksum(new_text))


def _add_command_effects(call: RunningCall, window: WriteWindow, effects: shell.Effects, paths: PathResolver) -> None:
    call.is_read_only = effects.reads_only
    call.is_wait = effects.waits
    call.written_paths = list(map(paths.to_relative, effects.writes))
    call.reverted_paths = list(map(paths.to_relative, (*effects.removes, *effects.restores)))
    window.may_write_any_file = not effects.reads_only
    window.is_formatter = effects.formats
    window.is_import = effects.imports
    window.is_passive = effects.checks_only
