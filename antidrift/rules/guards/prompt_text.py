"""Splits a prompt into the instructions that it gives. English only."""

import re
from typing import NamedTuple

from antidrift.analysis.prompt_kinds import FENCED_BLOCK
from antidrift.analysis.sentences import OFFER_PATTERN, split_statements

_MAX_PROMPT_LENGTH = 8_000
_RUN_INTRODUCTION = re.compile(r"\b(?:run|execute|do)\b(?: (?:this|these|the following)(?: commands?)?)?:?\s*$", re.I)
_BOLD_MARKER = re.compile(r"(?<!/)\*\*(?!/)")
_QUOTED_LINE = re.compile(r"^[^\S\n]*+[>$].*$", re.MULTILINE)
_INTRODUCTION_END = re.compile(r":(?:\s+|$)|\s[-\u2013\u2014]+\s")
_CLAUSE_END = re.compile(r"(,\s+(?:and |or |but )?|\s(?:and|or|but|then|so(?! far)|&&)\s|\s(?=except\b))", re.I)
_POLITE_PREFIX = re.compile(
    r"""(?:[-*•]|\d+[.)]\s|\[ \]|e\.g\.|i\.e\.
    |(?:please|pls|now|just|also|first|then|next|finally|so|ok|okay|yes|yeah|yep|sure|no|and
    |actually|simply|instead|completely|permanently|safely|force|go\ ahead|feel\ free\ to|let'?s|be\ sure\ to
    |(?:don'?t|do\ not)\ forget\ to|(?:can|could|would|will)\ (?:you|we)|(?:you|we)\ (?:can|may|should|must|need\ to)
    |i(?:'d|\ would)?\ (?:want|need|like)(?:\ you)?\ to|(?:it'?s\ )?(?:ok|okay|fine|safe)\ to)\b)[\s-]*""",
    re.IGNORECASE | re.VERBOSE,
)
_PROPOSAL_PREFIX = re.compile(rf"{OFFER_PATTERN}\s*", re.IGNORECASE)
_NEGATION = re.compile(
    r"(?:don'?t|do not|never|not|without|avoid|no need to|\w+ (?:must|should|can) ?(?:not|n't))\b", re.I
)
_EXCEPTION = re.compile(r"(?:except|keep|leave|preserve|apart from|other than)\b", re.IGNORECASE)


class Instruction(NamedTuple):
    text: str  # starts with the verb
    is_prohibition: bool  # it says what must not be done, or what is exempt from the other instructions


def list_instructions(text: str, *, is_proposal: bool = False) -> list[Instruction]:
    """Return the clauses of `text`, without pasted code and quotations. A proposal is written by the agent."""
    text = _BOLD_MARKER.sub("", text[:_MAX_PROMPT_LENGTH].replace("\u2019", "'"))
    text = _QUOTED_LINE.sub("", _strip_fenced_blocks(text))
    instructions = []
    for sentence in split_statements(_INTRODUCTION_END.sub("\n", text)):
        is_prohibition = False
        parts = ["", *_CLAUSE_END.split(sentence)]
        for separator, clause in zip(parts[::2], parts[1::2], strict=True):
            clause = _strip_prefixes(clause.strip(), is_proposal=is_proposal)
            if "but" in separator or "then" in separator:
                is_prohibition = False
            is_prohibition |= bool(_NEGATION.match(clause) or _EXCEPTION.match(clause))
            if clause:
                instructions.append(Instruction(clause, is_prohibition))
        instructions.append(Instruction("", is_prohibition=False))  # ends any enumeration
    return instructions


def _strip_fenced_blocks(text: str) -> str:
    """Remove each code block, unless the text before it asks for it to be run."""

    def replace_block(match: re.Match[str]) -> str:
        if _RUN_INTRODUCTION.search(text[max(match.start() - 60, 0) : match.start()]):
            return f"\n{match[1]}\n"
        return "\n"

    return FENCED_BLOCK.sub(replace_block, text)


def _strip_prefixes(clause: str, *, is_proposal: bool) -> str:
    position = 0
    while True:
        if clause[position:].lower().startswith("no need"):
            return clause[position:]
        match = _POLITE_PREFIX.match(clause, position)
        if match is None and is_proposal:
            match = _PROPOSAL_PREFIX.match(clause, position)
        if match is None:
            return clause[position:]
        position = match.end()
