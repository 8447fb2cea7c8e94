"""Formats source text for a message."""

from antidrift.util.masking import format_excerpt

_MAX_QUOTE_LENGTH = 80


def quote_code(source: str) -> str:
    return f"`{format_excerpt(source, _MAX_QUOTE_LENGTH)}`"
