"""Splits Markdown or a typed prompt into the sentences that its author addresses to the reader."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

MAX_TEXT_LENGTH = 200_000
MAX_SENTENCE_LENGTH = 600
_MIN_WRAPPED_LINE_LENGTH = 60
_MAX_OUTLINE_DEPTH = 8

_FENCE = re.compile(r"\s{0,12}(?:[-*] )?(`{3,}|~{3,})([^`]*)$")
_OPENING_TAG = re.compile(r"\s*<(!--|(?:\w+[-_])?(?:output|stdout|stderr|log|error|example|diff|code|pre|file)s?\b)")
_HEADING = re.compile(r"\s{0,3}#{1,6}\s+")
_BULLET = re.compile(r"(\s*)(?:[-*+•—]|\d{1,3}[.)])\s+(?:\[[ x]\]\s+)?")
_CROSS_MARKS = ("❌", "🚫", "⛔")
_MARKS = (*_CROSS_MARKS, "✅", "⚠")
# A quotation, a comment, a shell session, a diff, a log record, or a compiler's message.
_PASTED_LINE = re.compile(
    r"\s*(?:>|//|/\*|\$ |@@|[+-]{3} |[+-]\s*(?:#|//)|\d+\s*[|:→]|[│⎿]|\[?\d{1,4}[-:/]\d\d|E {2,}|File \"|at \S+ \("
    r"|\[(?i:warn\w*|error|info|debug)\]|(?:warning|error|hint|note|fatal|remote|help|info)(?:\[\w+\])?: "
    r"|(?:npm |WARN |ERROR |INFO |DEBUG |FAILED )(?:ERR|WARN|warn|error|\S+:)|\w+(?:Error|Warning|Exception): "
    r"|[\w./-]+\.\w+:\d+)"
)
_INTRODUCES_PASTE = re.compile(
    r"(?i)\b(?:output|logs?|errors?|warnings?|trace(?:back)?|says?|said|prints?|reads|shows?|getting|get|got|message"
    r"|header|comment|text|banner|example)(?: (?:is|was|this|below))?:$"
)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,300}\)")
_EMPHASIS = re.compile(r"(`[^`]*`)|(?<![/\w*])\*{1,3}(?=[\w`])(?!_)|(?<=[\w`.:!)])\*{2,3}(?!/|\.\w)|(?<=[a-z])\*(?=\s)")
# These start with a literal and look behind afterwards, so that a search skips to the next candidate.
_QUOTATION = re.compile(r"`[^`]*`|\"[^\"]*\"|'(?<!\w')[^']*(?:'\w[^']*)?'(?!\w)")
_SENTENCE_END = re.compile(r"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\betc.)(?<!\bvs.)(?<![ .].)[.!?]*\)?\s+")
_LEADING_SYMBOLS = re.compile(r"^[^\w`\"'./~@*(-]+")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\xa0", "''\"\"— ", "\ufeff\u200b")


class Sentence(Struct, frozen=True):
    text: str
    preceding_text: str  # the earlier sentences of its paragraph or list item
    lead_in: str  # the line or heading that introduces its list
    heading: str
    following_text: str = ""  # the next sentence of its paragraph or list item
    outline: tuple[str, ...] = ()  # the headings and lead-ins that enclose it, except the document's title
    is_heading: bool = False
    is_markdown: bool = False


class _Block(Struct):
    lines: list[str]
    indent: int = -2  # of a list item; a line that starts with a mark ranks between those and a paragraph
    heading_level: int = 0


def iterate_sentences(text: str, *, is_markdown: bool) -> Iterator[Sentence]:
    """Skip code, quotations and pasted output. Unless `is_markdown`, a line break can end a sentence."""
    headings: dict[int, str] = {}  # by level
    lead_ins: dict[int, str] = {}  # by indent
    for block in _iterate_blocks(_truncate_text(text).translate(_TYPOGRAPHY), is_markdown=is_markdown):
        block_text = _strip_markup(" ".join(block.lines))
        is_heading = block.heading_level > 0
        lead_ins = {level: line for level, line in lead_ins.items() if level < block.indent}
        lead_in = next(reversed(lead_ins.values()), "")
        if is_markdown and block.lines[0].startswith(_CROSS_MARKS):
            lead_in = "Never:"
        if is_heading:
            headings = {level: line for level, line in headings.items() if level < block.heading_level}
        heading = next(reversed(headings.values()), "")
        outline = (*(line for level, line in headings.items() if level > 1), *lead_ins.values())[-_MAX_OUTLINE_DEPTH:]
        sentence_texts = [item[:MAX_SENTENCE_LENGTH] for item in split_sentences(block_text)]
        preceding_text = ""
        for sentence_text, following_text in pairwise([*sentence_texts, ""]):
            yield Sentence(
                sentence_text, preceding_text, lead_in, heading, following_text, outline, is_heading, is_markdown
            )
            preceding_text = f"{preceding_text} {sentence_text}"[-MAX_SENTENCE_LENGTH:].lstrip()
        if is_heading:
            headings[block.heading_level] = block_text[:MAX_SENTENCE_LENGTH]
        if sentence_texts:
            lead_ins[block.indent] = sentence_texts[-1]


def select_ends(sentences: Sequence[Sentence], max_count: int) -> Sequence[Sentence]:
    """Return at most `max_count` of `sentences`, from the start and the end."""
    if len(sentences) <= max_count:
        return sentences
    return [*sentences[: max_count // 2], *sentences[-max_count // 2 :]]


def is_list_item(line: str) -> bool:
    return _BULLET.match(line[:MAX_SENTENCE_LENGTH]) is not None


def hide_quotations(text: str) -> str:
    """Return `text`, at the same length, with the content of code spans and quotations replaced by underscores."""
    return _QUOTATION.sub(lambda match: f"`{'_' * (len(match[0]) - 2)}`", text)


def _truncate_text(text: str) -> str:
    """Retain the start and the end, since instructions precede or follow a long paste."""
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    half_length = MAX_TEXT_LENGTH // 2
    head = text[:half_length].rpartition("\n")[0] or text[:half_length]
    tail = text[-half_length:].partition("\n")[2] or text[-half_length:]
    fence_count = text.count("\n```", len(head), len(text) - len(tail))
    fence = "```\n" * (fence_count % 2)
    return f"{head}\n\n{fence}{tail}"


def _iterate_prose_lines(text: str, *, is_markdown: bool) -> Iterator[str]:
    """Yield the lines of `text`, with an empty line in place of code and pasted output."""
    closing_marker = ""
    is_in_paste = False
    previous_line = ""
    for line in text.splitlines():
        line_start = line[:MAX_SENTENCE_LENGTH]
        if closing_marker:
            if closing_marker in line:
                closing_marker = ""
            line = ""
        elif fence := _FENCE.match(line_start):
            closing_marker = fence[1]
            line = ""
        elif tag := _OPENING_TAG.match(line_start):
            marker = "-->" if tag[1] == "!--" else f"</{tag[1]}"
            closing_marker = "" if marker in line else marker
            line = ""
        elif is_markdown:
            line = line.lstrip(">")  # in an instruction file, a block quote is emphasis
        elif line.strip():
            is_in_paste = is_in_paste or bool(_INTRODUCES_PASTE.search(previous_line[-40:].rstrip()))
        else:
            is_in_paste = False
            yield ""
            continue
        previous_line = line
        if is_in_paste or (not is_markdown and _PASTED_LINE.match(line_start)):
            line = ""
        yield line


def _iterate_blocks(text: str, *, is_markdown: bool) -> Iterator[_Block]:
    block = _Block([])
    for line in _iterate_prose_lines(text, is_markdown=is_markdown):
        stripped_line = line.strip()
        heading = _HEADING.match(line)
        bullet = _BULLET.match(line[:MAX_SENTENCE_LENGTH])
        is_table_row = stripped_line.startswith("|")
        has_mark = stripped_line.startswith(_MARKS)
        is_block_start = heading or bullet or is_table_row or has_mark
        if stripped_line and not is_block_start and _continues_block(block, line, is_markdown):
            block.lines.append(stripped_line)
            continue
        if block.lines:
            yield block
        if heading:
            block = _Block([line[heading.end() :]], heading_level=heading[0].count("#"))
        elif bullet:
            block = _Block([line[bullet.end() :]], indent=len(bullet[1]))
        elif has_mark:
            block = _Block([stripped_line], indent=-1)
        elif is_table_row:
            block = _Block([stripped_line.strip("| ").replace("|", "—")], indent=0)
        elif stripped_line and not line.startswith(("    ", "\t")):
            block = _Block([stripped_line])
        else:
            block = _Block([])
    if block.lines:
        yield block


def _continues_block(block: _Block, line: str, is_markdown: bool) -> bool:
    if not block.lines or block.heading_level:
        return False
    previous_line = block.lines[-1]
    if previous_line.endswith(",") or line.startswith(" "):
        return True
    is_wrapped = len(previous_line) >= _MIN_WRAPPED_LINE_LENGTH
    if is_markdown:
        return not line[0].isupper() or (is_wrapped and not line.lower().startswith(("do not", "don't", "never")))
    return is_wrapped and line.startswith(("unless ", "except ", "if ", "when ", "while ", "without "))


def _strip_markup(text: str) -> str:
    text = _LINK.sub(r"\1", text)
    if "*" in text:
        text = _EMPHASIS.sub(lambda match: match[1] or "", text)
    return _LEADING_SYMBOLS.sub("", " ".join(text.split()))


def split_sentences(text: str) -> list[str]:
    sentences = []
    start = 0
    for match in _SENTENCE_END.finditer(hide_quotations(text)):
        sentences.append(text[start : match.end()].rstrip())
        start = match.end()
    if start < len(text):
        sentences.append(text[start:])
    return sentences
