"""Finds the names that announce a secret, such as `DB_PASSWORD`, `apiKey` and `--token`."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


class LabelKind(IntEnum):
    NONE = 0
    AMBIGUOUS = 1  # `key`, `signature`: the value is a secret only if it is random
    CREDENTIAL = 2  # `token`, `api_key`: the value is usually generated
    PASSWORD = 3  # the value can be a dictionary word


class Label(NamedTuple):
    start: int
    end: int
    name: str
    kind: LabelKind


_MAX_NAME_LENGTH = 60
_ESCAPED_WHITESPACE = ("\\n", "\\r", "\\t")
_TRANSLATED_PASSWORDS = ("kennwort", "contraseña", "senha", "wachtwoord", "пароль", "密码", "パスワード", "비밀번호")
# Each label contains one of these substrings. A substring search is much faster than a pattern.
_KEYWORDS = (
    *("pass", "pw", "psw", "psk", "secret", "token", "key", "cred", "auth", "bearer", "sig", "sess", "salt", "jwt"),
    *("_pat", "pin", "otp", "mnemonic", "identified", *_TRANSLATED_PASSWORDS),
)
_NAME_TAIL = re.compile(rf"[A-Za-z0-9_]{{0,{_MAX_NAME_LENGTH}}}(?:-[A-Za-z]{{1,20}}(?![A-Za-z0-9])){{0,4}}")
_REVERSED_NAME_HEAD = re.compile(r"[A-Za-z0-9_.-]*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "passwort", "mnemonic", *_TRANSLATED_PASSWORDS)
_PASSWORD_ABBREVIATION = re.compile(
    r"(?:db|pg|ssh|smtp|store|key|root|admin|user|bind|mysql|require)?(?:pass|pwd?)|pswd?|psk"
)
_CREDENTIAL_ENDINGS = ("secret", "token", "credential", "credentials", "creds", "authorization", "bearer", "jwt")
_QUALIFIED_KEY = re.compile(
    r"(?:api|access|private|priv|secret|account|auth|app|application|client|consumer|master|admin|service|role|license"
    r"|licence|signing|encryption|decryption|subscription|functions|shared|session|hmac|aes|unseal|recovery)key$"
)
_AMBIGUOUS_WORDS = frozenset(
    {"key", "keys", "auth", "authentication", "sig", "signature", "session", "salt", "secrets", "tokens", "passwords"}
)
_PAT_ISSUERS = ("github", "gh", "gitlab", "git", "azure", "devops", "ado")
_SESSION_ENDINGS = ("sessionid", "sessid")
# A name that ends in one of these words is the same secret: `API_KEY_PROD`.
_QUALIFIERS = frozenset(
    "prod production staging stage dev test live local old new value val base b plain plaintext hex raw str string v "  # noqa: SIM905
    "confirm confirmation data".split()
)
# A name that ends in one of these words describes the secret: `PASSWORD_FILE`.
_ATTRIBUTES = frozenset(
    "file files path dir url uri endpoint name names id ids arn ref type kind length len size count limit min max ttl "  # noqa: SIM905
    "expiry expires expiration timeout age at field label header prefix policy pattern regex format enabled required "
    "stdin env var method mode provider error reset input usage budget version algorithm rounds sock command".split()
)
_NON_SECRET_PREFIXES = frozenset(
    "public pub primary foreign sort partition cache idempotency no ask max num has is use show hide first second "  # noqa: SIM905
    "single multi render tests".split()
)


def find_labels(text: str, lowercase_text: str) -> Iterator[Label]:
    """Yield the labels of `text` in order."""
    end = 0
    for index, keyword_end in sorted(_find_keywords(lowercase_text)):
        if index < end:
            continue
        head = text[max(index - _MAX_NAME_LENGTH, 0) : index]
        start = index - len(read_match(_REVERSED_NAME_HEAD, head[::-1], 0))
        end = keyword_end + len(read_match(_NAME_TAIL, text, keyword_end))
        if start < index and text[start - 1 : start + 1] in _ESCAPED_WHITESPACE:
            start += 1
        name = text[start:end]
        if (kind := classify_name(name)) and not text.endswith("</", 0, start):
            yield Label(start, end, name, kind)


def read_match(pattern: re.Pattern[str], text: str, index: int) -> str:
    """Return what `pattern` matches at `index`, or an empty string."""
    match = pattern.match(text, index)
    return match[0] if match else ""


def _find_keywords(lowercase_text: str) -> Iterator[tuple[int, int]]:
    for keyword in filter(lowercase_text.__contains__, _KEYWORDS):
        index = -1
        while (index := lowercase_text.find(keyword, index + 1)) >= 0:
            yield index, index + len(keyword)


@lru_cache(maxsize=4096)
def classify_name(name: str) -> LabelKind:
    """Return the kind of secret that a variable, key, header or option called `name` holds."""
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if words[-2:] in (["secret", "id"], ["session", "id"]):
        return LabelKind.AMBIGUOUS
    if not words or words[-1] in _ATTRIBUTES:
        return LabelKind.NONE
    if kind := _classify_last_word(words, name):
        return kind

    # The secret's noun can precede its owner: `API_KEY_STRIPE`, `passwordForAdmin`.
    inner_kind = LabelKind.NONE
    for word_count in range(1, len(words)):
        inner_kind = max(inner_kind, _classify_last_word(words[:word_count], name.lower()))
    if inner_kind <= LabelKind.AMBIGUOUS:
        return LabelKind.NONE
    return LabelKind.CREDENTIAL if _is_constant(name) else LabelKind.AMBIGUOUS


def _classify_last_word(words: list[str], name: str) -> LabelKind:
    word = words[-1]
    previous_word = words[-2] if len(words) > 1 else ""
    if previous_word in _NON_SECRET_PREFIXES:
        return LabelKind.NONE
    if word.endswith(_PASSWORD_ENDINGS) or word == "identified":
        return LabelKind.PASSWORD
    if _PASSWORD_ABBREVIATION.fullmatch(word) or word == "pin":
        # Alone, these are also English words and test results: `PASS: test_login`.
        is_bare_word = name.lower() in ("pass", "pin")
        return LabelKind.CREDENTIAL if is_bare_word else LabelKind.PASSWORD
    if word == "pat":  # a personal access token, or a pattern
        return LabelKind.CREDENTIAL if previous_word in _PAT_ISSUERS else LabelKind.AMBIGUOUS
    if word.endswith(_CREDENTIAL_ENDINGS) or word == "otp" or _QUALIFIED_KEY.search(previous_word + word):
        return LabelKind.CREDENTIAL
    if word in ("key", "auth", "salt") and previous_word and _is_constant(name):
        return LabelKind.CREDENTIAL
    if word == "auth" and previous_word == "x":
        return LabelKind.CREDENTIAL
    if word in _AMBIGUOUS_WORDS or word.endswith(_SESSION_ENDINGS):
        return LabelKind.AMBIGUOUS
    return LabelKind.NONE


def _is_constant(name: str) -> bool:
    return name.rpartition(".")[2].isupper()
