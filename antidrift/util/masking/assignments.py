"""Finds the secrets that follow a label, in configuration, code, markup, headers, options and prose."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from antidrift.util.masking import values
from antidrift.util.masking.english import is_common_word, is_sentence
from antidrift.util.masking.labels import Label, LabelKind, find_labels, read_match
from antidrift.util.masking.model import Confidence, Secret
from antidrift.util.masking.values import Value, read_value


class _Syntax(Enum):
    """What joins a label to its value."""

    OPTION = auto()  # --password VALUE
    EQUALS = auto()  # PASSWORD=VALUE
    FIELD = auto()  # password: VALUE, password = VALUE
    ELEMENT = auto()  # <password>VALUE</password>
    BLOCK = auto()  # password: |, with the value on the next lines
    PROSE = auto()  # the password is VALUE
    ADJACENT = auto()  # password VALUE, ("password", "VALUE")


_QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
_LABEL_END = rf"{_QUOTE}?\]?\*{{0,2}}"
_SPACE = r"[ \t]{0,80}+"
_BREAK = r"(?:\s|\\n){0,80}+"
_WORDS = r"(?: (?:[\w'@./()-]|:(?=/)){1,40}+){0,8}?"
_MODIFIER = rf"(?: (?:for|of|to|on|in|at|from|I|we|you|that){_WORDS}| \w{{2,20}}ed)?(?: \([^()\n]{{1,40}}\))?"
_VERB = r"(?: (?:is|was|are|be|to|as|ist|es)(?: now| still| just)?:?|:|'s| [=\u2013\u2014-])"
_ATTRIBUTES = r'(?: [\w:]{1,30}="[^"]{0,80}"){0,4}'
_OPTION_SEPARATOR = re.compile(r"""=|[ \t]{1,80}+(?:\\\n\s{0,80}+)?(?!-)|["'], ?(?=["'][^-])""")
_SEPARATORS = [
    (syntax, re.compile(pattern))
    for syntax, pattern in (
        (_Syntax.FIELD, rf"""{_QUOTE}?,?{_BREAK}{_QUOTE}?(?i:value|content){_QUOTE}?{_SPACE}[:=]{_SPACE}"""),
        (_Syntax.ELEMENT, rf"""(?:</\w{{1,20}}>{_BREAK}<(?:value|string)|["']|{_ATTRIBUTES})>"""),
        (_Syntax.BLOCK, rf":{_SPACE}[|>][+-]?\r?\n"),
        (_Syntax.FIELD, rf"(?:\??: ?| )&?[A-Za-z][\w.\[\]<>| ]{{1,30}}?{_SPACE}= ?(?={_QUOTE})"),
        (_Syntax.EQUALS, r"(?:=|%3[Dd]|:[-=])(?![=>~\s])"),
        (_Syntax.FIELD, rf"{_LABEL_END}{_SPACE}(?:=>|[:?!=]?==?|:(?!:)|\uff1a|<-|->|\|\||\?\?)(?:\*\*(?= ))?{_SPACE}"),
        (_Syntax.PROSE, rf"{_LABEL_END}{_MODIFIER}{_VERB} {_SPACE}"),
        (_Syntax.ADJACENT, rf"{_QUOTE}\]?, ?(?=[bu]?{_QUOTE})|\((?={_QUOTE})|{_LABEL_END}{_SPACE}\| |[ \t]{{1,80}}+"),
    )
]
_SQL_SEPARATOR = re.compile(r"(?i)(?: with \w{1,40})? by (?:password )?")
_VALUE_PREFIX = re.compile(
    r"(?i:bearer|basic|token|api-?key|digest|negotiate|ntlm|bot|oauth|splunk|ssws|key) {1,4}|pass:"
)
_NEXT_LINE = re.compile(r"\r?\n\s{0,80}+(?:```\w{0,10}\n|- )?")
_ELEMENT_CONTENT = re.compile(r"(?:[^<\n\]]|\](?!\]>))++")
_ELEMENT_TEXT = re.compile(rf"\s{{0,80}}+(?:<!\[CDATA\[)?(?P<text>{_ELEMENT_CONTENT.pattern})(?=\s{{0,80}}</|\]\]>|\Z)")
_INDENTED_LINES = re.compile(r"([ \t]++)(?P<text>\S.*+(?:\n\1.*+)*+)")
_END_OF_CLAUSE = re.compile(r"""[.,;!]?["']?[ \t]{0,80}(?:\r?\n|\\n|\Z|#)|[.,;] | and """)
_REST_OF_LINE = re.compile(r"(?: [\w!@$%^&*-]{1,40}+){1,24}+(?=[ \t]{0,80}(?:\r?\n|\Z))")
_BRACED_VALUE = re.compile(r"\{(?P<text>[^{}\n]{1,200})\}(?=;)")
_NEARBY_WORDS = re.compile(r"[:,]?(?:[ \t]{1,4}[^\s]{1,200}+){1,8}+")
_NEARBY_VALUE = re.compile(r"""(?<=[\s"'`(:])[\w!@#$%^&*+~-]{8,}+(?![/(=\[]|\.\w)""")
_PRECEDING_VALUE = re.compile(
    r"""(?<![^\s"'`])([^\s"'`]{6,}+)["'`]? (?:as|is|for) (?:the|my|our|your|an?)(?: \w+){0,2} \Z"""
)
_QUOTED_VARIABLE = re.compile(r"""(?:-e|--env|--build-arg|export|set|-) (["'])\Z""")  # -e "PASSWORD=a b"
_NETRC_LOGIN = re.compile(r"\blogin\s+\S+\s+\Z")
_LOOKBEHIND_LENGTH = 120
_KEY_QUALIFIERS = ("api ", "access ", "secret ", "private ", "license ", "signing ", "encryption ", "master ")
_STRONG_PASSWORD = re.compile(r"(?=.*[a-z])(?=.*\d)(?=.*[A-Z]|.*[!@#$%^&*])")
_CODE_CHARACTER = re.compile(r"[ ={(/_]|^Test")
_ASSIGNMENT = re.compile(r"[A-Za-z_-]+=[^=]")
_CODE_AFTER_STRING = re.compile(r"[,;)\]}|]\W|\+ ?[A-Za-z_.]+(?:[),;(]| ?\+|$)")
_TEST_DATA = re.compile(r"(?i)example|sample|dummy|fake|test|mock|secret|password|your|x{6}|\.{3}|[<>{}]")
_GENERATED_KEY = re.compile(r"(?=\D*\d)[^\s]{16,}")


def find_labelled_secrets(text: str, lowercase_text: str) -> Iterator[Secret]:
    end = 0
    for label in find_labels(text, lowercase_text):
        if label.end <= end:
            continue
        secret = _find_assigned_secret(text, label)
        if secret is None and label.kind >= LabelKind.CREDENTIAL:
            secret = _find_nearby_secret(text, label)
        if secret:
            end = secret.end
            yield secret


def _find_assigned_secret(text: str, label: Label) -> Secret | None:
    if label.name.lower() == "identified":
        separator = _SQL_SEPARATOR.match(text, label.end)
        return separator and _find_value(text, label, _Syntax.ADJACENT, separator.end())
    if label.name.startswith("-") and (separator := _OPTION_SEPARATOR.match(text, label.end)):
        return _find_value(text, label, _Syntax.OPTION, separator.end())
    if label.kind is LabelKind.AMBIGUOUS and _get_preceding_text(text, label).lower().endswith(_KEY_QUALIFIERS):
        label = label._replace(kind=LabelKind.CREDENTIAL)
    for syntax, pattern in _SEPARATORS:
        if separator := pattern.match(text, label.end):
            if secret := _find_value(text, label, syntax, separator.end()):
                return secret
            if syntax is not _Syntax.PROSE:
                break
    return None


def _find_value(text: str, label: Label, syntax: _Syntax, index: int) -> Secret | None:
    if syntax in (_Syntax.ELEMENT, _Syntax.BLOCK):
        return _find_enclosed_secret(text, label, syntax, index)
    if syntax is _Syntax.EQUALS and (braced := _BRACED_VALUE.match(text, index)) and not braced["text"].isidentifier():
        return Secret(*braced.span("text"))
    if syntax is _Syntax.FIELD and (line_break := read_match(_NEXT_LINE, text, index)):
        index += len(line_break)
        syntax = _Syntax.ADJACENT

    value = read_value(text, index, is_shell_word=syntax is _Syntax.OPTION)
    if syntax is _Syntax.EQUALS and (opening := _QUOTED_VARIABLE.search(_get_preceding_text(text, label))):
        value = values.read_quoted_value(text, index, opening[1])
    if prefix := read_match(_VALUE_PREFIX, text, value.start):
        value = read_value(text, value.start + len(prefix), is_shell_word=value.is_quoted)
    if not _is_secret_value(text, label, syntax, value):
        return None

    end = value.find_end(text)
    if syntax is _Syntax.FIELD and label.kind is LabelKind.PASSWORD and not value.is_quoted:
        end += len(_read_passphrase_tail(text, label, end))
    is_assigned = syntax in (_Syntax.EQUALS, _Syntax.FIELD) and label.kind >= LabelKind.CREDENTIAL
    if is_assigned and _is_generated_key(value.text):
        return Secret(value.start, end, confidence=Confidence.MEDIUM)
    return Secret(value.start, end)


def _find_enclosed_secret(text: str, label: Label, syntax: _Syntax, index: int) -> Secret | None:
    if label.kind is LabelKind.AMBIGUOUS:
        return _find_value(text, label, _Syntax.FIELD, index)
    pattern = _ELEMENT_TEXT if syntax is _Syntax.ELEMENT else _INDENTED_LINES
    preview = pattern.match(text, index, index + values.MAX_INSPECTED_LENGTH)
    if not preview or values.is_placeholder(preview["text"]):
        return None
    if is_sentence(preview["text"]) or is_common_word(preview["text"]):
        return None
    start = preview.start("text")
    if syntax is _Syntax.ELEMENT:
        return Secret(start, start + len(read_match(_ELEMENT_CONTENT, text, start)))
    return Secret(start, index + len(read_match(_INDENTED_LINES, text, index)))


def _is_secret_value(text: str, label: Label, syntax: _Syntax, value: Value) -> bool:
    content = value.text
    if len(content) < 3 or content[0].isspace() or values.is_placeholder(content) or values.is_path(content):
        return False
    if value.is_quoted and _CODE_AFTER_STRING.match(content):  # the quote closes a string: `"token=" + name`
        return False
    if label.kind is LabelKind.AMBIGUOUS:
        return _is_random_value(text, value)
    if _is_environment_assignment(label, syntax):
        return not is_common_word(content) and (not content.isdigit() or _is_secret_number(label, content))
    if values.is_code(text, value):
        return False
    if label.name.lower() == "pass" and " " in content:
        return False
    if is_sentence(content):
        # A message starts with a capital letter: `password: "Must be longer"`.
        return label.kind is LabelKind.PASSWORD and syntax is _Syntax.FIELD and not content[0].isupper()
    if values.is_plain(content):
        return _is_plain_secret(text, label, syntax, value)
    if content.replace(".", "").isdigit():
        return _is_secret_number(label, content)
    if syntax is _Syntax.ADJACENT and not value.is_quoted and _ASSIGNMENT.match(content):
        return False
    if label.name.lower() == "pass" and syntax is not _Syntax.EQUALS:
        return not _CODE_CHARACTER.search(content) and _is_conspicuous(content, LabelKind.PASSWORD)
    if syntax in (_Syntax.PROSE, _Syntax.ADJACENT):
        return len(content) >= 6 and (label.kind is LabelKind.PASSWORD or _is_key_like(content))
    return True


def _is_secret_number(label: Label, digits: str) -> bool:
    is_pin = label.kind is LabelKind.PASSWORD or label.name.lower() == "pin"
    return len(digits) >= (4 if is_pin else 6)


def _is_random_value(text: str, value: Value) -> bool:
    content = value.text
    if len(content) < 12 or " " in content or values.is_hash_or_uuid(content) or values.is_code(text, value):
        return False
    return values.is_random(content)


def _is_key_like(content: str) -> bool:
    is_abbreviated_hash = len(content) <= 12 and values.is_hash_or_uuid(content)
    if is_abbreviated_hash or " " in content:
        return False
    return len(content) >= 16 or values.is_random(content) or content[-1].isdigit() or not content.isalnum()


def _is_environment_assignment(label: Label, syntax: _Syntax) -> bool:
    return syntax is _Syntax.OPTION or (syntax is _Syntax.EQUALS and label.name.isupper())


def _is_plain_secret(text: str, label: Label, syntax: _Syntax, value: Value) -> bool:
    """Return whether `value`, which could also be a word or a variable name, is a secret."""
    content = value.text
    if is_common_word(content):
        return False
    is_password = label.kind is LabelKind.PASSWORD
    if syntax is _Syntax.ADJACENT:
        is_sql_literal = value.closing_quote == "'" and text[label.end] == " "
        return is_password and (is_sql_literal or bool(_NETRC_LOGIN.search(_get_preceding_text(text, label))))
    if value.is_quoted:
        return is_password or (syntax is not _Syntax.PROSE and len(content) >= 6)

    end = value.start + len(content)
    if syntax is _Syntax.EQUALS:
        is_keyword_argument = text[end : end + 1] in (",", ")")
        return not is_keyword_argument and label.name.lower() != content.lower()
    if syntax is _Syntax.PROSE:
        return is_password and bool(_END_OF_CLAUSE.match(text, end))
    is_variable = text[end : end + 1] in (",", ";") or content.lower().endswith(label.name.lower())
    if is_variable or (content[0].isupper() and not is_password):  # `token: Token`
        return False
    if is_password and _read_passphrase_tail(text, label, end):
        return True
    return (is_password or len(content) >= 8) and bool(_END_OF_CLAUSE.match(text, end))


def _read_passphrase_tail(text: str, label: Label, index: int) -> str:
    """Return the remaining words of an unquoted value such as `password: several random words`."""
    if _get_preceding_text(text, label).rpartition("\n")[2].strip(" \t-"):
        return ""
    tail = read_match(_REST_OF_LINE, text, index)
    word_count = len(tail.split())
    if word_count and sum(map(is_common_word, tail.split())) / word_count < 0.4:
        return tail
    return ""


def _find_nearby_secret(text: str, label: Label) -> Secret | None:
    """Find a password-like word in the same sentence: `the password, if you need it, would be VALUE`."""
    if nearby := _NEARBY_WORDS.match(text, label.end):
        for word in _NEARBY_VALUE.finditer(text, label.end, nearby.end()):
            if _is_conspicuous(word[0], label.kind):
                return Secret(*word.span())
    preceding_text = _get_preceding_text(text, label)
    if preceding_text.endswith(" ") and (match := _PRECEDING_VALUE.search(preceding_text)):
        offset = label.start - len(preceding_text)
        if _is_conspicuous(match[1], label.kind):
            return Secret(offset + match.start(1), offset + match.end(1))
    return None


def _is_conspicuous(word: str, kind: LabelKind) -> bool:
    if values.is_hash_or_uuid(word) or values.is_placeholder(word) or values.is_path(word) or values.is_plain(word):
        return False
    if kind is LabelKind.PASSWORD and _STRONG_PASSWORD.match(word):
        return True
    return len(word) >= 16 and values.is_random(word)


def _get_preceding_text(text: str, label: Label) -> str:
    return text[max(label.start - _LOOKBEHIND_LENGTH, 0) : label.start]


def _is_generated_key(content: str) -> bool:
    return bool(_GENERATED_KEY.fullmatch(content)) and values.is_random(content) and not _TEST_DATA.search(content)
