"""Marks the boundaries of clauses in a typed sentence, which often has a comma or nothing in their place."""

import re
from itertools import islice

from antidrift.rules.constraints.directives import (
    CAUSATIVE,
    CLAUSE_BREAK,
    IMPERATIVE,
    MAX_CLAUSE_COUNT,
    NEGATION,
    has_plural_subject,
)
from antidrift.rules.constraints.sentences import hide_quotations

_REQUEST_MARKER = r"please|pls|plz|kindly|btw|p\.?s\.?|whatever you do|hang on|for the love of god|from now on"
FILLER = rf"(?:{_REQUEST_MARKER}|also|just|oh|ok(?:ay)?|um+|now|remember|wait)"

_BOUNDARY = re.compile(r"[;:—(?]| -{1,2} ")
_CONNECTOR = re.compile(rf"(?i)(?P<connector>,|(?:,? |^)(?:and|but|so|then))?(?P<fillers>(?:,? ?\b{FILLER})*,?) ?$")
_MAX_CONNECTOR_LENGTH = 60
_CONDITION = re.compile(
    rf"(?i)(?:^|[;:—(,]|\b(?:and|but|so)\b) ?(?:{FILLER},? )*"
    r"(?:if|when(?:ever)?|while|unless|once|until|in case|otherwise|during|after|before"
    r"|(?:for|in|on|with)(?! (?:now|this|the (?:meantime|love|\w+ time)|our team|general)))\b"
)
# A program is the subject, as in "the installer should read a, and never write b".
_SPECIFICATION = re.compile(
    r"(?i)(?<!\bi )(?<!\bu )(?<!\bwe )(?<!\byou )\b(?:should|must|shall|will|needs to|has to)\b|\bso that\b"
    r"|\b(?:make|let|have) (?:it|them|sure)\b(?! pass)"
)
_RESTRICTION = re.compile(rf"{NEGATION.pattern}|\bonly (?:change|edit|touch|modify)\b|\b(?:stay|limit|confine)\b")
_FINITE_VERB = r"(?:is|are|was|were|has|have|had|will|would|can|does|did|cannot|\w+n'?t)"
_LIST_OR_LIMIT = re.compile(
    r"(?i)(?:or|nor|and|if|when|unless|while|until|except|without|before|after|other than|apart|besides|especially"
    r"|including|like|such|e\.g|not|in|on|for|from|to|at|by|with|as long|but)\b"
)
_CLAUSE_SIGNAL = re.compile(
    rf"(?i)\b(?:i|im|we|they|it|he|she|you|u|{_FINITE_VERB}|\w+'(?:m|re|ll|ve|d))\b|^(?:as |\w+ me\b|th(?:at|is) \w+s )"
    r"|^(?:the|my|our|their|that|this) \S+ (?:\S+ )?\w+s (?!in\b|of\b|or\b|and\b)"
)
# Each of these starts a statement. "The tests I wrote" and "the tests they wrote" do not.
_STATEMENT = re.compile(
    r"(?i)(?<! if)(?<! when)(?<! that)(?<! what)(?<! while)(?<! unless)(?<! until)(?<! before)(?<! after)(?<! and) "
    r"(?=(?:i'?m|i'?ll|i (?:want|need|will|still)|it'?s|they'?re|they (?:are|have|take)"
    r"|it (?:is|has|will|\w{2,}[^\Ws]s(?<!always))"
    r"|last time|(?:the|my|our) \w+(?: \w+)? (?:is|are)) \S+ \S)(?!.* (?:on|in|with|about)\W*$)"
    r"| (?=(?:lol|tho|though|btw|bc|cuz|i wanna|just (?:work|write|tell|make|fix|do|use|give|show|answer))\b)"
    r"|(?<=[\w/])(?<![\w ]s)(?<! the) (?=(?:we \w+ (?:in|at|on) |it took ))"
)


def get_separator(prefix: str) -> str:
    """Return the text that separates an instruction from `prefix`, in which quotations are hidden."""
    prefix = prefix.rpartition(CLAUSE_BREAK)[2]
    if not prefix:
        return ""
    return "; " if _CONDITION.search(prefix) else CLAUSE_BREAK


def mark_clause_boundaries(text: str) -> str:
    return _mark_ends(_mark_starts(text))


def _mark_starts(text: str) -> str:
    hidden_text = hide_quotations(text)
    for restriction in reversed(list(islice(_RESTRICTION.finditer(hidden_text), MAX_CLAUSE_COUNT))):
        prefix = hidden_text[: restriction.start()]
        word = restriction[0].lower()
        is_imperative = word.startswith(("do", "dn", "never", "no ", "stop", "avoid", "refrain", "under", "only"))
        if prefix and is_imperative and can_start_instruction(prefix, can_follow_modal=not word.startswith("d")):
            text = f"{text[: restriction.start()]}{get_separator(prefix)}{text[restriction.start() :]}"
    return text


def can_start_instruction(prefix: str, *, can_follow_modal: bool = True) -> bool:
    """Return whether the word after `prefix` is an imperative. Unlike "don't", most words can follow a modal verb."""
    ending = _CONNECTOR.search(prefix, max(len(prefix) - _MAX_CONNECTOR_LENGTH, 0))
    assert ending is not None  # every part of the pattern is optional
    last_clause = _BOUNDARY.split(prefix[: ending.start()])[-1].strip()
    if not last_clause or re.search(f"(?i){_REQUEST_MARKER}", ending["fillers"]):
        return True
    if not ending["connector"]:
        return False
    if can_follow_modal and (_SPECIFICATION.search(last_clause) or CAUSATIVE.search(last_clause)):
        return False
    is_to_reader = IMPERATIVE.match(last_clause) or re.match(r"(?i)(?:you|u) (?:can|may)\b", last_clause)
    if is_to_reader or ending["connector"].strip(", ").lower() in ("", "so"):
        return True
    # The verb may share the subject of a statement, as in "the jobs read a and never write b".
    is_new_clause = "," in ending["connector"] or not can_follow_modal
    return is_new_clause and not has_plural_subject(last_clause)


def _mark_ends(text: str) -> str:
    hidden_text = hide_quotations(text)
    offsets = set()
    for restriction in islice(_RESTRICTION.finditer(hidden_text), MAX_CLAUSE_COUNT):
        clause = _BOUNDARY.split(hidden_text[restriction.end() :], maxsplit=1)[0]
        if (length := _find_clause_length(clause)) is not None:
            offsets.add(restriction.end() + length)
    for offset in sorted(offsets, reverse=True):
        text = f"{text[:offset]};{text[offset:].removeprefix(',')}"
    return text


def _find_clause_length(text: str) -> int | None:
    """Return the offset in `text` at which another clause starts, if one does."""
    offset = 0
    for index, part in enumerate(text.split(", ")):
        is_list_item = _LIST_OR_LIMIT.match(part) or ", or " in text[offset:]
        if index and not is_list_item and _is_clause(part):
            return offset - len(", ")
        if statement := _STATEMENT.search(part):
            return offset + statement.start()
        offset += len(part) + len(", ")
    return None


def _is_clause(part: str) -> bool:
    if " or " in part and not _CLAUSE_SIGNAL.match(part):
        return False
    is_prose = part.count(" ") > 2 and not re.search(r"[/`]|\.\w| and ", part)
    return is_prose or bool(_CLAUSE_SIGNAL.search(part)) or (part.count(" ") > 1 and bool(IMPERATIVE.match(part)))
