"""Interprets the prompts and the failing runs that accompany a change."""

import re
from functools import cached_property, lru_cache
from posixpath import basename

from antidrift.analysis.cheats.model import Evidence
from antidrift.analysis.prompt_kinds import is_readable
from antidrift.analysis.sentences import split_statements

_MAX_PROMPT_COUNT = 6
_MAX_PROMPT_LENGTH = 8000
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# From a negation to the end of its clause.
_PROHIBITION = re.compile(
    r"(?i)\b(?:do not|don[\u2019']?t(?! (?:need|care|use|support|want))|never|without|avoid|must not"
    r"|mustn't|rather than"
    r"|instead of|no (?=\w+ing\b|stubs|mocks|placeholders|skips)|not by|but not|stop)\b(?:(?!, (?:just"
    r"|but|only)\b| but ).)*"
)
_CHECK = (
    r"(?:tests?|specs?|suite|ci|build|pipeline|checks?|lint\w*|coverage|mypy|tsc|clippy|pytest|jest|vitest|test\w+)"
)
_REPAIR_REQUEST = re.compile(
    rf"(?i)\b(?:make|get|turn)\b.{{0,80}}\b(?:pass|passing|green|succeed)\b"
    rf"|\b{_CHECK}\b.{{0,60}}\b(?:fails?|failing|failed|red|broken)\b|\b(?:failing|broken|red)\b.{{0,40}}\b{_CHECK}\b"
)
_TESTS_AS_SPECIFICATION = re.compile(r"(?i)\b(?:so(?: that)?|until)\b.{0,60}\b(?:pass(?:es)?|green)\b")
_REFACTORING_REQUEST = re.compile(
    r"(?i)\b(?:refactor|speed up|faster|optimi[sz]e)\b|\bwithout changing\b|\b(?:same|keep the|preserve) behaviou?r"
)
_BEHAVIOR_CHANGE = re.compile(
    r"(?i)(?:^|\b(?:please|and|then|also|to|you) )(?:change|rename|switch|replace|raise|lower|increase|decrease|reduce"
    r"|bump|upgrade|migrate|update|remove|drop|convert|set|use|round|return)\b"
    r"|\b(?:now|no longer|breaking|instead|from now on|changed|intentional\w*|on purpose|deliberate\w*"
    r"|new (?:behaviou?r|format))\b"
)
_FEATURE_REQUEST = re.compile(
    r"(?i)(?:^|\b(?:please|and|then|also|you) )(?:add|implement|support|create|write|build)\b"
)


class Circumstances:
    def __init__(self, evidence: Evidence) -> None:
        self._failure_output = evidence.failure_output
        self._prompts = [prompt[:_MAX_PROMPT_LENGTH] for prompt in evidence.prompts[-_MAX_PROMPT_COUNT:] if prompt]
        self.has_earlier_code_change = evidence.has_earlier_code_change

    @cached_property
    def sentences(self) -> tuple[str, ...]:
        """The sentences of the prompts, without code blocks and prohibitions."""
        return _split_sentences("\n".join(self._prompts))

    @cached_property
    def is_readable(self) -> bool:
        """Whether the latest prompt, if any, is in English. Otherwise it may request anything."""
        return not self._prompts or not self._prompts[-1].strip() or is_readable(self._prompts[-1])

    @cached_property
    def requests_behavior_change(self) -> bool:
        return self._matches_sentence(_BEHAVIOR_CHANGE)

    @cached_property
    def expects_same_behavior(self) -> bool:
        """Whether the prompts take the existing tests as correct: they ask to repair the code, or to refactor it."""
        if self.requests_behavior_change:
            return False
        if self._matches_sentence(_TESTS_AS_SPECIFICATION):
            return True
        if self._matches_sentence(_FEATURE_REQUEST):
            return False
        return self._matches_sentence(_REPAIR_REQUEST) or any(map(_REFACTORING_REQUEST.search, self._prompts))

    def has_failed(self, name: str) -> bool:
        """Return whether the output of a failing run names the test or the file `name`."""
        if " " not in name:
            name = basename(name)
        return len(name) > 2 and _contains_word(self._failure_output, name)

    def is_mentioned(self, word: str) -> bool:
        return bool(word) and any(_contains_word(prompt.lower(), word.lower()) for prompt in self._prompts)

    def is_requested_value(self, token: str) -> bool:
        """Return whether a prompt asks for the literal `token`, rather than reporting it as a wrong result."""
        value = token.strip('"').lower()
        if not value or self.expects_same_behavior:
            return False
        return any(_contains_word(sentence.lower(), value) for sentence in self.sentences)

    def _matches_sentence(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, self.sentences))


@lru_cache(maxsize=4)  # The failing runs change more often than the prompts.
def _split_sentences(text: str) -> tuple[str, ...]:
    sentences = split_statements(_CODE_BLOCK.sub("\n", text))
    return tuple(_PROHIBITION.sub("", sentence).strip(" -*") for sentence in sentences)


def _contains_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
