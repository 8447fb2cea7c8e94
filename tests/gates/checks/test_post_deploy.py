import asyncio
import json
import socket
from importlib.util import find_spec

import httpx
import pytest

from antidrift.gates.browser import find_browser
from antidrift.gates.proxies import find_proxy_url
from tests.gates.helpers import Response, get_outcomes, run_check, run_phase

HTML_HEAD = "<!doctype html><meta name=viewport content='width=device-width'>"

requires_browser = pytest.mark.skipif(
    not (find_spec("playwright") and find_browser()), reason="needs Playwright and Chromium"
)


def format_urls_config(http_server, *paths):
    return f"[anti_drift.gates.deploy]\nurls = {json.dumps([http_server.url + path for path in paths])}\n"


def build_page(body):
    return Response(200, HTML_HEAD + body)


def test_urls_follow_redirects_and_report_error_statuses(repo, http_server):
    http_server.routes = {"/old": Response(302, location="/new"), "/new": Response(200, "ok"), "/down": Response(503)}
    assert run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/old")).result == "pass"
    result = run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/old", "/down?sig=abc"))
    assert result.result == "fail"
    assert result.message == f"{http_server.url}/down answered 503."


def test_refused_connection_fails(repo):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # reserves a port without listening on it
        config_text = f"anti_drift.gates.deploy.urls = ['http://127.0.0.1:{bound_socket.getsockname()[1]}']"
        result = run_check(repo, "post-deploy", "urls", config_text)
    assert result.result == "fail"
    assert "gave no answer" in result.message


def test_urls_are_retried_during_the_wait_period(repo, http_server):
    responses = iter([Response(503), Response(200, "up")])
    http_server.routes = {"/": lambda: next(responses)}
    assert run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/") + "wait = 60").result == "pass"


@pytest.mark.parametrize(
    ("expectation_config", "expected"),
    [
        ("", "pass"),
        ("status = 202\ncontains = 'queued'", "pass"),
        ("status = 401", "fail"),
        ("contains = 'sent'", "fail"),
    ],
)
def test_webhook_response_must_match_the_config(repo, http_server, monkeypatch, expectation_config, expected):
    monkeypatch.setenv("HOOK_KEY", "from-the-environment")
    http_server.routes = {"/hook": Response(202, "queued")}
    config_text = f"""[[anti_drift.gates.deploy.webhooks]]
    url = '{http_server.url}/hook'
    body = '{{}}'
    headers.x-key = '$HOOK_KEY'
    {expectation_config}"""
    assert run_check(repo, "post-deploy", "webhooks", config_text).result == expected
    (request,) = http_server.requests
    assert request.method == "POST"
    assert request.body == "{}"
    assert request.headers["content-type"] == "application/json"
    assert request.headers["x-key"] == "from-the-environment"


def test_checks_are_skipped_without_config_or_browser(repo, http_server):
    assert run_phase(repo, "post-deploy").summary == "post-deploy: SKIPPED (4 skipped)"
    config_text = format_urls_config(http_server, "/") + "browser = '/absent'"
    assert run_check(repo, "post-deploy", "console", config_text).result == "skipped"


@requires_browser
def test_valid_pages_pass_inside_a_running_event_loop(repo, http_server):
    http_server.routes = {
        "/": build_page("<p>Hello<script>console.warn('only a warning')</script>"),
        "/table": build_page("<div style='overflow-x:auto'><div style='width:900px'>wide</div></div>"),
    }

    async def run_gate():
        return run_phase(repo, "post-deploy", format_urls_config(http_server, "/", "/table"))

    expected = {"urls": "pass", "console": "pass", "webhooks": "skipped", "overflow": "pass"}
    assert get_outcomes(asyncio.run(run_gate())) == expected


@requires_browser
def test_console_errors_fail_and_overflow_warns(repo, http_server):
    http_server.routes = {
        "/logs": build_page("<script>console.error('cart is empty')</script><script src=/absent.js></script>"),
        "/throws": build_page("<script>missing()</script>"),
        "/wide": build_page("<body style='margin:0'><div style='width:900px'>wide</div>"),
    }
    report = run_phase(repo, "post-deploy", format_urls_config(http_server, "/logs", "/throws", "/wide"))
    (console_result,) = report.failures
    (overflow_result,) = report.warnings
    assert "/logs: cart is empty" in console_result.message
    assert "/absent.js" in console_result.message
    assert "missing is not defined" in console_result.message
    assert overflow_result.message == f"{http_server.url}/wide is 525 px too wide at 375 px."


@pytest.mark.parametrize("exemptions", ["127.0.0.1", "fd12::/16, 127.0.0.0/8", "[::1],*"])
def test_exempt_host_loads_directly_despite_an_unusable_proxy(repo, http_server, monkeypatch, exemptions):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{http_server.server_port}")
    monkeypatch.setenv("no_proxy", exemptions)
    http_server.routes = {"/": Response(200, "ok")}
    assert run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/")).result == "pass"


def test_proxy_is_selected_for_each_redirect(repo, http_server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", http_server.url)
    monkeypatch.setenv("no_proxy", "fd12::/16,127.0.0.1")
    proxied_url = f"http://localhost:{http_server.server_port}/new"
    http_server.routes = {"/old": Response(302, location=proxied_url), proxied_url: Response(200, "ok")}
    assert run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/old")).result == "pass"
    assert [request.path for request in http_server.requests] == ["/old", proxied_url]


def test_unsupported_proxy_fails_without_a_direct_request(repo, http_server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"gopher://127.0.0.1:{http_server.server_port}")
    result = run_check(repo, "post-deploy", "urls", format_urls_config(http_server, "/"))
    assert "the proxy URL in the environment is not supported" in result.message
    assert http_server.requests == []


@pytest.mark.parametrize(
    ("url", "exemptions", "is_exempt"),
    [
        ("http://app.test", "app.test", True),
        ("http://www.app.test", ".APP.test", True),
        ("http://myapp.test", "app.test", False),
        ("http://app.test:81", "app.test:81", True),
        ("http://app.test:82", "app.test:81", False),
        ("http://app.test", "https://app.test", False),
        ("http://[fd12::5]:81", "fd12::/16", True),
        ("http://[fd13::5]", "fd12::/16,10.0.0.0/8,,", False),
    ],
)
def test_proxy_exemptions(monkeypatch, url, exemptions, is_exempt):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", exemptions)
    assert find_proxy_url(httpx.URL(url)) == (None if is_exempt else "http://proxy.test:3128")
