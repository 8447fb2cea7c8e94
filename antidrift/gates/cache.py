"""Expensive results that later runs reuse. If the database is unusable, the result is only computed again.

Keys and values are stored as JSON in the `gate_memos` table, so they must stay compatible with earlier releases.
"""

from contextlib import suppress

import msgspec

from antidrift.errors import AntidriftError
from antidrift.gates.context import Context
from antidrift.gates.model import SkipCheck
from antidrift.store.gate_results import GateStore


def load_cached_value[Value](context: Context, key: object, value_type: type[Value]) -> Value | None:
    """Return the value stored under `key`. Only a run at the end of a turn reads the cache."""
    if not context.is_end_of_turn:
        return None
    try:
        # A missing row is None, which fails validation.
        return msgspec.convert(GateStore(context.workspace).load_cached_value(key), value_type)
    except AntidriftError, SkipCheck, msgspec.ValidationError:
        return None


def store_cached_value(context: Context, key: object, value: object) -> None:
    with suppress(AntidriftError, SkipCheck):
        GateStore(context.workspace).store_cached_value(key, msgspec.to_builtins(value))
