"""Formats values for display, and sanitizes text from logs and file names."""

import re
from collections.abc import Iterable

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_unprintable(text: str) -> str:
    """Remove terminal escape sequences, and hex-escape control characters and bytes that are not valid UTF-8."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(_escape_character, strip_escape_sequences(text))


def strip_escape_sequences(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text)


def _escape_character(match: re.Match[str]) -> str:
    code_point = ord(match[0])
    if 0xDC80 <= code_point <= 0xDCFF:  # a byte that the surrogateescape handler decoded
        code_point -= 0xDC00
    if code_point < 0x100:
        return f"\\x{code_point:02x}"
    return f"\\u{code_point:04x}"


def format_line(text: str, limit: int = 200) -> str:
    """Return `text` as one printable line of at most `limit` characters."""
    line = escape_unprintable(" ".join(text[: limit * 8].split()))
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def format_count(count: int, noun: str) -> str:
    if count == 1:
        return f"{count} {noun}"
    return f"{count} {noun}s"


def format_duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.2g} s"
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{round(seconds / 60, 1):g} min"


def format_list(names: list[str], max_items: int = 8) -> str:
    """Join the first `max_items` of `names` with commas, and append the count of the omitted names."""
    text = ", ".join(map(format_line, names[:max_items]))
    if len(names) <= max_items:
        return text
    return f"{text} and {len(names) - max_items} more"


def contains_any(text: str, substrings: Iterable[str]) -> bool:
    """Many times faster than a pattern with the same alternatives, so it serves as a pattern's precondition."""
    return any(map(text.__contains__, substrings))
