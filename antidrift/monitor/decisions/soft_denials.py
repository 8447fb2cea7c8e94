"""Decides whether an objection that rests on inference stops a call.

In steer mode the call is denied once, and passes if the agent repeats it before the user's next prompt. An irreversible
call, and in enforce mode every call, needs the user's approval instead. In observe mode every call passes. Whoever
raises the objection also reports the call that passes.
"""

import hashlib

from msgspec import Struct

from antidrift.events import Call
from antidrift.monitor import turns
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState
from antidrift.rules.denial import Denial, SoftDenial
from antidrift.rules.effects import compute_approval_key


class SoftVerdict(Struct):
    denial: Denial | None = None
    key: str = ""  # if set, the caller must record it in `CallDecided`, so that a repetition passes


def decide_soft_denial(context: MonitorContext, agent: AgentState, call: Call, objection: SoftDenial) -> SoftVerdict:
    mode = context.config.anti_drift.mode
    if mode == "observe":
        return SoftVerdict()
    denial = Denial(objection.rule, objection.reason, objection.remediation)
    if objection.is_irreversible or mode == "enforce":
        denial.is_approvable = True
        return SoftVerdict(denial)
    identity = repr((agent.key, objection.rule, compute_approval_key(call), objection.evidence_key))
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    if turns.has_soft_denial(context, agent, key):
        return SoftVerdict()
    return SoftVerdict(denial, key)
