"""Handles the CLI's requests. Each request has its own thread, so it may block, which the loop must not."""

import json
import os
from typing import Any

import msgspec

from antidrift import __version__
from antidrift.daemon.core import Daemon
from antidrift.errors import AntidriftError
from antidrift.monitor.commands import AcknowledgeAlerts, AnyUserCommand, CommandResponse, UserCommand
from antidrift.store import reading
from antidrift.store.tables import ALERTS

_SCAN_TIMEOUT_SECONDS = 5.0
_ANALYSIS_TIMEOUT_SECONDS = 2.5


def handle_request(daemon: Daemon, body: bytes) -> bytes:
    try:
        response = _dispatch_request(daemon, json.loads(body))
    except AntidriftError as error:
        response = {"error": str(error)}
    return json.dumps(response).encode()


def _dispatch_request(daemon: Daemon, request: dict[str, Any]) -> dict[str, object]:
    if request.get("stop"):
        daemon.loop.stop()
        return {}
    if request.get("full_scan"):
        daemon.scans.request_scan(full_scan=True)
    daemon.wait_for_changes(_SCAN_TIMEOUT_SECONDS)
    daemon.losses.wait_until_idle(_SCAN_TIMEOUT_SECONDS)
    if "accept" in request:
        content = request["accept"].encode()
        daemon.loop.call_and_wait(lambda: daemon.tamper_watcher.accept_config(daemon.now(), content))
    if request.get("prompt_details"):
        daemon.loop.call_and_wait(lambda: _execute_and_save(daemon, None, None))
        daemon.cheats.wait_for_results(_ANALYSIS_TIMEOUT_SECONDS, lambda: None)
        daemon.wait_for_scope_inference(_ANALYSIS_TIMEOUT_SECONDS, lambda: None)
        daemon.prompts.wait_for_details(_ANALYSIS_TIMEOUT_SECONDS)
    command = msgspec.convert(request.get("order"), AnyUserCommand | None)
    return daemon.loop.call_and_wait(lambda: _execute_and_save(daemon, request.get("environment"), command))


def _execute_and_save(
    daemon: Daemon, environment: dict[str, str] | None, command: UserCommand | None
) -> dict[str, object]:
    if environment:
        daemon.add_environment(environment)
    daemon.config_manager.reload_trust()  # `checks accept` changes it
    daemon.tick()
    response = daemon.monitor.execute_command(command, daemon.now()) if command else {}
    daemon.save()
    if isinstance(command, AcknowledgeAlerts) and command.false_alarm:
        response = {"acknowledged": _mark_resolved_alerts(daemon, command.ids, response)}
    if command and daemon.recorder.error_message:
        raise AntidriftError(
            f"{daemon.recorder.error_message}; the change is held in memory, and will be stored once that is fixed"
        )
    return {**response, "pid": os.getpid(), "version": __version__, "health": daemon.get_health()}


def _mark_resolved_alerts(daemon: Daemon, alert_ids: list[int], response: CommandResponse) -> list[int]:
    """Mark as false alarms those of `alert_ids` that only the database still has. Return all the marked ids."""
    marked_ids = msgspec.convert(response["acknowledged"], list[int])
    for alert_id in sorted(set(alert_ids) - set(marked_ids)):
        if alert := reading.get_alert(daemon.store.database, alert_id):
            alert["false_alarm"] = True
            daemon.store.put_document(ALERTS, alert)
            marked_ids.append(alert_id)
    daemon.save()
    return marked_ids
