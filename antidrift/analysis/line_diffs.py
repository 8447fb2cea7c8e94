"""Compares two texts line by line. `difflib` alone is quadratic, so the lines that are unique divide the work first."""

import re
from bisect import bisect_left
from collections import Counter
from difflib import SequenceMatcher
from io import BytesIO
from operator import itemgetter
from typing import NamedTuple

_MAX_LINE_PAIRS = 250_000  # for `difflib`; a larger range with no unique line counts as replaced


class Hunk(NamedTuple):
    old_index: int  # of the first line, like `new_index`
    new_index: int
    markers: str


def compare_lines(before: bytes, after: bytes) -> str:
    """Return one marker for each line of the full diff: a space, "-" or "+"."""
    old_lines = _split_lines(before)
    new_lines = _split_lines(after)
    parts = []
    old_start = new_start = 0
    for old_index, new_index in _find_anchors(old_lines, new_lines):
        parts += [_compare_range(old_lines[old_start:old_index], new_lines[new_start:new_index]), " "]
        old_start = old_index + 1
        new_start = new_index + 1
    parts.append(_compare_range(old_lines[old_start:], new_lines[new_start:]))
    return "".join(parts)


def list_hunks(markers: str, context_line_count: int) -> list[Hunk]:
    hunks = []
    old_index = new_index = previous_start = 0
    for match in re.finditer(rf"[-+](?: {{0,{2 * context_line_count}}}[-+])*", markers):
        start = max(match.start() - context_line_count, 0)
        old_index += start - previous_start - markers.count("+", previous_start, start)
        new_index += start - previous_start - markers.count("-", previous_start, start)
        previous_start = start
        hunks.append(Hunk(old_index, new_index, markers[start : match.end() + context_line_count]))
    return hunks


def _split_lines(content: bytes) -> list[bytes]:
    return BytesIO(content).readlines()  # `splitlines` would also split at a carriage return


def _find_anchors(old_lines: list[bytes], new_lines: list[bytes]) -> list[tuple[int, int]]:
    """Return the index pairs of the longest common sequence of the lines that occur once in each text."""
    old_counts = Counter(old_lines)
    new_counts = Counter(new_lines)
    new_indexes = {line: index for index, line in enumerate(new_lines)}
    last_pairs: list[tuple[int, int]] = []  # by length: the end of the best sequence of that length
    predecessors: dict[tuple[int, int], list[tuple[int, int]]] = {}  # one or none
    for old_index, line in enumerate(old_lines):
        if old_counts[line] == new_counts[line] == 1:
            pair = (old_index, new_indexes[line])
            length = bisect_left(last_pairs, pair[1], key=itemgetter(1))
            predecessors[pair] = last_pairs[max(length - 1, 0) : length]
            last_pairs[length : length + 1] = [pair]
    anchors = last_pairs[-1:]
    while anchors and predecessors[anchors[-1]]:
        anchors += predecessors[anchors[-1]]
    return anchors[::-1]


def _compare_range(old_lines: list[bytes], new_lines: list[bytes]) -> str:
    if old_lines == new_lines:
        return " " * len(old_lines)
    prefix_length = _count_equal_lines(old_lines, new_lines)
    old_lines = old_lines[prefix_length:]
    new_lines = new_lines[prefix_length:]
    suffix_length = _count_equal_lines(old_lines[::-1], new_lines[::-1])
    del old_lines[len(old_lines) - suffix_length :], new_lines[len(new_lines) - suffix_length :]
    markers = "-" * len(old_lines) + "+" * len(new_lines)
    if 0 < len(old_lines) * len(new_lines) <= _MAX_LINE_PAIRS:
        markers = ""
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
            if tag == "equal":
                markers += " " * (old_end - old_start)
            else:
                markers += "-" * (old_end - old_start) + "+" * (new_end - new_start)
    return " " * prefix_length + markers + " " * suffix_length


def _count_equal_lines(old_lines: list[bytes], new_lines: list[bytes]) -> int:
    """Return the length of the common prefix."""
    count = 0
    for old_line, new_line in zip(old_lines, new_lines, strict=False):
        if old_line != new_line:
            break
        count += 1
    return count
