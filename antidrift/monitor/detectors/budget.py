"""Compares a task's tokens and cost with the configured limits."""

from antidrift.config.budget import Budget
from antidrift.monitor import signals, usage
from antidrift.monitor.alerts import AlertUpdate, Report, Resolve
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.detectors.base import Detector, Updates
from antidrift.monitor.state import Detection, Task
from antidrift.util.masking import format_excerpt

_WARNING_FRACTION = 0.8

DETECTOR = Detector("budget")


@DETECTOR.subscribe(signals.UsageRecorded)
def check_new_usage(context: MonitorContext, signal: signals.UsageRecorded) -> Updates:
    budget = context.config.anti_drift.budget
    if budget.tokens or budget.cost:
        yield _check_limits(signal.task, budget)
        yield _check_prices(signal.task, budget)


@DETECTOR.subscribe(signals.ScopeChanged)
def check_new_limits(context: MonitorContext, signal: signals.ScopeChanged) -> Updates:
    if signal.has_new_settings:
        yield _check_limits(signal.task, context.config.anti_drift.budget)
        yield _check_prices(signal.task, context.config.anti_drift.budget)


def _check_limits(task: Task, budget: Budget) -> AlertUpdate:
    totals = task.usage
    fractions = []
    if budget.tokens:
        fractions.append((totals.token_count / budget.tokens, f"{totals.token_count:,} of {budget.tokens:,} tokens"))
    if budget.cost:
        fractions.append((totals.cost / budget.cost, f"a cost of {totals.cost:.2f} of {budget.cost:.2f}"))
    fraction, description = max(fractions, default=(0, ""))
    key = f"budget {task.id}"
    if fraction < _WARNING_FRACTION:
        return Resolve(key)
    detection = Detection(
        kind="budget",
        level="escalated" if fraction >= 1 else "warning",
        summary=f"{fraction:.0%} of the budget is spent: {description}",
        user_advice="Stop the agent, or raise the limit under [anti_drift.budget].",
        advice=["Finish what matters most, and tell the user what is left."],
        is_public=True,
    )
    return Report(key, detection, task)


def _check_prices(task: Task, budget: Budget) -> AlertUpdate:
    key = f"unpriced {task.id}"
    model = task.usage.unpriced_model
    if not budget.cost or not model or usage.find_price(budget, model):
        return Resolve(key)
    detection = Detection(
        kind="budget",
        level="notice",
        summary=f"The cost limit cannot be checked: the model {format_excerpt(model)} has no price",
        user_advice="Give it one under [anti_drift.budget.prices].",
        is_public=True,
    )
    return Report(key, detection, task)
