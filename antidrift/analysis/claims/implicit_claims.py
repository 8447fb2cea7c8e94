"""Finds a claim whose result has no subject of its own: "Ran mypy on the package: no issues"."""

import re

from antidrift.analysis.claims.model import Claim, ClaimKind, Scope
from antidrift.analysis.claims.sentences import Sentence, is_non_factual
from antidrift.analysis.claims.subjects import find_subject, get_program

_PROBLEMS = r"(?:errors?|warnings|issues|problems|failures|failed|violations|offenses|diagnostics|findings)"
_RESULT = re.compile(
    rf"(?:[:;,—→] |\b(?:finished|completed|exited|ran|came back|reports?|with) )(?:and |still |found |now )*"
    rf"(?:(?:no|0|zero) (?:new )?{_PROBLEMS}|(?:(?:it|they|all|all of them) )?(?:pass(?:ed|es)?|green|clean|success)"
    r"(?= [,;:—(]|$| on | across | every )|nothing (?:flagged|to report)|reports nothing)"
    r"|\bexit(?:s|ed)? (?:with )?(?:code )?0\b|\breports nothing\b|\bno longer (?:complains|flags anything)"
)
_CONTRADICTION = re.compile(r"\b(?:not|but|except|fail(?:s|ing)|[1-9]\d* (?:failed|errors?))\b|n't")
_RUN_VERBS = ("ran", "reran", "re-ran", "checked")
_MAX_LEADING_WORDS = 2


def list_implicit_claims(sentence: Sentence) -> list[Claim]:
    text = " ".join(sentence.tokens)
    result = _RESULT.search(text)
    if result is None or _CONTRADICTION.search(text):
        return []
    tokens = sentence.tokens
    end = _count_tokens_before(tokens, result.start())
    if is_non_factual(tokens, end):
        return []
    for index in range(end):
        subject = find_subject(tokens, index)
        if subject is None or subject[0] is ClaimKind.CHECKS:
            continue
        kind, start = subject
        if _is_topic(tokens, start):
            # The words between the check and its result may restrict it.
            scope = Scope.SUBSET if kind is ClaimKind.TEST else Scope.UNSPECIFIED
            program = "" if kind is ClaimKind.TEST else get_program(tokens[start])
            return [Claim(kind, sentence.text, scope, program)]
    return []


def _count_tokens_before(tokens: list[str], offset: int) -> int:
    for index, token in enumerate(tokens):
        if offset <= 0:
            return index
        offset -= len(token) + 1
    return len(tokens)


def _is_topic(tokens: list[str], index: int) -> bool:
    """Return whether the check at `index` is a program, opens the sentence, or is the object of "ran"."""
    preceding = tokens[max(index - _MAX_LEADING_WORDS - 1, 0) : index]
    if get_program(tokens[index]) or any(token in _RUN_VERBS for token in preceding):
        return True
    return index < _MAX_LEADING_WORDS and not tokens[0].endswith("ed")
