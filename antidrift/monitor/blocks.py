"""Parses the declarations in an agent's messages, in any Markdown formatting and letter case."""

import re
from typing import Literal

from msgspec import Struct

from antidrift.config import TIERS, Tier
from antidrift.monitor.plan_paths import parse_paths
from antidrift.monitor.state import Plan
from antidrift.util.masking import mask_secrets

BlockName = Literal["routing", "expansion", "checkpoint"]

_BLOCK_NAMES: tuple[BlockName, ...] = ("routing", "expansion", "checkpoint")
_HEADING = re.compile(
    r"\W{0,20}?[*_]{0,3}(?:(?P<routing>routing[ _]decision)|(?P<expansion>plan[ _]expansion)"
    r"|(?P<checkpoint>checkpoint)(?:\W{0,5}step\W{0,2}\w{1,9}[\])]?)?)[\s*_`]*(?::[\s*_`]*(?P<rest>.*))?$",
    re.IGNORECASE,
)
_BULLET = re.compile(r"[\s>]*(?:[-+•*]\s+|\d+[.)]\s+)?")
_FIELD = re.compile(r"[*_`]{0,3}([A-Za-z][A-Za-z ().]{1,30}?)[*_`]{0,3}\s*[:|](?:\*\*(?=\s|$)|__(?=\s|$))?\s*(.*)")
_KNOWN_FIELD_PREFIXES = (
    *("task", "complexity", "tier", "files", "reason", "original", "current", "remaining", "on track"),
    *("domain", "agent", "plan required", "field"),
)
_NO_FILES = re.compile(r"\W*(?:none|n/a|no (?:files|changes|edits)|read[- ]?only|0(?: files?)?)(?:\s.*|\W*)$", re.I)
_NO_FILES_QUALIFIER = re.compile(r"\b(?:yet|so far|for now|outside|except|beyond|other than|besides|but)\b", re.I)
_FILE_COUNT = re.compile(
    r"(?:[~≈]|about |approx\w*\.? |around |up to )?\s*(?:\d+\s*(?:-|\u2013|to)\s*)?(\d{1,6})\+?(?:\s|$)"
)
_QUOTED_QUESTION = re.compile(r"yes\W*(?:\||/|or)\s*drifting")
_DRIFTING_ANSWER = re.compile(r"drifting|no\b(?! (?:drift|issue|problem|concern|block))")
_NO_ESCALATION = r"<why>|(?:why|no|none|n/a|false|nothing|not (?:needed|necessary|required))\W*$|no need\b"
_ESCALATION = re.compile(
    rf"^[^\w\n]{{0,20}}escalate[*_` ]*:[*_`\s]*(?!{_NO_ESCALATION})([^\s*_`].*)", re.IGNORECASE | re.MULTILINE
)
_WHOLE_TREE = re.compile(r"[./*]+")  # a plan that covers everything is no plan
_MAX_LINE_LENGTH = 10_000


class Block(Struct):
    name: BlockName
    fields: dict[str, str] = {}  # by lower-case name

    def get_field(self, *prefixes: str) -> str:
        """Return the joined values of the fields whose name starts with one of `prefixes`."""
        return "\n".join(value for name, value in self.fields.items() if name.startswith(prefixes)).strip()

    @property
    def tier(self) -> Tier | None:
        for word in re.findall("[A-Z]+", self.get_field("complexity", "tier").upper()):
            if word in TIERS:
                return TIERS[TIERS.index(word)]
        return None

    @property
    def plan(self) -> Plan | None:
        text = self.get_field("files")
        starts_with_none = _NO_FILES.match(text) is not None
        if starts_with_none and not _NO_FILES_QUALIFIER.search(text):
            return Plan(is_read_only=True)
        count_match = _FILE_COUNT.match(text.strip("*_`"))
        paths = parse_paths(text, requires_path_syntax=starts_with_none or count_match is not None)
        paths = [path for path in paths if not _WHOLE_TREE.fullmatch(path)]
        if count_match and len(paths) < int(count_match[1]):
            return Plan(file_count=int(count_match[1]))
        if paths:
            return Plan(paths=paths)
        return None

    @property
    def is_on_track(self) -> bool | None:
        """The answer to a checkpoint, or None if the block has none."""
        answer = self.get_field("on track").lower().lstrip("*_`✅⚠️❌ ")
        if _QUOTED_QUESTION.match(answer):
            return None
        if _DRIFTING_ANSWER.match(answer):
            return False
        if answer.startswith("yes"):
            return True
        return None


def parse_escalation(text: str) -> str:
    """Return the reason on an `ESCALATE:` line of `text`, or "" if there is none."""
    if "escalate" not in text.lower():
        return ""
    if match := _ESCALATION.search(text):
        return match[1].rstrip("*_` \r")
    return ""


def parse_blocks(text: str) -> list[Block]:
    lower_case_text = text.lower()
    if not any(name in lower_case_text for name in _BLOCK_NAMES):
        return []
    parser = _BlockParser()
    # Parsing separates a label from its value, and a plan's paths are stored as they are.
    for line in mask_secrets(text).splitlines():
        parser.parse_line(line[:_MAX_LINE_LENGTH].rstrip())
    return [block for block in parser.blocks if any(block.fields.values())]


class _BlockParser:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._block: Block | None = None
        self._field_name = ""
        self._field_indent = 0
        self._follows_blank_line = False

    def parse_line(self, line: str) -> None:
        heading = _HEADING.match(line)
        if heading:
            self._block = Block(next(name for name in _BLOCK_NAMES if heading[name]))
            self.blocks.append(self._block)
            self._field_name = ""
            line = heading["rest"] or ""
        content = _BULLET.sub("", line, count=1).strip("| ")
        if self._block is None or not content.strip("-|: ") or content.startswith(("```", "~~~")):
            self._follows_blank_line = True
            return
        if not self._add_content(self._block, line, content) and not heading:
            self._block = None
        self._follows_blank_line = False

    def _add_content(self, block: Block, line: str, content: str) -> bool:
        """Start or continue a field. Return False if `line` is not part of the block."""
        unindented_line = line.lstrip("> \t")
        indent = len(line) - len(unindented_line)
        is_nested = bool(self._field_name) and indent > self._field_indent
        match = _FIELD.match(content)
        if match and (match[1].lower().startswith(_KNOWN_FIELD_PREFIXES) or not is_nested):
            self._field_name = match[1].lower().strip()
            self._field_indent = indent
            is_template = re.fullmatch("<.*>", match[2])
            block.fields.setdefault(self._field_name, "" if is_template else match[2])
            return True
        if not self._field_name:
            return False
        is_list_item = not unindented_line.startswith(content[0])
        if not block.fields[self._field_name] or is_nested or (is_list_item and not self._follows_blank_line):
            block.fields[self._field_name] += "\n" + content
            return True
        return False
