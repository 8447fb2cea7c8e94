"""Traces the content that a task moved between paths, so that a revert never deletes its only copy."""

import os
from collections.abc import Iterable

from msgspec import structs

from antidrift.events import FileChange
from antidrift.monitor.attribution import list_authors
from antidrift.monitor.change_sets import find_renames
from antidrift.monitor.changed_files import UNNAMED_CHANGE_REASON, list_unit_entries
from antidrift.monitor.state import ChangedFile, State, WorkUnit
from antidrift.util.globs import is_within
from antidrift.util.text import format_line
from antidrift.util.versions import get_blob_id


def select_revertible_files(state: State, unit: WorkUnit, paths: Iterable[str]) -> dict[str, ChangedFile]:
    """Return the changed files at `paths`, the other path of each rename, and the deleted sources of their content."""
    pending_paths = list(paths)
    if not pending_paths:
        return {}
    changed_files = unit.changes.uncertain_files | unit.changes.files
    partners = find_renames(unit.changes)
    partners |= {old_path: new_path for new_path, old_path in partners.items()}
    graph = _MoveGraph(state, unit, changed_files)
    files: dict[str, ChangedFile] = {}
    while pending_paths:
        path = pending_paths.pop()
        if path in files:
            continue
        changed_file = structs.replace(changed_files[path], rename_partner=partners.get(path, ""))
        graph.add_sources(path, changed_file)
        files[path] = changed_file
        if path in partners:
            pending_paths.append(partners[path])
        pending_paths += [source for source in changed_file.source_paths if not changed_files[source].content]
    return files


class _MoveGraph:
    def __init__(self, state: State, unit: WorkUnit, changed_files: dict[str, ChangedFile]) -> None:
        self._moves = unit.changes.moves
        self._changed_files = changed_files
        self._changes: dict[str, list[FileChange]] = {}
        self._paths_with_other_author: set[str] = set()
        # The changes that removed content from a path: by blob id, and by blob id and base name.
        self._removals: dict[tuple[str, str], list[FileChange]] = {}
        for path, path_entries in state.journal.items():
            entries = list_unit_entries(unit, path_entries)
            for entry in entries:
                self._add_change(entry.change)
                if entry.change.after and not entry.change.is_imported and not list_authors(entry, entries):
                    self._paths_with_other_author.add(path)

    def add_sources(self, path: str, changed_file: ChangedFile) -> None:
        """Set the `source_paths` of `changed_file`, or a confirmation reason if a source cannot be restored."""
        if not changed_file.content:
            return
        if changed_file.confirmation_reason == UNNAMED_CHANGE_REASON and self._is_unedited_move(changed_file):
            changed_file.confirmation_reason = ""
            changed_file.may_have_user_edit = False
        changed_file.source_paths = []
        visited_paths = {path}
        pending_paths = [path]
        while pending_paths:
            for source in self._list_direct_sources(pending_paths.pop(), changed_file) - visited_paths:
                visited_paths.add(source)
                pending_paths.append(source)
                if source in self._changed_files:
                    changed_file.source_paths.append(source)
                elif source in self._paths_with_other_author:
                    _require_force(changed_file, f"it was moved here from {format_line(source)}, which someone edited")

    def _is_unedited_move(self, changed_file: ChangedFile) -> bool:
        """Return whether `changed_file` is new, and has content that a revert gives back to another path."""
        if changed_file.baseline:
            return False
        for change in self._removals.get((get_blob_id(changed_file.content), ""), []):
            source = self._changed_files.get(change.path)
            if source and not source.content and source.baseline == change.before:
                return True
        return False

    def _add_change(self, change: FileChange) -> None:
        self._changes.setdefault(change.path, []).append(change)
        blob_id = get_blob_id(change.before)
        if blob_id and blob_id != get_blob_id(change.after):
            for name in ("", os.path.basename(change.path)):
                self._removals.setdefault((blob_id, name), []).append(change)

    def _list_direct_sources(self, path: str, changed_file: ChangedFile) -> set[str]:
        sources = set()
        for source, destination in self._moves.items():
            if not is_within(path, destination):
                continue
            # `mv source destination` either renames `source`, or moves it into the directory `destination`.
            suffix = path.removeprefix(destination)
            candidates = {source + suffix, os.path.join(os.path.dirname(source), suffix.lstrip("/"))}
            sources |= candidates & self._changes.keys()
            if not changed_file.confirmation_reason and not self._is_known_source(source):
                reason = f"it was moved here from {format_line(source)}, of which there is no copy"
                changed_file.confirmation_reason = reason
        for change in self._changes.get(path, []):
            if source := self._find_source(change):
                sources.add(source)
            elif change.may_be_moved and not sources:
                _require_force(changed_file, "it may be the only copy of a file from an ignored or outside path")
        return sources

    def _is_known_source(self, source: str) -> bool:
        """Return False if `source` is ignored or outside the work tree, and is not a temporary name."""
        return source in self._moves.values() or any(is_within(path, source) for path in self._changes)

    def _find_source(self, change: FileChange) -> str:
        """Return a path that lost the content that `change` wrote, preferring one with the same base name."""
        for name in (os.path.basename(change.path), ""):
            for removal in self._removals.get((get_blob_id(change.after), name), []):
                if removal.path != change.path and (change.may_be_moved or not removal.after):
                    return removal.path
        return ""


def _require_force(changed_file: ChangedFile, reason: str) -> None:
    if not changed_file.requires_force:
        changed_file.confirmation_reason = reason
        changed_file.requires_force = True
