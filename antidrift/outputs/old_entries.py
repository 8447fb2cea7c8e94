"""Edits the lines in which the first release quoted prompts and output in ACTIVE_TASKS.md and MISTAKES.md.

Every byte outside the generated blocks and entries is preserved.
"""

import re
from collections.abc import Callable

from antidrift.util.masking import mask_secrets

_GENERATED_SECTION = re.compile(
    r"^\ufeff?[ \t]*<!-- ?antidrift:begin ?-->\s*?\n(?:(?:[-#].*|\r?)\n)*+"
    r"|^## \d{4}-\d\d-\d\d [\d:]{8} UTC: task \d+ drifted\r?\n(?:- .*\n?)*+",
    re.MULTILINE,
)
_QUOTING_LINE = re.compile(r"^- (?:Intent: `|`+ ?(?:Original intent|Latest prompt): ).*\n?", re.MULTILINE)
# The group precedes the quotation: the title of a mistake or an alert, or the paths of an expansion.
_QUOTING_SUFFIX = re.compile(
    r"^(- (?:DRIFT DETECTED: [\w ]+|ESCALATED|GATE FAILED|STALLED)(?=: `)|- \*\*[^*\n]+\*\* \(\w+\)(?= `)"
    r"|- Expanded: `[^`\n]*`(?= `))[^\r\n]*`",
    re.MULTILINE,
)


def remove_quotations(content: bytes) -> bytes:
    return _edit_generated_sections(content, lambda text: _QUOTING_SUFFIX.sub(r"\1", _QUOTING_LINE.sub("", text)))


def mask_quotations(content: bytes) -> bytes:
    return _edit_generated_sections(content, mask_secrets)


def _edit_generated_sections(content: bytes, edit: Callable[[str], str]) -> bytes:
    if b"antidrift:begin" not in content and b" drifted" not in content:
        return content
    text = content.decode(errors="surrogateescape")
    return _GENERATED_SECTION.sub(lambda match: edit(match[0]), text).encode(errors="surrogateescape")
