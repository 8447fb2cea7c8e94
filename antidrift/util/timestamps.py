"""Formats times for JSON documents."""

from datetime import UTC, datetime


def format_timestamp(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")
