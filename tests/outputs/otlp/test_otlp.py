import re
from pathlib import Path

import pytest

from antidrift.config.otlp import OTLP_KEY, Otlp
from antidrift.outputs import otlp
from tests.support.hooks import WarmHookClient
from tests.support.logs import ClaudeLog
from tests.support.polling import wait_until

ENABLED_CONFIG = "[anti_drift.otlp]\nenabled = true\n"
DOCUMENTATION_FILE = Path(__file__).parents[3] / "docs/watching.md"


def enable_export(repo, extra_config=""):
    repo.write_config(ENABLED_CONFIG + extra_config)
    return repo.run_cli("config", "accept").stdout


def run_gate(repo, text="x = 1", **options):
    return repo.run_cli("gate", "python-code", "--text", text, "--only", "syntax", **options)


def run_drifting_task(repo, home):
    """Run a task that raises alerts. Every text from the user or the agent contains "PRIVATE"."""
    log = ClaudeLog(home, repo.root)
    log.submit_prompt("Fix the PRIVATE bug, token=abcd1234efgh")
    log.declare_plan("PRIVATE.py")
    for name in "abcde":
        log.write_file(f"PRIVATE-{name}.py")
    log.run_command("make PRIVATE", "error: PRIVATE", 2)
    log.run_command("make PRIVATE", "error: PRIVATE", 2)
    run_gate(repo, "PRIVATE = (", exit_code=1)
    repo.run_cli("task", "done")


def test_task_is_one_trace_without_text(repo, home, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=payments")
    enable_export(repo)
    run_drifting_task(repo, home)
    [task] = receiver.wait_for_spans("task")
    [check] = receiver.wait_for_spans("gate")
    alerts = receiver.wait_for_spans("alert")
    assert {alert.attributes["antidrift.alert.kind"] for alert in alerts} == {"scope_creep", "error_cascade"}
    assert (check.attributes["antidrift.gate.check"], check.attributes["antidrift.gate.result"]) == ("syntax", "fail")
    assert (task.attributes["antidrift.task.unplanned_count"], task.attributes["antidrift.task.estimate_seconds"]) == (
        5,
        600,
    )
    for child in (check, *alerts):
        assert (child.proto.trace_id, child.proto.parent_span_id) == (
            task.proto.trace_id,
            task.proto.span_id,
        )
    assert task.proto.start_time_unix_nano < check.proto.end_time_unix_nano < task.proto.end_time_unix_nano
    assert {"service.name": "antidrift", "team": "payments"}.items() <= task.resource_attributes.items()
    assert {(request.path, request.headers["x-team"]) for request in receiver.requests} == {("/v1/traces", "shop")}
    for request in receiver.requests:
        assert b"PRIVATE" not in request.body
        assert str(home.parent).encode() not in request.body


def test_include_text_sends_exactly_the_documented_attributes(repo, home, receiver):
    assert "WITH prompts" in enable_export(repo, "include_text = true")
    run_drifting_task(repo, home)
    assert (
        "Fix the PRIVATE bug, token=[masked]" in receiver.wait_for_spans("task")[0].attributes["antidrift.task.intent"]
    )
    for kind in ("task", "alert", "gate"):
        (row,) = (
            line for line in DOCUMENTATION_FILE.read_text().splitlines() if line.startswith(f"| `antidrift.{kind}`")
        )
        sent_names = set()
        for span in receiver.wait_for_spans(kind):
            sent_names.update(span.attributes.keys() - {"antidrift.task.id"})
        assert {f"antidrift.{kind}.{name}" for name in re.findall(r"`(\w+)`", row)} == sent_names


def test_inherited_variables_and_untrusted_config_send_nothing(repo, home, receiver):
    agent = WarmHookClient(repo, CLAUDE_CODE_ENABLE_TELEMETRY="1", OTEL_TRACES_EXPORTER="otlp").submit_prompt()
    agent.run_command("make", "Error 1", 2)
    agent.run_command("make", "Error 1", 2)
    run_gate(repo)
    repo.run_cli("stop")
    repo.write_config(ENABLED_CONFIG + f"endpoint = '{receiver.url}'")
    assert OTLP_KEY in repo.run_cli("start").stderr
    run_gate(repo)
    repo.run_cli("task", "done")
    assert receiver.url in repo.run_cli("config", "accept").stdout
    run_gate(repo, "x = (", exit_code=1)
    assert [span.attributes.get("antidrift.gate.result") for span in receiver.spans] == ["fail"]


@pytest.mark.parametrize(
    ("settings", "untrusted_keys", "environment", "expected"),
    [
        (Otlp(), [], {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost"}, None),
        (Otlp(True), [], {"OTEL_SDK_DISABLED": "TRUE"}, None),
        (Otlp(True), [], {"ANTIDRIFT_OTLP": "0"}, None),
        (Otlp(False, "http://localhost", True), [OTLP_KEY], {"ANTIDRIFT_OTLP": "1"}, Otlp()),
    ],
)
def test_active_settings_depend_on_config_trust_and_environment(settings, untrusted_keys, environment, expected):
    assert otlp.get_active_settings(settings, untrusted_keys, environment) == expected
    assert bool(settings.get_trust_requirements()) == (settings != Otlp())


def test_gate_command_exports_without_daemon_and_retries_after_outage(repo, receiver, monkeypatch):
    monkeypatch.setenv("ANTIDRIFT_OTLP", "1")
    receiver.status_code = 403
    (error_line,) = run_gate(repo).stderr.splitlines()
    assert "not sent yet" in error_line and "403" in error_line
    receiver.status_code = 200
    run_gate(repo, "x = (", exit_code=1)
    run_gate(repo)
    assert [span.attributes["antidrift.gate.result"] for span in receiver.spans] == ["pass", "fail", "pass"]
    assert not repo.run_cli_json("status")["running"]


def test_failure_appears_in_status_and_restart_sends_no_duplicate(repo, receiver):
    receiver.status_code = 403
    enable_export(repo)
    repo.run_cli("task", "start", "Explain it", "--read-only")
    repo.write("a.py")
    assert "not sent yet" in wait_until(lambda: repo.run_cli_json("status")["problems"])[0]
    repo.run_cli("stop")
    receiver.status_code = 200
    repo.run_cli("start")
    receiver.wait_for_spans("alert")
    repo.write("b.py")
    repo.run_cli("stop")
    repo.run_cli("ack", "--all")
    repo.run_cli("task", "done")
    repo.run_cli("stop")
    receiver.wait_for_spans("task")
    assert [span.attributes["antidrift.alert.state"] for span in receiver.wait_for_spans("alert")] == [
        "open",
        "acknowledged",
    ]


def test_unresponsive_endpoint_does_not_block_daemon(repo, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "100")
    receiver.can_respond.clear()
    enable_export(repo)
    repo.run_cli("task", "start", "First")
    repo.run_cli("task", "done")
    wait_until(lambda: receiver.requests)
    repo.run_cli("task", "start", "Explain it", "--read-only")
    repo.write("a.py")
    assert (len(repo.get_alerts()), receiver.spans) == (1, [])
    receiver.can_respond.set()
    assert receiver.wait_for_spans("alert")


def test_inherited_headers_are_not_sent_to_configured_endpoint(repo, receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{receiver.url}/clients")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=inherited")
    enable_export(repo)
    repo.run_cli("stop")
    assert "gRPC" in run_gate(repo).stderr
    enable_export(repo, f"endpoint = '{receiver.url}/configured/'")
    run_gate(repo)
    assert {(request.path, request.headers["authorization"]) for request in receiver.requests} == {
        ("/configured/v1/traces", None)
    }
