"""Converts stored documents to spans. This module defines every span attribute that is sent over OTLP."""

import hashlib
from datetime import datetime
from typing import Any, NamedTuple, TypedDict

from antidrift.outputs.summaries import is_warning
from antidrift.store.documents import AlertDocument, GateResultDocument, TaskDocument

_MAX_TEXT_CHARS = 2000
_MAX_LIST_ITEMS = 100
_TRACE_ID_BYTES = 16
_SPAN_ID_BYTES = 8

type TextValue = str | list[str] | None


class Span(NamedTuple):
    """`text_attributes` may quote a prompt, a path, a command or an error, so they are sent only on request."""

    name: str
    key: str  # determines the span id, so a span that is sent again has the same id
    task_id: int | None
    start_time: float
    end_time: float
    is_error: bool
    attributes: dict[str, Any]
    text_attributes: dict[str, TextValue]


class EncodedSpan(TypedDict):
    """A span as the sender process reads it. The ids are hexadecimal, and the times are in Unix seconds."""

    name: str
    trace: str
    id: str
    parent: str | None
    start: float
    end: float
    is_error: bool
    attributes: dict[str, Any]


def build_task_span(task: TaskDocument, closed_at: str) -> Span:
    return Span(
        name="task",
        key=_format_task_key(task["id"]),
        task_id=task["id"],
        start_time=_parse_timestamp(task["opened"]),
        end_time=_parse_timestamp(closed_at),
        is_error=bool(task["mistakes"]),
        attributes={
            "tier": task["tier"],
            "active_seconds": task["active_seconds"],
            "estimate_seconds": task["estimate_seconds"],
            "steps": task["steps"],
            "has_plan": bool(task["plan"]),
            "touched_count": len(task["touched"]),
            "unplanned_count": len(task["unplanned"]),
            "unresolved_count": len(task["mistakes"]),
            "tokens": task["tokens"],
            "cost": task["cost"],
        },
        text_attributes={
            "intent": task["intent"],
            "agents": task["agents"],
            "plan_summary": task["plan_summary"],
            "touched": task["touched"],
            "unplanned": task["unplanned"],
        },
    )


def build_alert_span(alert: AlertDocument) -> Span:
    timestamp = _parse_timestamp(alert["at"])
    return Span(
        name="alert",
        key=f"alert {alert['id']} {alert['level']} {alert['state']}",
        task_id=alert["task"],
        start_time=timestamp,
        end_time=timestamp,
        is_error=is_warning(alert) and alert["state"] == "open",
        attributes={
            "id": alert["id"],
            "kind": alert["kind"],
            "level": alert["level"],
            "state": alert["state"],
            "false_alarm": alert["false_alarm"],
            "file_count": len(alert["files"]),
            "call_count": len(alert["calls"]),
        },
        text_attributes={
            "summary": alert["summary"],
            "evidence": alert["evidence"],
            "files": alert["files"],
            "agent": alert["agent"],
        },
    )


def build_gate_span(result: GateResultDocument) -> Span:
    end_time = _parse_timestamp(result["at"])
    return Span(
        name="gate",
        key=f"check {result['id']}",
        task_id=result["task"],
        start_time=end_time - result["seconds"],
        end_time=end_time,
        is_error=result["result"] == "fail",
        attributes={"name": result["gate"], "check": result["name"], "result": result["result"]},
        text_attributes={"message": result["message"]},
    )


def encode_span(span: Span, salt: str, *, include_text: bool) -> EncodedSpan:
    """Assign the ids of `span`. Each task is one trace, in which its alerts and checks are child spans."""
    root_key = span.key
    if span.task_id is not None:
        root_key = _format_task_key(span.task_id)
    parent_id = None
    if root_key != span.key:
        parent_id = _derive_id(salt, root_key, _SPAN_ID_BYTES)
    return EncodedSpan(
        name=f"antidrift.{span.name}",
        trace=_derive_id(salt, f"trace {root_key}", _TRACE_ID_BYTES),
        id=_derive_id(salt, span.key, _SPAN_ID_BYTES),
        parent=parent_id,
        start=span.start_time,
        end=max(span.start_time, span.end_time),
        is_error=span.is_error,
        attributes=_encode_attributes(span, include_text=include_text),
    )


def _encode_attributes(span: Span, *, include_text: bool) -> dict[str, Any]:
    attributes = {f"antidrift.{span.name}.{name}": value for name, value in span.attributes.items()}
    if include_text:
        for name, value in span.text_attributes.items():
            attributes[f"antidrift.{span.name}.{name}"] = _truncate_text(value)
    attributes["antidrift.task.id"] = span.task_id
    return {name: value for name, value in attributes.items() if value is not None}


def _format_task_key(task_id: int) -> str:
    return f"task {task_id}"


def _derive_id(salt: str, key: str, byte_count: int) -> str:
    return hashlib.sha256(f"{salt} {key}".encode()).digest()[:byte_count].hex()


def _truncate_text(value: TextValue) -> TextValue:
    if isinstance(value, str):
        return value[:_MAX_TEXT_CHARS]
    if isinstance(value, list):
        return value[:_MAX_LIST_ITEMS]
    return None


def _parse_timestamp(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
