"""Bounds the size of the dictionaries of a long-running process."""


def insert_with_eviction[Value](entries: dict[str, Value], key: str, value: Value, max_entries: int = 256) -> None:
    """Insert `key` as the newest entry, and evict the oldest entry if there are more than `max_entries`."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > max_entries:
        oldest_key = next(iter(entries))
        del entries[oldest_key]
