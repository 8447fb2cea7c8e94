"""The `urls` and `webhooks` checks: the deployed HTTP endpoints must respond as configured."""

import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from antidrift.config.gates import Webhook
from antidrift.gates.browser import strip_query
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.masking import format_excerpt
from antidrift.util.text import format_count

if TYPE_CHECKING:
    import httpx

_REQUEST_TIMEOUT_SECONDS = 20
_RETRY_INTERVAL_SECONDS = 0.5
_MAX_BODY_BYTES = 1 << 20


@define_check("urls", hard=True)
def check_urls(context: Context) -> Finding:
    settings = context.settings.deploy
    if not settings.urls:
        raise SkipCheck("no URL is configured")
    context.require_trust()

    endpoints = [Webhook(url, "GET") for url in settings.urls]
    retry_deadline = time.monotonic()
    if settings.wait:
        retry_deadline += context.get_timeout(settings.wait)
    while True:
        problems = _probe_endpoints(context, endpoints, follow_redirects=True)
        if not problems or time.monotonic() + 2 * _RETRY_INTERVAL_SECONDS > retry_deadline:
            return build_finding(problems, f"{format_count(len(endpoints), 'URL')} loaded")
        time.sleep(_RETRY_INTERVAL_SECONDS)


@define_check("webhooks", hard=True)
def check_webhooks(context: Context) -> Finding:
    webhooks = context.settings.deploy.webhooks
    if not webhooks:
        raise SkipCheck("no webhook is configured")
    context.require_trust()
    problems = _probe_endpoints(context, webhooks, follow_redirects=False)
    return build_finding(problems, f"{format_count(len(webhooks), 'webhook')} answered as expected")


def _probe_endpoints(context: Context, endpoints: Iterable[Webhook], *, follow_redirects: bool) -> list[str]:
    """Send one request to every endpoint, and return a message for each that fails."""
    import httpx

    from antidrift.gates.proxies import EnvironmentProxyTransport

    problems = []
    with httpx.Client(follow_redirects=follow_redirects, transport=EnvironmentProxyTransport()) as client:
        for endpoint in endpoints:
            try:
                problem = _probe_endpoint(client, endpoint, min(context.get_timeout(), _REQUEST_TIMEOUT_SECONDS))
            except httpx.LocalProtocolError as error:  # its message quotes the rejected header, which may be a secret
                problem = f"gave no answer ({type(error).__name__})"
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                problem = f"gave no answer ({format_excerpt(str(error)) or type(error).__name__})"
            if problem:
                problems.append(f"{strip_query(endpoint.url)} {problem}")
    return problems


def _probe_endpoint(client: httpx.Client, endpoint: Webhook, timeout: float) -> str | None:
    """Return how the response differs from the expected one, or None if it matches."""
    headers = {name.lower(): os.path.expandvars(value) for name, value in endpoint.headers.items()}
    if endpoint.body.lstrip().startswith(("{", "[")):
        headers.setdefault("content-type", "application/json")

    deadline = time.monotonic() + timeout
    content = endpoint.body or None
    with client.stream(endpoint.method, endpoint.url, content=content, headers=headers, timeout=timeout) as response:
        if endpoint.status is None:
            if not response.is_success:
                return f"answered {response.status_code}"
        elif response.status_code != endpoint.status:
            return f"answered {response.status_code}, not {endpoint.status}"
        if endpoint.contains and not _has_body_substring(response, endpoint.contains.encode(), deadline):
            return f"answered without {endpoint.contains!r}"
    return None


def _has_body_substring(response: httpx.Response, substring: bytes, deadline: float) -> bool:
    body = b""
    for chunk in response.iter_bytes():
        body += chunk
        if substring in body:
            return True
        if len(body) > _MAX_BODY_BYTES or time.monotonic() > deadline:
            break
    return False
