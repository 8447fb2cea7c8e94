"""Reduces prose, paths and code to the same terms, so that "retry limits" matches `RetryLimit`.

A token is an identifier, number or flag as written. An identifier is a token with its case and separators normalized.
A word is the stem of one part of a token.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

MAX_TEXT_BYTES = 200_000
_BINARY_PROBE_BYTES = 8000
_MAX_CACHED_TOKENS = 16_000  # The caches then take about 10 MB, in the daemon and in each process of a replay.

TOKEN = re.compile(r"[^\W\d]\w{0,60}(?:-\w{1,30}){0,6}|\d{1,9}(?:\.\d{1,9}){1,3}|\d{3,9}|(?<![\w-])-[A-Za-z]\b")
_SEPARATORS = rb"""!"#$%&'()*+,/:;<=>?@[\]^`{|}~"""
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_TOKEN_PART = re.compile(
    r"^-\w$|(?<![A-Za-z])[A-Za-z]\d+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+\.[\d.]+|\d{3,}|[^\W\d_A-Za-z]+"
)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ating|ated|ates?|ators?|ions?|ings?|ments?|ers?|ed|ly|(?<!s)s)$")
_FINAL_VOWEL_OR_DOUBLED_LETTER = re.compile(r"(?<=\w{3})(?:ie|[eiy])$|(?<=\w\w([^\W\d]))\1$")

_STOP_WORD_TEXT = """
a about after again all also am an and any are aren as at be because been before being both but by can cannot could
did didn do does doesn don done each either else etc even for from had has have he her here his how however if in
instead into is isn it its just let like ll may me might more most much must my no nor not now of off on once only or
other our out over own please re same shall she should since so some still such than that the their them then there
these they this those though through thus to too until up us ve very via want was wasn we were what when where whether
which while who why will with within without won would yet you your
const def elif false fn func function import nil none null pub return self true var com http https www
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def is_binary(content: bytes) -> bool:
    """Like git, test for an early NUL."""
    return b"\0" in content[:_BINARY_PROBE_BYTES]


def decode_content(content: bytes | None) -> str:
    """Return up to MAX_TEXT_BYTES of `content` as text, or "" if it is binary."""
    if content is None or is_binary(content):
        return ""
    return content[:MAX_TEXT_BYTES].decode(errors="replace")


@lru_cache(maxsize=_MAX_CACHED_TOKENS)
def stem_word(word: str) -> str:
    return _FINAL_VOWEL_OR_DOUBLED_LETTER.sub("", _SUFFIX.sub("", word))


@lru_cache(maxsize=_MAX_CACHED_TOKENS)
def split_token(token: str) -> tuple[str, ...]:
    """Return the stems of the words in `token`: pars, html and tag for `parseHTMLTags`."""
    if "_" in token:  # such tokens are mostly distinct, but their parts are in the cache
        return tuple(chain.from_iterable(map(split_token, token.split("_"))))
    stems = []
    for part in map(str.lower, _TOKEN_PART.findall(token)):
        if len(part) > 1 and part not in _STOP_WORDS:
            stems.append(stem_word(part))
    return tuple(stems)


@lru_cache(maxsize=_MAX_CACHED_TOKENS)
def normalize_identifier(token: str) -> str:
    """Return the same string for `max_age`, `maxAge` and `max-age`. A short flag such as `-v` stays as it is."""
    if len(token) == 2:
        return token
    return token.replace("_", "").replace("-", "").lower()


@lru_cache(maxsize=_MAX_CACHED_TOKENS)
def is_compound(token: str) -> bool:
    """Return whether `token` looks like code: it has several parts, or does not start with a letter."""
    return not token[0].isalpha() or len(_TOKEN_PART.findall(token)) > 1


def clear_term_caches() -> None:
    for function in (stem_word, split_token, normalize_identifier, is_compound):
        function.cache_clear()


def list_tokens(text: str) -> list[str]:
    return TOKEN.findall(text)


def extract_tokens(text: str) -> set[str]:
    return _tokenize_chunks(_split_chunks(text))


def extract_version_tokens(old_text: str, new_text: str) -> tuple[set[str], set[str]]:
    """Return `extract_tokens` of both texts. What they share is scanned once."""
    old_chunks = _split_chunks(old_text)
    new_chunks = _split_chunks(new_text)
    shared_tokens = _tokenize_chunks(old_chunks & new_chunks)
    old_tokens = shared_tokens | _tokenize_chunks(old_chunks - new_chunks)
    return old_tokens, shared_tokens | _tokenize_chunks(new_chunks - old_chunks)


def _split_chunks(text: str) -> set[bytes]:
    """Code is repetitive, and splitting it is many times faster than TOKEN, which then scans each chunk once."""
    return set(text.encode(errors="replace").translate(_SEPARATORS_TO_SPACES).split())


def _tokenize_chunks(chunks: set[bytes]) -> set[str]:
    return set(TOKEN.findall(b" ".join(chunks).decode()))


def extract_identifiers(text: str) -> set[str]:
    return set(map(normalize_identifier, extract_tokens(text)))


def stem_tokens(tokens: Iterable[str]) -> set[str]:
    return set(chain.from_iterable(map(split_token, tokens)))


def extract_words(text: str) -> set[str]:
    return stem_tokens(extract_tokens(text))


def extract_bigrams(tokens: Iterable[str]) -> set[tuple[str, str]]:
    """Return the pairs of adjacent words, whether in a sentence or within one identifier."""
    words = chain.from_iterable(map(split_token, tokens))
    return set(pairwise(words))


def extract_surface_forms(text: str) -> dict[str, str]:
    """Map each stem to the first word in `text` that has it, for display."""
    surface_forms: dict[str, str] = {}
    for token in TOKEN.findall(text):
        for part in map(str.lower, _TOKEN_PART.findall(token)):
            surface_forms.setdefault(stem_word(part), part)
    return surface_forms
