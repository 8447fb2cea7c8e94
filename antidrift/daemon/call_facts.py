"""Reads from the disk what the monitor needs to decide on a call."""

from collections.abc import Callable
from pathlib import Path

from msgspec import structs

from antidrift.events import Call
from antidrift.monitor import tasks
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.decisions.calls import CallRequest, Decision, DiskFacts, Pending, decide_call
from antidrift.monitor.state import Task
from antidrift.rules.effects import CallEffects
from antidrift.tree.scanner import Scanner
from antidrift.workspace import CONFIG_PATH, files


def resolve_effects(context: MonitorContext, call: Call) -> CallEffects:
    effects = CallEffects(call, context.paths.root, context.paths.home)
    effects.resolve_paths(include_reads=bool(context.config.permissions.blocked.patterns))
    return effects


def decide_with_disk_facts(
    context: MonitorContext, request: CallRequest, get_scanner: Callable[[], Scanner]
) -> Decision | Pending:
    """Return the result of `decide_call`, after reading the disk facts if it awaits them."""
    result = decide_call(context, request)
    if not isinstance(result, Pending) or result.awaits != "disk":
        return result
    scanner = get_scanner()
    call = request.effects.call
    task = tasks.find_task(context, context.get_agent(request.agent).identity)
    edited_paths = {edit.path for edit in call.edits}
    restores_baselines = all(_restores_baseline(context, task, call, path, scanner) for path in edited_paths)
    ignored_paths = scanner.git.find_ignored([path for path in request.effects.writes if not path.startswith("/")])
    return decide_call(context, structs.replace(request, disk_facts=DiskFacts(restores_baselines, ignored_paths)))


def _restores_baseline(context: MonitorContext, task: Task | None, call: Call, path: str, scanner: Scanner) -> bool:
    baseline = _read_baseline(task, context.paths.to_relative(path), scanner)
    if baseline is None:
        return False
    text = (files.read_optional(Path(path)) or b"").decode(errors="replace")
    for edit in call.edits:
        if edit.path != path:
            continue
        text = edit.new if edit.old is None else text.replace(edit.old, edit.new, 1)
    return text.encode(errors="replace") == baseline


def _read_baseline(task: Task | None, relative_path: str, scanner: Scanner) -> bytes | None:
    if relative_path == CONFIG_PATH:
        return files.read_optional(scanner.workspace.active_config_file)
    if task is None or relative_path not in task.unit.changes.files:
        return None
    version = task.unit.changes.files[relative_path].baseline
    if not version:
        return b""
    return scanner.snapshots.read_contents([version]).get(version)
