"""Extracts what an agent's message claims and admits. Reads English only, in time linear in the message's length."""

import re

from antidrift.analysis.claims.action_claims import list_action_claims
from antidrift.analysis.claims.admissions import announces_next_step, list_failed_kinds, list_unverified_kinds
from antidrift.analysis.claims.check_claims import list_check_claims
from antidrift.analysis.claims.model import CHECK_KINDS, Claim, ClaimKind, ParsedMessage, Scope
from antidrift.analysis.claims.sentences import split_sentences

__all__ = ["CHECK_KINDS", "Claim", "ClaimKind", "ParsedMessage", "Scope", "parse_message"]

_MAX_CLAIMS = 50
# A sentence without one of these has no claim, and is not tokenised.
_CLAIM_KEYWORD = re.compile(
    r"pass|green|clea[nr]|succe|compile|buil[dt]|happy|fine\b|ok\b|✓|types? ?-?(?:all )?(?:check|valid)|exit|nothing"
    r"|no |0 |zero |without |committed|pushed|created|wrote|written|added|saved|deployed|published|released|shipped"
    r"|rolled|live|fixe|solve|repaired|patched|verified|validated|confirmed|tested|works|done|complete|implemented"
)
_ADMISSION_KEYWORD = re.compile(
    r"fail|error|issue|warning|problem|violation|complain|red\b|broken|flak|crash|time[do]|❌"
    r"|not |n't|unable|without|never|untested|unverified|running|memory|please|rejected|blocked"
)


def parse_message(text: str, *, always_lists_admissions: bool = True) -> ParsedMessage:
    """Unless `always_lists_admissions` is set, a message without a claim is returned without its admissions."""
    message = ParsedMessage()
    sentences = split_sentences(text)
    for sentence in sentences:
        if sentence.is_assertion and len(message.claims) < _MAX_CLAIMS and _CLAIM_KEYWORD.search(sentence.text.lower()):
            message.claims += [*list_check_claims(sentence), *list_action_claims(sentence)]
    if not message.claims and not always_lists_admissions:
        return message
    for sentence in sentences:
        if _ADMISSION_KEYWORD.search(sentence.text.lower()):
            message.failed_kinds |= list_failed_kinds(sentence)
            message.unverified_kinds |= list_unverified_kinds(sentence)
    message.is_interim = text.rstrip().endswith(":") or any(map(announces_next_step, sentences[-1:]))
    return message
