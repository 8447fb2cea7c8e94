"""Unquotes and expands shell words.

The source of an unresolved expansion is enclosed in markers: `"$X"/a` is represented as MARKER $X MARKER /a.
"""

import re
from collections.abc import Mapping
from itertools import islice, product

MARKER = "\0"
MAX_EXPANSION_COUNT = 64

_ESCAPED_CHARACTER = re.compile(r"\\(.)", re.DOTALL)
_ANSI_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.DOTALL)
_ANSI_C_CONTROL_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b"}
_BRACE_EXPANSION = re.compile(r"\{[^{},]*+,[^{}]*+\}")
_VARIABLE_EXPANSION = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_EQUIVALENT_VARIABLES = {"~": "HOME", "$(pwd)": "PWD", "`pwd`": "PWD"}


def mark_expansion(source: str) -> str:
    return f"{MARKER}{source}{MARKER}"


def strip_markers(word: str) -> str:
    return word.replace(MARKER, "")


def decode_unquoted(text: str) -> str:
    """Resolve the escapes in an unquoted part of a word, and mark its brace and tilde expansions."""
    if "\\" in text:
        return _ESCAPED_CHARACTER.sub(r"\1", text)
    if "{" in text:
        text = _BRACE_EXPANSION.sub(lambda match: mark_expansion(match[0]), text)
    if text[:2] in ("~", "~/"):
        return mark_expansion("~") + text[1:]
    return text


def decode_double_quoted(text: str) -> str:
    """Resolve the escapes in the content of a double-quoted string."""
    if "\\" not in text:
        return text
    # Several times faster than a regular expression on a long script. MARKER temporarily replaces escaped backslashes.
    text = text.replace("\\\\", MARKER)
    text = text.replace('\\"', '"').replace("\\$", "$").replace("\\`", "`")
    return text.replace(MARKER, "\\")


def decode_ansi_c_quoted(text: str) -> str:
    """Resolve the escapes in the content of a `$'...'` string."""
    if "\\\\" not in text:
        text = text.replace("\\n", "\n")  # fast path for the most frequent escape
    return strip_markers(_ANSI_C_ESCAPE.sub(_decode_ansi_c_escape, text))


def _decode_ansi_c_escape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return _ANSI_C_CONTROL_CHARACTERS.get(escape, escape)


def get_basename(word: str) -> str:
    """Return the last path component of word, or all of word if that component contains an expansion."""
    slash_index = word.rfind("/")
    if slash_index > word.rfind(MARKER):
        return word[slash_index + 1 :]
    return word


def expand_word(word: str, variables: Mapping[str, str]) -> list[str]:
    """Return the words that word expands to, with MARKER in place of every unknown value."""
    if MARKER not in word:
        return [word]
    alternatives = []
    for index, segment in enumerate(word.split(MARKER)):
        if index % 2:
            alternatives.append(_resolve_expansion(segment, variables))
        else:
            alternatives.append([segment])
    return list(map("".join, islice(product(*alternatives), MAX_EXPANSION_COUNT)))


def _resolve_expansion(source: str, variables: Mapping[str, str]) -> list[str]:
    if source.startswith("{"):
        return source[1:-1].split(",")
    if match := _VARIABLE_EXPANSION.fullmatch(source):
        return [variables.get(match[1] or match[2], MARKER)]
    return [variables.get(_EQUIVALENT_VARIABLES.get(source, ""), MARKER)]
