"""Exports the spans on stdin. It runs as a separate process, so that the daemon never imports the OpenTelemetry SDK."""

import json
import logging
import os
import socket
import sys
from typing import TYPE_CHECKING

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from antidrift import __version__

if TYPE_CHECKING:
    from antidrift.outputs.otlp.spans import EncodedSpan

_NANOSECONDS_PER_SECOND = 1e9


def main() -> None:
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    request = json.load(sys.stdin)
    protocol = os.getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol == "grpc":
        sys.exit("the OTEL_* variables select gRPC, but only HTTP is supported: set `endpoint` to the HTTP endpoint")
    resource = _build_resource(request["repository"])
    result = OTLPSpanExporter().export([_build_sdk_span(span, resource) for span in request["spans"]])
    if result is not SpanExportResult.SUCCESS:
        sys.exit(1)


def _build_resource(repository_name: str) -> Resource:
    """Return antidrift's resource attributes, overridden by those of the OTEL_* variables."""
    attributes = {
        "service.name": "antidrift",
        "service.version": __version__,
        "host.name": socket.gethostname(),
        "vcs.repository.name": repository_name.encode(errors="replace").decode(),
    }
    return Resource.create(attributes).merge(OTELResourceDetector().detect())


def _build_sdk_span(span: EncodedSpan, resource: Resource) -> ReadableSpan:
    parent_context = None
    if span["parent"]:
        parent_context = _build_span_context(span["trace"], span["parent"])
    return ReadableSpan(
        name=span["name"],
        context=_build_span_context(span["trace"], span["id"]),
        parent=parent_context,
        resource=resource,
        attributes=span["attributes"],
        status=Status(StatusCode.ERROR if span["is_error"] else StatusCode.UNSET),
        start_time=int(span["start"] * _NANOSECONDS_PER_SECOND),
        end_time=int(span["end"] * _NANOSECONDS_PER_SECOND),
        instrumentation_scope=InstrumentationScope("antidrift", __version__),
    )


def _build_span_context(trace_id: str, span_id: str) -> SpanContext:
    return SpanContext(int(trace_id, 16), int(span_id, 16), is_remote=False, trace_flags=TraceFlags(TraceFlags.SAMPLED))


if __name__ == "__main__":
    main()
