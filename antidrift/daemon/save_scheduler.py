"""Decides when the daemon saves, so that saving takes a bounded share of the loop's time."""

import time
from collections.abc import Callable

from antidrift.daemon.loop import Loop
from antidrift.daemon.recorder import Recorder

_MIN_ROUTINE_DELAY_SECONDS = 0.2
_ROUTINE_DELAY_FACTOR = 20  # times the CPU time of the last save
# A save stalls the hooks that arrive meanwhile. At this factor that is 1% of them, as long as the delay is short.
_PREFERRED_DELAY_FACTOR = 100
_MAX_PREFERRED_DELAY_SECONDS = 1.0
_MAX_URGENT_DELAY_SECONDS = 0.1
_URGENT_DELAY_FACTOR = 5


class SaveScheduler:
    def __init__(self, loop: Loop, recorder: Recorder, save: Callable[[], None]) -> None:
        self._loop = loop
        self._recorder = recorder
        self._save = save
        self._last_save_seconds = 0.0
        self._next_urgent_time = 0.0
        self._is_routine_save_scheduled = False
        self._is_urgent_save_scheduled = False

    def save_now(self) -> None:
        start_time = time.thread_time()
        self._save()
        self._last_save_seconds = time.thread_time() - start_time
        delay_seconds = min(_URGENT_DELAY_FACTOR * self._last_save_seconds, _MAX_URGENT_DELAY_SECONDS)
        self._next_urgent_time = time.monotonic() + delay_seconds

    def schedule_routine_save(self) -> None:
        """Batch progress into a later save. After a crash, the logs and the work tree still have that progress."""
        self._recorder.is_dirty = True
        if not self._is_routine_save_scheduled:
            self._is_routine_save_scheduled = True
            preferred_seconds = min(_PREFERRED_DELAY_FACTOR * self._last_save_seconds, _MAX_PREFERRED_DELAY_SECONDS)
            required_seconds = max(_MIN_ROUTINE_DELAY_SECONDS, _ROUTINE_DELAY_FACTOR * self._last_save_seconds)
            delay_seconds = max(preferred_seconds, required_seconds)
            self._loop.call_later(delay_seconds, self._run_routine_save)

    def schedule_urgent_save_if_needed(self) -> None:
        """Save a changed alert or a closed task at once, or if a save has just run, after hooks have had a turn."""
        if self._recorder.has_urgent_changes and not self._is_urgent_save_scheduled:
            self._is_urgent_save_scheduled = True
            self._loop.call_later(max(self._next_urgent_time - time.monotonic(), 0), self._run_urgent_save)

    def _run_routine_save(self) -> None:
        self._is_routine_save_scheduled = False
        if self._recorder.is_dirty:
            self.save_now()

    def _run_urgent_save(self) -> None:
        self._is_urgent_save_scheduled = False
        if self._recorder.has_urgent_changes:
            self.save_now()
