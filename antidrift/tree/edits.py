"""Classifies file changes by comparing their old and new content."""

from itertools import batched

from antidrift.analysis import dependencies
from antidrift.events import FileChange
from antidrift.tree.snapshots import Snapshots

_MAX_COMPARED_FILES = 2000  # per scan
_FILES_PER_BATCH = 100
_FORMATTING_BYTES = b" \t\r\n,;()'\""


def classify_edits(changes: list[FileChange], snapshots: Snapshots) -> None:
    """Set the fields that describe the edit, on each of `changes` whose old and new content is available."""
    edits = list(filter(_should_compare, changes))[:_MAX_COMPARED_FILES]
    for batch in batched(edits, _FILES_PER_BATCH, strict=False):
        versions: set[str] = set()
        for change in batch:
            versions.update((change.before, change.after))
        contents = snapshots.read_contents(versions)
        contents[""] = b""
        for change in batch:
            if change.before in contents and change.after in contents:
                _classify_edit(change, contents[change.before], contents[change.after])


def _should_compare(change: FileChange) -> bool:
    is_from_first_scan = change.unobserved_since == 0
    if change.is_imported or is_from_first_scan:
        return False
    return bool(change.before and change.after)


def _classify_edit(change: FileChange, old_content: bytes, new_content: bytes) -> None:
    if change.before and change.after and old_content != new_content:
        old_tokens = old_content.translate(None, _FORMATTING_BYTES)
        new_tokens = new_content.translate(None, _FORMATTING_BYTES)
        change.is_cosmetic = old_tokens == new_tokens
    if dependencies.is_manifest(change.path):
        old_text = old_content.decode(errors="replace")
        new_text = new_content.decode(errors="replace")
        change.added_dependencies = dependencies.find_added_dependencies(change.path, old_text, new_text)
