"""Tokenizes the most common lines: literal words joined by pipes and lists, with no nesting or expansion.

This takes a third of the time of tree-sitter. A fuzz test checks that the two give the same result.
"""

import re

from antidrift.shell.model import Token
from antidrift.shell.words import decode_double_quoted

_UNQUOTED = r"[\w./:=@%+,*^-][\w./:=@%+,*^~-]*+"
_QUOTED = r"""'[^']*+'|"[^"\\$`]*+(?:\\.[^"\\$`]*+)*+\""""
_KEYWORD = r"(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function)\b"
_WORD = rf"(?:{_UNQUOTED}|{_QUOTED})++"
_COMMAND = rf"(?!{_KEYWORD}){_WORD}(?: ++(?:2>&1(?![^ ;|\n])|2?> ?{_WORD}|(?!\d++>){_WORD}))*+"
_SIMPLE_LINE = re.compile(rf" *+{_COMMAND}(?: *+(?:&&|\|\|?|;|\n++) *+{_COMMAND})*+\s*+")
_TOKEN = re.compile(rf" ++|2>&1|2?(>)|(&&|\|\|?|;|\n)\s*+|({_WORD})")
_QUOTED_STRING = re.compile(_QUOTED)


def tokenize_simple_line(source: str) -> list[Token] | None:
    """Return the tokens of source, or None if it needs the full grammar."""
    if not _SIMPLE_LINE.fullmatch(source):
        return None
    tokens = []
    for redirect, operator, word in _TOKEN.findall(source):
        if "'" in word or '"' in word:
            tokens.append(Token("word", _QUOTED_STRING.sub(_unquote_string, word)))
        elif word:
            tokens.append(Token("word", word))
        elif redirect or operator:
            tokens.append(Token(redirect or operator))
    return tokens


def _unquote_string(match: re.Match[str]) -> str:
    string = match[0]
    if string[0] == "'":
        return string[1:-1]
    return decode_double_quoted(string[1:-1])
