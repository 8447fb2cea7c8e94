"""Reads the value after a label, and tells generated strings from words, code and placeholders."""

import re
from typing import NamedTuple

from antidrift.util.masking.model import MASK

# Only this many characters of a value are inspected, so that a rejected value costs constant time.
MAX_INSPECTED_LENGTH = 200

_OPENING_QUOTE = re.compile(r"""(?:[bfru$@](?=["']))?(?P<quote>\"{3}|'{3}|\\{0,7}["'`]|[\u201c\u2018]|&quot;)""")
_CLOSING_QUOTES = {"\u201c": "\u201d", "\u2018": "\u2019"}
_SHELL_WORD = re.compile(r"""(?:[^\s"'`\\|;&<>()]|\\[^\s"'`nrt])++""")
# Punctuation is part of a password unless it starts the next field, as in `Pwd=VALUE;Server=db`.
_FIELD_VALUE = re.compile(
    r"""(?:[^\s"'`\\|;&,<>()\[\]{}\u3002\uff0c]|\\[^\s"'`nrt]|(?<=\w)'(?=\w)|(?<![\s=:])[(\[{](?=\w)(?!masked\])"""
    r"""|(?<![\s=:])[;&,<>)\]}](?=[\w!@#%^*(])(?![\w .-]{1,30}[=:]))++"""
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_PRONOUNCEABLE = re.compile(r"(?i)[^aeiouy\d]{0,3}(?:[aeiouy]{1,3}[^aeiouy\d]{1,4})*[aeiouy]{0,3}")
_LETTER_DIGIT_BOUNDARY = re.compile(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])")
_WORDS = re.compile(r"(?:[-_.]++|\*{1,2})?[^\W\d_]++(?:[-_./' ]++[^\W\d_]++)*+[-_.?:]?[*\]]{0,2}")
_HASH_OR_UUID = re.compile(r"(?i)[0-9a-f]{7,16}|[0-9a-f]{40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLACEHOLDER = re.compile(
    r"\\*\$[{(]|\\*\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d)(?![\w$!@#%^&*])|\$env:"
    r"|[#%]?\{[\w{ .$]*[}\[(]"
    r"|<[\w -]*>|<%|%\(|%\w+%$|%[sdvq]$|\W*$|[xX.*…]+$|(?i:your[-_ ]|\[?redacted)"
)
_PATH = re.compile(
    r"(?:~|\.{1,2})/|/(?:[a-z._-]+|Users|Volumes|Library)(?:/|$)|[A-Z]:\\|[a-z]+://"
    r"|\d+:\d*(?::|$)"  # the line and column after a file's name
    r"|[\w./@-]+\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|json|ya?ml|toml|md|txt|pem|key|sh|html|css|env|swift|kt|php)(?![\w])"
)
_CODE = re.compile(
    r"[&*!]?(?:[A-Za-z_]{1,40}\d{0,3}[?!]?(?:\.|::|->))*+[A-Za-z_]{1,40}\d{0,3}(?:[(\[]|<[A-Za-z]+[>,<\[])"
    r"|[&*!]?[A-Za-z_]{1,40}(?:[?!]?(?:\.|::|->)[A-Za-z_]{1,40}\d{0,3})++(?![\w@#$%])"
)


class Value(NamedTuple):
    """`text` is the value without its quotes, truncated to MAX_INSPECTED_LENGTH."""

    start: int
    text: str
    closing_quote: str = ""
    pattern: re.Pattern[str] = _FIELD_VALUE

    @property
    def is_quoted(self) -> bool:
        return bool(self.closing_quote)

    def find_end(self, source: str) -> int:
        """Return the index in `source` after the full value."""
        if len(self.text) < MAX_INSPECTED_LENGTH:
            return self.start + len(self.text)
        return _find_value_end(source, self.start, len(source), self.closing_quote, self.pattern)


def read_value(source: str, index: int, *, is_shell_word: bool = False) -> Value:
    """Return the quoted or unquoted value that starts at `index`."""
    if opening := _OPENING_QUOTE.match(source, index):
        return read_quoted_value(source, opening.end(), _CLOSING_QUOTES.get(opening["quote"], opening["quote"]))
    pattern = _SHELL_WORD if is_shell_word else _FIELD_VALUE
    limit = min(index + MAX_INSPECTED_LENGTH, len(source))
    text = source[index : _find_value_end(source, index, limit, "", pattern)]
    if len(text) >= MAX_INSPECTED_LENGTH - 2:  # `limit` can split an escape sequence
        return Value(index, source[index:limit], "", pattern)
    return Value(index, text.rstrip(".:"), "", pattern)


def read_quoted_value(source: str, index: int, closing_quote: str) -> Value:
    """Return the value from `index`, which is after its opening quote, to `closing_quote`."""
    limit = min(index + MAX_INSPECTED_LENGTH, len(source))
    end = _find_value_end(source, index, limit, closing_quote, _FIELD_VALUE)
    return Value(index, source[index:end], closing_quote)


def _find_value_end(source: str, start: int, limit: int, closing_quote: str, pattern: re.Pattern[str]) -> int:
    if not closing_quote:
        match = pattern.match(source, start, limit)
        return match.end() if match else start
    if closing_quote in ('"""', "'''"):
        end = source.find(closing_quote, start, limit)
        return limit if end < 0 else end
    # A value with no closing quote, as in truncated output, ends with its line.
    quote = re.escape(closing_quote)
    match = re.compile(rf"(?:(?!{quote})(?:\\.|.))*+").match(source, start, limit)
    return match.end() if match else start


def is_random(text: str) -> bool:
    """Return whether `text` consists mostly of fragments that are no words."""
    pieces = _PIECE.findall(text)
    length = sum(map(len, pieces))
    if length < 8 or len(set(text)) < 6:
        return False
    boundary_count = len(_LETTER_DIGIT_BOUNDARY.findall(text))
    if boundary_count >= 6 and length < 4 * boundary_count:
        return True
    if len(pieces) >= 12 and length < 2.7 * len(pieces):
        return True
    noise_length = 0
    for piece in pieces:
        if piece.isdigit():
            continue
        if len(piece) < 3 or not _PRONOUNCEABLE.fullmatch(piece):
            noise_length += len(piece)
        elif len(piece) == 3 or (piece.isupper() and not text.isupper()):
            noise_length += len(piece) // 2
    return noise_length >= 0.4 * length


def is_plain(text: str) -> bool:
    """Return whether `text` is a word, a phrase or an identifier, with no digit or symbol."""
    return bool(_WORDS.fullmatch(text)) and not (len(text) >= 12 and " " not in text and is_random(text))


def is_hash_or_uuid(text: str) -> bool:
    return bool(_HASH_OR_UUID.fullmatch(text))


def is_placeholder(text: str) -> bool:
    """Return whether `text` is a variable, a template field or a mask in place of a value."""
    return text.startswith(MASK) or bool(_PLACEHOLDER.match(text))


def is_path(text: str) -> bool:
    return bool(_PATH.match(text))


def is_code(source: str, value: Value) -> bool:
    """Return whether `value` starts a call, a subscript or an attribute access."""
    if value.is_quoted:
        return False
    match = _CODE.match(source, value.start, value.start + MAX_INSPECTED_LENGTH)
    if not match or (len(match[0]) >= 16 and is_random(match[0])):
        return False
    if match[0][-1] not in "([":
        return True
    # A password can contain an opening bracket. Code closes it, or continues on the next line.
    rest = source[match.end() : match.end() + MAX_INSPECTED_LENGTH].partition("\n")[0]
    return ")" in rest or "]" in rest or not rest[:1].isalnum()
