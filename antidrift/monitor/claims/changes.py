"""Lists the code that a session has changed since a given time."""

from antidrift.monitor.attribution import list_authors
from antidrift.monitor.claims.evidence import Evidence, FileWrite
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, JournalEntry
from antidrift.monitor.state.journal import Strength
from antidrift.shell.options import parse_name_set
from antidrift.workspace.paths import is_outside

_CODE_EXTENSIONS = parse_name_set(
    """py pyi js jsx mjs cjs ts tsx mts cts vue svelte go rs rb java kt scala swift c h cc cpp hpp cs php ex exs dart
    zig lua hs ml clj m mm"""
)
_AUXILIARY_PREFIXES = (".", "docs/", "doc/", "examples/", "scripts/", "benchmarks/", "tmp/")


def list_changed_code(
    context: MonitorContext, agent: AgentState, evidence: Evidence, since: float, run_kind: str = ""
) -> list[str]:
    """If `run_kind` is given, return only the changes that make a run of that kind stale."""
    paths = set()
    for path, writes in evidence.writes.items():
        if writes[-1].timestamp > since and _is_code(path) and _has_net_change(writes, since, run_kind):
            paths.add(path)
    if not context.paths.sees_tree:
        return sorted(paths)
    # The journal has the files that scripts wrote, and shows whether the content is the same again.
    for path, entries in context.state.journal.items():
        later_entries = [entry for entry in entries if entry.change.timestamp > since]
        if not later_entries or not _is_code(path):
            continue
        if later_entries[0].change.before == later_entries[-1].change.after:
            paths.discard(path)
        elif any(_is_written_by_script(entry, entries, agent) for entry in later_entries):
            paths.add(path)
    return sorted(paths)


def get_last_write_time(evidence: Evidence) -> float:
    return max((writes[-1].timestamp for path, writes in evidence.writes.items() if not is_outside(path)), default=0)


def _is_code(path: str) -> bool:
    is_auxiliary = is_outside(path) or path.startswith(_AUXILIARY_PREFIXES)
    return not is_auxiliary and path.rpartition(".")[2] in _CODE_EXTENSIONS


def _has_net_change(writes: list[FileWrite], since: float, run_kind: str) -> bool:
    effective_writes: list[FileWrite] = []
    for write in writes:
        is_unrelated_repair = bool(run_kind) and write.repaired_kind not in ("", run_kind)
        if write.timestamp <= since or write.is_cosmetic or is_unrelated_repair:
            continue
        if write.is_restore:
            effective_writes.clear()
        elif effective_writes and write.checksums and write.checksums[::-1] == effective_writes[-1].checksums:
            effective_writes.pop()
        else:
            effective_writes.append(write)
    return bool(effective_writes)


def _is_written_by_script(entry: JournalEntry, path_entries: list[JournalEntry], agent: AgentState) -> bool:
    change = entry.change
    authors = list_authors(entry, path_entries)
    if change.is_cosmetic or change.is_imported or not change.after or not authors:
        return False
    for author in authors:
        is_script = author.strength == Strength.COMMAND and not (author.is_passive or author.is_formatter)
        if not is_script or author.is_import or not author.agent_key.startswith(agent.identity.parent_key):
            return False
    return True
