"""Describes a call for the audit record and for an approval request."""

import json

from antidrift.events import Call
from antidrift.util.masking import format_excerpt

_MAX_DESCRIPTION_LENGTH = 500


def describe_call(call: Call) -> str:
    """Return one masked line with the command, else the tool and its paths, else the tool and its arguments."""
    if call.command and call.kind != "other":
        text = call.command
    elif call.paths:
        text = " ".join([call.tool, *call.paths])
    else:
        text = f"{call.tool} {json.dumps(call.args, default=repr, ensure_ascii=False)}"
    return format_excerpt(text, _MAX_DESCRIPTION_LENGTH)
