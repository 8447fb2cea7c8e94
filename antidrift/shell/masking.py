"""Masks secrets in the parsed words of a command."""

import re

from antidrift.shell.model import Words
from antidrift.util.masking import find_secrets, mask_head, replace_secrets

MAX_WORD_LENGTH = 100

_VALUE_PREFIX = re.compile(r"[\w.-]+(?:=|:(?![ /]))|-\w")
_METACHARACTER = re.compile(r"""[\s"'`\\|;&,<>()\[\]{}]""")


def mask_words(words: Words) -> Words:
    """Return words with secrets masked and every word truncated to MAX_WORD_LENGTH."""
    # A label can be in an earlier word, and a secret can contain metacharacters: `--password "a b c"`.
    heads = [_mask_word(word) for word in words]
    line = " ".join(heads)
    secrets = find_secrets(" ".join(map(_build_placeholder_word, heads)))
    masked_words = []
    start = 0
    for head in heads:
        masked_words.append(replace_secrets(line, secrets, start, start + len(head))[:MAX_WORD_LENGTH])
        start += len(head) + 1
    return tuple(masked_words)


def _mask_word(word: str) -> str:
    """Mask a word that is a text of its own, such as a header or a script."""
    if len(word) > MAX_WORD_LENGTH or _METACHARACTER.search(word):
        return mask_head(word, MAX_WORD_LENGTH)
    return word


def _build_placeholder_word(word: str) -> str:
    """Return a word of the same length that is a single value, and has the same option name, variable or user."""
    if not _METACHARACTER.search(word):
        return word
    prefix = _VALUE_PREFIX.match(word)
    prefix_length = prefix.end() if prefix else 0
    return word[:prefix_length] + "x".ljust(len(word) - prefix_length, "0")
