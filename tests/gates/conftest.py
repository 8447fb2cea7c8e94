import json
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from antidrift.gates import checks
from tests.gates.helpers import Response


class RecordedRequest(NamedTuple):
    method: str
    path: str
    headers: Message
    body: str


class ScriptedHandler(BaseHTTPRequestHandler):
    def send_scripted_response(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.requests.append(RecordedRequest(self.command, self.path, self.headers, body))
        response = self.server.routes.get(self.path.partition("?")[0], Response(404, "not found"))
        if callable(response):
            response = response()
        self.send_response(response.status)
        self.send_header("content-type", "application/json" if response.body.startswith("{") else "text/html")
        if response.location:
            self.send_header("location", response.location)
        self.end_headers()
        self.wfile.write(response.body.encode())

    do_GET = do_POST = send_scripted_response

    def log_message(self, *args):
        pass


@pytest.fixture
def http_server():
    """An HTTP server on loopback. `routes` maps a path to a Response, or to a function that returns one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.routes = {}
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def create_llm_check(http_server, monkeypatch):
    """A function that sets the response text of the scripted model, and returns an intent check that queries it."""
    pytest.importorskip("anthropic")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted")

    def create_check(response_text):
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
        message["content"] = [{"type": "text", "text": response_text}]
        http_server.routes["/v1/messages"] = Response(200, json.dumps(message))
        return checks.intent("judge", base_url=http_server.url, hard=True)

    return create_check
