"""Limits the length of an agent's message, which several parsers read on the daemon's loop."""

MAX_MESSAGE_LENGTH = 100_000


def truncate_message(text: str) -> str:
    """Omit the middle of `text`, which exceeds the limit. A plan is at its start, and a summary at its end.

    Only whole lines are kept, because part of a sentence or of a secret would be misread.
    """
    head_end = text.rfind("\n", 0, MAX_MESSAGE_LENGTH // 2) + 1
    tail = text[-MAX_MESSAGE_LENGTH // 2 :].partition("\n")[2]
    fence_count = text.count("```", head_end, len(text) - len(tail))
    separator = "\n```\n" if fence_count % 2 else "\n"  # so that the tail is inside a code block only if it was
    return text[:head_end] + separator + tail
