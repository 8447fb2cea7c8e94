"""The event loop: the only thread that changes the daemon's state. Other threads put callbacks on its queue."""

import heapq
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import NamedTuple

type Callback = Callable[[], object]


class _Timer(NamedTuple):
    deadline: float
    sequence_number: int  # Orders timers with equal deadlines, since callbacks are not comparable.
    callback: Callback


class Loop:
    """Runs callbacks one at a time. Every method except `run` may be called from any thread."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callback] = SimpleQueue()
        self._timers: list[_Timer] = []
        self._sequence_numbers = count()
        self._coalesced_callbacks: set[Callback] = set()
        self._is_running = True

    def call_soon(self, callback: Callback) -> None:
        self._queue.put(callback)

    def call_soon_once(self, callback: Callback) -> None:
        """Queue `callback` unless an earlier call of this method queued it and it has not started yet."""
        if callback not in self._coalesced_callbacks:
            self._coalesced_callbacks.add(callback)
            self._queue.put(callback)

    def call_later(self, delay_seconds: float, callback: Callback) -> None:
        timer = _Timer(time.monotonic() + delay_seconds, next(self._sequence_numbers), callback)
        self.call_soon(lambda: heapq.heappush(self._timers, timer))

    def call_and_wait[Result](self, function: Callable[[], Result]) -> Result:
        """Run `function` on the loop and return its result or raise its exception. Deadlocks on the loop's thread."""
        future: Future[Result] = Future()

        def resolve_future() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        self.call_soon(resolve_future)
        return future.result()

    def stop(self) -> None:
        self._is_running = False
        self.call_soon(lambda: None)  # Unblocks `run`.

    def run(self) -> None:
        """Run callbacks on the calling thread until `stop` is called."""
        while self._is_running:
            callback = self._wait_for_callback()
            self._coalesced_callbacks.discard(callback)
            try:
                callback()
            except Exception:
                logging.exception("Internal error")

    def _wait_for_callback(self) -> Callback:
        if not self._timers:
            return self._queue.get()
        timeout = self._timers[0].deadline - time.monotonic()
        if timeout > 0:
            with suppress(Empty):
                return self._queue.get(timeout=timeout)
        return heapq.heappop(self._timers).callback
