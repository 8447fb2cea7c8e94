"""Converts file content and model output to the text that checks read."""

import re
from collections.abc import Iterable

import webencodings

from antidrift.tree.diffs import FileDiff

_BINARY_PROBE_BYTES = 8000
_CODE_BLOCK = re.compile(r"\s*(?P<fence>`{3,})[\w+-]*[ \t]*\r?\n(?P<code>.*?)(?P=fence)\s*", re.DOTALL)


def decode_text(content: bytes | None) -> str:
    """Return `content` without a byte-order mark and with LF line endings, or "" if it is None or binary."""
    if not content or _is_binary(content):
        return ""
    text: str = webencodings.decode(content, "utf-8")[0]
    return text.replace("\r\n", "\n")


def _is_binary(content: bytes) -> bool:
    prefix = content[:_BINARY_PROBE_BYTES]
    if b"\0" not in prefix:
        return False
    _, encoding = webencodings.decode(prefix, "utf-8")
    return bool(encoding.name == "utf-8")  # NUL bytes are normal in UTF-16


def collect_previous_lines(diffs: Iterable[FileDiff]) -> set[str]:
    """Return the stripped lines of all files before the change, so that a moved line does not count as added."""
    previous_lines: set[str] = set()
    for diff in diffs:
        previous_lines.update(map(str.strip, decode_text(diff.before).split("\n")))
    return previous_lines


def strip_code_fence(text: str) -> str:
    """Return the code if `text` is exactly one Markdown code block, as a model's response often is, else `text`."""
    match = _CODE_BLOCK.fullmatch(text)
    if match and match["fence"] not in match["code"]:
        return match["code"]
    return text
