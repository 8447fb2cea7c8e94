"""Accepts requests from the daemon's first moment, and holds them until its slow imports have finished."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from antidrift.daemon.control import BASELINE_REQUEST
from antidrift.daemon.server import ClientConnection, RequestHandler

_KEEPALIVE_SECONDS = 0.2
_IMPORT_TIMEOUT_SECONDS = 20.0
_QUEUE_TIMEOUT_SECONDS = 2.0


class StartupGate:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._handler: RequestHandler | None = None
        self._has_baseline = False
        self._keepalive_deadline = time.monotonic() + _IMPORT_TIMEOUT_SECONDS
        self._held_connections: set[ClientConnection] = set()

    def handle_request(self, header_fields: list[str], body: bytes, connection: ClientConnection) -> None:
        """Runs on the request's thread."""
        request_type = header_fields[0]
        if self._handler is None:
            self._hold_request(request_type, connection)
        if self._handler is None or request_type == BASELINE_REQUEST:
            connection.send_response(b"=")
            return
        try:
            self._handler(header_fields, body, connection)
        finally:
            self.mark_queued(connection)

    @contextmanager
    def scan_baseline(self) -> Iterator[None]:
        """Send no keepalives meanwhile, since a scan can take arbitrarily long. Afterwards, respond to its waiters."""
        deadline = self._keepalive_deadline
        self._keepalive_deadline = 0.0
        yield
        with self._condition:
            self._keepalive_deadline = deadline
            self._has_baseline = True
            self._condition.notify_all()

    def release_requests(self, handler: RequestHandler) -> None:
        """Pass all requests to `handler`. Return once it has queued or finished each hook request that was held."""
        with self._condition:
            self._handler = handler
            self._condition.notify_all()
            self._condition.wait_for(lambda: not self._held_connections, _QUEUE_TIMEOUT_SECONDS)

    def mark_queued(self, connection: ClientConnection) -> None:
        if connection in self._held_connections:
            with self._condition:
                self._held_connections.discard(connection)
                self._condition.notify_all()

    def _hold_request(self, request_type: str, connection: ClientConnection) -> None:
        def is_released() -> bool:
            return self._handler is not None or (self._has_baseline and request_type == BASELINE_REQUEST)

        with self._condition:
            if request_type == "hook":
                self._held_connections.add(connection)
            while not self._condition.wait_for(is_released, _KEEPALIVE_SECONDS):
                if request_type in ("hook", BASELINE_REQUEST) and time.monotonic() < self._keepalive_deadline:
                    connection.send_keepalive()
