"""Exports new database rows to an OTLP endpoint, whether the daemon or a `gate` command stored them."""

import json
import os
import sys
from collections.abc import Container, Mapping
from importlib.util import find_spec

from antidrift.config.otlp import OTLP_KEY, Otlp
from antidrift.errors import AntidriftError
from antidrift.outputs.otlp.backlog import create_cursor, delete_cursor, iter_pending_batches
from antidrift.workspace import Workspace

__all__ = ["create_cursor", "delete_cursor", "get_active_settings", "send_pending_spans"]

_EXPORTER_VARIABLE_PREFIX = "OTEL_EXPORTER_OTLP_"
_ENDPOINT_VARIABLE = f"{_EXPORTER_VARIABLE_PREFIX}ENDPOINT"
_TRACES_ENDPOINT_VARIABLE = f"{_EXPORTER_VARIABLE_PREFIX}TRACES_ENDPOINT"
_SENDER_TIMEOUT_SECONDS = 60.0  # longer than the exporter's own timeout


def get_active_settings(
    settings: Otlp, untrusted_keys: Container[str], environment: Mapping[str, str] = os.environ
) -> Otlp | None:
    """Return the settings to export with, or None if export is disabled.

    OTEL_* variables alone never enable export, because a hook inherits those of the client's own telemetry.
    """
    if OTLP_KEY in untrusted_keys:
        settings = Otlp()
    override = environment.get("ANTIDRIFT_OTLP")
    if override == "0" or environment.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    if override == "1" or settings.enabled:
        return settings
    return None


def send_pending_spans(workspace: Workspace, settings: Otlp) -> None:
    """Send the spans after the cursor. If this raises AntidriftError, the next call sends them again."""
    from antidrift.util.processes import ProcessSpec, run_command

    if not find_spec("opentelemetry"):
        raise AntidriftError(f"{OTLP_KEY}: nothing is sent without OpenTelemetry, which comes with the `otlp` extra")
    spec = ProcessSpec(
        description="the exporter",
        cwd=workspace.state_directory,
        variables=_build_sender_variables(settings),
        timeout=_SENDER_TIMEOUT_SECONDS,
        log=workspace.state_directory / "otlp.output",
    )
    try:
        for batch in iter_pending_batches(workspace, include_text=settings.include_text):
            request = json.dumps({"repository": workspace.root.name, "spans": batch})
            run_command(spec, [sys.executable, "-P", "-m", "antidrift.outputs.otlp.sender"], stdin=request)
    except (AntidriftError, OSError) as error:
        raise AntidriftError(f"{OTLP_KEY}: not sent yet: {error}") from None
    finally:
        spec.output_path.unlink(missing_ok=True)  # It is not masked.


def _build_sender_variables(settings: Otlp) -> dict[str, str]:
    """Return the environment variables that direct the sender to `settings.endpoint`, if that is set."""
    if not settings.endpoint:
        return {}
    base_url = settings.endpoint.rstrip("/")
    variables = {}
    inherited_endpoint = os.environ.get(_TRACES_ENDPOINT_VARIABLE) or os.environ.get(_ENDPOINT_VARIABLE)
    if inherited_endpoint and inherited_endpoint.rstrip("/").removesuffix("/v1/traces") != base_url:
        # The inherited headers and keys belong to another endpoint, and must not be sent to this one.
        variables = {name: "" for name in os.environ if name.startswith(_EXPORTER_VARIABLE_PREFIX)}
    variables[_TRACES_ENDPOINT_VARIABLE] = f"{base_url}/v1/traces"
    return variables
