"""Builds the record of one decision. A hook with no daemon writes it too, so this does not import the monitor."""

from antidrift.events import Call
from antidrift.rules.denial import Denial
from antidrift.rules.descriptions import describe_call
from antidrift.store.documents import DecisionDocument
from antidrift.util.masking import format_excerpt
from antidrift.util.text import escape_unprintable
from antidrift.util.timestamps import format_timestamp


def build_decision_document(
    timestamp: float, agent_name: str, call: Call, denial: Denial | None, *, is_approved: bool = False
) -> DecisionDocument:
    """With `is_approved`, `denial` is the one that the user's approval overrode."""
    document = DecisionDocument(
        at=format_timestamp(timestamp),
        verdict="passed",
        agent=escape_unprintable(agent_name),
        call=call.id,
        tool=escape_unprintable(call.tool),
        what=describe_call(call),
        rule=None,
        reason=None,
    )
    if denial:
        document["verdict"] = "approved" if is_approved else "denied"
        document["rule"] = denial.rule
        document["reason"] = format_excerpt(denial.reason, 500)
    return document
