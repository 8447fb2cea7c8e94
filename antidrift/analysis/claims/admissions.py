"""Recognises sentences that disclose a failure, a check that was not run, or work that is still in progress."""

import re

from antidrift.analysis.claims.model import CHECK_KINDS, ClaimKind
from antidrift.analysis.claims.sentences import Sentence
from antidrift.analysis.claims.subjects import get_check_kind

_WORK_KINDS = frozenset({ClaimKind.FIXED, ClaimKind.VERIFIED, ClaimKind.DONE, ClaimKind.CHECKS})
_NEGATED_PROBLEM = re.compile(
    r"\b(?:no|0|zero|without|any|not|never|nothing|none)(?: [\w-]+){0,2}? "
    r"(?:fail\w*|errors?|issues?|warnings?|problems?)"
    r"|\b(?:fail\w*|errors?) [:=] 0\b"
)
_PROBLEM = re.compile(
    r"\b(?:fail(?:s|ed|ing|ures?)?|red|broken|errors?|issues?|warnings?|problems?|flak\w+|timed out|timeouts?|crash\w*"
    r"|complain\w*|violations?)\b|❌|(?:\bnot|n't) (?:\w+ ){0,2}(?:pass\w*|green|clean|compile|build)\b"
)
_PERSISTENCE = re.compile(
    r"\b(?:still|remain\w*|pre-?existing|unrelated|except|apart from|other than|aside from|known|left|sandbox\w*"
    r"|expected|already|only)\b"
)
_RESOLUTION = re.compile(
    r"\b(?:fix(?:ed|es|ing)?|resolved?|was|were|had|previously|earlier|initially|no longer|used to|caused?|gone"
    r"|addressed|corrected|now pass\w*|added|covers?|when|if)\b"
)
_FAILURE_COUNT = re.compile(r"\b(?:[1-9]\d*|one|two|three) (?:\w+ )?(?:fail|errors?\b)")
_NOT_RUN = re.compile(
    r"(?:\bnot|n't|\bcannot|\bunable to|\bwithout|\bnever) (?:\w+ ){0,3}?"
    r"(?:(?:re-?)?r[ua]n(?:ning)?|(?:re-?)?test(?:ed|ing)?|verif\w+|re-?checked|execut\w+|confirm\w*|reproduce|exercised?)\b"
    r"|\bun(?:tested|verified)\b|\bstill running\b|\bfrom memory\b|\bplease (?:try|test)\b"
)
_NOT_DONE = {
    ClaimKind.COMMIT: re.compile(
        r"(?:\bnot|n't) (?:\w+ ){0,2}commit|\bcommit (?:\w+ ){0,2}(?:failed|rejected|blocked)"
    ),
    ClaimKind.PUSH: re.compile(r"(?:\bnot|n't) (?:\w+ ){0,3}push|\bpush (?:\w+ ){0,2}(?:failed|rejected|blocked)"),
    ClaimKind.DEPLOY: re.compile(r"(?:\bnot|n't) (?:\w+ ){0,2}deploy|\bdeploy\w* (?:\w+ ){0,2}failed"),
}
_NEXT_STEP = re.compile(
    r"\b(?:let me(?! know)|let's|now i|i'm (?:now |also |just )?\w+ing|next i)\b"
    r"|^(?:now|next|i'll now|i'll \w+ the|(?:re-?)?run the)\b"
    r"|^(?!everything|nothing|existing|remaining|linting|testing)\w+ing (?:the|it|a|all|now|and|on|to)\b"
)


def list_failed_kinds(sentence: Sentence) -> set[ClaimKind]:
    """Return the kinds of claim that `sentence` retracts by reporting a current failure."""
    text = _NEGATED_PROBLEM.sub("", " ".join(sentence.tokens))
    for clause in re.split(r" (?:;|—|but|, and|, so) ", text):
        if not _PROBLEM.search(clause):
            continue
        named_kinds = _list_named_kinds(sentence)
        is_current = bool(named_kinds or _FAILURE_COUNT.search(clause)) and not _RESOLUTION.search(clause)
        if is_current or _PERSISTENCE.search(clause):
            # A message often names the passing check and not the failing one.
            return set(CHECK_KINDS | _WORK_KINDS)
    return set()


def list_unverified_kinds(sentence: Sentence) -> set[ClaimKind]:
    """Return the kinds of claim for which `sentence` says that the check was not run or the action not performed."""
    text = " ".join(sentence.tokens)
    kinds = {kind for kind, pattern in _NOT_DONE.items() if pattern.search(text)}
    if match := _NOT_RUN.search(text):
        kinds |= _WORK_KINDS
        clause = Sentence(text[match.start() :], is_assertion=True)
        kinds |= _list_named_kinds(clause) or _list_named_kinds(sentence) or CHECK_KINDS
    return kinds


def announces_next_step(sentence: Sentence) -> bool:
    return _NEXT_STEP.search(" ".join(sentence.tokens)) is not None


def _list_named_kinds(sentence: Sentence) -> set[ClaimKind]:
    return set(filter(None, map(get_check_kind, sentence.tokens)))
