"""The `budget` check: spent plus estimated tokens and cost must stay within their limits."""

import math

from antidrift.gates.check import Check, FunctionCheck, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck

_WARNING_RATIO = 0.8
_ROUNDING_DIGITS = 9  # removes floating-point error from the ratios


def budget(tokens: int | None = None, cost: float | None = None) -> Check:
    """Return a check that spent plus estimated usage stays within `tokens` and `cost`. It warns from 80%."""

    def run_check(context: Context) -> Finding:
        if tokens is None and cost is None:
            raise SkipCheck("no budget is configured")
        subject = context.subject
        spent_tokens = subject.tokens
        spent_cost = subject.cost
        if subject.task and spent_tokens is None:
            spent_tokens = subject.task["tokens"]
        if subject.task and spent_cost is None:
            spent_cost = subject.task["cost"]

        ratios = {}  # by description
        total_tokens = _add_estimate(spent_tokens, subject.estimated_tokens)
        if tokens is not None and total_tokens is not None:
            ratios[f"{total_tokens:,.0f} of {tokens:,.0f} tokens"] = _compute_ratio(total_tokens, tokens)
        total_cost = _add_estimate(spent_cost, subject.estimated_cost)
        if cost is not None and total_cost is not None:
            ratios[f"${total_cost:.2f} of ${cost:.2f}"] = _compute_ratio(total_cost, cost)
        return _evaluate_ratios(ratios)

    return FunctionCheck("budget", run_check)


@define_check("budget", hard=True)
def check_budget(context: Context) -> Finding:
    limits = context.config.anti_drift.budget
    return budget(limits.tokens, limits.cost)(context)


def _add_estimate(spent: float | None, estimated: float) -> float | None:
    """Return the sum, or None if neither amount is known."""
    if spent is None and not estimated:
        return None
    return (spent or 0) + estimated


def _compute_ratio(total: float, limit: float) -> float:
    if limit:
        return round(total / limit, _ROUNDING_DIGITS)
    if total > 0:
        return math.inf
    return 0


def _evaluate_ratios(ratios: dict[str, float]) -> Finding:
    if not ratios:
        raise SkipCheck("no spending is known")
    message = f"spent plus estimated: {', '.join(ratios)}."
    if not all(ratio <= 1 for ratio in ratios.values()):  # NaN fails too
        return Finding("fail", message, suggestion="Stop, and ask the user to raise the budget.")
    if max(ratios.values()) >= _WARNING_RATIO:
        return Finding("warn", message)
    return Finding("pass", message)
