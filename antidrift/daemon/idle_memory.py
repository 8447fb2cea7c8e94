"""Returns the memory of caches and worker processes to the operating system once the agents are quiet."""

import gc
from collections.abc import Callable, Iterable

RELEASE_DELAY_SECONDS = 30.0
# A larger change is analyzed in a worker process, because it would leave the daemon's heap fragmented.
MAX_IN_PROCESS_FILE_COUNT = 8


class IdleMemory:
    def __init__(self, release_functions: Iterable[Callable[[], None]], now: float) -> None:
        self._release_functions = release_functions
        self._last_active_at: float | None = now  # None if nothing has happened since the last release

    @property
    def is_released(self) -> bool:
        return self._last_active_at is None

    def record_activity(self, now: float) -> None:
        self._last_active_at = now

    def tick(self, now: float) -> None:
        if self._last_active_at is None or abs(now - self._last_active_at) < RELEASE_DELAY_SECONDS:
            return
        self._last_active_at = None
        self.release_caches()
        gc.collect()
        _trim_heap()

    def release_caches(self) -> None:
        for release_memory in self._release_functions:
            release_memory()


def _trim_heap() -> None:
    """glibc retains freed memory, such as that of syntax trees, until this call. Other C libraries lack it."""
    import ctypes

    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
