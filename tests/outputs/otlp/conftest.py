import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.support.polling import wait_until


class ReceivedRequest(NamedTuple):
    path: str
    headers: Message
    body: bytes


class ReceivedSpan(NamedTuple):
    proto: Span
    attributes: dict
    resource_attributes: dict


def decode_value(value):
    if value.HasField("array_value"):
        return [decode_value(item) for item in value.array_value.values]
    return getattr(value, value.WhichOneof("value"))


def decode_attributes(message):
    return {attribute.key: decode_value(attribute.value) for attribute in message.attributes}


def decode_spans(body):
    spans = []
    for resource_spans in ExportTraceServiceRequest.FromString(body).resource_spans:
        resource_attributes = decode_attributes(resource_spans.resource)
        for scope_spans in resource_spans.scope_spans:
            for span in scope_spans.spans:
                spans.append(ReceivedSpan(span, decode_attributes(span), resource_attributes))
    return spans


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        receiver.requests.append(ReceivedRequest(self.path, self.headers, body))
        receiver.can_respond.wait(100)
        if receiver.status_code == 200:
            receiver.spans.extend(decode_spans(body))
        self.send_response(receiver.status_code)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    """An OTLP/HTTP server on loopback, which decodes requests with the protocol's protobuf definitions."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status_code = 200
        self.requests = []
        self.spans = []
        self.can_respond = threading.Event()
        self.can_respond.set()

    def wait_for_spans(self, name):
        return wait_until(lambda: [span for span in self.spans if span.proto.name == f"antidrift.{name}"])


@pytest.fixture
def receiver(monkeypatch, repo):
    """A Receiver whose URL is in the standard variable, as it is when a client exports its own telemetry."""
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        yield server
        server.can_respond.set()
        repo.stop_daemon()
        server.shutdown()
