"""Finds the lines of one file that two branches have both changed, in different ways."""

from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_COMPARED_LINES = 5000  # The comparison is quadratic in the worst case.


class BranchVersions(NamedTuple):
    """The content of a file on one branch."""

    baseline: bytes  # before the changes of interest
    current: bytes


class _Hunk(NamedTuple):
    """The replacement of the lines from index `start` up to `end` of the merge base."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def find_overlapping_lines(merge_base: bytes, own: BranchVersions, other: BranchVersions) -> list[int]:
    """Return the line number in `own.current` of each change since `own.baseline` that collides with one of `other`.

    A change that both branches have, as after a cherry-pick or a squash merge, collides with nothing.
    """
    base_lines = merge_base.splitlines()
    own_hunks = _find_hunks(base_lines, own.current)
    other_hunks = _find_hunks(base_lines, other.current)
    ignored_hunks = own_hunks.keys() & other_hunks.keys()
    ignored_hunks.update(_find_hunks(base_lines, own.baseline), _find_hunks(base_lines, other.baseline))
    candidates = other_hunks.keys() - ignored_hunks
    line_numbers = []
    for hunk, line_number in own_hunks.items():
        if hunk not in ignored_hunks and any(_is_overlapping(hunk, candidate) for candidate in candidates):
            line_numbers.append(line_number)
    return line_numbers


def _is_overlapping(first: _Hunk, second: _Hunk) -> bool:
    is_same_insertion_point = first.start == first.end == second.start == second.end
    return is_same_insertion_point or (first.start < second.end and second.start < first.end)


def _find_hunks(base_lines: list[bytes], content: bytes) -> dict[_Hunk, int]:
    """Return the line number in `content` of each hunk, or no hunk if the changed region is too long to compare."""
    lines = content.splitlines()
    offset = _count_common_lines(base_lines, lines)
    suffix_count = _count_common_lines(base_lines[offset:][::-1], lines[offset:][::-1])
    old_lines = base_lines[offset : len(base_lines) - suffix_count]
    new_lines = lines[offset : len(lines) - suffix_count]
    if min(len(old_lines), len(new_lines)) > _MAX_COMPARED_LINES:
        return {}
    hunks = {}
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag != "equal":
            hunk = _Hunk(offset + old_start, offset + old_end, tuple(new_lines[new_start:new_end]))
            hunks[hunk] = offset + new_start + 1
    return hunks


def _count_common_lines(first: list[bytes], second: list[bytes]) -> int:
    count = 0
    for first_line, second_line in zip(first, second, strict=False):
        if first_line != second_line:
            break
        count += 1
    return count
