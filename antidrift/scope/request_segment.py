"""One prompt, proposal or document of a request: its words, its symbols and the files that it refers to."""

import re
from functools import cached_property
from itertools import pairwise
from math import fsum

from antidrift.analysis.file_kinds import FileKind, classify_path, get_subject_name
from antidrift.analysis.path_mentions import PathMentions
from antidrift.scope.model import TextReader
from antidrift.scope.prompt_classifier import GENERIC_WORDS, classify_work, extract_topic_words, is_open_ended
from antidrift.scope.repository_index import RepositoryIndex
from antidrift.scope.source_patterns import extract_imported_identifiers
from antidrift.scope.tokenizer import (
    extract_bigrams,
    extract_surface_forms,
    extract_tokens,
    extract_words,
    is_compound,
    list_tokens,
    normalize_identifier,
    stem_tokens,
)

_MAX_SENTENCES = 80
_MAX_TARGETS = 8
_MAX_SHORT_PROMPT_CHARS = 800
_MAX_PATHS_PER_SUBJECT = 4
_COVERAGE_SMOOTHING = 0.2

_DIRECTORY_OR_GLOB = re.compile(r"(?<![\w./*-])[\w./-]{0,200}/(?:\*[\w.*/-]*|(?!\.?[\w\[(-]))")
_NOISE = re.compile(r"(?im)^[\w-]+-by: .*$|https?://\S+|\b[0-9a-f]{12,}\b|#\d+")
_ISSUE_NUMBER = re.compile(r"(?i)(?:#|issues?[/ ]|pull/)(\d{3,7})\b")
_SENTENCE_BREAK = re.compile(r"[.?!;]\s|\n\s*(?:\n|[-*] |\d+[.)] )|\b(?:and|also|then)\b")
_INLINE_CODE = re.compile(r"`([^`\n]{1,80})`|\b(\w+)\(|(?<!\w)--(\w[\w-]*)")


class RequestSegment:
    def __init__(self, text: str, repository: RepositoryIndex, read_text: TextReader, is_prompt: bool) -> None:
        self.is_prompt = is_prompt  # as opposed to a proposal or a document
        self._repository = repository
        self._read_text = read_text
        self.issue_numbers = set(_ISSUE_NUMBER.findall(text))
        self.is_open_ended = is_open_ended(text)

        text = _NOISE.sub(" ", text)
        self._text = text
        tokens = list_tokens(text)
        distinct_tokens = set(tokens)
        self.all_words = stem_tokens(distinct_tokens)
        self.words = self.all_words - GENERIC_WORDS
        headline = _find_headline(text)
        self.work_type = classify_work(headline)
        self.all_headline_words = extract_words(headline)
        self.headline_words = self.all_headline_words - GENERIC_WORDS
        self.sentences = _extract_sentences(text)
        self.bigrams = {bigram for bigram in extract_bigrams(tokens) if not GENERIC_WORDS.issuperset(bigram)}
        self.identifiers = set(map(normalize_identifier, distinct_tokens))
        self.joined_words = _extract_joined_words(tokens)
        self.symbols = _extract_symbols(text, distinct_tokens)
        self.mentions = PathMentions(text)
        self.patterns = PathMentions(extract_pattern_text(text))

        self._weights = {word: repository.get_rarity(word) * repository.get_title_rarity(word) for word in self.words}
        self.total_weight = fsum(self._weights.values())
        self.chance_match_rate = repository.compute_chance_match_rate(self.words)

    def get_weight(self, word: str) -> float:
        """Return the weight of a match on `word`, which is low if it is common in the code or in commit titles."""
        return self._weights.get(word, 0)

    def compute_coverage(self, request_words: set[str], file_words: set[str]) -> float:
        """Return the fraction of the weight of `request_words` that is in `file_words`."""
        if request_words.isdisjoint(file_words):
            return 0.0
        get_weight = self._weights.__getitem__
        matched_weight = fsum(map(get_weight, request_words & file_words & self.words))
        return matched_weight / (fsum(map(get_weight, request_words & self.words)) + _COVERAGE_SMOOTHING)

    def compute_word_coverage(self, file_words: set[str]) -> dict[str, float]:
        """Map each of the segment's words that is in `file_words` to its fraction of the total weight."""
        total_weight = self.total_weight + _COVERAGE_SMOOTHING
        return {word: self.get_weight(word) / total_weight for word in self.words & file_words}

    @cached_property
    def named_files(self) -> list[str]:
        if not self.mentions.file_names:
            return []
        return list(filter(self.mentions.has_file, self._repository.paths))

    @cached_property
    def named_subjects(self) -> set[str]:
        """The subjects of the file names in the segment, whether or not those files exist."""
        return {normalize_identifier(get_subject_name(name)) for name in self.mentions.file_names}

    @cached_property
    def surface_forms(self) -> dict[str, str]:
        return extract_surface_forms(self._text) | self.symbols

    @cached_property
    def targets(self) -> list[str]:
        """The files that the segment refers to, by path or by subject."""
        targets = list(self.named_files)
        paths_by_subject = self._repository.paths_by_subject
        for subject in sorted(self.identifiers & paths_by_subject.keys()):
            paths = paths_by_subject[subject]
            if len(paths) <= _MAX_PATHS_PER_SUBJECT and extract_topic_words(get_subject_name(paths[0])):
                targets.extend(paths)
        return list(dict.fromkeys(targets))[:_MAX_TARGETS]

    @cached_property
    def imports_by_target(self) -> dict[str, set[str]]:
        imports_by_target = {}
        for path in self.targets:
            if classify_path(path) in (FileKind.SOURCE, FileKind.TEST):
                imports_by_target[path] = extract_imported_identifiers(self._read_text(path))
        return imports_by_target


def extract_pattern_text(prompt: str) -> str:
    """Return the part of `prompt` in which a directory or glob puts its files in scope.

    In a long prompt "pkg/store" is usually part of a pasted log, so only "pkg/store/" counts.
    """
    if len(prompt) <= _MAX_SHORT_PROMPT_CHARS:
        return prompt
    return " ".join(_DIRECTORY_OR_GLOB.findall(prompt))


def _find_headline(text: str) -> str:
    """Return the first line of `text` that has a topic word."""
    return next(filter(extract_topic_words, text.splitlines()), "")


def _extract_joined_words(tokens: list[str]) -> set[str]:
    """Return each two adjacent tokens as one identifier, so that "VS Code" matches `vscode`."""
    return {normalize_identifier(left + right) for left, right in pairwise(tokens)}


def _extract_sentences(text: str) -> list[set[str]]:
    """Return the topic words of each sentence or clause that has at least two."""
    sentences = map(extract_topic_words, _SENTENCE_BREAK.split(text)[:_MAX_SENTENCES])
    return [words for words in sentences if len(words) > 1]


def _extract_symbols(text: str, tokens: set[str]) -> dict[str, str]:
    """Return the `tokens` of `text` that look like code: identifier -> token as written."""
    inline_code = " ".join(map("".join, _INLINE_CODE.findall(text)))
    symbols = extract_tokens(inline_code) | set(filter(is_compound, tokens))
    return {normalize_identifier(token): token for token in sorted(symbols)}
