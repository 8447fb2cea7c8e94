"""Recognises the calls that fetch something to which the prompt refers: an issue, review comments or a document."""

import os
import re

from antidrift.monitor.state import RunningCall

_DISCUSSION_REFERENCE = re.compile(
    r"#\d+|\b(?:issues?|tickets?|reviews?|comments?|feedback|prs?|pull)\b", re.IGNORECASE
)
_DISCUSSION_COMMAND = re.compile(r"\b(?:gh|glab) (?:(?:issue|pr|mr) view|api\b.*\b(?:comments|reviews|issues)\b)")
_DISCUSSION_TOOL = re.compile(
    r"(?:get|read|list)\w{0,60}?(?:issue|ticket|comment|review)|(?:issue|pull_request)_read", re.I
)
_DOCUMENT_NAME = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.(?:md|rst|txt|adoc)\b")
_SPECIFICATION_WORD = re.compile(r"plan|spec|todo|task|design|rfc|prd|issue|proposal|implement|follow", re.IGNORECASE)


def fetches_reference(call: RunningCall, prompt: str) -> bool:
    """Return whether the output of `call` is part of the request in `prompt`."""
    if _DISCUSSION_COMMAND.search(call.label) or (call.kind == "other" and _DISCUSSION_TOOL.search(call.tool)):
        return _DISCUSSION_REFERENCE.search(prompt) is not None
    if call.kind != "read" and not call.is_read_only:
        return False
    for document in _DOCUMENT_NAME.findall(call.label):
        if os.path.basename(document) in prompt and _SPECIFICATION_WORD.search(prompt):
            return True
    return False
