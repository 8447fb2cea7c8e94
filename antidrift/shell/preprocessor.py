"""Replaces the constructs that tree-sitter-bash misparses with numbered placeholders.

The grammar rejects `<<END 2>&1 | x` and two heredocs on one line, is slow on long heredocs and long strings, parses
two backtick substitutions as one, and treats a backslash after a newline as a line continuation.
"""

import re

from msgspec import Struct

from antidrift.shell.model import TooComplexError
from antidrift.shell.words import decode_double_quoted

PLACEHOLDER_START = "\ue000"
PLACEHOLDER_END = "\ue001"
MAX_SPECIAL_TOKEN_COUNT = 1_500  # quotes, parentheses, escapes and newlines outside heredocs
MAX_HEREDOC_OPERATOR_LENGTH = 200
MAX_INLINE_STRING_LENGTH = 2_000

_MISPARSED_CONSTRUCT = re.compile(r"<<|`|\\\n|\n\\")
_BACKTICKS = r"`(?:[^`\\]++|\\.)*+`"
_SPECIAL_TOKEN_IN_CODE = re.compile(
    rf"""\\.|\$'(?:[^'\\]++|\\.)*+'|'[^']*+'|{_BACKTICKS}|(?<![^\s;&|(])\#[^\n]*+|\(\([^()\n]*+\)\)|["()\n]|<<<"""
    r"""|<<-?[ \t]*+(?:'[^'\n]*+'|"[^"\n]*+"|[^\s;&|<>()'"])++""",
    re.DOTALL,
)
_SPECIAL_TOKEN_IN_QUOTES = re.compile(rf'\\.|{_BACKTICKS}|"|\$\((?!\()', re.DOTALL)
_QUOTED_LITERAL = re.compile(r'[^\\`"$]*+(?:\\.[^\\`"$]*+)*+')
_PLACEHOLDER = rf"{PLACEHOLDER_START}(\d+){PLACEHOLDER_END}"
_DELIMITED_PLACEHOLDER = re.compile(rf"\$\({_PLACEHOLDER}\)|[<#]{_PLACEHOLDER}|'{_PLACEHOLDER}'")
_ESCAPE_IN_BACKTICKS = re.compile(r"\\([`$\\])")
_QUOTING_CHARACTER = re.compile(r"""['"\\]""")


class Fragment(Struct):
    """The part of the source that a placeholder replaces."""

    source: str  # as written
    content: str = ""  # a heredoc's body, a string's value, or the code between backticks
    allows_expansion: bool = False


class PreprocessedSource:
    """Shell source in which `code` has a placeholder for every item of `fragments`."""

    def __init__(self, source: str) -> None:
        self.fragments: list[Fragment] = []
        self._source = source
        self._offset = 0
        self._open_delimiters: list[str] = []
        self._pending_heredocs: list[Fragment] = []
        self.code = source
        if _needs_preprocessing(source):
            self.code = self._insert_placeholders()

    def find_fragment(self, text: str) -> Fragment | None:
        """Return the fragment for text if text is exactly one placeholder."""
        if text[:1] == PLACEHOLDER_START and text[1:-1].isdecimal():
            return self.fragments[int(text[1:-1])]
        return None

    def restore_source(self, text: str) -> str:
        """Return text with every placeholder replaced by its original source."""
        if PLACEHOLDER_START not in text:
            return text
        return _DELIMITED_PLACEHOLDER.sub(lambda match: self.fragments[int(match[match.lastindex or 0])].source, text)

    def _insert_placeholders(self) -> str:
        segments: list[str] = []
        while match := self._find_special_token():
            if len(segments) > 2 * MAX_SPECIAL_TOKEN_COUNT:
                raise TooComplexError
            segments.append(self._source[self._offset : match.start()])
            self._offset = match.end()
            segments.append(self._replace_token(match[0]))
        return "".join(segments) + self._source[self._offset :]

    def _find_special_token(self) -> re.Match[str] | None:
        if self._is_in_quotes():
            return _SPECIAL_TOKEN_IN_QUOTES.search(self._source, self._find_quoted_literal_end())
        return _SPECIAL_TOKEN_IN_CODE.search(self._source, self._offset)

    def _is_in_quotes(self) -> bool:
        return bool(self._open_delimiters) and self._open_delimiters[-1] == '"'

    def _replace_token(self, token: str) -> str:
        if token == "\\\n":
            return ""
        if token[0] == "\\" and token[1].isalnum() and not self._is_in_quotes():
            return f"'{token[1]}'"
        if token[0] == "`":
            code = _ESCAPE_IN_BACKTICKS.sub(r"\1", token[1:-1])
            return f"$({self._add_fragment(Fragment(token, code))})"
        if token.startswith("<<") and token != "<<<":
            if len(token) > MAX_HEREDOC_OPERATOR_LENGTH:
                raise TooComplexError
            heredoc = Fragment(token, allows_expansion=not _QUOTING_CHARACTER.search(token))
            self._pending_heredocs.append(heredoc)
            return f"<{self._add_fragment(heredoc)}"
        if token == "\n" and self._pending_heredocs:
            return f"\n#{self._add_fragment(Fragment(self._read_heredoc_bodies()))}\n"
        if token[0] == "'" and len(token) > MAX_INLINE_STRING_LENGTH:
            return f"'{self._add_fragment(Fragment(token, token[1:-1]))}'"
        if token == '"' and not self._is_in_quotes() and (text := self._read_long_string()):
            string = Fragment(f'"{text}"', decode_double_quoted(text))
            return f"'{self._add_fragment(string)}'"

        if token == ")" or (token == '"' and self._is_in_quotes()):
            del self._open_delimiters[-1:]
        elif token in ('"', "(", "$("):
            self._open_delimiters.append(token)
        return token

    def _add_fragment(self, fragment: Fragment) -> str:
        """Append fragment and return its placeholder."""
        self.fragments.append(fragment)
        return f"{PLACEHOLDER_START}{len(self.fragments) - 1}{PLACEHOLDER_END}"

    def _read_long_string(self) -> str:
        """Consume and return the rest of a double-quoted string if it is long and has no expansion, else return ""."""
        start = self._offset
        end = self._find_quoted_literal_end()
        is_literal = self._source[end : end + 1] == '"' and self._source[start - 2 : start - 1] != "$"
        if end - start <= MAX_INLINE_STRING_LENGTH or not is_literal:
            return ""
        self._offset = end + 1
        return self._source[start:end]

    def _find_quoted_literal_end(self) -> int:
        match = _QUOTED_LITERAL.match(self._source, self._offset)
        return match.end() if match else self._offset

    def _read_heredoc_bodies(self) -> str:
        """Consume the bodies of the pending heredocs and return their source."""
        start = self._offset
        for heredoc in self._pending_heredocs:
            heredoc.content = self._read_heredoc_body(heredoc.source)
        self._pending_heredocs = []
        return self._source[start : self._offset].removesuffix("\n")

    def _read_heredoc_body(self, operator: str) -> str:
        start = self._offset
        terminator = self._compile_terminator(operator).search(self._source, start - 1)
        if terminator is None:  # as in bash, an unterminated heredoc extends to the end of the input
            self._offset = len(self._source)
            return self._source[start:]
        self._offset = terminator.end()
        return self._source[start : terminator.start() + 1]

    def _compile_terminator(self, operator: str) -> re.Pattern[str]:
        """Return the pattern for the line that ends the heredoc which operator starts."""
        delimiter = operator.removeprefix("<<")
        indentation = ""
        if delimiter.startswith("-"):
            delimiter = delimiter[1:]
            indentation = r"\t*+"
        delimiter = re.escape(_QUOTING_CHARACTER.sub("", delimiter.strip()))
        line_end = r"\n|\Z"
        if self._open_delimiters:
            line_end += r"|(?=\))"
        return re.compile(rf"\n{indentation}{delimiter}(?:{line_end})")


def _needs_preprocessing(source: str) -> bool:
    if len(source) > MAX_INLINE_STRING_LENGTH and ("'" in source or '"' in source):
        return True
    return _MISPARSED_CONSTRUCT.search(source) is not None
