"""`[anti_drift.budget]`: the limits of one task."""

from antidrift.config.base import NonNegativeFloat, PositiveFloat, PositiveInt, Table


class Price(Table, frozen=True):
    """The cost of one million tokens. `cache_read` and `cache_write` default to `input`."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Budget(Table, frozen=True):
    tokens: PositiveInt | None = None
    cost: PositiveFloat | None = None
    prices: dict[str, Price] = {}  # keyed by a glob that matches model names
