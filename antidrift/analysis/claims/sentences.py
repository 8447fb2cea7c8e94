"""Splits a Markdown message into sentences and tokens, and recognises text that asserts nothing."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from antidrift.analysis.sentences import split_at_sentence_ends
from antidrift.shell.options import parse_name_set

CHECK_MARK = "✓"

# Patterns run on one sentence at a time, so this limit keeps their total time linear.
_MAX_SENTENCE_LENGTH = 500
_CHECK_MARKS = re.compile(r"✅\ufe0f?|✔\ufe0f?|☑\ufe0f?|\[[xX]\](?!\()|:white_check_mark:")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,400}\)")
_LIST_MARKER = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
_QUOTATION = re.compile(r"(`[^`]*`)|[\"“][^\"“”]*[\"”]")
_CONTRACTED_SUBJECTS = parse_name_set("everything's build's suite's lint's linter's it's that's")
_TOKEN = re.compile(r"`[^`]+`|--\w[\w=-]*|\d+(?:,\d{3})+|(?:\.{1,2}/?)?[\w@][\w@/.'+#-]*(?<![.'-])|[,;:()+&/=✓❌—→-]")
# A list under such a heading describes goals or instructions.
_GOAL_HEADING = re.compile(
    r"\b(?:plan|next steps?|to-?do|criteria|goals?|requirements?|remaining|expected|should|will|would|make sure|ensure"
    r"|to (?:verify|test|check|confirm|do)|how to|done when|definition of done|before|if|once|examples?|options?)\b",
    re.IGNORECASE,
)
_NON_FACTUAL_WORDS = parse_name_set(
    """if whether once until unless when whenever assuming provided ensure ensures ensuring sure should would could
    will might may must can let let's need needs want wants expect expects expecting hope hopefully probably likely
    presumably think believe assume suppose please why require requires goal i'll we'll it'll i'd you'll you'd
    verifying confirming waiting wait claim claims claimed say says said mentioned asked previously
    earlier originally initially yesterday baseline"""
)
_GOAL_VERBS = parse_name_set("verify confirm check get make keep see prove validate")
_GOAL_VERB_PREFIXES = parse_name_set("to now then and also next first , :")
_CLAUSE_SEPARATORS = parse_name_set("; — but however")


class Sentence(Struct, dict=True):
    text: str
    is_assertion: bool  # False for a question, an unchecked box or an item in a list of goals

    @cached_property
    def tokens(self) -> list[str]:
        """In lower case, except code spans, which keep their backticks. Quotations are omitted."""
        return _split_tokens(self.text)


def split_sentences(message: str) -> list[Sentence]:
    sentences = []
    is_goal_section = False
    is_goal_list = False
    list_heading: str | None = None  # the text before a list, until its first item
    for line in _list_prose_lines(message):
        marker = _LIST_MARKER.match(line)
        content = line[marker.end() :] if marker else line
        if line.startswith("#"):
            is_goal_section = bool(_GOAL_HEADING.search(line))
        if marker and list_heading is not None:
            is_goal_list = bool(_GOAL_HEADING.search(list_heading))
            list_heading = None
        is_goal = content.startswith("[ ]") or (marker is not None and (is_goal_section or is_goal_list))
        texts = split_at_sentence_ends(content)
        if marker is None:
            list_heading = "" if line.endswith(".") else texts[-1]
        for full_text in texts:
            text = full_text[:_MAX_SENTENCE_LENGTH]
            sentences.append(Sentence(text, not is_goal and not full_text.endswith("?")))
    return sentences


def is_non_factual(tokens: list[str], end: int) -> bool:
    """Return whether the clause that precedes index `end` is a condition, an intention or a report of the past."""
    for index in reversed(range(end)):
        token = tokens[index]
        if token in _CLAUSE_SEPARATORS or tokens[index : index + 2] == [",", "and"]:
            return tokens[0] in ("if", "once", "when", "let", "i'll")
        if token == "checking" and tokens[index - 1 : index] != ["type"]:
            return True
        if token in _NON_FACTUAL_WORDS and tokens[index : index + 2] != ["previously", "failing"]:
            return True
        if token in _GOAL_VERBS and (index == 0 or tokens[index - 1] in _GOAL_VERB_PREFIXES):
            return ":" not in tokens[index:end]
    return False


def _list_prose_lines(message: str) -> Iterator[str]:
    """Yield the lines outside code blocks and block quotes, without emphasis. A table row becomes `cell: cell`."""
    is_in_code_block = False
    for raw_line in message.splitlines():
        line = raw_line.strip()
        if line.startswith(("```", "~~~")) and line.count("```") < 2:
            is_in_code_block = not is_in_code_block
        elif line and not is_in_code_block and not line.startswith(">"):
            line = line.replace("**", "").replace("\u2019", "'").replace("\u2013", "—").replace(" -- ", " — ")
            line = _LINK.sub(r"\1", _CHECK_MARKS.sub(CHECK_MARK, line))
            if line.startswith("|"):
                line = ": ".join(map(str.strip, line.strip("|").split("|")))
            yield line


def _split_tokens(text: str) -> list[str]:
    tokens = []
    for token in _TOKEN.findall(_QUOTATION.sub(r"\1", text)):
        if token.isalpha():
            tokens.append(token.lower())
        elif token.startswith("`"):
            tokens.append(token)
        elif token.startswith("--"):
            continue  # an option of a command that is not in a code span
        elif token.endswith(("-clean", "-green")):
            tokens += token.lower().rsplit("-", 1)
        elif token.lower() in _CONTRACTED_SUBJECTS:
            tokens += [token.lower().removesuffix("'s"), "is"]
        else:
            tokens.append(token.lower().strip("_"))
    return tokens
