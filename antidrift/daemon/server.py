"""The daemon's socket server.

A request is a header line of NUL-separated fields, followed by a body that extends to the end of the stream.
"""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

MAX_REQUEST_BYTES = 64 << 20
_RECEIVE_BUFFER_BYTES = 64 << 10
_SOCKET_TIMEOUT_SECONDS = 10.0
_ACCEPT_RETRY_SECONDS = 0.05
_MAX_IDLE_THREADS = 4


class ClientConnection:
    """The response side of one request. Sending ignores errors, because the client may have disconnected."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._received_at = time.monotonic()

    @property
    def age_seconds(self) -> float:
        return time.monotonic() - self._received_at

    @property
    def is_closed(self) -> bool:
        poller = select.poll()
        poller.register(self._connection, select.POLLOUT)
        return any(events & select.POLLHUP for _, events in poller.poll(0))

    def send_keepalive(self) -> None:
        """Send a NUL byte, which restarts the hook's timeout."""
        with suppress(OSError):
            self._connection.sendall(b"\0")

    def send_response(self, response: bytes) -> bool:
        """Return whether the client was still connected."""
        try:
            self._connection.sendall(response)
        except OSError:
            return False
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)
        return True


type RequestHandler = Callable[[list[str], bytes, ClientConnection], None]


def split_request(request: bytes) -> tuple[list[str], bytes]:
    """Return the header fields and the body of `request`."""
    header, _, body = request.partition(b"\n")
    return os.fsdecode(header).split("\0"), body


class Server:
    """Handles each request on its own thread, so that a handler may block, which the event loop must not.

    At least one idle thread is always waiting in `accept`. `socketserver.ThreadingUnixStreamServer` starts a thread
    per request instead, which adds to the latency of every hook.
    """

    def __init__(self, listener: socket.socket, request_handler: RequestHandler) -> None:
        self._listener = listener
        self._request_handler = request_handler
        self._lock = threading.Lock()
        self._idle_thread_count = 0

    def start(self) -> None:
        self._start_thread()

    def _start_thread(self) -> None:
        with self._lock:
            self._idle_thread_count += 1
        threading.Thread(target=self._accept_connections, name="socket", daemon=True).start()

    def _accept_connections(self) -> None:
        while self._listener.fileno() >= 0:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                time.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            with self._lock:
                self._idle_thread_count -= 1
            if self._idle_thread_count == 0:
                self._start_thread()
            with connection, suppress(ConnectionError, TimeoutError):
                self._handle_connection(connection)
            with self._lock:
                if self._idle_thread_count >= _MAX_IDLE_THREADS:
                    return
                self._idle_thread_count += 1

    def _handle_connection(self, connection: socket.socket) -> None:
        connection.settimeout(_SOCKET_TIMEOUT_SECONDS)
        request = _receive_request(connection)
        if not request:
            return
        header_fields, body = split_request(request)
        try:
            self._request_handler(header_fields, body, ClientConnection(connection))
        except Exception:
            logging.exception("Internal error")


def _receive_request(connection: socket.socket) -> bytes | None:
    """Read to the end of the stream. Return None as soon as the request reaches `MAX_REQUEST_BYTES`."""
    request = bytearray()
    while chunk := connection.recv(_RECEIVE_BUFFER_BYTES):
        request += chunk
        if len(request) >= MAX_REQUEST_BYTES:
            return None
    return bytes(request)
