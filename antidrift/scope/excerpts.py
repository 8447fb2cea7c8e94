"""Reduces each diff to the part that is parsed, so that the cost of a large change set is bounded."""

from bisect import bisect_left

from antidrift.scope.tokenizer import MAX_TEXT_BYTES, decode_content, is_binary
from antidrift.tree.diffs import FileDiff

_MAX_TOTAL_BYTES = 2_000_000
_MIN_FILE_BYTES = 2000
_MAX_FILES_WITH_FULL_CONTEXT = 40
_MAX_TOTAL_CONTEXT_BYTES = 100_000
_MIN_CONTEXT_BYTES = 100


def extract_excerpts(diff: FileDiff, file_count: int) -> tuple[str, str]:
    """Return the old and the new text from near the first difference. A higher `file_count` gives shorter ones."""
    before = _get_text_bytes(diff.before)
    after = _get_text_bytes(diff.after)
    if file_count > _MAX_FILES_WITH_FULL_CONTEXT:
        before, after = _trim_context(before, after, max(_MAX_TOTAL_CONTEXT_BYTES // file_count, _MIN_CONTEXT_BYTES))
    max_bytes = min(max(_MAX_TOTAL_BYTES // file_count, _MIN_FILE_BYTES), MAX_TEXT_BYTES)
    start = _find_window_start(before, after, max_bytes)
    return decode_content(before[start : start + max_bytes]), decode_content(after[start : start + max_bytes])


def _get_text_bytes(content: bytes | None) -> bytes:
    return b"" if content is None or is_binary(content) else content


def _trim_context(before: bytes, after: bytes, context_bytes: int) -> tuple[bytes, bytes]:
    """Drop the common prefix and suffix, except for about `context_bytes` of each. The cuts are between lines."""
    view = memoryview(after)
    lengths = range(1, min(len(before), len(after)) + 1)
    prefix_length = bisect_left(lengths, True, key=lambda length: not before.startswith(view[:length]))
    lengths = lengths[: len(lengths) - prefix_length]
    suffix_length = bisect_left(lengths, True, key=lambda length: not before.endswith(view[-length:]))
    start = before.rfind(b"\n", 0, max(prefix_length - context_bytes, 0)) + 1
    end = before.find(b"\n", len(before) - suffix_length + context_bytes) + 1 or len(before)
    return before[start:end], after[start : end + len(after) - len(before)]


def _find_window_start(before: bytes, after: bytes, window_bytes: int) -> int:
    """Return the offset of a window of `window_bytes` that contains the first difference."""
    step = window_bytes // 4
    start = 0
    while start + window_bytes < max(len(before), len(after)):
        if before[start : start + step] != after[start : start + step]:
            break
        start += step
    return start
