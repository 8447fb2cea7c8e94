"""Matches by the words that the request and the change share. It needs no model."""

import re

from msgspec import Struct

from antidrift.gates.intent.excerpts import DiffExcerpt, has_enough_new_words
from antidrift.gates.intent.matcher import Match
from antidrift.gates.model import SkipCheck
from antidrift.scope.tokenizer import extract_surface_forms, extract_words
from antidrift.util.text import format_list

# Words that occur in requests on any topic.
_STOP_WORDS = extract_words("""
add address adjust anything better broken bug build change check clean cleanup code commit continue correct create
delete error everything fail failure feature file finish fix get go good green handle help implement improve issue lint
little look make minor misc missing need new nice ok okay pass problem proceed project properly red refactor remove
rename repo run script see simple small something stuff support test thanks thing tidy try tweak typo unused update use
way whatever work write wrong yes ahead chore feat
""")
_FULL_SCORE_WORD_COUNT = 4  # most words of a long request appear in no diff
_UNCHANGED_LINE_WEIGHT = 0.5
_MIN_SUBSTRING_CHARACTERS = 4  # "sort" matches "quicksort", but "age" does not match "message"
_MAX_LISTED_WORDS = 6
_ISSUE_REFERENCE = re.compile(r"(?<!\w)#\d+")


def extract_topic_words(intent: str) -> set[str]:
    return extract_words(_ISSUE_REFERENCE.sub("", intent)) - _STOP_WORDS


def require_topic_words(intent: str) -> set[str]:
    """Return the ASCII topic words of `intent`. Skip the check if there are none.

    Identifiers are English, so a request in another script would match no code.
    """
    topic_words = set(filter(str.isascii, extract_topic_words(intent)))
    if not topic_words:
        raise SkipCheck("the intent has no words to look for")
    return topic_words


class KeywordMatcher(Struct, frozen=True):
    threshold: float = 0.25

    def match(self, intent: str, excerpts: list[DiffExcerpt], timeout: float = 0) -> Match:
        topic_words = require_topic_words(intent)
        changed_text = " ".join(f"{excerpt.path} {excerpt.added} {excerpt.removed}" for excerpt in excerpts)
        unchanged_text = " ".join(excerpt.unchanged for excerpt in excerpts)
        changed_matches = _find_words(topic_words, changed_text)
        unchanged_matches = _find_words(topic_words - changed_matches, unchanged_text)
        matched_words = changed_matches | unchanged_matches

        weighted_count = len(changed_matches) + _UNCHANGED_LINE_WEIGHT * len(unchanged_matches)
        score = min(weighted_count / min(len(topic_words), _FULL_SCORE_WORD_COUNT), 1)

        surface_forms = extract_surface_forms(intent)
        missing_words = sorted(surface_forms.get(word, word) for word in topic_words - matched_words)
        missing_list = format_list(missing_words, _MAX_LISTED_WORDS)
        return Match(
            score=round(score, 3),
            description=f"the change holds {len(matched_words)} of the request's {len(topic_words)} key words.",
            correction=f"Check that this is the work asked for; nothing in it is about {missing_list}.",
            is_certain=has_enough_new_words(excerpts),
        )


def _find_words(search_words: set[str], text: str) -> set[str]:
    """Return the `search_words` that occur in `text`, as a word or inside one."""
    if not search_words:
        return set()
    text_words = extract_words(text)
    joined_words = " ".join(text_words)
    matches = set()
    for word in search_words:
        if word in text_words or (len(word) >= _MIN_SUBSTRING_CHARACTERS and word in joined_words):
            matches.add(word)
    return matches
