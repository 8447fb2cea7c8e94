"""Compares lists as multisets."""

from collections import Counter
from collections.abc import Callable, Hashable


def subtract_items[Item](left: list[Item], right: list[Item], get_key: Callable[[Item], Hashable]) -> list[Item]:
    """Return the items of `left` that remain after each item of `right` has cancelled one with an equal key."""
    counts = Counter(map(get_key, right))
    remaining_items = []
    for item in left:
        key = get_key(item)
        counts[key] -= 1
        if counts[key] < 0:
            remaining_items.append(item)
    return remaining_items
