"""Sums a task's steps, tokens and cost."""

from fnmatch import fnmatchcase

from antidrift.config.budget import Budget, Price
from antidrift.events import Usage
from antidrift.monitor.state.tasks import UsageTotals

_TOKENS_PER_PRICE_UNIT = 1e6


def count_step(totals: UsageTotals) -> None:
    totals.step_count += 1


def record_usage(totals: UsageTotals, usage: Usage, budget: Budget) -> None:
    # Cache reads are priced but not counted, since each request reads the whole conversation again.
    totals.token_count += usage.input + usage.cache_write + usage.output
    if usage.cost is not None:
        totals.cost += usage.cost
    elif price := find_price(budget, usage.model):
        totals.cost += _compute_cost(usage, price)
    else:
        totals.unpriced_model = usage.model or "unnamed"


def find_price(budget: Budget, model: str) -> Price | None:
    """Return the price with the longest pattern that matches `model`."""
    patterns = [pattern for pattern in budget.prices if fnmatchcase(model, pattern)]
    if not patterns:
        return None
    return budget.prices[max(patterns, key=len)]


def _compute_cost(usage: Usage, price: Price) -> float:
    read_price = price.input if price.cache_read is None else price.cache_read
    write_price = price.input if price.cache_write is None else price.cache_write
    cache_cost = usage.cache_read * read_price + usage.cache_write * write_price
    return (usage.input * price.input + usage.output * price.output + cache_cost) / _TOKENS_PER_PRICE_UNIT
