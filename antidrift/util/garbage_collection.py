"""The garbage collector's settings. With the defaults, it takes a fifth of a command's run time."""

import gc

_THRESHOLD_ALLOCATIONS = 100_000


def reduce_collection_frequency() -> None:
    gc.set_threshold(_THRESHOLD_ALLOCATIONS)
