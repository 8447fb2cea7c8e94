"""Builds the events that record a decision, whether the daemon made it or a hook that did not wait for one."""

import json

import msgspec

from antidrift.daemon.hooks.request import HookRequest
from antidrift.events import CallEnded
from antidrift.monitor.control_events import CallDecided
from antidrift.monitor.core import MonitorEvent


def list_decided_events(request: HookRequest, event: CallDecided | None, *, is_denied: bool) -> list[MonitorEvent]:
    invocation = request.invocation
    events: list[MonitorEvent] = [*invocation.events]
    if event:
        events.append(event)
    if is_denied and (call := invocation.call):
        call_id = call.id or call.fingerprint
        events.append(CallEnded(request.timestamp, invocation.agent, call_id, "denied", from_hook=True))
    return events


def list_abandoned_events(request: HookRequest) -> list[MonitorEvent]:
    """Return the events of a request whose hook has responded to the client by itself."""
    verdict = json.loads(request.offline_verdict or "{}")
    event = msgspec.convert(verdict.get("event"), CallDecided | None)
    if event:
        event.timestamp = request.timestamp
    return list_decided_events(request, event, is_denied=verdict.get("is_denied", False))
