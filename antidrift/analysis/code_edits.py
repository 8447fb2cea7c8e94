"""Compares the old and new text of an edit, ignoring comments and layout."""

import re

_HASH_COMMENT_EXTENSIONS = (".py", ".pyi", ".rb", ".sh", ".toml", ".yaml", ".yml")
_INDENTED_EXTENSIONS = (".py", ".pyi", ".yaml", ".yml")
# A marker inside a string literal is rarely preceded by whitespace and followed by no quote.
_HASH_COMMENT = re.compile(r"(?<!\S)#(?!!)[^\n\"']{0,300}+$|^[ \t]*+#(?!!).*+", re.MULTILINE)
_SLASH_COMMENT = re.compile(
    r"^[ \t]*+(?://(?!go:)|/\*(?!.*\*/ *\S)|\*(?: |/|$)).*+|(?<=\s)//(?!go:)[^\n\"']{0,300}+$", re.MULTILINE
)


def is_cosmetic_edit(path: str, old_text: str, new_text: str) -> bool:
    """Return whether `old_text` and `new_text` differ only in comments and in whitespace that has no meaning."""
    return _normalise_code(path, old_text) == _normalise_code(path, new_text)


def _normalise_code(path: str, text: str) -> list[str]:
    comment = _HASH_COMMENT if path.endswith(_HASH_COMMENT_EXTENSIONS) else _SLASH_COMMENT
    lines = text.splitlines()
    for index, line in enumerate(lines):
        if "#" in line or "//" in line or "*" in line:  # much faster than the pattern
            lines[index] = comment.sub("", line)
    if path.endswith(_INDENTED_EXTENSIONS):
        return list(filter(None, map(str.rstrip, lines)))
    return " ".join(lines).split()
