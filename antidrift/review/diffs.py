"""Builds the masked diffs of a prompt from the snapshots and from git's objects."""

from itertools import batched
from typing import NamedTuple

from antidrift.analysis.line_diffs import compare_lines, list_hunks
from antidrift.review.model import ReviewedPrompt
from antidrift.store.documents import FileStatDocument
from antidrift.tree.git import Git
from antidrift.tree.snapshots import Snapshots
from antidrift.util.globs import is_within
from antidrift.util.masking import mask_lines
from antidrift.util.text import escape_unprintable, format_count
from antidrift.util.versions import get_mode

_CONTEXT_LINE_COUNT = 3
_MAX_FILE_BYTES = 1 << 20
_MAX_LINE_LENGTH = 1000
_BATCH_FILE_COUNT = 50  # bounds the memory for contents


class FileDiff(NamedTuple):
    path: str
    stat: FileStatDocument
    lines: list[str]  # of a unified diff, without the file's header
    note: str = ""  # why lines are missing

    @property
    def unified_lines(self) -> list[str]:
        old_name = f"a/{self.stat.get('renamed_from', self.path)}"
        header = [
            f"--- {'/dev/null' if self.stat['before'] == '' else old_name}",
            f"+++ {'/dev/null' if self.stat['after'] == '' else f'b/{self.path}'}",
        ]
        lines = [escape_unprintable(line).replace("\n", "\\n") for line in header] + self.lines
        if self.note:
            lines.append(f"\\ {self.note}")
        return lines


def read_diffs(prompt: ReviewedPrompt, paths: list[str], max_line_count: int | None = None) -> list[FileDiff]:
    """Return the diff of each file under `paths`, or of every file. Together they have at most `max_line_count`."""
    stats = prompt.document["diffstat"]
    # The files that need attention come first, so that a limit does not hide them.
    alerted_paths = prompt.alerted_paths
    selected_paths = [path for path in stats if not paths or any(is_within(path, name) for name in paths)]
    selected_paths.sort(key=lambda path: path not in alerted_paths)
    if not selected_paths:
        return []
    worktree = prompt.worktree
    snapshots = Snapshots(worktree.state_directory / "snapshots", Git(worktree.common_dir))
    diffs = []
    for batch in batched(selected_paths, _BATCH_FILE_COUNT, strict=False):
        diffs += _read_batch(snapshots, {path: stats[path] for path in batch})
    if max_line_count is None:
        return diffs
    return _truncate_diffs(diffs, max_line_count)


def _read_batch(snapshots: Snapshots, stats: dict[str, FileStatDocument]) -> list[FileDiff]:
    versions = set()
    for stat in stats.values():
        versions.update([stat["before"] or "", stat["after"] or ""])
    texts = snapshots.read_texts(versions)
    return [_build_diff(path, stat, texts) for path, stat in stats.items()]


def _build_diff(path: str, stat: FileStatDocument, texts: dict[str, bytes]) -> FileDiff:
    before = stat["before"]
    after = stat["after"]
    if before is None or after is None:
        return FileDiff(path, stat, [], "An earlier version of antidrift did not store the content")
    if before not in texts or after not in texts:
        if stat["added"] is None:
            return FileDiff(path, stat, [], "The file is binary, or its content was not stored")
        return FileDiff(path, stat, [], "The content is no longer stored")
    if max(len(texts[before]), len(texts[after])) > _MAX_FILE_BYTES:
        return FileDiff(path, stat, [], "The file is larger than 1 MB")
    return FileDiff(path, stat, _format_hunks(texts[before], texts[after]), _describe_modes(before, after))


def _describe_modes(before: str, after: str) -> str:
    if before and after and get_mode(before) != get_mode(after):
        return f"The mode changed from {get_mode(before):o} to {get_mode(after):o}"
    return ""


def _format_hunks(before: bytes, after: bytes) -> list[str]:
    """Whole files are masked, since a hunk may lack what identifies a secret, such as the header of a key."""
    old_lines = mask_lines(before.decode(errors="surrogateescape"))
    new_lines = mask_lines(after.decode(errors="surrogateescape"))
    lines = []
    for old_index, new_index, markers in list_hunks(compare_lines(before, after), _CONTEXT_LINE_COUNT):
        old_count = len(markers) - markers.count("+")
        new_count = len(markers) - markers.count("-")
        lines.append(f"@@ -{old_index + bool(old_count)},{old_count} +{new_index + bool(new_count)},{new_count} @@")
        for marker in markers:
            text = old_lines[old_index] if marker == "-" else new_lines[new_index]
            if len(text) > _MAX_LINE_LENGTH:
                text = f"{text[:_MAX_LINE_LENGTH]}…"
            # An escape sequence in a file is shown, since removing it could hide what the file contains.
            lines.append(marker + escape_unprintable(text.removesuffix("\r").replace("\x1b", "\\x1b")))
            old_index += marker != "+"
            new_index += marker != "-"
    return lines


def _truncate_diffs(diffs: list[FileDiff], max_line_count: int) -> list[FileDiff]:
    truncated_diffs = []
    for diff in diffs:
        if len(diff.lines) > max_line_count:
            note = (
                f"{format_count(len(diff.lines) - max_line_count, 'line')} omitted; `antidrift review --diff` has all"
            )
            diff = diff._replace(lines=diff.lines[:max_line_count], note=note)
        max_line_count -= len(diff.lines)
        truncated_diffs.append(diff)
    return truncated_diffs
