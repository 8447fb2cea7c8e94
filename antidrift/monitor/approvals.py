"""The calls that a rule denies until the user approves them. An approval allows one identical call."""

from antidrift.errors import AntidriftError
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import ApprovalRequest
from antidrift.monitor.state import Approval, State
from antidrift.util.bounded import insert_with_eviction

_VALIDITY_SECONDS = 86_400.0
_MAX_APPROVALS = 100


def find_approval(state: State, key: str, now: float) -> Approval | None:
    approval = state.approvals.get(key)
    if approval and _is_valid(approval, now):
        return approval
    return None


def get_next_approval_id(state: State) -> int:
    return state.last_ids.approval + 1


def list_pending_approvals(state: State, now: float) -> list[Approval]:
    return [approval for approval in state.approvals.values() if not approval.is_granted and _is_valid(approval, now)]


def consume_or_request(context: MonitorContext, request: ApprovalRequest) -> None:
    """Delete the approval for `request` if it was granted. If there is none, add a pending one."""
    state = context.state
    approval = find_approval(state, request.key, context.now)
    if approval is None:
        approval = Approval(get_next_approval_id(state), context.now, request.label, request.rule)
        state.last_ids.approval = approval.id
        insert_with_eviction(state.approvals, request.key, approval, _MAX_APPROVALS)
    elif approval.is_granted:
        del state.approvals[request.key]


def grant_approval(context: MonitorContext, approval_id: int) -> Approval:
    for approval in context.state.approvals.values():
        if approval.id == approval_id and _is_valid(approval, context.now):
            approval.is_granted = True
            return approval
    raise AntidriftError(f"no call is waiting for approval {approval_id}; `antidrift status` lists the pending ids")


def _is_valid(approval: Approval, now: float) -> bool:
    return now - approval.requested_at < _VALIDITY_SECONDS
