"""Rewrites prohibitions that are not imperatives, such as "`gen/` must not be edited", to "do not VERB X"."""

import re

from antidrift.rules.constraints.directives import convert_gerunds
from antidrift.rules.constraints.sentences import hide_quotations

_PARTICIPLES = {"edited": "edit", "modified": "edit", "changed": "edit", "touched": "touch", "committed": "commit"}
_MANNER = r"(?:manually |directly |hand-)?"
_PASSIVE = re.compile(rf"(?i)\b(?:must|should|may) (?:not|never) be {_MANNER}(?P<verb>{'|'.join(_PARTICIPLES)})\b")
_SUBORDINATOR = re.compile(r"(?i)\b(?:if|when|sure|ensure|that|because|so)\b")
_CLAUSE_START = r"(?:^|(?<=[;:—] ))"
_FORBIDDEN = r"(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not allowed|never allowed)(?=[.!;,]|$| [-—(])"
_STATEMENTS = (
    (
        r"(?:\b(?:is|are) (?:never|not to be|never to be|not(?= hand-))|(?:^|(?<=[,;—`] )|(?<=\())never) "
        rf"(?={_MANNER}(?:edited|committed)\b)",
        "must never be ",
    ),
    (r"\bnever (?:go(?:es)?|belongs?) in(?:to)? (?:git|a commit|version control)\b", "must never be committed"),
    (r"(?<=[;—,] )(?:avoid|no) (?:manual|hand)[ -]edits(?=\W*$)", "do not hand-edit"),
    (rf"{_CLAUSE_START}direct (commit|push)(?:e?s)? (?:to|on) `?(?:main|master)`? {_FORBIDDEN}", r"do not \1 to main"),
    (rf"{_CLAUSE_START}force[- ]push(?:es|ing)? {_FORBIDDEN}", "do not force-push"),
    (rf"{_CLAUSE_START}(`[^`]+`(?:(?:,|,? and) `[^`]+`)*) {_FORBIDDEN}", r"do not use \1"),
)
_COMPILED_STATEMENTS = [(re.compile(pattern, re.IGNORECASE), text) for pattern, text in _STATEMENTS]
_ASK_FIRST = re.compile(
    r"(?i)(?:always )?(?:ask|(?:confirm|check) with(?= me| the user))(?: me| the user| for \w+| first)* before "
    r"(?P<action>[^;—]+?)(?=[;—]|\.?$)"
)
_ONLY_ON_REQUEST = re.compile(
    r"(?i)(?:only (?P<first>[\w ,/`-]{4,40}?)|(?P<second>(?:commit|push)[\w ,/]{0,30}?) only) "
    r"(?:(?:when|if|after) .{0,30}\b(?:ask|request|told|tell|say|instruct|approv|confirm)"
    r"|(?:with|on|upon) [\w' ]{0,20}(?:approval|permission|request|authori[sz]ation))(?!.* or (?:when|if|after) )[^;]*"
)


def rewrite_request(text: str) -> str:
    """Rewrite "ask before pushing" and "only push when asked"."""
    if match := _ASK_FIRST.match(text):
        return f"do not {convert_gerunds(match['action'])} unless asked{text[match.end() :]}"
    if match := _ONLY_ON_REQUEST.match(text):
        action = (match["first"] or match["second"]).replace(" and ", " or ")
        return f"do not {action} unless asked{text[match.end() :]}"
    return text


def rewrite_statements(text: str) -> str:
    """Rewrite the likes of "`.env` is never committed", which is a rule in a document but a bug report in a prompt."""
    for pattern, replacement in _COMPILED_STATEMENTS:
        text = pattern.sub(replacement, text, count=1)
    return text


def rewrite_passive(text: str) -> str:
    hidden_text = hide_quotations(text)
    match = _PASSIVE.search(hidden_text)
    if match is None:
        return text
    prohibition = f"do not {_PARTICIPLES[match['verb'].lower()]}"
    prefix, suffix = text[: match.start()].rstrip(), text[match.end() :]
    if not prefix or prefix.endswith((" and", ",", ";", "(", "—")):
        return f"{prefix.removesuffix(' and')}; {prohibition} it{suffix}"
    start = max(hidden_text.rfind(separator, 0, len(prefix)) + 1 for separator in ";:—")
    if _SUBORDINATOR.search(hidden_text, start, len(prefix)):
        return text
    return f"{prefix[:start]} {prohibition} {prefix[start:].strip()}{suffix}".lstrip()
