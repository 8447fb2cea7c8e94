"""Finds secrets by their position in a standard format: URLs, cookies, PEM blocks and credential pairs."""

import re
from collections.abc import Iterator

from antidrift.util.masking import values
from antidrift.util.masking.model import Confidence, Secret

# A password is often pasted into a URL unescaped, so it may contain `/`, `#` and `@`.
_URL_PASSWORD = re.compile(
    r"""://[^\s:/"'`\[]{0,200}+:(?!\d{1,5}[/?#])(?P<password>(?:(?!://)[^\s"'`])+)@(?P<host>[\w.$\[{-]+)"""
)
_LOCAL_HOST = re.compile(r"[\w-]+|127\.[\d.]+|(?:.*\.)?(?:example(?:\.\w+)?|test|local|localhost|invalid)")
_PRIVATE_KEY_HEADER = re.compile(r"-{4,5} ?BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+")
# A key may be indented, quoted line by line, part of a diff, or escaped into one line.
_KEY_LINE_BREAK = r"""(?:[\s"',>#]|\\{1,4}[rn]|\\\n|\+|-(?!-))*+"""
_PRIVATE_KEY_BODY = re.compile(
    rf"(?:\s*+(?:Proc-Type|DEK-Info|Version|Comment): .{{0,200}}+)*+{_KEY_LINE_BREAK}"
    rf"(?P<body>[\w+/=]++(?:{_KEY_LINE_BREAK}(?:[\w+/=]{{16,}}+|[\w+/=]++(?={_KEY_LINE_BREAK}(?:-{{4}}|\Z))))*+)"
)
_COOKIE_HEADER = re.compile(r"""cookie\\?["']?(?:[:=,] ?| )\\?["']?(?=[\w.-]{1,80}=)""")
_COOKIE = re.compile(r""";? ?(?P<name>[\w.-]{1,80})=(?P<value>"[\w.%=+/-]++"|[^\s;"'`\\|&]*+)""")
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite"})

# Each pattern runs only on text that contains its lowercase keyword. Its first group is the secret.
_POSITIONAL_PATTERNS = [
    (keyword, re.compile(pattern))
    for keyword, pattern in (
        ("://", r"://((?=[\w%-]{20}|[A-Za-z]{0,9}\d[A-Za-z]{1,9}\d)[\w%-]{12,}+):?@"),
        ("login", r"(?i:login)(?::| is| with| as) [\w.@-]{1,60} ?[/:] ?((?=[^\s/]{0,40}\d)[^\s\"'`/]{6,100}+)(?!/)"),
        ("hooks.slack.com/", r"hooks\.slack\.com/\w{1,20}/([\w/-]++)"),
        ("/webhook", r"(?:discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]++)"),
        ("code=", r"[?&]code=([\w%./=-]{16,}+)"),
        ("@tcp(", r"(?<![^\s\"'`=])[\w.-]{1,60}+:([^\s\"'`]{1,200}?)@tcp\("),
        ("jdbc:oracle", r"jdbc:oracle:\w{1,10}:\w{1,60}/([^\s@]{1,200}+)@"),
        (":5432:", r":5432:[\w*-]{1,64}:[\w*.-]{1,64}:([^\s\"']++)"),
        ("auth", r"""(?:[Aa]uth ?[=:] ?[(\[]|Auth\()["'][^"'\n]{1,100}["'], ?["']([^"'\n]{3,200})["']"""),
        ("basic ", r"\bBasic ((?=[a-z]{0,8}[A-Z0-9][a-z]{0,8}[A-Z0-9])[A-Za-z0-9+/]{11,}+=++)"),
    )
]


def find_formatted_secrets(text: str, lowercase_text: str) -> Iterator[Secret]:
    if "://" in text and "@" in text:
        yield from _find_url_passwords(text)
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from _find_private_keys(text)
    if "cookie" in lowercase_text:
        yield from _find_cookies(text, lowercase_text)
    for keyword, pattern in _POSITIONAL_PATTERNS:
        if keyword in lowercase_text:
            for match in pattern.finditer(text):
                if not values.is_placeholder(match[1][: values.MAX_INSPECTED_LENGTH]):
                    yield Secret(*match.span(1))


def _find_url_passwords(text: str) -> Iterator[Secret]:
    for match in _URL_PASSWORD.finditer(text):
        password = match["password"][: values.MAX_INSPECTED_LENGTH]
        if values.is_placeholder(password):
            continue
        is_local = _LOCAL_HOST.fullmatch(match["host"][: values.MAX_INSPECTED_LENGTH])
        confidence = Confidence.LOW if is_local or len(password) < 8 or password.isalpha() else Confidence.MEDIUM
        yield Secret(*match.span("password"), "password in a URL", confidence)


def _find_private_keys(text: str) -> Iterator[Secret]:
    index = 0
    while header := _PRIVATE_KEY_HEADER.search(text, index):
        index = header.end()
        if body := _PRIVATE_KEY_BODY.match(text, index):
            index = body.end()
            # Code that only compares a string with the header contains no key.
            is_key = len(body["body"]) >= 32
            if is_key or text[header.end()].isspace():
                yield Secret(header.end(), body.end(), "Private Key", Confidence.HIGH if is_key else Confidence.LOW)


def _find_cookies(text: str, lowercase_text: str) -> Iterator[Secret]:
    index = 0
    while header := _COOKIE_HEADER.search(lowercase_text, index):
        index = header.end()
        while cookie := _COOKIE.match(text, index):
            index = cookie.end()
            value = cookie["value"][: values.MAX_INSPECTED_LENGTH]
            if (
                len(value) >= 6
                and cookie["name"].lower() not in _COOKIE_ATTRIBUTES
                and not values.is_placeholder(value)
            ):
                yield Secret(*cookie.span("value"))
