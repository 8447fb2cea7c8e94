"""Composes a hook's response: a block reason, context for the agent, and a message for the user."""

from collections.abc import Sequence

from antidrift.clients.hooks import HookResponse
from antidrift.daemon.hooks.request import HookRequest
from antidrift.monitor import feedback, tasks
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import FeedbackDelivered
from antidrift.rules.denial import Denial

_STOP_BLOCKING_KINDS = ("unverified_claim", "test_weakening", "check_suppression", "placeholder_code")


class ResponseBuilder:
    """Builds `response`, and `delivery`: the event that marks its content as delivered. Changes no state."""

    def __init__(self, context: MonitorContext, request: HookRequest, partial_briefing: str | None) -> None:
        """`partial_briefing` is what the agent has received of a pending briefing, or None if none is pending."""
        self.has_briefing = False
        self._partial_briefing = partial_briefing
        self._context = context
        self._request = request
        self._invocation = request.invocation
        self._agent = context.get_agent(request.invocation.agent)
        self.response = HookResponse()
        self.delivery = FeedbackDelivered(
            context.now, agent=self._agent.identity, pending_text=self._agent.feedback.text
        )

    @property
    def has_state_change(self) -> bool:
        delivery = self.delivery
        has_alerts = bool(delivery.agent_alert_ids or delivery.user_alert_ids)
        has_flags = delivery.has_blocked_stop or delivery.has_repeated_briefing
        return has_alerts or has_flags or delivery.pending_text != self._agent.feedback.text

    def build_response(self, denial: Denial | None, warnings: Sequence[str], problems: Sequence[str]) -> None:
        """Before a call, `denial` denies it; otherwise it is a gate's failure. `problems` are only for the user."""
        user_lines = list(warnings)
        gate_failure = ""
        if denial and self._invocation.call:
            self._deny_call(denial)
            if denial.is_approvable:
                user_lines.append(denial.text)
        elif denial:
            user_lines.append(f"antidrift: {denial.reason}")
            gate_failure = f"antidrift: {denial.reason}. {denial.remediation}"
        settings = self._context.config.anti_drift
        if settings.enabled and settings.mode != "observe" and not self.response.block_reason:
            if self._invocation.phase == "stop":
                self._block_stop_once(gate_failure)
            else:
                self._add_agent_context(_join_paragraphs(gate_failure, "\n".join(warnings)))
        if self._request.can_add_message(self.response):
            self._add_user_message([*user_lines, *problems])

    def _deny_call(self, denial: Denial) -> None:
        self.response.block_reason = denial.text
        if self._request.adapter.may_drop_denial_reason:
            self.delivery.pending_text = denial.text

    def _block_stop_once(self, gate_failure: str) -> None:
        if self._invocation.follows_blocked_stop or self._agent.feedback.was_stop_blocked:
            return
        alerts = feedback.list_undelivered_agent_alerts(self._context, self._agent)
        claims = [alert for alert in alerts if alert.kind in _STOP_BLOCKING_KINDS]
        self.response.block_reason = _join_paragraphs(gate_failure, feedback.format_agent_alerts(claims))
        self.delivery.agent_alert_ids = [alert.id for alert in claims]
        if gate_failure:  # it contains the failing lines of these alerts
            self.delivery.agent_alert_ids += [alert.id for alert in alerts if alert.kind == "check_failed"]
        self.delivery.has_blocked_stop = bool(self.response.block_reason)

    def _add_agent_context(self, gate_text: str) -> None:
        pending_text = _join_paragraphs(self.delivery.pending_text, gate_text)
        if not self._invocation.can_add_context:
            self.delivery.pending_text = pending_text
            return
        briefing = self._take_briefing()
        alerts = feedback.list_undelivered_agent_alerts(self._context, self._agent)
        self.response.agent_context = _join_paragraphs(briefing, pending_text, feedback.format_agent_alerts(alerts))
        self.delivery.agent_alert_ids = [alert.id for alert in alerts]
        self.delivery.pending_text = ""

    def _take_briefing(self) -> str:
        needs_briefing = self._agent.feedback.needs_briefing
        self.delivery.has_repeated_briefing = needs_briefing and not self._invocation.is_context_transient
        if self._invocation.phase == "start" or needs_briefing:
            delivered_text = ""
        elif self._partial_briefing is not None:
            delivered_text = self._partial_briefing
        else:
            return ""
        self.has_briefing = True
        task = tasks.find_task(self._context, self._agent.identity)
        if task and self._invocation.phase == "prompt" and len(task.prompts.texts) == 1 and not task.is_declared:
            task = None  # This very prompt has opened it.
        briefing = feedback.format_briefing(self._context, task)
        briefing = _join_paragraphs(briefing, feedback.format_constraints(self._context, self._agent))
        remainder = briefing.removeprefix(delivered_text)
        if delivered_text and remainder:
            return f"antidrift:{remainder}"
        return remainder

    def _add_user_message(self, lines: list[str]) -> None:
        alerts = feedback.list_undelivered_user_alerts(self._context, self._agent)
        self.response.user_message = "\n".join([*map(feedback.format_user_alert, alerts), *lines])
        self.delivery.user_alert_ids = [alert.id for alert in alerts]


def _join_paragraphs(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
