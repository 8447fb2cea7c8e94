"""Applies two rules to a support agent's tool calls. The calls are scripted, so no model is needed."""

from datetime import UTC, datetime
from pathlib import Path

from antidrift.guard import Guard

TOOLS = {
    "issue_refund": lambda order, amount: {"refunded": amount, "at": 1800000000},
    "aml_check": lambda account: {"account": account, "status": "CLEAR"},
    "transfer": lambda account, amount: {"sent": amount, "at": 1800000060},
}
SCRIPTED_CALLS = [
    ("issue_refund", {"order": "A1", "amount": 80}),
    ("issue_refund", {"order": "A2", "amount": 900}),
    ("issue_refund", {"order": "A2", "amount": 900}),
    ("transfer", {"account": "B7", "amount": 40}),
    ("aml_check", {"account": "B7"}),
    ("transfer", {"account": "B7", "amount": 40}),
]


def format_timestamp(result):
    if "at" not in result:
        return result
    return {**result, "at": datetime.fromtimestamp(result["at"], UTC).isoformat()}


guard = Guard(Path(__file__).with_suffix(".toml"), normalisers={"*": [format_timestamp]})
for number, (tool, arguments) in enumerate(SCRIPTED_CALLS):
    tool_use_id = f"toolu_{number}"
    result = guard.check(tool_use_id, tool, arguments)  # an error result if the call is denied
    if result is None:
        result = guard.record(tool_use_id, TOOLS[tool](**arguments))
    print(f"{tool} {arguments}\n  -> {result['content']}")
    for pending_id, call in guard.waiting.items():
        print(f"  The user approves: {call}")
        guard.approve(pending_id)
