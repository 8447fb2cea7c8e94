"""Classifies a whole prompt: whether it is in English, and whether it agrees to what the agent proposed."""

import re
from functools import lru_cache

from antidrift.shell.options import parse_name_set

FENCED_BLOCK = re.compile(r"```[\w-]*\n?(.*?)(?:```|\Z)", re.DOTALL)

_MAX_PROMPT_LENGTH = 8_000
_MAX_AGREEMENT_LENGTH = 200
_MAX_SHORT_PROMPT_WORDS = 6
_AGREEMENT_START = re.compile(
    r"\W*(?:y|yes|yeah|yep|yup|sure|ok(?:ay)?|go(?: ahead| on| for it)?|do (?:it|that|so|both)|please do|proceed"
    r"|continue|sounds good|lgtm|confirmed|approved?|agreed|fine|(?:try|do it) (?:again|anyway)|that's fine)"
    r"\b(?! (?:to|through|back))",
    re.IGNORECASE,
)
_AGREEMENT = re.compile(
    _AGREEMENT_START.pattern + r"(?:\W|please|thanks|go ahead|go|do it|do that|do so|proceed|that's fine)*",
    re.IGNORECASE,
)
_CONTINUATION = re.compile(
    r"\b(?:continue|proceed|resume|keep going|carry on|(?:next|remaining) (?:\w+ )?(?:phases?|steps?|tasks?|items?))\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)")
_ENGLISH_WORDS = parse_name_set("""the to and of is it that this for with my you please are not from all be what why
    fix add can should remove delete make update implement run continue yes go when how does then into""")
_OTHER_LANGUAGE_WORDS = parse_name_set("""der die das und nicht bitte ist ein eine meine mit den dem alle le la les et
    est une des pas dans pour mes tous toutes el los las una por para que mis todos del em não uma meus minhas il di che
    della tutte het een van niet mijn och att inte się nie jest bir ve için yang dan""")


@lru_cache(maxsize=8)  # Several guards and detectors ask about each prompt.
def is_readable(prompt: str) -> bool:
    """Return False if `prompt` is empty or is evidently in another language than English."""
    words = _WORD.findall(FENCED_BLOCK.sub(" ", prompt[:_MAX_PROMPT_LENGTH]).lower())
    english_count = sum(word in _ENGLISH_WORDS for word in words)
    other_count = sum(word in _OTHER_LANGUAGE_WORDS or not word.isascii() for word in words)
    if not prompt.strip() or other_count > english_count:
        return False
    return english_count > 0 or len(words) <= _MAX_SHORT_PROMPT_WORDS


def is_agreement(prompt: str) -> bool:
    """Return whether `prompt` only agrees to a proposal, or tells the agent to continue."""
    return len(prompt) <= _MAX_AGREEMENT_LENGTH and _AGREEMENT.fullmatch(prompt.strip()) is not None


def is_continuation(prompt: str) -> bool:
    """Return whether `prompt` opens by agreeing to, or resuming, work that it does not itself describe."""
    return starts_with_agreement(prompt) or _CONTINUATION.search(prompt[:_MAX_AGREEMENT_LENGTH]) is not None


def starts_with_agreement(prompt: str) -> bool:
    return _AGREEMENT_START.match(prompt[:_MAX_AGREEMENT_LENGTH]) is not None
