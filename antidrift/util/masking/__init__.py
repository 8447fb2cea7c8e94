"""Finds secrets in text, and masks them before the text is stored, written or sent. All functions take linear time."""

import re
from functools import lru_cache

from antidrift.util.masking.assignments import find_labelled_secrets
from antidrift.util.masking.commands import find_command_secrets
from antidrift.util.masking.formats import find_formatted_secrets
from antidrift.util.masking.labels import LabelKind, classify_name
from antidrift.util.masking.model import MASK, RANDOM_STRING_KIND, Confidence, Secret
from antidrift.util.masking.tokens import find_tokens
from antidrift.util.text import format_line, strip_escape_sequences

__all__ = [
    "MASK",
    "RANDOM_STRING_KIND",
    "Confidence",
    "Secret",
    "find_secrets",
    "format_excerpt",
    "is_secret_name",
    "mask_head",
    "mask_lines",
    "mask_secrets",
    "mask_tail",
    "replace_secrets",
]

# What identifies a secret can be on the other side of a cut: the `@` after a password, or the header of a key.
_LOOKAHEAD_LENGTH = 300
_LOOKBEHIND_LENGTH = 8192
_MAX_CACHED_LENGTH = 2000
_REST_OF_WORD = re.compile(r"\S*")
_QUOTE = re.compile(r"""(?<!\\)\\*+(?:["'`]|\Z)""")  # with the backslashes that could escape one


def find_secrets(text: str, *, identify_vendors: bool = False) -> list[Secret]:
    """Return the secrets in `text`, ordered by start. They can overlap.

    With `identify_vendors`, `kind` and `confidence` are exact, at the cost of a slow import.
    """
    if len(text) <= _MAX_CACHED_LENGTH:  # A command is masked for its label, for its key and in full.
        return list(_find_secrets_with_cache(text, identify_vendors))
    return _find_secrets(text, identify_vendors)


def _find_secrets(text: str, identify_vendors: bool) -> list[Secret]:
    lowercase_text = text.replace("\u0130", "I").lower()  # the only character whose lowercase form is longer
    secrets = [
        *find_labelled_secrets(text, lowercase_text),
        *find_formatted_secrets(text, lowercase_text),
        *find_command_secrets(text),
        *find_tokens(text, identify_vendors=identify_vendors),
    ]
    return sorted(secrets)


_find_secrets_with_cache = lru_cache(maxsize=256)(_find_secrets)


def is_secret_name(name: str) -> bool:
    """Return whether a field called `name` holds a secret, whatever its value."""
    return classify_name(name[-100:]) >= LabelKind.CREDENTIAL


def mask_secrets(text: str) -> str:
    return _mask_range(text, 0, len(text))


def mask_lines(text: str) -> list[str]:
    """Return the lines of `text`, masked. A secret that spans lines is masked in each, so that line numbers remain."""
    lines = text.split("\n")
    if "\x1b" in text:
        plain_lines = list(map(strip_escape_sequences, lines))
        if find_secrets("\n".join(plain_lines)):
            text = "\n".join(plain_lines)
    parts = []
    index = 0
    for start, end in _merge_overlapping(find_secrets(text)):
        parts += [text[index:start], "\n".join([MASK] * (text.count("\n", start, end) + 1))]
        index = end
    return "".join([*parts, text[index:]]).split("\n")


def mask_head(text: str, length: int) -> str:
    """Return the first `length` characters of `text`, masked. A plain slice can split a secret."""
    rest = _REST_OF_WORD.match(text, length + _LOOKAHEAD_LENGTH)
    return _mask_range(text[: rest.end()] if rest else text, 0, length)


def mask_tail(text: str, length: int) -> str:
    """Return the last `length` characters of `text`, masked."""
    line_start = text.rfind("\n", 0, max(len(text) - length - _LOOKBEHIND_LENGTH, 0)) + 1
    context = text[line_start:]
    return _mask_range(context, max(len(context) - length, 0), len(context))


def format_excerpt(text: str, limit: int = 200) -> str:
    """Return `text` as one masked, printable line of at most `limit` characters."""
    return format_line(mask_head(text, limit * 8), limit)


def _mask_range(text: str, start: int, end: int) -> str:
    if "\x1b" in text:  # A colour code can separate a label from its value.
        plain_text = strip_escape_sequences(text)
        if secrets := find_secrets(plain_text):
            plain_start, plain_end = (len(strip_escape_sequences(text[:index])) for index in (start, end))
            return replace_secrets(plain_text, secrets, plain_start, plain_end)
    return replace_secrets(text, find_secrets(text), start, end)


def replace_secrets(text: str, secrets: list[Secret], start: int, end: int) -> str:
    """Return `text[start:end]` with MASK in place of `secrets`.

    Quotes inside a secret are retained, so that a masked command has the same quoting.
    """
    parts = []
    index = start
    for secret_start, secret_end in _merge_overlapping(secrets):
        if secret_end <= start or secret_start >= end:
            continue
        quotes = _QUOTE.findall(text[max(secret_start, start) : min(secret_end, end)])
        parts += [text[index:secret_start], MASK, *quotes]
        index = secret_end
    parts.append(text[index:end])
    return "".join(parts)


def _merge_overlapping(secrets: list[Secret]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for secret in secrets:
        if spans and secret.start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], secret.end))
        else:
            spans.append((secret.start, secret.end))
    return spans
