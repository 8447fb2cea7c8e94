"""Completes an excerpt of a source file, so that it parses like a file."""

import re
import textwrap

# Parentheses with nothing of note between them are one match. A search skips to the literal that starts an alternative.
_BRACKET_OR_QUOTED = re.compile(
    r"""\((?:[^][(){}"'`/#]*+\))?|\)|\[|\]|\{|\}"""
    r"""|"(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+'|`[^`]{0,2000}+`|//.*|# .*"""
)
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}


def complete_fragment(text: str, language: str) -> str:
    """Return `text` without its unmatched closing brackets, and with its open brackets and blocks closed."""
    expected_brackets: list[str] = []

    def track_bracket(match: re.Match[str]) -> str:
        token = match[0]
        if token in _CLOSING_BRACKETS:
            expected_brackets.append(_CLOSING_BRACKETS[token])
        elif token in _CLOSING_BRACKETS.values():
            if expected_brackets[-1:] != [token]:
                return ";" if language != "python" else ""
            expected_brackets.pop()
        return token

    text = _BRACKET_OR_QUOTED.sub(track_bracket, text).rstrip()
    if expected_brackets:
        text += "\n" + "".join(reversed(expected_brackets))
    if language != "python":
        return text + "\n"
    if text.rpartition("\n")[2].lstrip().startswith("@"):
        text += "\ndef test_():"
    elif re.match(r"\s*(?:async )?def \w+$", text.rpartition("\n")[2]):
        text += "():"
    if text.endswith(":"):
        text += " _"
    return textwrap.dedent(text) + "\n"
