"""Finds secrets with no label: strings in a vendor's format, and other strings that look generated."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from antidrift.util.masking import values
from antidrift.util.masking.model import RANDOM_STRING_KIND, Confidence, Secret

_WORD = re.compile(r"[\w+/.~-]++={0,2}", re.ASCII)
_CHARACTER_CLASSES = bytes(bool(_WORD.match(chr(code))) for code in range(256))  # 1 for a character of a word
_MIN_WORD_CLASSES = b"\1" * 20
_MAX_CACHED_WORD_LENGTH = 200
# Paths and identifiers, which are most long words, have no such sequence.
_GENERATED_SEQUENCE = re.compile(r"\d[A-Za-z]|[A-Za-z]\d|[A-Z]{2}[a-z]{1,2}[A-Z]|[A-Z]{16}|[A-Za-z]{30}|\d{8}-")
_SEGMENT = re.compile(r"[\w+-]{16,}+", re.ASCII)
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]{12,}+")
_MIXED_CASE_RUN = re.compile(r"(?<![A-Za-z0-9])(?=[A-Z0-9]*+[a-z])(?=[A-Za-z0-9][a-z0-9]*+[A-Z])[A-Za-z0-9]++")
_HEXADECIMAL = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_DESCRIBED_COMMIT = re.compile(r"g[0-9a-f]+")  # in the output of `git describe`
_PREFIXED_HEXADECIMAL = re.compile(
    r"(?:[A-Za-z][A-Za-z0-9]{0,16}[_.-]){1,3}(?:[0-9a-f]{24}-)?[0-9a-f]{32}|[a-z]{2,4}[g-z][0-9a-f]{32}"
)
_FILE_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{0,5}\.?$")
# Object ids and checksums, by their prefix or the text before them.
_IDENTIFIER_PREFIX = re.compile(
    r"(?i)(?:sha\d{0,3}|md5|commit|hash|digest|rev|id|uuid|toolu|srvtoolu|call|msg|req|resp|rs|fc|ses|prt|chatcmpl|run"
    r"|job|task|trace|span|build|cache|tmp|cus|sub|price|prod|pi|evt|acct|user|org|prj|dpl|team|session)[_-]"
)
_IDENTIFIER_LABEL = re.compile(
    r"""(?:(?:\b|_)(?i:id|sha\d{0,3}|hash|digest|checksum|commit|etag|h1|base64|nonce)|Id|ID|ssh-\w+)\W{1,4}\Z"""
)
_IDENTIFIER_LABEL_LENGTH = 24

# Common formats that the library lacks. The `secrets` gate accepts a random string only if it has a known format.
_PREFIXED_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\n))"
    r"(?:(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|ft|cbt|oas|soat)-|npm_|hf_|gsk_|xai-|do[opr]_v1_|shp(?:at|ss|ca|pa)_|whsec_|pypi-"
    r"|sk-|sbp_|tskey-|AIza|ya29\.|GOCSPX-|sq0atp-|dckr_pat_|lin_api_|hv[sb]\.|xox[a-z]-|xapp-|AGE-SECRET-KEY-)[\w-]{20,}+"
    r"|[sr]k_(?:live|test)_\w{10,}+|xox[a-z]-\d[\w-]{9,}+|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|(?P<jwt>(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+))",
    re.ASCII,
)
_EXAMPLE = re.compile(r"(?i)example|sample|dummy|fake|test|mock|secret(?!-KEY)|password")
_PLACEHOLDER = re.compile(r"(?i)x{6}|your|placeholder|change[_-]?(?:me|this)|redacted")

# Azure's pattern matches any SHA-512 checksum. Other modules find the rest, in more syntaxes.
_EXCLUDED_DETECTORS = ("AzureStorageKey", "BasicAuth", "JwtToken", "PrivateKey", "Cloudant", "Ibm", "Softlayer")
_VENDOR_LEAD_LENGTH = 40
_MAX_VENDOR_TOKEN_LENGTH = 300


def find_tokens(text: str, *, identify_vendors: bool) -> Iterator[Secret]:
    """Without `identify_vendors`, the library is not consulted about a string that is already found to be random."""
    for word in _find_words(text):
        if len(word[0]) <= _MAX_CACHED_WORD_LENGTH and _is_plain_word(word[0]):
            continue
        prefixed_tokens = list(_find_prefixed_tokens(text, word))
        yield from prefixed_tokens
        if prefixed_tokens or not _GENERATED_SEQUENCE.search(word[0]):
            continue
        random_strings = list(_find_random_strings(text, word))
        yield from random_strings
        if identify_vendors or not random_strings:
            yield from _find_vendor_tokens(text, word)


def _find_words(text: str) -> Iterator[re.Match[str]]:
    """Yield the words of 20 or more characters. A substring search locates them many times faster than `_WORD`."""
    character_classes = text.encode("ascii", "replace").translate(_CHARACTER_CLASSES)
    index = 0
    while (index := character_classes.find(_MIN_WORD_CLASSES, index)) >= 0 and (word := _WORD.match(text, index)):
        yield word
        index = word.end()


@lru_cache(maxsize=2048)  # most are paths and identifiers, which recur
def _is_plain_word(word: str) -> bool:
    """Return whether `word` has no token in any context. After a backslash, an initial `n` would be a line break."""
    return not _GENERATED_SEQUENCE.search(word) and not _PREFIXED_TOKEN.search(f"\\{word}")


def _find_prefixed_tokens(text: str, word: re.Match[str]) -> Iterator[Secret]:
    for match in _PREFIXED_TOKEN.finditer(text, *word.span()):
        token = match[0][: values.MAX_INSPECTED_LENGTH]
        is_random = values.is_random(token)
        if not is_random and not _ALPHANUMERIC_RUN.search(token):  # `npm_config_fetch_retry_timeout`
            continue
        if not is_random:
            confidence = Confidence.LOW
        elif match["jwt"]:
            confidence = Confidence.MEDIUM
        else:
            confidence = _get_vendor_confidence(token)
        yield Secret(*match.span(), "API token", confidence)


def _get_vendor_confidence(token: str) -> Confidence:
    if _PLACEHOLDER.search(token):
        return Confidence.LOW
    return Confidence.MEDIUM if _EXAMPLE.search(token) else Confidence.HIGH


def _find_random_strings(text: str, word: re.Match[str]) -> Iterator[Secret]:
    start = word.start()
    content = word[0].rstrip(".")
    preview = content[: values.MAX_INSPECTED_LENGTH]
    if _IDENTIFIER_PREFIX.match(preview) or _IDENTIFIER_LABEL.search(
        text, max(start - _IDENTIFIER_LABEL_LENGTH, 0), start
    ):
        return
    if preview.startswith("//"):  # a URL, whose path can be a capability
        for segment in _SEGMENT.finditer(text, *word.span()):
            if _is_mixed_case_key(segment[0][: values.MAX_INSPECTED_LENGTH]):
                yield Secret(*segment.span(), RANDOM_STRING_KIND)
    elif not values.is_path(preview) and not _FILE_EXTENSION.search(content[-8:]) and _is_key(preview):
        yield Secret(start, start + len(content), RANDOM_STRING_KIND)


def _is_key(word: str) -> bool:
    if _is_mixed_case_key(word):
        return True
    if "/" in word:
        return False
    if _PREFIXED_HEXADECIMAL.match(word):
        return values.is_random(word[-32:])
    # Ids in one case, such as ULIDs and CUIDs, have up to 26 characters.
    for run in _ALPHANUMERIC_RUN.findall(word):
        if len(run) > 26 and not _HEXADECIMAL.fullmatch(run.removeprefix("0x").removeprefix("g")):
            return values.is_random(run)
    return False


def _is_mixed_case_key(word: str) -> bool:
    body = "".join(_MIXED_CASE_RUN.findall(word))
    # A relative path consists of short runs.
    has_long_run = "/" not in word or _ALPHANUMERIC_RUN.search(word)
    if len(word) < 20 or len(body) < 14 or not has_long_run:
        return False
    uppercase_count = sum(map(str.isupper, body))
    lowercase_count = sum(map(str.islower, body))
    return min(uppercase_count, lowercase_count) >= 0.1 * len(body) and values.is_random(body)


def _find_vendor_tokens(text: str, word: re.Match[str]) -> Iterator[Secret]:
    for segment in _SEGMENT.finditer(text, *word.span()):
        if not _may_be_vendor_token(segment[0][:_MAX_VENDOR_TOKEN_LENGTH]):
            continue
        # The library's patterns are not linear, so they get a window of constant size.
        start = max(segment.start() - _VENDOR_LEAD_LENGTH, 0)
        end = min(word.end(), segment.start() + _MAX_VENDOR_TOKEN_LENGTH)
        for kind, pattern in _load_vendor_patterns():
            for match in pattern.finditer(text, start, end):
                token_start, token_end = _get_token_span(match)
                if token_end > segment.start() and not text[max(token_start - 1, 0) : token_start].isalnum():
                    confidence = _get_vendor_confidence(text[token_start:token_end])
                    yield Secret(token_start, max(token_end, segment.end()), kind, confidence)


def _may_be_vendor_token(segment: str) -> bool:
    """Exclude hashes, UUIDs, object ids and names, so that most processes never import the library."""
    if _HEXADECIMAL.fullmatch(segment) or _IDENTIFIER_PREFIX.match(segment):
        return False
    for run in _ALPHANUMERIC_RUN.findall(segment):
        if len(run) >= 20 and (run.isupper() or not run.isalpha()) and not _DESCRIBED_COMMIT.fullmatch(run):
            return True
    return False


def _get_token_span(match: re.Match[str]) -> tuple[int, int]:
    """A pattern's group is the token in some detectors, and only its prefix in others."""
    for group_index, group in enumerate(match.groups(), 1):
        if group and len(group) >= 10:
            return match.span(group_index)
    token = match[0].strip("=:\"' \t\n")
    start = match.start() + match[0].index(token)
    return start, start + len(token)


@cache
def _load_vendor_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Return the patterns of detect-secrets, whose import takes 140 ms. Its verifiers use the network and never run."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    patterns = []
    for kind, detector in get_mapping_from_secret_type_to_class().items():
        if not detector.__name__.startswith(_EXCLUDED_DETECTORS):
            for pattern in getattr(detector, "denylist", ()):
                patterns.append((kind, pattern))
    return patterns
