"""Quotes untrusted text so that Markdown renders it literally."""

import re

from antidrift.util.text import escape_unprintable, format_line


def format_code_span(text: str, max_length: int = 300) -> str:
    # Break up HTML comments, because other tools also search for the task file's markers.
    line = format_line(text, max_length).replace("<!--", "< !--")
    if line and "`" not in line:
        return f"`{line}`"
    delimiter = "`" * (_count_max_consecutive_backticks(line) + 1)
    return f"{delimiter} {line} {delimiter}"


def format_code_block(lines: list[str], language: str = "text") -> str:
    text = escape_unprintable("\n".join(lines))
    fence = "`" * max(3, _count_max_consecutive_backticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def detect_newline(content: bytes) -> bytes:
    """Return the line ending to use for lines that are added to `content`."""
    if b"\r\n" in content:
        return b"\r\n"
    return b"\n"


def _count_max_consecutive_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
