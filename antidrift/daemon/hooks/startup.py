"""Holds the requests that arrive while the daemon catches up, which can take longer than a hook waits."""

import threading
from collections.abc import Callable
from operator import attrgetter

from antidrift.daemon.hooks.decided_calls import list_abandoned_events
from antidrift.daemon.hooks.request import HookRequest
from antidrift.daemon.server import ClientConnection
from antidrift.monitor.core import MonitorEvent


class StartupQueue:
    def __init__(self, on_wait: Callable[[ClientConnection], None]) -> None:
        self._on_wait = on_wait
        self._is_released = threading.Event()
        self._lock = threading.Lock()
        self._requests: dict[ClientConnection, HookRequest] = {}

    def wait_until_released(self, connection: ClientConnection) -> None:
        self._on_wait(connection)
        self._is_released.wait()

    def admit_request(self, request: HookRequest, connection: ClientConnection) -> bool:
        """Block until `release_requests`. Return False if `take_abandoned_events` has taken `request` meanwhile."""
        if self._is_released.is_set():
            return True
        with self._lock:
            self._requests[connection] = request
        self.wait_until_released(connection)
        with self._lock:
            return self._requests.pop(connection, None) is not None

    def take_abandoned_events(self) -> list[MonitorEvent]:
        """Remove the requests whose hooks no longer wait, and return their events in chronological order."""
        events: list[MonitorEvent] = []
        with self._lock:
            for connection in list(self._requests):
                if connection.is_closed:
                    request = self._requests.pop(connection)
                    events += [request.fired_event, *list_abandoned_events(request)]
        return sorted(events, key=attrgetter("timestamp"))

    def release_requests(self) -> None:
        self._is_released.set()
