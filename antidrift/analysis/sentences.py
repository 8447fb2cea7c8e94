"""Splits English text into sentences, and recognises the opening of an agent's offer."""

import re

OFFER_PATTERN = (
    r"(?:(?:shall|should|can|may) (?:i|we)|(?:do you |would you )?(?:want|like) me to|i'?ll|i'd"
    r"|i (?:can|could|will|would|(?:propose|suggest|plan|need)(?: to| we)?))\b"
)

_NOT_AFTER_ABBREVIATION = r"(?<!\be\.g\. )(?<!\bi\.e\. )(?<!\bvs\. )"
_SENTENCE_END = re.compile(rf" (?<=[.!?] ){_NOT_AFTER_ABBREVIATION}(?<!\.\.\. ) *")
_STATEMENT_END = re.compile(rf"[.!?;](?:\s{_NOT_AFTER_ABBREVIATION}\s*|$)|\n")


def split_at_sentence_ends(line: str) -> list[str]:
    """Return the sentences of `line`, each with its final punctuation."""
    return _SENTENCE_END.split(line)


def split_statements(text: str) -> list[str]:
    """Return the sentences of a prompt without their final punctuation. A newline, `;` or `...` also ends one."""
    return _STATEMENT_END.split(text)
